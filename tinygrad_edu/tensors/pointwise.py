"""Functions that work element by element, with broadcasting."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Value
from ..core.op import without_gradient
from ..core.tracked import Tracked
from .base import T, TensorBase
from .comparison import isfinite, nonzero, require_mask
from .operands import (
    Operand,
    array_of,
    converted,
    floating,
    holds_floats,
    one_value,
    pair,
    promote,
    promote_exactly,
    require_fit,
)

__all__ = [
    "abs", "acos", "add", "asin", "atan", "atan2", "ceil", "clamp", "clip", "cos", "cosh", "div",
    "divide", "erf", "exp", "expm1", "floor", "floor_divide", "log", "log10", "log1p", "log2",
    "masked_fill", "maximum", "minimum", "mul", "multiply", "nan_to_num", "neg", "pow",
    "reciprocal", "relu", "remainder", "round", "rsqrt", "sigmoid", "sign", "sin", "sinh", "sqrt",
    "square", "sub", "tan", "tanh", "trunc", "where",
]  # fmt: skip


def _scaled(other: Value, alpha: float) -> Value:
    return other if alpha == 1 else other * alpha


def add(input: T, other: Operand, *, alpha: float = 1) -> T:
    """input + alpha · other"""
    a, b = pair(input, other)
    return ops.add(*pair(a, _scaled(b, alpha)))


def sub(input: T, other: Operand, *, alpha: float = 1) -> T:
    """input - alpha · other"""
    a, b = pair(input, other)
    return ops.sub(*pair(a, _scaled(b, alpha)))


def mul(input: T, other: Operand) -> T:
    """input · other"""
    return ops.mul(*pair(input, other))


def div(input: T, other: Operand, *, rounding_mode: str | None = None) -> T:
    """input / other, as a float unless `rounding_mode` is "floor" or "trunc"."""
    if rounding_mode is not None:
        return _rounded_quotient(input, other, rounding_mode)
    bytes_by_int = type(other) is int and isinstance(input, Tracked) and input._array.itemsize == 1
    if bytes_by_int:
        # As in `pixels / 255`. Given a float divisor, NumPy converts each byte as it goes, which
        # spares the float copy of all the pixels that `promote` would make.
        return ops.div(input, np.array(other, dtypes.to_numpy(None)))
    a, b = pair(input, other)
    if not holds_floats(a):
        a, b = promote(input, other, floats=True)
    return ops.div(a, b)


def _rounded_quotient(input: T, other: Operand, rounding_mode: str) -> T:
    a, b = _divisible(input, other)
    if rounding_mode == "floor":
        return ops.floor_divide(a, b)
    if rounding_mode == "trunc":
        return ops.trunc_divide(a, b)
    raise ValueError(f'rounding_mode must be None, "floor" or "trunc", not {rounding_mode!r}')


def _divisible(input: T, other: Operand) -> list[T]:
    a, b = promote_exactly(input, other)
    if a._array.dtype.kind == "b":
        raise RuntimeError("cannot divide bool tensors with rounding. Convert with .long()")
    return [a, b]


def floor_divide(input: T, other: Operand) -> T:
    """input // other"""
    return _rounded_quotient(input, other, "floor")


def remainder(input: T, other: Operand) -> T:
    """input % other, with the sign of `other`."""
    a, b = _divisible(input, other)
    return ops.remainder(a, b)


def pow(input: T, exponent: Operand) -> T:
    """input ** exponent"""
    if isinstance(exponent, (np.floating, np.integer)):
        exponent = exponent.item()
    a, b = pair(input, exponent)
    if type(b) in (int, float):
        return ops.power(a, b)
    if isinstance(exponent, int) and exponent < 0 and not holds_floats(a):
        raise RuntimeError("integers cannot take a negative power. Convert with .float()")
    a, b = promote(a, b)
    require_fit(exponent, b)
    result = ops.pow(a, b)
    return result if a.ndim else result.contiguous()


def square(input: T) -> T:
    """input²"""
    return pow(input, 2)


def neg(input: T) -> T:
    """-input"""
    array_of(input)
    return ops.neg(input)


def abs(input: T) -> T:
    """|input|. The gradient at 0 is 0."""
    array_of(input)
    return ops.abs(input)


def relu(input: T) -> T:
    """max(input, 0). The gradient at 0 is 0."""
    array_of(input)
    return ops.relu(input)


def sign(input: T) -> T:
    """-1, 0 or 1."""
    array_of(input)
    return ops.staircase(input, ops.signum)


def _rounded(input: T, function: Callable[..., Value]) -> T:
    return ops.staircase(input, function if array_of(input).dtype.kind == "f" else np.positive)


def floor(input: T) -> T:
    """Round down."""
    return _rounded(input, np.floor)


def ceil(input: T) -> T:
    """Round up."""
    return _rounded(input, np.ceil)


def trunc(input: T) -> T:
    """Round towards 0."""
    return _rounded(input, np.trunc)


