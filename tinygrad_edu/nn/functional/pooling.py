"""Pooling: one number for each window of each channel."""

import math
from collections.abc import Sequence

import numpy as np

from ... import ops
from ...ops.windows import Window
from ...tensors.assembly import stack
from ...tensors.operands import require_float
from ...tensors.tensor import Tensor
from .sliding import Size, as_given, batched, per_dimension, window_over


def _window(
    layer: str,
    x: Tensor,
    kernel: Size,
    stride: Size | None,
    padding: Size,
    dilation: Size,
    ceil: bool,
) -> Window:
    image = require_float(x, layer)._array.shape[2:]
    kernel = per_dimension("kernel_size", kernel)
    padding = per_dimension("padding", padding, least=0)
    if any(2 * p > k for p, k in zip(padding, kernel, strict=True)):
        raise RuntimeError(f"{layer} can pad by at most half its kernel {kernel}, not by {padding}")
    stride = kernel if stride is None or stride in ((), []) else per_dimension("stride", stride)
    dilation = per_dimension("dilation", dilation)
    return window_over(layer, image, kernel, stride, padding, dilation, ceil)


def max_pool2d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor:
    """The largest value in each window. In a tie, the first gets the gradient."""
    if return_indices:
        raise NotImplementedError("max_pool2d does not support return_indices")
    x = batched("MaxPool2d", input)
    window = _window("MaxPool2d", x, kernel_size, stride, padding, dilation, ceil_mode)
    out = ops.max_pool(x, window)
    return as_given(out, x, had_batch=x is input)


def avg_pool2d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The average of each window."""
    x = batched("AvgPool2d", input)
    window = _window("AvgPool2d", x, kernel_size, stride, padding, 1, ceil_mode)
    if divisor_override == 0:
        raise RuntimeError("divisor_override cannot be 0")
    lengths = []  # of the part of each window that counts
    for kernel, step, pad, _, size, stops in zip(*window, strict=True):
        starts = np.arange(stops) * step - pad
        margin = pad if count_include_pad else 0
        lengths.append(np.minimum(starts + kernel, size + margin) - np.maximum(starts, -margin))
    cells = np.outer(*lengths).astype(x._array.dtype)
    divisor = divisor_override or (cells.item(0) if cells.min() == cells.max() else cells)
    out = ops.window_sum(x, None, window) / divisor
    return as_given(out, x, had_batch=x is input)


def adaptive_avg_pool2d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """Averages over windows that are sized to give `output_size`. None keeps a size."""
    image = require_float(batched("AdaptiveAvgPool2d", input), "AdaptiveAvgPool2d").shape[2:]
    asked = output_size if isinstance(output_size, Sequence) else [output_size] * 2
    wanted = [size if n is None else n for n, size in zip(asked, image, strict=True)]
    height, width = per_dimension("output_size", wanted)
    if height == width == 1:
        return input.mean((-2, -1), keepdim=True)
    if image[0] % height == image[1] % width == 0:
        return avg_pool2d(input, (image[0] // height, image[1] // width))
    return _averaged(_averaged(input, -2, height), -1, width)


def _averaged(x: Tensor, dim: int, count: int) -> Tensor:
    """Place i averages the cells from floor(i · size / count) to ceil((i + 1) · size / count)."""
    size, averages = x.size(dim), []
    for i in range(count):
        start, stop = i * size // count, math.ceil((i + 1) * size / count)
        averages.append(x.narrow(dim, start, stop - start).mean(dim))
    return stack(averages, dim)
