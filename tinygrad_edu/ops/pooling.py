"""Pooling. `window_sum` and `window_spread` are each other's derivative.

Both may be limited to `chosen` cells: a mask with the axes kernel cell, image, stop row, stop
column and channel.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from ..core.tuning.blocks import BLOCK, spans
from ..core.tuning.threads import in_parallel
from .selection import keep
from .windows import Window, channels_last, new_images


def _in_batches(compute: Callable[[slice], None], images: Array) -> None:
    """A few images at a time, which stay in the cache."""
    in_parallel(compute, spans(len(images), 4 * BLOCK // max(math.prod(images.shape[1:]), 1)))


def _combined(combine: np.ufunc, terms: Iterator[Array], out: Array) -> None:
    so_far = next(terms)
    for term in terms:
        so_far = combine(so_far, term, out=out)
    if so_far is not out:  # a window of one cell
        out[...] = so_far


@op
def max_pool(x: Array, window: Window) -> Value:
    out = new_images(len(x), x.shape[1], window.stops, x.dtype)

    def compute(batch: slice) -> None:
        taps = window.taps(window.pad(channels_last(x[batch]), -np.inf))
        _combined(np.maximum, taps, channels_last(out[batch]))

    _in_batches(compute, x)
    return out


@op
def first_maxima(x: Array, window: Window) -> Value:
    """In each window, choose the first cell that holds the maximum."""
    chosen = np.empty((math.prod(window.kernel), len(x), *window.stops, x.shape[1]), bool)

    def compute(batch: slice) -> None:
        top = channels_last(max_pool(x[batch], window))  # afresh: the first may have been changed
        has_nan, taken = np.isnan(top).any(), np.zeros(top.shape, bool)
        padded = window.pad(channels_last(x[batch]), -np.inf if has_nan else np.nan)  # never top
        for tap, cell in zip(window.taps(padded), chosen[:, batch], strict=True):
            is_top = (tap == top) | (tap != tap) if has_nan else tap == top
            np.greater(is_top, taken, cell)
            taken |= is_top

    _in_batches(compute, x)
    return chosen


@op
def window_sum(x: Array, chosen: Array | None, window: Window) -> Value:
    """The sum of each window."""
    out = new_images(len(x), x.shape[1], window.stops, x.dtype)

    def compute(batch: slice) -> None:
        taps = window.taps(window.pad(channels_last(x[batch]), 0))
        terms = taps if chosen is None else map(keep, taps, chosen[:, batch])
        _combined(np.add, terms, channels_last(out[batch]))

    _in_batches(compute, x)
    return out


@op
def window_spread(y: Array, chosen: Array | None, window: Window) -> Value:
    """Add each pixel of y to the cells of the window that it stands for."""
    out = new_images(len(y), y.shape[1], window.image, y.dtype)

    def compute(batch: slice) -> None:
        copies = [np.ascontiguousarray(channels_last(y[batch]))] * math.prod(window.kernel)
        terms = copies if chosen is None else map(keep, copies, chosen[:, batch])
        window.add_taps(channels_last(out[batch]), terms)

    _in_batches(compute, out)
    return out


max_pool.rule(
    "x",
    "g at each window's maximum, else 0",
    lambda g, x, window: window_spread(g, first_maxima(x, window), window),
)
window_sum.rule(
    "x",
    "g, at every cell of its window",
    lambda g, chosen, window: window_spread(g, chosen, window),
)
window_spread.rule(
    "y", "g, summed over the window", lambda g, chosen, window: window_sum(g, chosen, window)
)
