"""Convolution, as a matrix product with the windows laid out in rows.

Σ g · conv(x, weight) is linear in each of x, weight and g. Its three derivatives are the three
ops here, so each one's rules are the other two.
"""

import math

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from ..core.tuning.blocks import spans
from ..core.tuning.products import multiply_part
from ..core.tuning.threads import in_parallel
from .windows import Window, channels_last, new_images

CACHED = 1 << 19  # floats in the windows of the images that are handled at once


def _batches(count: int, window: Window, channels: int) -> list[slice]:
    return spans(count, CACHED // max(math.prod(window.stops + window.kernel) * channels, 1))


def _window_rows(x: Array, window: Window, groups: int) -> Array:
    """Matrices with one row for each window: for each group of channels, one or more."""
    # NumPy copies long runs quickly. With few channels, a row of one channel is the longest.
    is_planar = x.shape[1] // groups < min(window.stops[1], 8)
    patches = window.patches(window.pad(channels_last(x), 0, is_planar))
    patches = patches.reshape(*patches.shape[:5], groups, -1)
    stops = math.prod(window.stops)
    if is_planar:
        columns = _copy_short_rows(patches.transpose(5, 0, 3, 4, 6, 1, 2))
        return columns.reshape(groups, len(x), -1, stops).mT
    return patches.transpose(5, 0, 1, 2, 3, 4, 6).copy().reshape(groups, 1, len(x) * stops, -1)


def _copy_short_rows(x: Array) -> Array:
    """NumPy is slow to start on each row. So pass a row that has no gaps off as one element."""
    if x.strides[-1] != x.itemsize:
        return x.copy()
    return x.view(f"V{x.shape[-1] * x.itemsize}").copy().view(x.dtype)


def _pixel_rows(pixels: Array, groups: int, matrices: int) -> Array:
    """The same, with one row for each pixel. The channels are the last axis."""
    rows = np.ascontiguousarray(pixels).reshape(matrices, -1, groups, pixels.shape[3] // groups)
    return rows.transpose(2, 0, 1, 3)


def _by_group(weight: Array, groups: int) -> Array:
    """The axes: group, output channel, input channel, kernel cell."""
    return weight.reshape(groups, len(weight) // groups, weight.shape[1], -1)


@op
def conv(x: Array, weight: Array, bias: Array | None, window: Window, groups: int) -> Value:
    """out[n, o, i, j] = bias[o] + Σ weight[o] · (the window of x[n] at stop i, j)"""
    out = new_images(len(x), len(weight), window.stops, x.dtype)
    matrix = np.ascontiguousarray(_by_group(weight, groups).swapaxes(1, 3))
    matrix = matrix.reshape(groups, 1, -1, matrix.shape[3])
    bias_line = None if bias is None else np.tile(bias.ravel(), window.stops[1])

    def compute(batch: slice) -> None:
        rows, pixels = _window_rows(x[batch], window, groups), channels_last(out[batch])
        multiply_part((rows, matrix, _pixel_rows(pixels, groups, rows.shape[1])))
        if bias_line is not None:
            pixels.reshape(-1, len(bias_line))[...] += bias_line

    in_parallel(compute, _batches(len(x), window, x.shape[1]))
    return out


@op
def conv_transpose(y: Array, weight: Array, window: Window, groups: int) -> Value:
    """Each pixel of y adds its multiple of the weights to the window that it stands for."""
    channels = groups * weight.shape[1]
    out = new_images(len(y), channels, window.image, y.dtype)
    matrices = np.ascontiguousarray(_by_group(weight, groups).transpose(3, 0, 1, 2))
    shape = (1, *window.stops, -1)

    def compute(batch: slice) -> None:
        # The images go side by side, as if they were more channels. That makes the runs long.
        pixels = _pixel_rows(y[batch].transpose(2, 3, 0, 1), groups, 1)[:, 0]
        side_by_side = np.empty((1, *window.image, len(y[batch]) * channels), y.dtype)
        if weight.shape[:2] == (groups, 1):  # depthwise: each product is of two numbers
            factors = np.tile(matrices.reshape(-1, groups), len(y[batch]))
            terms = (pixels.swapaxes(0, 1).reshape(shape) * row for row in factors)
        else:
            terms = ((pixels @ m).swapaxes(0, 1).reshape(shape) for m in matrices)
        window.add_taps(side_by_side, terms)
        out[batch] = side_by_side.reshape(*window.image, -1, channels).transpose(2, 3, 0, 1)

    in_parallel(compute, _batches(len(y), window, channels))
    return out


@op
def conv_weights(x: Array, y: Array, window: Window, groups: int) -> Value:
    """The sum of every window of x, each times the pixel of y that stands for it."""
    shape = (groups, math.prod(window.kernel), x.shape[1] // groups, y.shape[1] // groups)
    batches = _batches(len(x), window, x.shape[1])

    def compute(some: slice) -> Array:
        total = np.zeros(shape, x.dtype)
        for batch in batches[some]:
            rows = _window_rows(x[batch], window, groups)
            products = rows.mT @ _pixel_rows(channels_last(y[batch]), groups, rows.shape[1])
            total += products.sum(1).reshape(shape)
        return total

    sums = in_parallel(compute, spans(len(batches), -(-len(batches) // 16)))
    total = sum(sums, np.zeros(shape, x.dtype))
    return total.swapaxes(1, 3).reshape(y.shape[1], shape[2], *window.kernel).copy()


conv.rule(
    "x",
    "conv_transpose(g, weight)",
    lambda g, weight, window, groups: conv_transpose(g, weight, window, groups),
)
conv.rule(
    "weight",
    "Σ g · the window of x",
    lambda g, x, window, groups: conv_weights(x, g, window, groups),
)
conv.rule("bias", "g, summed over images and pixels", lambda g: g)  # bias has shape (C, 1, 1)

conv_transpose.rule(
    "y", "conv(g, weight)", lambda g, weight, window, groups: conv(g, weight, None, window, groups)
)
conv_transpose.rule(
    "weight",
    "Σ y · the window of g",
    lambda g, y, window, groups: conv_weights(g, y, window, groups),
)

conv_weights.rule(
    "x", "conv_transpose(y, g)", lambda g, y, window, groups: conv_transpose(y, g, window, groups)
)
conv_weights.rule("y", "conv(x, g)", lambda g, x, window, groups: conv(x, g, None, window, groups))
