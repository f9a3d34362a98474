"""The NumPy arrays under the engine: their type names, and how to compute on them quietly."""

import contextvars
import functools
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = tuple[int, ...]
# An array, a number or a Tensor. Derivative rules are written to work on any of them.
Value: TypeAlias = Any

# inf and NaN are ordinary results here, so NumPy must not warn of them. It keeps that setting in
# a context variable, and `quiet().run(f, x)` costs a tenth of `with np.errstate(...): f(x)`.
_without_warnings = contextvars.Context()
_without_warnings.run(np.seterr, all="ignore")
quiet = _without_warnings.copy

# `constant(0.1, dtype)` is a number as a 0-d array. On small arrays NumPy takes longer to convert
# a Python number than to compute with it, so one that recurs is converted once.
constant = functools.lru_cache(maxsize=256)(np.array)


def memory_order(strides: Shape) -> Axes:
    """The axes as they lie in memory, from the one with the longest steps to the shortest."""
    return tuple(sorted(range(len(strides)), key=lambda axis: -strides[axis]))


def inverse(order: Axes) -> Axes:
    """The order of axes that undoes this one."""
    return tuple([order.index(axis) for axis in range(len(order))])


def reduced_shape(shape: Shape, axes: Axes, keepdims: bool = True) -> Shape:
    """The shape of a reduction's result: each of `axes` has size 1, or is dropped."""
    return tuple([1 if a in axes else n for a, n in enumerate(shape) if keepdims or a not in axes])
