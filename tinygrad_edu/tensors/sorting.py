"""Putting elements in order. NumPy finds the indices, and indexing by them has the gradient."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import ops
from ..core.arrays import Array, Value
from .dims import axis_of, numpy_names
from .indexing import along
from .operands import array_of

if TYPE_CHECKING:
    from .tensor import Tensor


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


def picked(input: Tensor, dim: int, indices: Array, keepdim: bool = True) -> ValuesAndIndices:
    """The elements at `indices` along `dim`, together with those indices."""
    if not input.ndim:
        return ValuesAndIndices(input.clone(), input._wrap_indices(indices.reshape(())))
    axis = axis_of(dim, input.ndim)
    key = along(indices, axis)
    if not keepdim:
        key, indices = tuple(part.squeeze(axis) for part in key), indices.squeeze(axis)
    return ValuesAndIndices(ops.index(input, key), input._wrap_indices(indices))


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


@numpy_names
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> ValuesAndIndices:
    """The elements in order along `dim`, and where each came from. It is always stable."""
    array = np.atleast_1d(array_of(input))
    return picked(input, dim, _order(array, axis_of(dim, array.ndim), descending))


@numpy_names
def argsort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> Tensor:
    """The indices that `sort` gives."""
    return sort(input.detach(), dim, descending).indices


@numpy_names
def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> ValuesAndIndices:
    """The k largest elements along `dim`, in order, and their indices."""
    array = np.atleast_1d(array_of(input))
    axis = axis_of(dim, array.ndim)
    size = array.shape[axis]
    if not (0 if input.ndim else 1) <= k <= size:
        raise RuntimeError(f"topk cannot take {k} of the {size} elements along dimension {dim}")
    if k == 0:
        return picked(input, dim, np.zeros_like(array, int).take([], axis))
    # Partitioning moves the best k to one end, so that only they need sorting.
    if largest:
        best = array.argpartition(size - k, axis).take(np.arange(size - k, size), axis)
    else:
        best = array.argpartition(k - 1, axis).take(np.arange(k), axis)
    best = np.sort(best, axis)  # so that ties keep their order
    order = _order(np.take_along_axis(array, best, axis), axis, largest)
    return picked(input, dim, np.take_along_axis(best, order, axis))
