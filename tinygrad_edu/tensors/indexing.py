"""`x[key]`, `x[key] = values`, and the functions that pick or place elements by index."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .. import ops
from ..core.arrays import Array, Value
from ..core.op import without_gradient
from ..core.tracked import Tracked
from .base import T, TensorBase
from .dims import ALL, OutOfRangeError, axis_of, numpy_names
from .mutation import assign, view_by
from .operands import Operand, array_of, converted
from .views import expand, flatten, numel, reshape

__all__ = ["gather", "index_select", "scatter", "scatter_add"]

_PLAIN = (int, type(None))


def _parse(key: Any) -> tuple[ops.Key, bool]:
    """The key as NumPy should see it, and whether it holds an array, which makes a copy."""
    if type(key) is not tuple:
        key = tuple(key) if _stands_for_tuple(key) else (key,)
    parts, has_array = [], False
    for part in key:
        if type(part) is slice:
            part = _parse_slice(part)
        elif type(part) is not int and part is not None and part is not ...:
            part = _parse_array(part)
            has_array |= type(part) is not int
        parts.append(part)
    if not has_array and ... not in parts:
        parts.append(...)  # so that NumPy gives a 0-d view, and not a scalar
    return tuple(parts), has_array


def _stands_for_tuple(key: Any) -> bool:
    """As in PyTorch, x[[rows, columns]] means x[rows, columns]."""
    nested = (list, tuple, range, slice, np.ndarray, Tracked, type(None), type(...))
    return isinstance(key, tuple) or (
        isinstance(key, list) and len(key) < 32 and any(isinstance(part, nested) for part in key)
    )


def _parse_slice(part: slice) -> slice:
    bounds = start, stop, step = part.start, part.stop, part.step
    if step is None and type(start) in _PLAIN and type(stop) in _PLAIN:
        return part
    if step is not None and step <= 0:
        raise ValueError("a slice's step must be greater than 0. To reverse, use flip")
    return slice(*[None if bound is None else operator.index(bound) for bound in bounds])


def as_indices(array: Array) -> Array:
    """In NumPy's type for indices. In a browser that has 32 bits, and 2³² must not become 0."""
    indices = array.astype(np.intp, copy=False)
    if indices.itemsize < array.itemsize and (indices != array).any():
        raise IndexError(f"{array[indices != array][0]} is too large for an index on this machine")
    return indices


def int64_array(indices: Any) -> Array:
    return np.asarray(indices, np.int64, "C")


def _parse_array(part: Any) -> Value:
    if isinstance(part, np.integer):
        return int(part)
    is_tensor = isinstance(part, Tracked)
    array = part._array if is_tensor else np.asarray(part)
    if array.dtype.kind not in "biu" and (array.size or is_tensor):
        raise IndexError(f"an index must hold integers or bools, not {array.dtype}. Use .long()")
    if not array.ndim and not _is_mask(array):
        return operator.index(part)
    return index_copy(part if is_tensor else array)


def _is_mask(array: Array) -> bool:
    return array.dtype.kind == "b" or array.dtype == np.uint8


@without_gradient
def index_copy(array: Array) -> Array:
    """A copy, so that backward still has the index that was used."""
    return array.astype(bool, "C") if _is_mask(array) else as_indices(array.copy())


def _dimensions_used(part: Any) -> int:
    if part is None or part is ...:
        return 0
    array = part._array if isinstance(part, Tracked) else part
    return array.ndim if isinstance(array, np.ndarray) and _is_mask(array) else 1


def _arrays_as_in_pytorch(input: T, key: ops.Key) -> tuple[T, ops.Key]:
    """NumPy moves arrays to the front if anything parts them, even a `...` that stands for nothing,
    and counts integers among them: it gives x[0, :, [1, 2]] transposed. So remove both first."""
    if any(part is ... for part in key) and sum(map(_dimensions_used, key)) == input.ndim:
        key = tuple(part for part in key if part is not ...)
    if not any(type(part) is int for part in key):
        return input, key
    integers: list[Any] = []  # the key with `:` for all else
    for part in key:
        if type(part) is int or part is ...:
            integers.append(part)
        else:
            integers += [ALL] * _dimensions_used(part)
    the_rest = tuple(part for part in key if type(part) is not int)
    return get(input, tuple(integers)), the_rest


def get(input: T, key: Any) -> T:
    """input[key]: a view, unless the key holds a list, a mask or a tensor of indices."""
    if type(key) is int:  # the usual case, which needs no parsing
        return view_by(ops.index, input, key, ...)
    key, has_array = _parse(key)
    if not has_array:
        return view_by(ops.index, input, *key)
    input, key = _arrays_as_in_pytorch(input, key)
    return ops.index(input, *key).contiguous()


