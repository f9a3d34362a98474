"""The NumPy arrays under the engine: their type names, and how to compute on them quietly."""

import contextvars
from typing import Any, TypeAlias

import numpy as np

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


def inverse(order: Axes) -> Axes:
    """The order of axes that undoes this one."""
    return tuple([order.index(axis) for axis in range(len(order))])


def reduced_shape(shape: Shape, axes: Axes, keepdims: bool = True) -> Shape:
    """The shape of a reduction's result: each of `axes` has size 1, or is dropped."""
    return tuple([1 if a in axes else n for a, n in enumerate(shape) if keepdims or a not in axes])
