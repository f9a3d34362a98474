"""The NumPy arrays under the engine: their type names, and how to compute on them quietly."""

import contextvars
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = tuple[int, ...]
# An array, a number, or something that stands in for an array.
Value: TypeAlias = Any

# inf and NaN are ordinary results here, so NumPy must not warn of them.
# `quiet().run(f, x)` is `f(x)` with those warnings off.
_without_warnings = contextvars.Context()
_without_warnings.run(np.seterr, all="ignore")
quiet = _without_warnings.copy


def memory_order(strides: Shape) -> Axes:
    """The axes as they lie in memory, from the one with the longest steps to the shortest."""
    return tuple(sorted(range(len(strides)), key=lambda axis: -strides[axis]))


def without_repeats(array: Array) -> Array:
    """A view that shows once what an expanded array shows many times."""
    return array[(*[slice(None if step else 1) for step in array.strides], ...)]


def bytes_of(array: Array) -> Array:
    """The memory from the array's first byte to its last, with any gaps, as a view."""
    first, last = byte_bounds(array)
    place = dict(
        data=(first, not array.flags.writeable), shape=(last - first if array.size else 0,)
    )
    interface = dict(place, typestr="|u1", version=3)
    return np.asarray(SimpleNamespace(__array_interface__=interface, keeps_alive=array))


def inverse(order: Axes) -> Axes:
    """The order of axes that undoes this one."""
    return tuple([order.index(axis) for axis in range(len(order))])


def reduced_shape(shape: Shape, axes: Axes, keepdims: bool = True) -> Shape:
    """The shape of a reduction's result: each of `axes` has size 1, or is dropped."""
    return tuple([1 if a in axes else n for a, n in enumerate(shape) if keepdims or a not in axes])