def round(input: T, *, decimals: int = 0) -> T:
    """Round to the nearest, and halves to the even neighbour."""
    if decimals and array_of(input).dtype.kind != "f":
        raise RuntimeError("round with decimals needs floats. Convert with .float()")
    return _rounded(input, lambda x: np.round(x, decimals))


def exp(input: T) -> T:
    """eˣ"""
    return ops.exp(floating(input))


def expm1(input: T) -> T:
    """eˣ - 1, accurate for small x."""
    return ops.expm1(floating(input))


def log(input: T) -> T:
    """The natural logarithm."""
    return ops.log(floating(input))


def log2(input: T) -> T:
    """The logarithm to base 2."""
    return ops.log2(floating(input))


def log10(input: T) -> T:
    """The logarithm to base 10."""
    return ops.log10(floating(input))


def log1p(input: T) -> T:
    """ln(1 + x), accurate for small x."""
    return ops.log1p(floating(input))


def sqrt(input: T) -> T:
    """√x"""
    return ops.sqrt(floating(input))


def rsqrt(input: T) -> T:
    """1 / √x"""
    return ops.rsqrt(floating(input))


def reciprocal(input: T) -> T:
    """1 / x"""
    return ops.reciprocal(floating(input))


def sin(input: T) -> T:
    """The sine of an angle in radians."""
    return ops.sin(floating(input))


def cos(input: T) -> T:
    """The cosine of an angle in radians."""
    return ops.cos(floating(input))


def tan(input: T) -> T:
    """The tangent of an angle in radians."""
    return ops.tan(floating(input))


def asin(input: T) -> T:
    """The inverse of sin."""
    return ops.asin(floating(input))


def acos(input: T) -> T:
    """The inverse of cos."""
    return ops.acos(floating(input))


def atan(input: T) -> T:
    """The inverse of tan."""
    return ops.atan(floating(input))


def sinh(input: T) -> T:
    """(eˣ - e⁻ˣ) / 2"""
    return ops.sinh(floating(input))


def cosh(input: T) -> T:
    """(eˣ + e⁻ˣ) / 2"""
    return ops.cosh(floating(input))


def tanh(input: T) -> T:
    """sinh x / cosh x"""
    return ops.tanh(floating(input))


def erf(input: T) -> T:
    """The error function: 2/√π times the integral of exp(-t²) from 0 to x."""
    return ops.erf(floating(input))


def sigmoid(input: T) -> T:
    """1 / (1 + e⁻ˣ)"""
    return ops.sigmoid(floating(input))


def atan2(input: T, other: TensorBase) -> T:
    """The angle of the point (x, y) = (other, input)."""
    y, x = promote(input, other, floats=True)
    return ops.atan2(y, x)


def maximum(input: T, other: Operand) -> T:
    """The larger of each pair. A tie shares the gradient equally."""
    return ops.maximum(*promote_exactly(input, other))


def minimum(input: T, other: Operand) -> T:
    """The smaller of each pair. A tie shares the gradient equally."""
    return ops.minimum(*promote_exactly(input, other))


def clamp(input: T, min: Operand | None = None, max: Operand | None = None) -> T:
    """Limit each element to [min, max]. The gradient at a limit is 1."""
    if min is None and max is None:
        raise RuntimeError("clamp needs min, max or both")
    x = promote_exactly(input, *[limit for limit in (min, max) if limit is not None])[0]
    lowest, highest = _limits_of(x._array.dtype)
    low = lowest if min is None else converted(min, x)
    high = highest if max is None else converted(max, x)
    return ops.clamp(x, low, high)


def _limits_of(kind: dtypes.NumpyType) -> tuple[float, float]:
    if kind.kind in "iu":
        return np.iinfo(kind).min, np.iinfo(kind).max
    return (False, True) if kind.kind == "b" else (-math.inf, math.inf)


def nan_to_num(
    input: T, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> T:
    """Replace NaN and ±inf, by default with 0 and the furthest finite values."""
    array_of(input)
    replaced = without_gradient(np.nan_to_num)(input, True, nan, posinf, neginf)
    return ops.where(isfinite(input), input, replaced)


def where(
    condition: TensorBase, input: Operand | None = None, other: Operand | None = None
) -> Value:
    """`input` where the condition holds, else `other`. With neither, the indices where it holds.

    >>> x = tg.tensor([-1.0, 2.0])
    >>> tg.where(x > 0, x, 0.0)
    tensor([0., 2.])
    """
    if input is None and other is None:
        return nonzero(condition, as_tuple=True)
    if input is None or other is None:
        raise TypeError("where needs both input and other, or neither")
    require_mask(condition, "where")
    return ops.where(condition, *promote_exactly(input, other, like=condition))


def masked_fill(input: T, mask: TensorBase, value: Operand) -> T:
    """A copy that holds `value` wherever the mask is true."""
    require_mask(mask, "masked_fill")
    return ops.where(cast(T, mask), one_value(value, input, "masked_fill"), input).contiguous()


clip, multiply, divide = clamp, mul, div
