"""Functions that show a tensor's memory in another shape, without copying it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from .. import ops
from ..core.arrays import Shape
from .base import T, TensorBase
from .dims import ALL, Dims, OutOfRangeError, Sizes, axes_of, axis_of, numpy_names, shape_of
from .mutation import view_by
from .operands import array_of

__all__ = [
    "broadcast_to", "chunk", "flatten", "movedim", "narrow", "numel", "permute", "reshape", "split",
    "squeeze", "swapaxes", "t", "transpose", "unbind", "unflatten", "unsqueeze",
]  # fmt: skip


def numel(input: TensorBase) -> int:
    """The number of elements."""
    return array_of(input).size


def _resolved(shape: Shape, old: Shape) -> Shape:
    """`shape`, with a -1 worked out, so that it has as many elements as `old`."""
    size, new = math.prod(old), shape
    if shape.count(-1) == 1:
        known = -math.prod(shape)  # the product of the other sizes
        if known > 0:
            new = tuple([size // known if n == -1 else n for n in shape])
    if math.prod(new) != size or (new and min(new) < 0):
        raise RuntimeError(
            f"shape {list(shape)} is invalid for an input of shape {old}, which has {size} elements"
        )
    return new


def _reshaped(input: T, shape: Shape) -> T:
    return view_by(ops.reshape, input, _resolved(shape, array_of(input).shape))


def reshape(input: T, *sizes: Sizes, shape: Sequence[int] | None = None) -> T:
    """The same elements in a new shape, where one size may be -1. A view if that is possible."""
    return _reshaped(input, shape_of(sizes, shape))


def view(input: T, *sizes: Sizes, size: Sequence[int] | None = None) -> T:
    """Like `reshape`, but always on the same memory."""
    result = _reshaped(input, shape_of(sizes, size))
    if result._base is None and result._array.size:
        raise RuntimeError(
            f"view cannot show a tensor of shape {input._array.shape} as {result._array.shape}: "
            "its elements are not in that order in memory. Use reshape, which copies if it must"
        )
    return result


def flatten(input: T, start_dim: int = 0, end_dim: int = -1) -> T:
    """Merge the dimensions from `start_dim` to `end_dim` into one."""
    shape = array_of(input).shape
    start, stop = axis_of(start_dim, len(shape)), axis_of(end_dim, len(shape)) + 1
    if start >= stop:
        raise RuntimeError(f"flatten's start_dim {start_dim} comes after its end_dim {end_dim}")
    return _reshaped(input, (*shape[:start], math.prod(shape[start:stop]), *shape[stop:]))


def unflatten(input: T, dim: int, sizes: Sequence[int]) -> T:
    """Split one dimension into several."""
    shape = array_of(input).shape
    axis = axis_of(dim, len(shape))
    sizes = _resolved(shape_of([sizes]), (input.size(dim),))
    return _reshaped(input, (*shape[:axis], *sizes, *shape[axis + 1 :]))


@numpy_names
def squeeze(input: T, *dims: Sizes, dim: Dims = None) -> T:
    """Drop every dimension of size 1, or only those among `dim`."""
    array = array_of(input)
    named = shape_of(dims) if dims else dim
    axes = () if named in ((), []) else axes_of(named, array)
    return _reshaped(input, tuple(n for a, n in enumerate(array.shape) if n != 1 or a not in axes))


@numpy_names
def unsqueeze(input: T, dim: int) -> T:
    """Insert a dimension of size 1."""
    shape = array_of(input).shape
    axis = axis_of(dim, len(shape) + 1)
    return view_by(ops.reshape, input, (*shape[:axis], 1, *shape[axis:]))


def permute(input: T, *order: Sizes, dims: Sequence[int] | None = None) -> T:
    """The dimensions in a new order."""
    ndim = array_of(input).ndim
    axes = tuple([axis_of(dim, ndim) for dim in shape_of(order, dims)])
    if sorted(axes) != list(range(ndim)):
        raise RuntimeError(f"permute must name each dimension of {input.shape} once, not {axes}")
    return view_by(ops.permute, input, axes)


def transpose(input: T, dim0: int, dim1: int) -> T:
    """Swap two dimensions."""
    order = list(range(array_of(input).ndim))
    a, b = axis_of(dim0, len(order)), axis_of(dim1, len(order))
    if order:
        order[a], order[b] = b, a
    return view_by(ops.permute, input, tuple(order))


def swapaxes(input: T, axis0: int, axis1: int) -> T:
    """The same as `transpose`."""
    return transpose(input, axis0, axis1)


def movedim(input: T, source: Sizes, destination: Sizes) -> T:
    """Move one dimension or several, and keep the others in order."""
    array, moved, places = array_of(input), shape_of([source]), shape_of([destination])
    if len(moved) != len(places):
        raise RuntimeError(f"movedim needs one place for each of {source}, not {destination}")
    if moved:
        moved, places = axes_of(moved, array), axes_of(places, array)
    order = [axis for axis in range(array.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute(input, order)


def t(input: T) -> T:
    """The transpose of a matrix."""
    if array_of(input).ndim > 2:
        raise RuntimeError(f"t() needs at most 2 dimensions, not {input.shape}. Use transpose")
    return transpose(input, 0, -1)


def expand(input: T, *sizes: Sizes, size: Sequence[int] | None = None) -> T:
    """Broadcast to a larger shape without copying. -1 keeps a size."""
    old, asked = array_of(input).shape, shape_of(sizes, size)
    added = len(asked) - len(old)
    shape, fits = asked, added >= 0
    if fits:
        own = [was if new == -1 else new for new, was in zip(asked[added:], old, strict=True)]
        shape = (*asked[:added], *own)
        fits = all(was in (1, new) for new, was in zip(own, old, strict=True))
    if not fits or min(shape, default=0) < 0:
        raise RuntimeError(f"cannot expand shape {old} to {asked}: only a size of 1 can change")
    if math.prod(shape) == input._array.size > 0:  # nothing repeats, so it stays writable
        return _reshaped(input, shape)
    return view_by(ops.expand, input, shape)


def narrow(input: T, dim: int, start: int, length: int) -> T:
    """The `length` slices from `start` along `dim`."""
    axis = axis_of(dim, array_of(input).ndim)
    size = input.size(axis)
    first = int(start + size if start < 0 else start)
    if first < 0 or length < 0 or first + length > size:
        raise OutOfRangeError(f"cannot take {length} from position {start} in a size of {size}")
    return view_by(ops.index, input, *[ALL] * axis, slice(first, first + int(length)))


@numpy_names
def split(tensor: T, split_size_or_sections: Sizes, dim: int = 0) -> tuple[T, ...]:
    """Pieces along `dim`: of one size, where the last may be smaller, or of the sizes listed."""
    total, sizes = tensor.size(dim), split_size_or_sections
    if not isinstance(sizes, Sequence):
        size = sizes
        if size < 0 or (size == 0 and total > 0):
            raise RuntimeError(f"split needs a size above 0, not {size}")
        sizes = [min(size, total - start) for start in range(0, total, size)] if total else [0]
    if sum(sizes) != total:
        raise RuntimeError(f"the sizes {list(sizes)} must add up to {total}, the size to split")
    starts = itertools.accumulate(sizes, initial=0)
    return tuple(narrow(tensor, dim, start, n) for start, n in zip(starts, sizes, strict=False))


@numpy_names
def chunk(input: T, chunks: int, dim: int = 0) -> tuple[T, ...]:
    """At most `chunks` pieces along `dim`, of equal size but for the last."""
    if chunks <= 0:
        raise RuntimeError(f"chunk needs at least 1 piece, not {chunks}")
    total = input.size(dim)
    if total == 0:
        return split(input, [0] * chunks, dim)
    return split(input, math.ceil(total / chunks), dim)


@numpy_names
def unbind(input: T, dim: int = 0) -> tuple[T, ...]:
    """Every slice along `dim`, without that dimension."""
    before = (ALL,) * axis_of(dim, array_of(input).ndim)
    return tuple(view_by(ops.index, input, *before, i, ...) for i in range(input.size(dim)))


broadcast_to = expand