def put(input: TensorBase, key: Any, values: Operand) -> None:
    """input[key] = values"""
    key, has_array = _parse(key)
    if has_array:
        input, key = _arrays_as_in_pytorch(input, key)
    source = converted(values, input)
    while source.ndim and len(source) == 1:  # leading 1s need no place to go
        source = ops.reshape(source, source._array.shape[1:])
    assign(input, key, source)


def along(indices: TensorBase, axis: int) -> ops.Key:
    """The key that follows `indices` along one axis, and stays in place along the others."""
    grid = np.indices(indices._array.shape, sparse=True)
    return (*grid[:axis], indices, *grid[axis + 1 :])


def checked_indices(index: T, size: int, name: str) -> T:
    """A copy of `index`. NumPy would count a negative one from the end, which here is a mistake."""
    if array_of(index).dtype.kind not in "iu":
        raise RuntimeError(f"{name} needs integer indices, but got {index.dtype}. Use .long()")
    return _in_range(index, size, name)


@without_gradient
def _in_range(indices: Array, size: int, name: str) -> Array:
    if indices.size and (indices.min() < 0 or indices.max() >= size):
        wrong = indices.min() if indices.min() < 0 else indices.max()
        raise OutOfRangeError(f"{name} got index {wrong}, but expected 0 to {size - 1}")
    return indices.astype(np.intp, order="C")


def _key_along(input: TensorBase, dim: int, index: TensorBase, name: str) -> ops.Key:
    shape, index_shape = array_of(input).shape or (1,), array_of(index).shape or (1,)
    axis = axis_of(dim, len(shape))
    if not numel(index):  # it names no element, so any shape will do
        return (np.zeros(index_shape, np.intp),) * len(shape)
    if len(shape) != len(index_shape) or any(
        size > shape[other] for other, size in enumerate(index_shape) if other != axis
    ):
        raise RuntimeError(
            f"{name} got an index of shape {index_shape} for an input of shape {shape}. It needs "
            f"as many dimensions, and none larger except dimension {dim}"
        )
    return along(_at_least_1d(checked_indices(index, shape[axis], name)), axis)


def _at_least_1d(input: T) -> T:
    return input if input.ndim else reshape(input, 1)


@numpy_names
def gather(input: T, dim: int, index: TensorBase) -> T:
    """For dim=1: out[i, j] = input[i, index[i, j]]."""
    picked = ops.index(_at_least_1d(input), *_key_along(input, dim, index, "gather"))
    return picked if index.ndim else reshape(picked, ())


def _scattered(input: T, index: TensorBase, src: Operand | None) -> T:
    if src is None:
        raise TypeError("scatter needs src or value")
    values = converted(src, input)
    if not values.ndim:
        return expand(values, index.shape or (1,))
    if not numel(index):
        return reshape(get(flatten(values), slice(0)), index.shape)
    shape = index.shape or (1,)
    if values.ndim != len(shape) or any(a < b for a, b in zip(values.shape, shape, strict=True)):
        raise RuntimeError(f"scatter got a source of {values.shape} for an index of {index.shape}")
    return get(values, tuple(slice(size) for size in shape))


@numpy_names
def scatter(
    input: T,
    dim: int,
    index: TensorBase,
    src: Operand | None = None,
    *,
    value: float | None = None,
) -> T:
    """A copy in which, for dim=1, out[i, index[i, j]] = src[i, j]."""
    key = _key_along(input, dim, index, "scatter")
    values = _scattered(input, index, value if src is None else src)
    result = ops.assign(values, _at_least_1d(input), *key)
    return result if input.ndim else reshape(result, ())


@numpy_names
def scatter_add(input: T, dim: int, index: TensorBase, src: TensorBase) -> T:
    """A copy in which, for dim=1, out[i, index[i, j]] += src[i, j]."""
    key = _key_along(input, dim, index, "scatter_add")
    result = ops.add_at(_scattered(input, index, src), _at_least_1d(input), *key)
    return result if input.ndim else reshape(result, ())


@numpy_names
def index_select(input: T, dim: int, index: TensorBase) -> T:
    """The slices along `dim` that a 1-d index names."""
    if array_of(index).ndim > 1:
        raise IndexError(f"index_select needs a 1-d index, but got {index.shape}")
    x = _at_least_1d(input)
    axis = axis_of(dim, x.ndim)
    indices = reshape(checked_indices(index, x.shape[axis], "index_select"), -1)
    picked = ops.index(x, *[ALL] * axis, indices).contiguous()
    return picked if input.ndim else reshape(picked, ())
