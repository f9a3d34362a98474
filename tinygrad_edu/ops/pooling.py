"""Pooling: a reduction over the cells of each window.

`window_sum` and `window_spread` are each other's derivative. Both may be limited to one `chosen`
cell of each window, given by its number: the cells count from 0, row after row.
"""

import math

import numpy as np

from ..core.arrays import Array, Axes, Value
from ..core.op import op, without_gradient
from ..kernels import fused
from .arithmetic import add_into
from .reductions import amax, sum
from .windows import Window

CELLS = (4, 5)  # the axes of a window's cells, after image, channel and the two of its stop


def _cell_numbers(window: Window, like: Array) -> Array:
    return np.arange(math.prod(window.kernel), dtype=like.dtype).reshape(window.kernel)


@op
def max_pool(x: Array, window: Window) -> Value:
    return amax(window.over(window.pad(x, -np.inf)), CELLS, False)


@without_gradient
def first_maxima(x: Array, window: Window) -> Value:
    """For each window, the number of the first cell that holds its maximum."""
    numbers = _cell_numbers(window, x)
    if any(window.padding):  # a cell on the border must lose, even to a pixel of -inf
        numbers = numbers + window.over(window.pad(np.zeros(window.image, x.dtype), np.inf))
    return _first_largest(window.over(window.pad(x, -np.inf)), numbers, CELLS)[..., 0, 0]


@fused
def _first_largest(windows: Array, numbers: Array, axes: Axes) -> Value:
    is_largest = (windows == windows.max(axes, keepdims=True)) | np.isnan(windows)
    return np.where(is_largest, numbers, np.inf).min(axes, keepdims=True)


@op
def window_sum(x: Array, chosen: Array | None, window: Window) -> Value:
    """The sum of each window."""
    windows = window.over(window.pad(x, 0))
    if chosen is not None:
        windows = np.where(chosen[..., None, None] == _cell_numbers(window, x), windows, 0)
    return sum(windows, CELLS, False)


@op
def window_spread(y: Array, chosen: Array | None, window: Window) -> Value:
    """Add each pixel of y to the cells of the window that it stands for."""
    x = window.blank(y.shape[:2], y.dtype)
    windows = window.over(x)
    for number, (i, j) in enumerate(np.ndindex(window.kernel)):  # one at a time: windows overlap
        if chosen is None:
            add_into(windows[..., i, j], y)
        else:
            _add_if_chosen(windows[..., i, j], y, chosen, number)
    return window.crop(x)


@fused
def _add_if_chosen(cell: Array, y: Array, chosen: Array, number: int) -> None:
    cell += np.where(chosen == number, y, 0)


max_pool.rule(
    "x",
    "g, added at the first maximum in each window of x",
    lambda g, x, window: window_spread(g, first_maxima(x, window), window),
)
window_sum.rule(
    "x",
    "g, added to every cell of its window (or to the chosen cell, if there is one)",
    lambda g, chosen, window: window_spread(g, chosen, window),
)
window_spread.rule(
    "y",
    "g, summed over each window (or read at the chosen cell, if there is one)",
    lambda g, chosen, window: window_sum(g, chosen, window),
)
