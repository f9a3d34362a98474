"""Convolution, as a matrix product with the windows laid out in rows.

Σ g · conv(x, weight) is linear in each of x, weight and g. Its three derivatives are the three
ops here, so each one's rules are the other two.
"""

import math

import numpy as np

from ..core.arrays import Array, Value
from ..core.blocks import spans
from ..core.op import op
from ..core.threads import in_parallel
from .windows import Window, channels_last, new_images

CACHED = 1 << 19  # floats in the windows of the images that are handled at once


def _batches(count: int, window: Window, channels: int) -> list[slice]:
    return spans(count, CACHED // max(math.prod(window.stops + window.kernel) * channels, 1))


def _window_rows(x: Array, window: Window, groups: int) -> Array:
    """For each group of channels, a matrix with one row for each window."""
    rows, is_planar = len(x) * math.prod(window.stops), _is_planar(x.shape[1] // groups, window)
    patches = window.patches(window.pad(channels_last(x), 0, is_planar))
    patches = patches.reshape(*patches.shape[:5], groups, -1)
    if is_planar:
        return patches.transpose(5, 3, 4, 6, 0, 1, 2).copy().reshape(groups, -1, rows).mT
    return np.ascontiguousarray(patches.transpose(5, 0, 1, 2, 3, 4, 6)).reshape(groups, rows, -1)


def _is_planar(channels: int, window: Window) -> bool:
    """NumPy is quick on long runs. With few channels, a row of one channel is the longest."""
    return channels < min(window.stops[1], 8)


def _pixel_rows(images: Array, groups: int) -> Array:
    """For each group of channels, a matrix with one row for each pixel."""
    pixels = np.ascontiguousarray(channels_last(images))
    return pixels.reshape(-1, groups, images.shape[1] // groups).swapaxes(0, 1)


def _by_group(weight: Array, groups: int) -> Array:
    """The axes: group, output channel, input channel, kernel cell."""
    return weight.reshape(groups, len(weight) // groups, weight.shape[1], -1)


@op
def conv(x: Array, weight: Array, bias: Array | None, window: Window, groups: int) -> Value:
    """out[n, o, i, j] = bias[o] + Σ weight[o] · (the window of x[n] at stop i, j)"""
    out = new_images(len(x), len(weight), window.stops, x.dtype)
    matrix = np.ascontiguousarray(_by_group(weight, groups).swapaxes(1, 3))
    matrix = matrix.reshape(groups, -1, matrix.shape[3])
    bias_line = None if bias is None else np.tile(bias.ravel(), window.stops[1])

    def compute(batch: slice) -> None:
        np.matmul(_window_rows(x[batch], window, groups), matrix, _pixel_rows(out[batch], groups))
        if bias_line is not None:
            channels_last(out[batch]).reshape(-1, len(bias_line))[...] += bias_line

    in_parallel(compute, _batches(len(x), window, x.shape[1]))
    return out


@op
def conv_transpose(y: Array, weight: Array, window: Window, groups: int) -> Value:
    """Each pixel of y adds its multiple of the weights to the window that it stands for."""
    channels = groups * weight.shape[1]
    out = new_images(len(y), channels, window.image, y.dtype)
    matrices = np.ascontiguousarray(_by_group(weight, groups).transpose(3, 0, 1, 2))
    is_planar = _is_planar(weight.shape[1], window)

    def compute(batch: slice) -> None:
        pixels = _pixel_rows(y[batch], groups)
        shape = (len(y[batch]), *window.stops, channels)
        terms: Value
        if is_planar:
            planes = matrices.transpose(1, 0, 3, 2).reshape(groups, -1, pixels.shape[2]) @ pixels.mT
            planes = planes.reshape(groups, len(matrices), weight.shape[1], -1)
            terms = planes.transpose(1, 3, 0, 2).reshape(len(matrices), *shape)
        else:
            terms = ((pixels @ matrix).swapaxes(0, 1).reshape(shape) for matrix in matrices)
        window.add_taps(channels_last(out[batch]), terms, is_planar)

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
            product = _window_rows(x[batch], window, groups).mT @ _pixel_rows(y[batch], groups)
            total += product.reshape(shape)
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
