"""Python's operators on tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import ops
from . import comparison, pointwise, products
from .operands import OPERAND_TYPES, Operand, converted, pair

if TYPE_CHECKING:
    from .tensor import Tensor


class Operators:
    __slots__ = ()

    def __add__(self: Any, other: Operand) -> Tensor:
        return ops.add(*pair(self, other))

    def __radd__(self: Any, other: Operand) -> Tensor:
        return ops.add(*pair(other, self))

    def __sub__(self: Any, other: Operand) -> Tensor:
        return ops.sub(*pair(self, other))

    def __rsub__(self: Any, other: Operand) -> Tensor:
        return ops.sub(*pair(other, self))

    def __mul__(self: Any, other: Operand) -> Tensor:
        return ops.mul(*pair(self, other))

    def __rmul__(self: Any, other: Operand) -> Tensor:
        return ops.mul(*pair(other, self))

    def __rtruediv__(self: Any, other: Operand) -> Tensor:
        return pointwise.div(other, self)

    def __rfloordiv__(self: Any, other: Operand) -> Tensor:
        return pointwise.floor_divide(other, self)

    def __rmod__(self: Any, other: Operand) -> Tensor:
        return pointwise.remainder(other, self)

    def __rpow__(self: Any, other: Operand) -> Tensor:
        return pointwise.pow(other, self)

    def __matmul__(self: Any, other: Any) -> Tensor:
        return products.matmul(self, _matrix(other, self))

    def __rmatmul__(self: Any, other: Any) -> Tensor:
        return products.matmul(_matrix(other, self), self)

    def __eq__(self: Any, other: Any) -> Tensor:  # type: ignore[override]
        return comparison.eq(self, other) if isinstance(other, OPERAND_TYPES) else NotImplemented

    def __ne__(self: Any, other: Any) -> Tensor:  # type: ignore[override]
        return comparison.ne(self, other) if isinstance(other, OPERAND_TYPES) else NotImplemented

    def __pos__(self: Any) -> Any:
        return self

    __truediv__ = pointwise.div
    __floordiv__ = pointwise.floor_divide
    __mod__ = pointwise.remainder
    __pow__ = pointwise.pow
    __neg__ = pointwise.neg
    __abs__ = pointwise.abs
    __lt__ = comparison.lt
    __le__ = comparison.le
    __gt__ = comparison.gt
    __ge__ = comparison.ge
    __invert__ = comparison.bitwise_not
    __and__ = __rand__ = comparison.bitwise_and
    __or__ = __ror__ = comparison.bitwise_or
    __xor__ = __rxor__ = comparison.bitwise_xor


def _matrix(other: Any, like: Tensor) -> Any:
    """A product does not mix dtypes, so a NumPy array takes the tensor's, if that is a float."""
    if isinstance(other, np.ndarray):
        return converted(other, like) if like.is_floating_point() else like._wrap(other.copy())
    return other
