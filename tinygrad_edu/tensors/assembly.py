"""Functions that build a new tensor by joining, repeating or rearranging others."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import ops
from ..core.arrays import Array
from ..core.op import without_gradient
from ..core.tracked import Tracked
from . import reductions
from .base import T, TensorBase
from .dims import Sizes, axes_of, axis_of, numpy_names, shape_of
from .indexing import as_indices, index_select
from .making import new_zeros
from .operands import array_of, listed, promote
from .pointwise import masked_fill
from .views import expand, numel, reshape, split, transpose, unsqueeze

__all__ = [
    "cat", "concat", "concatenate", "diag", "flip", "hstack", "meshgrid", "repeat_interleave",
    "roll", "stack", "tile", "trace", "tril", "triu", "vstack",
]  # fmt: skip


def _parts(tensors: Sequence[T], name: str) -> Sequence[T]:
    if not isinstance(tensors, (list, tuple)):
        raise TypeError(f"{name} takes a list of tensors, as in {name}([a, b])")
    if not tensors:
        raise RuntimeError(f"{name} needs at least one tensor")
    return tensors if len({array_of(x).dtype for x in tensors}) == 1 else promote(*tensors)


@numpy_names
def cat(tensors: Sequence[T], dim: int = 0) -> T:
    """Join tensors end to end along an existing dimension."""
    parts = _parts(tensors, "cat")
    first = next((x._array.shape for x in parts if x._array.shape != (0,)), (0,))
    if not first:
        raise RuntimeError("cat cannot join 0-d tensors. Use stack")
    axis = axis_of(0 if first == (0,) else dim, len(first))
    nothing = (*first[:axis], 0, *first[axis + 1 :])  # tensor([]) joins anything
    parts = [ops.reshape(x, nothing) if x._array.shape == (0,) else x for x in parts]
    for shape in {x._array.shape for x in parts}:
        others_differ = shape[:axis] != first[:axis] or shape[axis + 1 :] != first[axis + 1 :]
        if others_differ or len(shape) != len(first):
            raise RuntimeError(f"cat got shapes {first} and {shape}: only dim {dim} may differ")
    result: T = ops.cat(axis, *parts)
    return result.contiguous()


@numpy_names
def stack(tensors: Sequence[T], dim: int = 0) -> T:
    """Join tensors of one shape along a new dimension."""
    parts = _parts(tensors, "stack")
    first = parts[0]._array.shape
    for x in parts:
        if x._array.shape != first:
            raise RuntimeError(f"stack needs equal shapes, but got {first} and {x._array.shape}")
    result: T = ops.stack(axis_of(dim, len(first) + 1), *parts)
    return result


def hstack(tensors: Sequence[T]) -> T:
    """Join tensors side by side: vectors end to end, and others along dimension 1."""
    parts = [x if x.ndim else unsqueeze(x, 0) for x in _parts(tensors, "hstack")]
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(tensors: Sequence[T]) -> T:
    """Join tensors one above the other. A vector counts as a row."""
    return cat([x if x.ndim > 1 else reshape(x, 1, numel(x)) for x in _parts(tensors, "vstack")])


def repeat(input: T, *repeats: Sizes) -> T:
    """Tile the whole tensor, so many times along each dimension."""
    counts = shape_of(repeats)
    if len(counts) < input.ndim or min(counts, default=0) < 0:
        raise RuntimeError(
            f"repeat needs a count of 0 or more for each dimension of {input.shape}, not {counts}"
        )
    sizes = (1,) * (len(counts) - input.ndim) + input.shape
    # Put a dimension of 1 before each one, stretch it to the count, and merge the two.
    spaced, stretched, merged = [], [], []
    for count, size in zip(counts, sizes, strict=True):
        spaced += [1, size]
        stretched += [count, size]
        merged.append(count * size)
    tiles = ops.copy(expand(reshape(input, spaced), stretched), input._array.dtype, "C")
    return ops.reshape(tiles, tuple(merged))


def tile(input: T, *dims: Sizes) -> T:
    """`repeat`, with 1 for any counts that are missing at the front."""
    counts = shape_of(dims)
    return repeat(input, (1,) * (array_of(input).ndim - len(counts)) + counts)


@numpy_names
def repeat_interleave(input: T, repeats: int | TensorBase, dim: int | None = None) -> T:
    """Repeat each element, or each slice along `dim`, where it stands."""
    if dim is None:
        input, dim = reshape(input, -1), 0
    counts = repeats if isinstance(repeats, Tracked) else input._wrap(np.asarray(repeats))
    return index_select(input, dim, _repeated_positions(counts, input.size(dim)))


@without_gradient
def _repeated_positions(counts: Array, size: int) -> Array:
    if counts.dtype.kind != "i" or counts.shape not in ((), (1,), (size,)) or (counts < 0).any():
        raise RuntimeError(f"repeats must be one whole number, or {size} of them, and not negative")
    return np.arange(size, dtype=np.int64).repeat(as_indices(counts))


def flip(input: T, *axes: Sizes, dims: Sequence[int] | None = None) -> T:
    """A copy, reversed along the given dimensions."""
    named = shape_of(axes, dims)
    return ops.flip(input, axes_of(named, array_of(input)) if named else ())


def roll(input: T, shifts: Sizes, dims: Sizes | None = None) -> T:
    """Shift along dimensions. What leaves one end comes back at the other."""
    steps, axes = shape_of([shifts]), shape_of([() if dims is None else dims])
    if not axes:
        return ops.reshape(roll(reshape(input, -1), shifts, 0), input._array.shape)
    if len(steps) != len(axes):
        raise RuntimeError(f"roll needs one shift for each dimension, but got {shifts} for {dims}")
    for step, dim in zip(steps, axes, strict=True):
        size = input.size(dim)
        wrapped = step % size if size else 0
        input = cat(split(input, [size - wrapped, wrapped], dim)[::-1], dim)
    return input


def _on_or_below(input: TensorBase, diagonal: int) -> Array:
    if array_of(input).ndim < 2:
        raise RuntimeError(f"tril and triu need a matrix or a batch of them, not {input.shape}")
    return np.tri(input.size(-2), input.size(-1), diagonal, bool)


def tril(input: T, diagonal: int = 0) -> T:
    """The lower triangle of each matrix, with zeros above it."""
    below = _on_or_below(input, diagonal)
    return masked_fill(input, input._wrap(~below), 0)


def triu(input: T, diagonal: int = 0) -> T:
    """The upper triangle of each matrix, with zeros below it."""
    below = _on_or_below(input, diagonal - 1)
    return masked_fill(input, input._wrap(below), 0)


def diag(input: T, diagonal: int = 0) -> T:
    """The diagonal of a matrix, or the matrix that has a vector for its diagonal."""
    if array_of(input).ndim not in (1, 2):
        raise RuntimeError(f"diag needs a vector or a matrix, not {input.shape}")
    row, column = max(-diagonal, 0), max(diagonal, 0)
    if input.ndim == 2:
        count = min(input.size(0) - row, input.size(1) - column)
        return ops.index(input, range(row, row + count), range(column, column + count))
    count, size = len(input), len(input) + abs(diagonal)
    places = range(row, row + count), range(column, column + count)
    return ops.assign(input, new_zeros(input, size, size), *places)


def trace(input: T) -> T:
    """The sum of a matrix's diagonal."""
    if array_of(input).ndim != 2:
        raise RuntimeError(f"trace needs a matrix, not {input.shape}")
    return reductions.sum(diag(input))


def meshgrid(*tensors: T | Sequence[T], indexing: str | None = None) -> tuple[T, ...]:
    """Each vector spread over the grid that they span. "xy" swaps the first two dimensions."""
    vectors = listed(tensors)
    if indexing not in (None, "ij", "xy") or any(x.ndim > 1 for x in vectors):
        raise RuntimeError('meshgrid takes vectors, and "ij" or "xy" for indexing')
    shape = [numel(x) for x in vectors]
    grids = []
    for axis, vector in enumerate(vectors):
        along_axis = [1] * len(shape)
        along_axis[axis] = shape[axis]
        grids.append(expand(reshape(vector, along_axis), shape))
    if indexing == "xy" and len(grids) > 1:
        grids = [transpose(grid, 0, 1) for grid in grids]
    return tuple(grids)


concat = concatenate = cat
