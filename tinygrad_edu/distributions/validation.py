"""A check of a distribution's arguments. It is an op, so that a replayed step makes it too."""

from ..core.arrays import Array
from ..core.op import without_gradient
from ..tensors.tensor import Tensor


@without_gradient
def _check(holds: Array) -> Array:
    if not holds.all():
        raise ArithmeticError  # an op would report a ValueError as one of shapes
    return holds


def require(holds: Tensor, message: str) -> None:
    try:
        _check(holds)
    except ArithmeticError:
        raise ValueError(message) from None
