"""The two primitives that every op is written with. All speed lives below them, in this folder.

`contract(spec, a, b)` means `np.einsum(spec, a, b)`, and `@fused` means nothing at all. To follow
the mathematics, that is all you need to know.
"""

from .contraction import contract
from .formulas import fused
from .scatter import add_at
from .special import erf
from .storage import empty

__all__ = ["add_at", "contract", "empty", "erf", "fused"]
