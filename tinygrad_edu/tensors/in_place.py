"""The functions that change a tensor. Each computes its usual result, then writes that back."""

from __future__ import annotations

from typing import Any

from . import comparison, indexing, pointwise, views
from .base import T, TensorBase
from .dims import Sizes
from .mutation import assign, reshape_in_place, update
from .operands import Operand, converted, one_value

__all__ = ["clamp_", "exp_", "fill_", "relu_", "zero_"]


def add_(input: T, other: Operand, *, alpha: float = 1) -> T:
    """`add`, in place."""
    return update(input, pointwise.add(input, other, alpha=alpha))


def sub_(input: T, other: Operand, *, alpha: float = 1) -> T:
    """`sub`, in place."""
    return update(input, pointwise.sub(input, other, alpha=alpha))


def mul_(input: T, other: Operand) -> T:
    """`mul`, in place."""
    return update(input, pointwise.mul(input, other))


def div_(input: T, other: Operand, *, rounding_mode: str | None = None) -> T:
    """`div`, in place."""
    return update(input, pointwise.div(input, other, rounding_mode=rounding_mode))


def floor_divide_(input: T, other: Operand) -> T:
    """`floor_divide`, in place."""
    return update(input, pointwise.floor_divide(input, other))


def remainder_(input: T, other: Operand) -> T:
    """`remainder`, in place."""
    return update(input, pointwise.remainder(input, other))


def pow_(input: T, exponent: Operand) -> T:
    """`pow`, in place."""
    return update(input, pointwise.pow(input, exponent))


def addcmul_(input: T, tensor1: TensorBase, tensor2: TensorBase, *, value: float = 1) -> T:
    """Add value · tensor1 · tensor2."""
    return add_(input, pointwise.mul(pointwise.mul(tensor1, value), tensor2))


def addcdiv_(input: T, tensor1: TensorBase, tensor2: TensorBase, *, value: float = 1) -> T:
    """Add value · tensor1 / tensor2."""
    return add_(input, pointwise.div(pointwise.mul(tensor1, value), tensor2))


def neg_(input: T) -> T:
    """`neg`, in place."""
    return update(input, pointwise.neg(input))


def abs_(input: T) -> T:
    """`abs`, in place."""
    return update(input, pointwise.abs(input))


def sqrt_(input: T) -> T:
    """`sqrt`, in place."""
    return update(input, pointwise.sqrt(input))


def exp_(input: T) -> T:
    """`exp`, in place."""
    return update(input, pointwise.exp(input))


def log_(input: T) -> T:
    """`log`, in place."""
    return update(input, pointwise.log(input))


def sigmoid_(input: T) -> T:
    """`sigmoid`, in place."""
    return update(input, pointwise.sigmoid(input))


def tanh_(input: T) -> T:
    """`tanh`, in place."""
    return update(input, pointwise.tanh(input))


def relu_(input: T) -> T:
    """`relu`, in place."""
    return update(input, pointwise.relu(input))


def clamp_(input: T, min: Operand | None = None, max: Operand | None = None) -> T:
    """`clamp`, in place."""
    return update(input, pointwise.clamp(input, min, max))


def masked_fill_(input: T, mask: TensorBase, value: Operand) -> T:
    """`masked_fill`, in place."""
    return update(input, pointwise.masked_fill(input, mask, value))


def scatter_(input: T, dim: int, index: TensorBase, src: Any = None, *, value: Any = None) -> T:
    """`scatter`, in place."""
    return update(input, indexing.scatter(input, dim, index, src, value=value))


def scatter_add_(input: T, dim: int, index: TensorBase, src: TensorBase) -> T:
    """`scatter_add`, in place."""
    return update(input, indexing.scatter_add(input, dim, index, src))


def bitwise_and_(input: T, other: Operand) -> T:
    """`bitwise_and`, in place."""
    return update(input, comparison.bitwise_and(input, other))


def bitwise_or_(input: T, other: Operand) -> T:
    """`bitwise_or`, in place."""
    return update(input, comparison.bitwise_or(input, other))


def bitwise_xor_(input: T, other: Operand) -> T:
    """`bitwise_xor`, in place."""
    return update(input, comparison.bitwise_xor(input, other))


def copy_(input: T, src: Operand, non_blocking: bool = False) -> T:
    """Take the values of `src`, broadcast to this shape."""
    return assign(input, (...,), converted(src, input))


def fill_(input: T, value: Operand) -> T:
    """Set every element to `value`."""
    return copy_(input, one_value(value, input, "fill_"))


def zero_(input: T) -> T:
    """Set every element to 0."""
    return copy_(input, 0)


def squeeze_(input: T, dim: Sizes | None = None) -> T:
    """`squeeze`, in place."""
    return reshape_in_place(input, views.squeeze(input, dim=dim))


def unsqueeze_(input: T, dim: int) -> T:
    """`unsqueeze`, in place."""
    return reshape_in_place(input, views.unsqueeze(input, dim))
