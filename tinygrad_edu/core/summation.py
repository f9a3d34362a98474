"""Sums over axes. NumPy's own is slow on short rows, and loses digits down long columns."""

import math

import numpy as np

from .arrays import Array, Axes, Value

SMALL = 2048  # elements; below this, the cost of a call is all that matters
BLOCK = 1024  # terms added in one run. Rounding error grows with the length of a run.
_add: Value = np.add.reduce


def add_up(x: Array, axes: Axes, keepdims: bool = False) -> Value:
    """`x.sum(axes, keepdims=keepdims)`, for axes counted from 0."""
    small = SMALL * 32 if len(axes) == x.ndim else SMALL  # NumPy is quick at one long run
    if x.size < small or x.dtype.kind != "f":
        return np.asarray(_add(x, axes, x.dtype, None, keepdims), order="C")

    # See x as it lies in memory, with the summed axes as the middle one of three.
    order = sorted(range(x.ndim), key=lambda axis: -x.strides[axis])
    summed = [place for place, axis in enumerate(order) if axis in axes]
    if not summed or summed[-1] - summed[0] >= len(summed):  # others lie between them
        return _add(x, axes, np.float64, None, keepdims).astype(x.dtype, order="C")
    x = x.transpose(order)
    before, after = x.shape[: summed[0]], x.shape[summed[-1] + 1 :]
    total = _add_middle(x.reshape(math.prod(before), -1, math.prod(after)))

    total = total.reshape(before + (1,) * len(axes) + after)
    total = np.asarray(total.transpose([order.index(axis) for axis in range(x.ndim)]), order="C")
    return total if keepdims else total.squeeze(axes)


def _add_middle(x: Array) -> Value:
    """The sum over axis 1 of three, as a product with ones, which BLAS does quickly."""
    outer, terms, inner = x.shape
    if terms <= BLOCK:
        ones = np.ones(terms, x.dtype)
        return (x[:, :, 0] @ ones)[:, None] if inner == 1 else ones @ x
    whole = terms - terms % BLOCK
    blocks = x[:, :whole].reshape(outer, -1, BLOCK, inner)
    ones = np.ones(BLOCK, x.dtype)
    sums = blocks[..., 0] @ ones[:, None] if inner == 1 else ones @ blocks
    return _add_middle(sums) + _add_middle(x[:, whole:])
