"""The methods that change a tensor. Each computes its usual result, then writes that back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import comparison, indexing, pointwise
from .dims import Sizes
from .mutation import assign, reshape_in_place, update
from .operands import Operand, converted, one_value

if TYPE_CHECKING:
    from .tensor import Tensor


class InPlace:
    __slots__ = ()

    def add_(self: Any, other: Operand, *, alpha: float = 1) -> Tensor:
        """`add`, in place."""
        return update(self, pointwise.add(self, other, alpha=alpha))

    def sub_(self: Any, other: Operand, *, alpha: float = 1) -> Tensor:
        """`sub`, in place."""
        return update(self, pointwise.sub(self, other, alpha=alpha))

    def mul_(self: Any, other: Operand) -> Tensor:
        """`mul`, in place."""
        return update(self, pointwise.mul(self, other))

    def div_(self: Any, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
        """`div`, in place."""
        return update(self, pointwise.div(self, other, rounding_mode=rounding_mode))

    def floor_divide_(self: Any, other: Operand) -> Tensor:
        """`floor_divide`, in place."""
        return update(self, pointwise.floor_divide(self, other))

    def remainder_(self: Any, other: Operand) -> Tensor:
        """`remainder`, in place."""
        return update(self, pointwise.remainder(self, other))

    def pow_(self: Any, exponent: Operand) -> Tensor:
        """`pow`, in place."""
        return update(self, pointwise.pow(self, exponent))

    def addcmul_(self: Any, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
        """Add value · tensor1 · tensor2."""
        return update(self, self + value * tensor1 * tensor2)

    def addcdiv_(self: Any, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
        """Add value · tensor1 / tensor2."""
        return update(self, self + value * tensor1 / tensor2)

    def neg_(self: Any) -> Tensor:
        """`neg`, in place."""
        return update(self, pointwise.neg(self))

    def abs_(self: Any) -> Tensor:
        """`abs`, in place."""
        return update(self, pointwise.abs(self))

    def sqrt_(self: Any) -> Tensor:
        """`sqrt`, in place."""
        return update(self, pointwise.sqrt(self))

    def exp_(self: Any) -> Tensor:
        """`exp`, in place."""
        return update(self, pointwise.exp(self))

    def log_(self: Any) -> Tensor:
        """`log`, in place."""
        return update(self, pointwise.log(self))

    def sigmoid_(self: Any) -> Tensor:
        """`sigmoid`, in place."""
        return update(self, pointwise.sigmoid(self))

    def tanh_(self: Any) -> Tensor:
        """`tanh`, in place."""
        return update(self, pointwise.tanh(self))

    def relu_(self: Any) -> Tensor:
        """`relu`, in place."""
        return update(self, pointwise.relu(self))

    def clamp_(self: Any, min: Operand | None = None, max: Operand | None = None) -> Tensor:
        """`clamp`, in place."""
        return update(self, pointwise.clamp(self, min, max))

    def masked_fill_(self: Any, mask: Tensor, value: Operand) -> Tensor:
        """`masked_fill`, in place."""
        return update(self, pointwise.masked_fill(self, mask, value))

    def scatter_(
        self: Any, dim: int, index: Tensor, src: Any = None, *, value: Any = None
    ) -> Tensor:
        """`scatter`, in place."""
        return update(self, indexing.scatter(self, dim, index, src, value=value))

    def scatter_add_(self: Any, dim: int, index: Tensor, src: Tensor) -> Tensor:
        """`scatter_add`, in place."""
        return update(self, indexing.scatter_add(self, dim, index, src))

    def copy_(self: Any, src: Operand, non_blocking: bool = False) -> Tensor:
        """Take the values of `src`, broadcast to this shape."""
        return assign(self, (...,), converted(src, self))

    def fill_(self: Any, value: Operand) -> Tensor:
        """Set every element to `value`."""
        return InPlace.copy_(self, one_value(value, self, "fill_"))

    def zero_(self: Any) -> Tensor:
        """Set every element to 0."""
        return InPlace.copy_(self, 0)

    def squeeze_(self: Any, dim: Sizes | None = None) -> Tensor:
        """`squeeze`, in place."""
        return reshape_in_place(self, self.squeeze(dim=dim))

    def unsqueeze_(self: Any, dim: int) -> Tensor:
        """`unsqueeze`, in place."""
        return reshape_in_place(self, self.unsqueeze(dim))

    def __iand__(self: Any, other: Operand) -> Tensor:
        return update(self, comparison.bitwise_and(self, other))

    def __ior__(self: Any, other: Operand) -> Tensor:
        return update(self, comparison.bitwise_or(self, other))

    def __ixor__(self: Any, other: Operand) -> Tensor:
        return update(self, comparison.bitwise_xor(self, other))

    __iadd__ = add_
    __isub__ = sub_
    __imul__ = mul_
    __itruediv__ = div_
    __ifloordiv__ = floor_divide_
    __imod__ = remainder_
    __ipow__ = pow_
