"""Transforms that change the values of pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core import dtypes
from ...core.arrays import Array
from ...nn import Module
from ...tensors.factories import tensor
from ...tensors.tensor import Tensor


def from_pixels(pixels: Array) -> Tensor:
    """A copy as a tensor. Bytes are scaled from 0-255 to [0, 1]."""
    if pixels.dtype != np.uint8:
        return tensor(pixels)
    values = pixels.astype(dtypes.to_numpy(None), order="C")
    values /= 255
    return Tensor._wrap(values)


class ToTensor(Module):
    """A PIL image, or an array (H, W, C), as a tensor (C, H, W). Bytes are scaled to [0, 1]."""

    def forward(self, pic: Any) -> Tensor:
        if not hasattr(pic, "__array_interface__") or isinstance(pic, Tensor):
            raise TypeError(f"ToTensor takes a PIL image or an array, not {type(pic).__name__}")
        mode = getattr(pic, "mode", None)
        pixels = np.asarray(pic.convert("L") if mode == "1" else pic)
        if mode == "I;16":  # int16, as in torchvision
            if pixels.max(initial=0) >= 2**15:
                raise ValueError(
                    'this 16-bit picture has values that int16 cannot hold. Use .convert("I")'
                )
            pixels = pixels.astype(np.int16)
        if pixels.ndim not in (2, 3):
            raise ValueError(f"ToTensor needs the shape (H, W) or (H, W, C), not {pixels.shape}")
        return from_pixels(np.atleast_3d(pixels).transpose(2, 0, 1))


class Normalize(Module):
    """(x - mean) / std, with one mean and std for each channel of (..., C, H, W).

    >>> tg.vision.transforms.Normalize([0.5], [0.5])(tg.tensor([[[0.0, 1.0]]]))
    tensor([[[-1.,  1.]]])
    """

    def __init__(
        self, mean: Sequence[float] | float, std: Sequence[float] | float, inplace: bool = False
    ) -> None:
        super().__init__()
        if not np.asarray(std).all():
            raise ValueError(f"Normalize divides by std, so it cannot hold 0, but is {std}")
        self.mean, self.std, self.inplace = mean, std, inplace

    def forward(self, tensor: Tensor) -> Tensor:
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            raise TypeError("Normalize takes a float tensor. Put ToTensor() before it")
        if tensor.ndim < 3:
            raise ValueError(f"Normalize needs the shape (..., C, H, W), not {tensor.shape}")
        result = (tensor - _per_channel(self.mean, tensor)) / _per_channel(self.std, tensor)
        return tensor.copy_(result) if self.inplace else result

    def extra_repr(self) -> str:
        return f"mean={self.mean}, std={self.std}"


def _per_channel(numbers: Any, images: Tensor) -> Tensor:
    values = np.asarray(numbers, images._array.dtype)
    if values.ndim > 1 and values.shape[-2:] != (1, 1):  # a whole image, with a value per pixel
        return Tensor._wrap(np.broadcast_to(values, images.shape))
    values, channels = values.reshape(-1, 1, 1), images._array.shape[-3]
    if len(values) not in (1, channels):
        raise RuntimeError(f"Normalize got {len(values)} values for {channels} channel(s)")
    return Tensor._wrap(values)
