"""Putting elements in order. NumPy finds the indices, and indexing by them has the gradient."""

from __future__ import annotations

from typing import Generic, NamedTuple

import numpy as np

from .. import ops
from ..core.arrays import Array, Value
from ..core.op import without_gradient
from .base import T
from .casts import clone
from .dims import axis_of, numpy_names
from .indexing import along, index_copy, int64_array
from .operands import array_of

__all__ = ["argsort", "sort", "topk"]


class ValuesAndIndices(NamedTuple, Generic[T]):
    values: T
    indices: T


def picked(input: T, dim: int, indices: T, keepdim: bool = True) -> ValuesAndIndices[T]:
    """The elements at `indices` along `dim`, together with those indices."""
    if not input.ndim:
        return ValuesAndIndices(clone(input), ops.reshape(indices, ()))
    axis = axis_of(dim, input.ndim)
    key = along(index_copy(indices), axis)
    if not keepdim:
        key = tuple(part.squeeze(axis) for part in key)
        indices = ops.reshape(indices, key[axis].shape)
    return ValuesAndIndices(ops.index(input, *key), indices)


def _order(array: Array, axis: int, descending: bool) -> Value:
    """The indices that sort the array. Equal elements keep their order, and NaN is the largest."""
    if descending:
        # Reversing the ascending order would reverse the ties too, so sort the reversed array.
        from_the_end = _order(np.flip(array, axis), axis, descending=False)
        return array.shape[axis] - 1 - np.flip(from_the_end, axis)
    # The unstable sort is many times faster, and only a row with ties needs the stable one.
    rows = array.swapaxes(axis, -1)
    order, ranked = rows.argsort(), np.sort(rows)
    tied = ~(ranked[..., :-1] < ranked[..., 1:]).all(-1)
    order[tied] = rows[tied].argsort(kind="stable")
    return order.swapaxes(axis, -1)


@without_gradient
def _argsort(x: Array, axis: int, descending: bool) -> Array:
    return int64_array(_order(np.atleast_1d(x), axis, descending))


@numpy_names
def sort(
    input: T, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> ValuesAndIndices[T]:
    """The elements in order along `dim`, and where each came from. It is always stable."""
    return picked(input, dim, argsort(input, dim, descending))


@numpy_names
def argsort(input: T, dim: int = -1, descending: bool = False, *, stable: bool = False) -> T:
    """The indices that `sort` gives."""
    order = _argsort(input, axis_of(dim, array_of(input).ndim), descending)
    return order if input.ndim else ops.reshape(order, ())


@numpy_names
def topk(
    input: T, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> ValuesAndIndices[T]:
    """The k largest elements along `dim`, in order, and their indices."""
    array = np.atleast_1d(array_of(input))
    axis = axis_of(dim, array.ndim)
    size = array.shape[axis]
    if not (0 if input.ndim else 1) <= k <= size:
        raise RuntimeError(f"topk cannot take {k} of the {size} elements along dimension {dim}")
    return picked(input, dim, _top_indices(input, k, axis, largest))


@without_gradient
def _top_indices(x: Array, k: int, axis: int, largest: bool) -> Array:
    array = np.atleast_1d(x)
    size = array.shape[axis]
    if k == 0:
        return np.zeros(array.shape, np.int64).take([], axis)
    # Partitioning moves the best k to one end, so that only they need sorting.
    if largest:
        best = array.argpartition(size - k, axis).take(np.arange(size - k, size), axis)
    else:
        best = array.argpartition(k - 1, axis).take(np.arange(k), axis)
    best = np.sort(best, axis)  # so that ties keep their order
    order = _order(np.take_along_axis(array, best, axis), axis, largest)
    return int64_array(np.take_along_axis(best, order, axis))
