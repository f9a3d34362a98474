"""The warning for a forgotten `zero_grad()`."""

import weakref

from ..core.arrays import Array
from ..core.memory import tick, written_since
from ..core.mistakes import warn
from ..tensors.tensor import Tensor

# By the id of a parameter: the gradient that its last step used, and when.
_last_steps: dict[int, tuple[weakref.ref[Array], int]] = {}


def warn_if_used_before(p: Tensor, grad: Tensor) -> None:
    """Warn if an earlier step used this gradient, and only backward has written to it since."""
    g = grad._array
    if id(p) in _last_steps:
        used, time = _last_steps[id(p)]
        if used() is g and not written_since(g, time, count_additions=False) and g.any():
            warn(
                "step() is using a gradient that an earlier step has used. Call zero_grad() before "
                "each backward(), or the gradients of all steps add up."
            )
    _last_steps[id(p)] = weakref.ref(g), tick()
