"""The arguments that convolution and pooling share: sizes, strides and padding."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from ...ops.windows import Pair, Window
from ...tensors.dims import shape_of
from ...tensors.operands import array_of
from ...tensors.tensor import Tensor

Size: TypeAlias = int | Sequence[int]


def per_dimension(name: str, value: Size, dims: int = 2, least: int = 1) -> Pair:
    """One number for each dimension, where a single number stands for all."""
    numbers = shape_of([value])
    if len(numbers) not in (1, dims) or min(numbers) < least:
        raise ValueError(f"{name} must be one number or {dims}, at least {least}, but is {value}")
    return numbers * (dims // len(numbers))


def batched(layer: str, input: Tensor, dims: int = 2) -> Tensor:
    """The input with a batch dimension, which it may have come without."""
    if array_of(input).ndim not in (dims + 1, dims + 2):
        axes = "height, width" if dims == 2 else "length"
        raise RuntimeError(
            f"{layer} needs an input of shape (batch, channels, {axes}), but got "
            f"{tuple(input.shape)}. For one channel, use x.unsqueeze(1)"
        )
    return input if input.ndim == dims + 2 else input.unsqueeze(0)


def has_channels_last(images: Tensor) -> bool:
    """Whether a permute has put the channels last in memory. PyTorch's layers then keep them so,
    for a batch of several images. That changes no value, only where each one lies."""
    array = images._array
    if array.flags.c_contiguous or array.ndim != 4 or len(array) < 2:
        return False
    return array.transpose(0, 2, 3, 1).flags.c_contiguous


def as_given(out: Tensor, x: Tensor, had_batch: bool) -> Tensor:
    """The result of an op on the images x, in their layout, and with no batch if they had none."""
    if has_channels_last(x):
        out = out.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
    return out if had_batch else out.squeeze(0)


def window_over(
    layer: str,
    image: Pair,
    kernel: Pair,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    ceil_mode: bool = False,
) -> Window:
    """With `ceil_mode` a last window may hang over the edge, if it starts within the image."""
    stops = []
    for size, k, s, p, d in zip(image, kernel, stride, padding, dilation, strict=True):
        room = size + 2 * p - d * (k - 1) - 1
        steps = room // s
        if ceil_mode:
            steps = min(math.ceil(room / s), (size + p - 1) // s)
        if steps < 0 or not size:
            raise RuntimeError(
                f"{layer} has a kernel of {kernel}, which does not fit in an input of size {image} "
                f"with padding {padding} and dilation {dilation}"
            )
        stops.append(steps + 1)
    return Window(kernel, stride, padding, dilation, image, tuple(stops))
