"""Comparisons, logic and searches. None of these has a gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array, Value
from ..core.op import without_gradient
from . import casts, views
from .base import T, TensorBase
from .dims import axis_of
from .indexing import as_indices, index_select, int64_array
from .making import new_zeros
from .operands import Operand, array_of, holds_floats, pair

__all__ = [
    "allclose", "bincount", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "eq",
    "equal", "ge", "gt", "isclose", "isfinite", "isinf", "isnan", "le", "logical_and",
    "logical_not", "logical_or", "logical_xor", "lt", "ne", "nonzero", "unique",
]  # fmt: skip


def require_mask(mask: TensorBase, name: str) -> None:
    if array_of(mask).dtype.kind != "b":
        raise RuntimeError(f"{name} needs a bool mask, but got {mask.dtype}. Convert with .bool()")


def _apply(function: Callable[..., Value], first: T, *others: Value) -> T:
    result = without_gradient(function)(first, *others)
    array_of(result)  # it is no Tensor if no operand was
    return result


def _comparable(input: T, other: Operand) -> tuple[T, Value]:
    """Floats are compared in their common dtype. Integers stay as they are, and NumPy compares
    them exactly: in the common dtype of uint8 and a number, 260 would become 4."""
    a, b = pair(input, other)
    return (a, b) if holds_floats(a) else (input, other)


def eq(input: T, other: Operand) -> T:
    """input == other"""
    return _apply(np.equal, *_comparable(input, other))


def ne(input: T, other: Operand) -> T:
    """input != other"""
    return _apply(np.not_equal, *_comparable(input, other))


def lt(input: T, other: Operand) -> T:
    """input < other"""
    return _apply(np.less, *_comparable(input, other))


def le(input: T, other: Operand) -> T:
    """input <= other"""
    return _apply(np.less_equal, *_comparable(input, other))


def gt(input: T, other: Operand) -> T:
    """input > other"""
    return _apply(np.greater, *_comparable(input, other))


def ge(input: T, other: Operand) -> T:
    """input >= other"""
    return _apply(np.greater_equal, *_comparable(input, other))


def bitwise_and(input: T, other: Operand) -> T:
    """input & other"""
    return _apply(np.bitwise_and, *pair(input, other))


def bitwise_or(input: T, other: Operand) -> T:
    """input | other"""
    return _apply(np.bitwise_or, *pair(input, other))


def bitwise_xor(input: T, other: Operand) -> T:
    """input ^ other"""
    return _apply(np.bitwise_xor, *pair(input, other))


def logical_and(input: T, other: Operand) -> T:
    """Where both are nonzero."""
    return _apply(np.logical_and, *_comparable(input, other))


def logical_or(input: T, other: Operand) -> T:
    """Where either is nonzero."""
    return _apply(np.logical_or, *_comparable(input, other))


def logical_xor(input: T, other: Operand) -> T:
    """Where one is nonzero and the other is zero."""
    return _apply(np.logical_xor, *_comparable(input, other))


def bitwise_not(input: T) -> T:
    """~input"""
    if array_of(input).dtype.kind == "f":
        raise TypeError(f"~ needs bools or integers, but got {input.dtype}. Convert with .bool()")
    return _apply(np.invert, input)


def logical_not(input: T) -> T:
    """Where the element is zero."""
    return _apply(np.logical_not, input)


def isnan(input: T) -> T:
    """Where the element is NaN."""
    return _apply(np.isnan, input)


def isinf(input: T) -> T:
    """Where the element is ±inf."""
    return _apply(np.isinf, input)


def isfinite(input: T) -> T:
    """Where the element is neither NaN nor ±inf."""
    return _apply(np.isfinite, input)


def isclose(
    input: T, other: TensorBase, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> T:
    """Where |input - other| ≤ atol + rtol · |other|."""
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"a tolerance cannot be negative, but got rtol={rtol} and atol={atol}")

    def isclose(a: Value, b: Value) -> Value:
        return np.isclose(a, b, rtol, atol, equal_nan)

    return _apply(isclose, *_comparable(input, other)).contiguous()


def allclose(
    input: TensorBase,
    other: TensorBase,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(_everywhere(isclose(input, other, rtol, atol, equal_nan)))


def equal(input: TensorBase, other: TensorBase) -> bool:
    """Whether both have the same shape and the same elements."""
    return array_of(input).shape == array_of(other).shape and bool(_everywhere(eq(input, other)))


_everywhere = without_gradient(np.all)


def nonzero(input: TensorBase, *, as_tuple: bool = False) -> Any:
    """The indices of the nonzero elements: a row for each, or a tensor for each dimension."""
    if as_tuple:
        rows = _nonzero(input if array_of(input).ndim else views.reshape(input, 1))
        return views.unbind(views.t(rows).contiguous())
    array_of(input)
    return _nonzero(input)


@without_gradient
def _nonzero(x: Array) -> Array:
    return int64_array(np.argwhere(x))


def unique(
    input: TensorBase,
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
        extras[0] = views.reshape(extras[0], array.shape if dim is None else -1)
    if input.requires_grad:  # the gradient goes to the first of equal elements, as in `max(dim)`
        source = views.flatten(input) if axis is None else input
        values = index_select(source, axis or 0, _unique(input, axis, "return_index"))
    else:
        values = _unique(input, axis, None)
    return (values, *extras) if extras else values


@without_gradient
def _unique(x: Array, axis: int | None, what: str | None) -> Array:
    """The distinct elements, or else one of the other things that `np.unique` can return."""
    wanted: Any = {} if what is None else {what: True}
    found: Any = np.unique(x, axis=axis, equal_nan=False, **wanted)
    return np.ascontiguousarray(found) if what is None else int64_array(found[1])


def bincount(input: T, weights: T | None = None, minlength: int = 0) -> T:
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
        weights = casts.double(weights)
    bins = casts.to(input, dtypes.int64, copy=True)
    return ops.add_at(weights, new_zeros(weights, len(counts)), bins)


@without_gradient
def _bincount(x: Array, minlength: int) -> Array:
    if x.ndim != 1 or x.dtype.kind not in "iu" or (x < 0).any():
        raise RuntimeError("bincount needs a 1-d tensor of integers, none of them negative")
    return int64_array(np.bincount(as_indices(x), minlength=minlength))
