"""Comparisons, logic and searches. None of these has a gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array, Value
from ..core.op import without_gradient
from .dims import axis_of
from .indexing import as_indices, int64_array
from .operands import Operand, array_of, holds_floats, pair

if TYPE_CHECKING:
    from .tensor import Tensor


def require_mask(mask: Tensor, name: str) -> None:
    if array_of(mask).dtype.kind != "b":
        raise RuntimeError(f"{name} needs a bool mask, but got {mask.dtype}. Convert with .bool()")


def _apply(function: Callable[..., Value], *operands: Value) -> Tensor:
    result = without_gradient(function)(*operands)
    array_of(result)  # it is no Tensor if no operand was
    return result  # type: ignore[no-any-return]


def _comparable(input: Operand, other: Operand) -> tuple[Value, Value]:
    """Floats are compared in their common dtype. Integers stay as they are, and NumPy compares
    them exactly: in the common dtype of uint8 and a number, 260 would become 4."""
    a, b = pair(input, other)
    return (a, b) if holds_floats(a) else (input, other)


def eq(input: Operand, other: Operand) -> Tensor:
    """input == other"""
    return _apply(np.equal, *_comparable(input, other))


def ne(input: Operand, other: Operand) -> Tensor:
    """input != other"""
    return _apply(np.not_equal, *_comparable(input, other))


def lt(input: Operand, other: Operand) -> Tensor:
    """input < other"""
    return _apply(np.less, *_comparable(input, other))


def le(input: Operand, other: Operand) -> Tensor:
    """input <= other"""
    return _apply(np.less_equal, *_comparable(input, other))


def gt(input: Operand, other: Operand) -> Tensor:
    """input > other"""
    return _apply(np.greater, *_comparable(input, other))


def ge(input: Operand, other: Operand) -> Tensor:
    """input >= other"""
    return _apply(np.greater_equal, *_comparable(input, other))


def bitwise_and(input: Operand, other: Operand) -> Tensor:
    """input & other"""
    return _apply(np.bitwise_and, *pair(input, other))


def bitwise_or(input: Operand, other: Operand) -> Tensor:
    """input | other"""
    return _apply(np.bitwise_or, *pair(input, other))


def bitwise_xor(input: Operand, other: Operand) -> Tensor:
    """input ^ other"""
    return _apply(np.bitwise_xor, *pair(input, other))


def logical_and(input: Operand, other: Operand) -> Tensor:
    """Where both are nonzero."""
    return _apply(np.logical_and, *_comparable(input, other))


def logical_or(input: Operand, other: Operand) -> Tensor:
    """Where either is nonzero."""
    return _apply(np.logical_or, *_comparable(input, other))


def logical_xor(input: Operand, other: Operand) -> Tensor:
    """Where one is nonzero and the other is zero."""
    return _apply(np.logical_xor, *_comparable(input, other))


def bitwise_not(input: Tensor) -> Tensor:
    """~input"""
    if array_of(input).dtype.kind == "f":
        raise TypeError(f"~ needs bools or integers, but got {input.dtype}. Convert with .bool()")
    return _apply(np.invert, input)


def logical_not(input: Tensor) -> Tensor:
    """Where the element is zero."""
    return _apply(np.logical_not, input)


def isnan(input: Tensor) -> Tensor:
    """Where the element is NaN."""
    return _apply(np.isnan, input)


def isinf(input: Tensor) -> Tensor:
    """Where the element is ±inf."""
    return _apply(np.isinf, input)


def isfinite(input: Tensor) -> Tensor:
    """Where the element is neither NaN nor ±inf."""
    return _apply(np.isfinite, input)


def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Where |input - other| ≤ atol + rtol · |other|."""
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"a tolerance cannot be negative, but got rtol={rtol} and atol={atol}")

    def isclose(a: Value, b: Value) -> Value:
        return np.isclose(a, b, rtol, atol, equal_nan)

    return _apply(isclose, *_comparable(input, other)).contiguous()


def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(input, other, rtol, atol, equal_nan)._array.all())


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether both have the same shape and the same elements."""
    return array_of(input).shape == array_of(other).shape and bool(eq(input, other)._array.all())


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The indices of the nonzero elements: a row for each, or a tensor for each dimension."""
    if as_tuple:
        rows = _nonzero(input if array_of(input).ndim else input.reshape(1))
        return rows.T.contiguous().unbind()
    array_of(input)
    return _nonzero(input)


@without_gradient
def _nonzero(x: Array) -> Array:
    return int64_array(np.argwhere(x))


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, or slices along `dim`, in order. On request, also where each of the
    input's went, and how often each occurs."""
    array = array_of(input)
    axis = None if dim is None else axis_of(dim, array.ndim)
    asked = {"return_inverse": return_inverse, "return_counts": return_counts}
    extras = [_unique(input, axis, what) for what, is_asked in asked.items() if is_asked]
    if return_inverse:
        extras[0] = extras[0].reshape(array.shape if dim is None else -1)
    if input.requires_grad:  # the gradient goes to the first of equal elements, as in `max(dim)`
        source = input.flatten() if axis is None else input
        values = source.index_select(axis or 0, _unique(input, axis, "return_index"))
    else:
        values = _unique(input, axis, None)
    return (values, *extras) if extras else values


@without_gradient
def _unique(x: Array, axis: int | None, what: str | None) -> Array:
    """The distinct elements, or else one of the other things that `np.unique` can return."""
    wanted: Any = {} if what is None else {what: True}
    found: Any = np.unique(x, axis=axis, equal_nan=False, **wanted)
    return np.ascontiguousarray(found) if what is None else int64_array(found[1])


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, ... occurs, or the sum of the weights that go with each."""
    array_of(input)
    if minlength < 0:
        raise RuntimeError(f"minlength cannot be negative, but is {minlength}")
    counts = _bincount(input, minlength)
    if weights is None:
        return counts
    if weights.shape != input.shape:
        raise RuntimeError(f"bincount got {len(input)} values and weights of {weights.shape}")
    if weights.dtype is not dtypes.float32:
        weights = weights.double()
    return ops.add_at(weights, weights.new_zeros(len(counts)), input.to(dtypes.int64, copy=True))


@without_gradient
def _bincount(x: Array, minlength: int) -> Array:
    if x.ndim != 1 or x.dtype.kind not in "iu" or (x < 0).any():
        raise RuntimeError("bincount needs a 1-d tensor of integers, none of them negative")
    return int64_array(np.bincount(as_indices(x), minlength=minlength))
