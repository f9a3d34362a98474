"""The primitive ops: each one's value and derivative, side by side, in plain NumPy.

In every rule, `g` is the gradient of the op's result and `out` is that result. The engine undoes
broadcasting, casts and sums; the callers check arguments and promote dtypes. What is left here
is the mathematics. `contract` means `np.einsum`, and `fused` does not change what a formula means.
"""

from .activations import *
from .arithmetic import *
from .convolution import *
from .elementary import *
from .indexing import *
from .losses import *
from .normalization import *
from .pooling import *
from .products import *
from .rectifiers import *
from .recurrent import *
from .reductions import *
from .selection import *
from .shape import *
