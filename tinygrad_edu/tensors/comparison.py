"""Comparisons, logic and searches. None of these has a gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Value
from .dims import axis_of
from .indexing import as_indices
from .operands import Operand, array_of, holds_floats, pair

if TYPE_CHECKING:
    from .tensor import Tensor


def require_mask(mask: Tensor, name: str) -> None:
    if array_of(mask).dtype.kind != "b":
        raise RuntimeError(f"{name} needs a bool mask, but got {mask.dtype}. Convert with .bool()")


def _apply(function: Callable[..., Value], *operands: Value) -> Tensor:
    try:
        result = ops.piecewise_constant(function, *operands)
    except RuntimeError as error:
        raise RuntimeError(str(error).replace("piecewise_constant", function.__name__)) from None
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
        return tuple(input._wrap_indices(i) for i in np.atleast_1d(array_of(input)).nonzero())
    return input._wrap_indices(np.argwhere(array_of(input)))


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
    tracked: Any = input.requires_grad
    wanted: Any = dict(return_inverse=return_inverse, return_counts=return_counts)
    found: Any = np.unique(array, return_index=tracked, axis=axis, equal_nan=False, **wanted)
    distinct, *extras = found if isinstance(found, tuple) else [found]
    if tracked:  # the gradient goes to the first of equal elements, as in `max(dim)`
        source = input.flatten() if axis is None else input
        values = source.index_select(axis or 0, input._wrap_indices(extras.pop(0)))
    else:
        values = input._wrap(np.ascontiguousarray(distinct))
    if return_inverse:
        extras[0] = extras[0].reshape(array.shape if dim is None else -1)
    return (values, *map(input._wrap_indices, extras)) if extras else values


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, ... occurs, or the sum of the weights that go with each."""
    array = array_of(input)
    if array.ndim != 1 or array.dtype.kind not in "iu" or (array < 0).any():
        raise RuntimeError("bincount needs a 1-d tensor of integers, none of them negative")
    if minlength < 0:
        raise RuntimeError(f"minlength cannot be negative, but is {minlength}")
    if weights is None:
        return input._wrap_indices(np.bincount(as_indices(array), minlength=minlength))
    if weights.shape != input.shape:
        raise RuntimeError(f"bincount got {len(array)} values and weights of {weights.shape}")
    if weights.dtype is not dtypes.float32:
        weights = weights.double()
    length = max(minlength, int(array.max()) + 1 if array.size else 0)
    return ops.add_at(weights.new_zeros(length), (as_indices(array).copy(),), weights)
