"""Sums over axes. NumPy's own is slow on short rows, and loses digits down long columns."""

import functools
import math

import numpy as np

from ..arrays import Array, Axes, Shape, Value, inverse, memory_order, reduced_shape
from ..dtypes import NumpyType
from .blocks import spans
from .products import TINY
from .threads import in_parallel

SMALL = 512  # elements; below this, the cost of a call is all that matters
WORTH_A_THREAD = 1 << 20  # elements
RUN = 1024  # terms added in one run. Rounding error grows with the length of a run.
_add: Value = np.add.reduce


def add_up(x: Array, axes: Axes, keepdims: bool = False) -> Value:
    """`x.sum(axes, keepdims=keepdims)`, for axes counted from 0."""
    small = SMALL * 128 if len(axes) == x.ndim else SMALL  # NumPy is quick at one long run
    if x.size < small or x.dtype.kind != "f":
        return np.asarray(_add(x, axes, x.dtype, None, keepdims), order="C")

    if (plan := _plan(x.shape, x.strides, axes, keepdims)) is None:
        return _add(x, axes, np.float64, None, keepdims).astype(x.dtype, order="C")
    order, as_three, reduced, shape = plan
    x = (x.transpose(order) if order else x).reshape(as_three)
    total = _add_middle(x) if x.size < TINY else _add_in_parallel(x)
    if order:
        total = np.ascontiguousarray(total.reshape(reduced).transpose(inverse(order)))
    return total.reshape(shape)


@functools.lru_cache(maxsize=256)
def _plan(shape: Shape, strides: Shape, axes: Axes, keepdims: bool) -> tuple[Shape, ...] | None:
    """How to see an array as it lies in memory, with the summed axes as the middle one of three:
    the order of axes if it is unusual, that shape, the sums' shape in that order, and the result's.
    None if other axes lie between the summed ones."""
    order = memory_order(strides)
    summed = [place for place, axis in enumerate(order) if axis in axes]
    if not summed or summed[-1] - summed[0] >= len(summed):
        return None
    sizes = [shape[axis] for axis in order]
    before, after = sizes[: summed[0]], sizes[summed[-1] + 1 :]
    return (
        () if list(order) == sorted(order) else order,
        (math.prod(before), -1, math.prod(after)),
        (*before, *[1] * len(axes), *after),
        reduced_shape(shape, axes, keepdims),
    )


def _add_in_parallel(x: Array) -> Value:
    outer, terms, _ = x.shape
    if outer > 1:
        parts = [x[at] for at in spans(outer, outer * WORTH_A_THREAD // x.size)]
        return np.concatenate(in_parallel(_add_middle, parts))
    parts = [x[:, at] for at in spans(terms, terms * WORTH_A_THREAD // x.size)]
    return functools.reduce(np.add, in_parallel(_add_middle, parts))


def _add_middle(x: Array) -> Value:
    """The sum over axis 1 of three, as a product with ones, which BLAS does quickly."""
    outer, terms, inner = x.shape
    ones = _ones(x.dtype)[:terms]
    if terms <= RUN:
        return (x[:, :, 0] @ ones)[:, None] if inner == 1 else ones @ x
    whole = terms - terms % RUN
    runs = x[:, :whole].reshape(outer, -1, RUN, inner)
    sums = runs[..., 0] @ ones[:, None] if inner == 1 else ones @ runs
    return _add_middle(sums) + _add_middle(x[:, whole:])


@functools.cache
def _ones(dtype: NumpyType) -> Array:
    return np.ones(RUN, dtype)
