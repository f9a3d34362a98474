"""Resize: Pillow does it for its own images, and two matrix products do it for tensors."""

import enum
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...nn import Module
from ...tensors.assembly import stack
from ...tensors.factories import tensor
from ...tensors.tensor import Tensor
from .geometry import lengths, size_of


class InterpolationMode(enum.IntEnum):
    """How new pixels are made from old ones. The numbers up to 5 are Pillow's."""

    NEAREST, LANCZOS, BILINEAR, BICUBIC, BOX, HAMMING, NEAREST_EXACT = range(7)


class Resize(Module):
    """Scale a PIL image or a tensor (..., H, W) to `size`: (height, width), or the length of the
    shorter side, with the longer one at most `max_size`.

    >>> tg.vision.transforms.Resize(14)(tg.zeros(1, 28, 56)).shape
    torch.Size([1, 14, 28])
    """

    def __init__(
        self,
        size: int | Sequence[int],
        interpolation: int = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size = lengths("size", size, (1, 2), 1)
        if max_size is not None and (len(self.size) == 2 or max_size <= self.size[0]):
            raise ValueError("max_size goes with a single size, and must be larger than it")
        self.interpolation = InterpolationMode(interpolation)
        self.max_size, self.antialias = max_size, bool(antialias)

    def forward(self, img: Any) -> Any:
        old = size_of(img)
        new = self.size if len(self.size) == 2 else self._in_proportion(*old)
        if list(old) == new:  # a copy, so that a later step may work in place
            return img.clone() if isinstance(img, Tensor) else img.copy()
        if not isinstance(img, Tensor):
            mode = self.interpolation
            if mode == InterpolationMode.NEAREST_EXACT:  # which is what Pillow calls nearest
                mode = InterpolationMode.NEAREST
            return img.resize(new[::-1], mode)
        values = img if img.is_floating_point() else img.float()
        rows, columns = (
            tensor(_weights(before, after, self.interpolation, self.antialias), dtype=values.dtype)
            for before, after in zip(old, new, strict=True)
        )
        if np.isfinite(values._array).all():
            result = rows @ values @ columns.T
        else:  # 0 · NaN is NaN, so a matrix product would spread one such pixel over the image
            result = _mix_columns(_mix_columns(values, columns).mT, rows).mT
        if img.is_floating_point():
            return result
        return result != 0 if img._array.dtype == bool else result.round().to(img.dtype)

    def _in_proportion(self, height: int, width: int) -> list[int]:
        short = self.size[0]
        long = short * max(height, width) // min(height, width)
        if self.max_size and long > self.max_size:
            short, long = self.max_size * short // long, self.max_size
        return [long, short] if width <= height else [short, long]

    def extra_repr(self) -> str:
        return f"size={self.size}, interpolation={self.interpolation.name.lower()}"


def _mix_columns(values: Tensor, weights: Tensor) -> Tensor:
    """`values @ weights.T`, without the terms whose weight is 0."""
    return stack([(values[..., row != 0] * row[row != 0]).sum(-1) for row in weights], -1)


@functools.lru_cache(maxsize=8)
def _weights(old: int, new: int, mode: InterpolationMode, antialias: bool) -> Array:
    """A matrix (new, old): how much of each old pixel goes into each new one."""
    if mode in (InterpolationMode.NEAREST, InterpolationMode.NEAREST_EXACT):
        places = np.arange(new, dtype=np.float32)  # float32, to round as PyTorch does
        if mode == InterpolationMode.NEAREST_EXACT:  # from each pixel's centre, not its edge
            places += 0.5
        sources = np.floor(places * np.float32(old / new))
        return np.asarray(sources[:, None] == np.arange(old))
    if mode != InterpolationMode.BILINEAR:
        raise ValueError(f"{mode.name} needs a PIL image. Put Resize before ToTensor")
    # A triangle around each new pixel's centre. To shrink smoothly, it widens to miss no pixel.
    distances = np.subtract.outer((np.arange(new) + 0.5) * old / new, np.arange(old) + 0.5)
    reach = max(old / new, 1) if antialias else 1
    weights = np.maximum(1 - abs(distances) / reach, 0)
    return np.asarray(weights / weights.sum(1, keepdims=True))
