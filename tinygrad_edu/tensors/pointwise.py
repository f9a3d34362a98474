"""Functions that work element by element, with broadcasting."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Value
from ..core.op import without_gradient
from ..core.tracked import Tracked
from .comparison import nonzero, require_mask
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

if TYPE_CHECKING:
    from .tensor import Tensor


def _scaled(other: Value, alpha: float) -> Value:
    return other if alpha == 1 else other * alpha


def add(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """input + alpha · other"""
    a, b = pair(input, other)
    return ops.add(*pair(a, _scaled(b, alpha)))


def sub(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """input - alpha · other"""
    a, b = pair(input, other)
    return ops.sub(*pair(a, _scaled(b, alpha)))


def mul(input: Operand, other: Operand) -> Tensor:
    """input · other"""
    return ops.mul(*pair(input, other))


def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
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


def _rounded_quotient(input: Operand, other: Operand, rounding_mode: str) -> Tensor:
    a, b = _divisible(input, other)
    if rounding_mode == "floor":
        return ops.floor_divide(a, b)
    if rounding_mode == "trunc":
        return ops.trunc_divide(a, b)
    raise ValueError(f'rounding_mode must be None, "floor" or "trunc", not {rounding_mode!r}')


def _divisible(input: Operand, other: Operand) -> list[Tensor]:
    a, b = promote_exactly(input, other)
    if a._array.dtype.kind == "b":
        raise RuntimeError("cannot divide bool tensors with rounding. Convert with .long()")
    return [a, b]


def floor_divide(input: Operand, other: Operand) -> Tensor:
    """input // other"""
    return _rounded_quotient(input, other, "floor")


def remainder(input: Operand, other: Operand) -> Tensor:
    """input % other, with the sign of `other`."""
    a, b = _divisible(input, other)
    return ops.remainder(a, b)


def pow(input: Operand, exponent: Operand) -> Tensor:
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


def square(input: Tensor) -> Tensor:
    """input²"""
    return pow(input, 2)


def neg(input: Tensor) -> Tensor:
    """-input"""
    array_of(input)
    return ops.neg(input)


def abs(input: Tensor) -> Tensor:
    """|input|. The gradient at 0 is 0."""
    array_of(input)
    return ops.abs(input)


def relu(input: Tensor) -> Tensor:
    """max(input, 0). The gradient at 0 is 0."""
    array_of(input)
    return ops.relu(input)


def sign(input: Tensor) -> Tensor:
    """-1, 0 or 1."""
    array_of(input)
    return ops.staircase(input, ops.signum)


def _rounded(input: Tensor, function: Callable[..., Value]) -> Tensor:
    return ops.staircase(input, function if array_of(input).dtype.kind == "f" else np.positive)


def floor(input: Tensor) -> Tensor:
    """Round down."""
    return _rounded(input, np.floor)


def ceil(input: Tensor) -> Tensor:
    """Round up."""
    return _rounded(input, np.ceil)


def trunc(input: Tensor) -> Tensor:
    """Round towards 0."""
    return _rounded(input, np.trunc)


def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Round to the nearest, and halves to the even neighbour."""
    if decimals and array_of(input).dtype.kind != "f":
        raise RuntimeError("round with decimals needs floats. Convert with .float()")
    return _rounded(input, lambda x: np.round(x, decimals))


def exp(input: Tensor) -> Tensor:
    """eˣ"""
    return ops.exp(floating(input))


def expm1(input: Tensor) -> Tensor:
    """eˣ - 1, accurate for small x."""
    return ops.expm1(floating(input))


def log(input: Tensor) -> Tensor:
    """The natural logarithm."""
    return ops.log(floating(input))


def log2(input: Tensor) -> Tensor:
    """The logarithm to base 2."""
    return ops.log2(floating(input))


def log10(input: Tensor) -> Tensor:
    """The logarithm to base 10."""
    return ops.log10(floating(input))


def log1p(input: Tensor) -> Tensor:
    """ln(1 + x), accurate for small x."""
    return ops.log1p(floating(input))


def sqrt(input: Tensor) -> Tensor:
    """√x"""
    return ops.sqrt(floating(input))


def rsqrt(input: Tensor) -> Tensor:
    """1 / √x"""
    return ops.rsqrt(floating(input))


def reciprocal(input: Tensor) -> Tensor:
    """1 / x"""
    return ops.reciprocal(floating(input))


def sin(input: Tensor) -> Tensor:
    """The sine of an angle in radians."""
    return ops.sin(floating(input))


def cos(input: Tensor) -> Tensor:
    """The cosine of an angle in radians."""
    return ops.cos(floating(input))


def tan(input: Tensor) -> Tensor:
    """The tangent of an angle in radians."""
    return ops.tan(floating(input))


def asin(input: Tensor) -> Tensor:
    """The inverse of sin."""
    return ops.asin(floating(input))


def acos(input: Tensor) -> Tensor:
    """The inverse of cos."""
    return ops.acos(floating(input))


def atan(input: Tensor) -> Tensor:
    """The inverse of tan."""
    return ops.atan(floating(input))


def sinh(input: Tensor) -> Tensor:
    """(eˣ - e⁻ˣ) / 2"""
    return ops.sinh(floating(input))


def cosh(input: Tensor) -> Tensor:
    """(eˣ + e⁻ˣ) / 2"""
    return ops.cosh(floating(input))


def tanh(input: Tensor) -> Tensor:
    """sinh x / cosh x"""
    return ops.tanh(floating(input))


def erf(input: Tensor) -> Tensor:
    """The error function: 2/√π times the integral of exp(-t²) from 0 to x."""
    return ops.erf(floating(input))


def sigmoid(input: Tensor) -> Tensor:
    """1 / (1 + e⁻ˣ)"""
    return ops.sigmoid(floating(input))


def atan2(input: Tensor, other: Tensor) -> Tensor:
    """The angle of the point (x, y) = (other, input)."""
    y, x = promote(input, other, floats=True)
    return ops.atan2(y, x)


def maximum(input: Tensor, other: Operand) -> Tensor:
    """The larger of each pair. A tie shares the gradient equally."""
    return ops.maximum(*promote_exactly(input, other))


def minimum(input: Tensor, other: Operand) -> Tensor:
    """The smaller of each pair. A tie shares the gradient equally."""
    return ops.minimum(*promote_exactly(input, other))


def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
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
    input: Tensor, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN and ±inf, by default with 0 and the furthest finite values."""
    array_of(input)
    replaced = without_gradient(np.nan_to_num)(input, True, nan, posinf, neginf)
    return ops.where(input.isfinite(), input, replaced)


def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Value:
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


def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """A copy that holds `value` wherever the mask is true."""
    require_mask(mask, "masked_fill")
    return ops.where(mask, one_value(value, input, "masked_fill"), input).contiguous()
