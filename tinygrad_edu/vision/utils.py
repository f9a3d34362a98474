"""A batch of images as one picture."""

import io
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..core.arrays import Array
from ..tensors.assembly import stack
from ..tensors.tensor import Tensor
from .pillow import pillow


def make_grid(
    tensor: Tensor | Sequence[Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """Images (N, C, H, W) side by side, `nrow` to a row. Grey becomes RGB. `normalize` stretches
    `value_range`, or else the range of the values, to [0, 1].

    >>> tg.vision.utils.make_grid(tg.zeros(6, 1, 28, 28), nrow=3).shape
    torch.Size([3, 62, 92])
    """
    images = (tensor if isinstance(tensor, Tensor) else stack(tensor)).detach().numpy()
    if not 2 <= images.ndim <= 4 or not images.size:
        raise ValueError(f"expected images of shape (N, C, H, W), but got {images.shape}")
    if nrow < 1 or padding < 0:
        raise ValueError(f"a grid needs nrow >= 1 and padding >= 0, but got {nrow} and {padding}")
    images = np.array(images, ndmin=4)
    if images.shape[1] == 1:
        images = images.repeat(3, axis=1)
    if normalize:
        images = _stretched(images, value_range, (1, 2, 3) if scale_each else None)
    count, channels, height, width = images.shape
    if count == 1:
        return Tensor._wrap(images[0])

    columns = min(nrow, count)
    down, across = height + padding, width + padding
    shape = (channels, math.ceil(count / columns) * down + padding, columns * across + padding)
    grid = np.full(shape, pad_value, images.dtype)
    for place, image in enumerate(images):
        row, column = divmod(place, columns)
        top, left = row * down + padding, column * across + padding
        grid[:, top : top + height, left : left + width] = image
    return Tensor._wrap(grid)


@np.errstate(all="ignore")
def _stretched(images: Array, ends: Any, axes: tuple[int, ...] | None) -> Array:
    images = images if images.dtype.kind == "f" else images.astype(np.float32)
    ends = ends or (images.min(axes, keepdims=True), images.max(axes, keepdims=True))
    low, high = np.array(ends, np.float64)
    span = np.maximum(high - low, 1e-5)  # in float64, to round as torchvision does
    low, high, span = np.array([low, high, span], images.dtype)
    return np.asarray((images.clip(low, high) - low) / span)


def save_image(
    tensor: Tensor | Sequence[Tensor],
    fp: str | os.PathLike[str] | BinaryIO,
    format: str | None = None,
    **grid_options: Any,
) -> None:
    """Write `make_grid(tensor, **grid_options)` as a picture file. 0 is black and 1 is white."""
    grid = make_grid(tensor, **grid_options)
    if len(grid) not in (2, 3, 4):  # grey with alpha, RGB, and RGB with alpha
        raise ValueError(
            f"an image cannot have {len(grid)} channels. For a batch, use unsqueeze(1)"
        )
    if not grid.is_floating_point() and grid.max() > 1:
        raise ValueError("save_image takes values from 0 to 1. Divide whole-number pixels by 255")
    pixels = (grid.clamp(0, 1) * 255.0 + 0.5).byte().permute(1, 2, 0)
    picture = pillow().Image.fromarray(pixels.numpy())
    if not isinstance(fp, (str, os.PathLike)):
        picture.save(fp, format)
        return
    draft = io.BytesIO()  # if encoding fails, an old file stays whole
    draft.name = os.fspath(fp)  # its ending chooses the format
    picture.save(draft, format)
    Path(fp).write_bytes(draft.getvalue())
