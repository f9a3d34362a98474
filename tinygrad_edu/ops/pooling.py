"""Pooling. `window_sum` and `window_spread` are each other's derivative.

Both may be limited to `chosen` cells: a mask with the axes image, kernel cell, stop row, stop
column and channel.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, Value
from ..core.blocks import BLOCK, spans
from ..core.op import op
from ..core.threads import in_parallel
from .selection import keep
from .windows import Window, channels_last, new_images


def _in_batches(compute: Callable[[slice], Value], out: Array, images: Array) -> Array:
    """Fill `out` from a few images at a time, which stay in the cache."""

    def fill(batch: slice) -> None:
        out[batch] = compute(batch)

    in_parallel(fill, spans(len(images), 4 * BLOCK // max(math.prod(images.shape[1:]), 1)))
    return out


@op
def max_pool(x: Array, window: Window) -> Value:
    def compute(batch: slice) -> Value:
        taps = window.taps(window.pad(channels_last(x[batch]), -np.inf))
        return functools.reduce(np.maximum, taps)

    out = new_images(len(x), x.shape[1], window.stops, x.dtype)
    _in_batches(compute, channels_last(out), x)
    return out


@op
def first_maxima(x: Array, out: Array, window: Window) -> Value:
    """In each window, choose the first cell that holds the maximum."""

    def compute(batch: slice) -> Value:
        top = channels_last(out[batch])
        has_nan = np.isnan(top).any()
        taken, cells = np.zeros(top.shape, bool), []
        never_top = -np.inf if has_nan else np.nan
        for tap in window.taps(window.pad(channels_last(x[batch]), never_top)):
            is_top = (tap == top) | (tap != tap) if has_nan else tap == top
            cells.append(is_top > taken)
            taken |= is_top
        return np.stack(cells, 1)

    chosen = np.empty((len(x), math.prod(window.kernel), *window.stops, x.shape[1]), bool)
    return _in_batches(compute, chosen, x)


@op
def window_sum(x: Array, chosen: Array | None, window: Window) -> Value:
    """The sum of each window."""

    def compute(batch: slice) -> Value:
        taps = enumerate(window.taps(window.pad(channels_last(x[batch]), 0)))
        return sum(tap if chosen is None else keep(tap, chosen[batch, i]) for i, tap in taps)

    out = new_images(len(x), x.shape[1], window.stops, x.dtype)
    _in_batches(compute, channels_last(out), x)
    return out


@op
def window_spread(y: Array, chosen: Array | None, window: Window) -> Value:
    """Add each pixel of y to the cells of the window that it stands for."""

    def compute(batch: slice) -> Value:
        pixels = np.ascontiguousarray(channels_last(y[batch]))
        padded = np.zeros((len(pixels), *window.padded_size(), y.shape[1]), y.dtype)
        for i, tap in enumerate(window.taps(padded)):
            tap += pixels if chosen is None else keep(pixels, chosen[batch, i])
        return window.inside(padded)

    out = new_images(len(y), y.shape[1], window.image, y.dtype)
    _in_batches(compute, channels_last(out), out)
    return out


max_pool.rule(
    "x",
    "g at each window's maximum, else 0",
    lambda g, x, out, window: window_spread(g, first_maxima(x, out, window), window),
)
window_sum.rule(
    "x",
    "g, at every cell of its window",
    lambda g, chosen, window: window_spread(g, chosen, window),
)
window_spread.rule(
    "y", "g, summed over the window", lambda g, chosen, window: window_sum(g, chosen, window)
)
