"""Transforms that move pixels at random. They take a PIL image or a tensor (..., H, W)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...nn import Module
from ...tensors.factories import from_numpy, rand
from ...tensors.generator import default_generator
from ...tensors.tensor import Tensor
from ..pillow import pillow

PADDING_MODES = ("constant", "edge", "reflect", "symmetric")


def size_of(image: Any) -> tuple[int, int]:
    """Height and width."""
    if isinstance(image, Tensor):
        if image.ndim < 2:
            raise ValueError(f"an image needs the shape (..., H, W), not {image.shape}")
        return image.shape[-2], image.shape[-1]
    if not isinstance(image, pillow().Image.Image):
        raise TypeError(f"expected a PIL image or a tensor, not {type(image).__name__}")
    return image.height, image.width


def lengths(name: str, given: Any, counts: Sequence[int], least: int) -> list[int]:
    """An argument that is one number of pixels or several, as a list."""
    values = np.atleast_1d(given)
    if len(values) not in counts or values.dtype.kind not in "iu" or values.min() < least:
        choices = " or ".join(map(str, counts))
        raise ValueError(f"{name} takes {choices} integers of at least {least}, not {given!r}")
    return list(values.tolist())


class RandomHorizontalFlip(Module):
    """Mirror left and right, with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"p is a probability, from 0 to 1, not {p}")
        self.p = p

    def forward(self, img: Any) -> Any:
        size_of(img)  # refuses what is not an image, whatever the draw
        if rand(1).item() >= self.p:
            return img
        return img.flip(-1) if isinstance(img, Tensor) else pillow().ImageOps.mirror(img)

    def extra_repr(self) -> str:
        return f"p={self.p}"


class RandomCrop(Module):
    """A window of `size` at a random place. `padding` first adds a border: one width for all
    sides, (left and right, top and bottom), or (left, top, right, bottom)."""

    def __init__(
        self,
        size: int | Sequence[int],
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: float | Sequence[float] | None = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        if padding_mode not in PADDING_MODES:
            raise ValueError(f"padding_mode must be one of {PADDING_MODES}, not {padding_mode!r}")
        # Fewer numbers than there are sides are repeated, as in (x, y) to (x, y, x, y).
        self.size = tuple(np.resize(lengths("size", size, (1, 2), 1), 2).tolist())
        self.padding = tuple(np.resize(lengths("padding", padding or 0, (1, 2, 4), 0), 4).tolist())
        self.pad_if_needed, self.fill, self.padding_mode = pad_if_needed, fill, padding_mode

    def forward(self, img: Any) -> Any:
        height, width = self.size
        img = self._padded(img, *self.padding)
        if self.pad_if_needed:  # what is missing is added on both sides
            old_height, old_width = size_of(img)
            across, down = max(width - old_width, 0), max(height - old_height, 0)
            img = self._padded(img, across, down, across, down)
        top, left, height, width = self.get_params(img, self.size)
        if (top, left, height, width) == (0, 0, *size_of(img)):
            return img
        if isinstance(img, Tensor):
            return img[..., top : top + height, left : left + width]
        return img.crop((left, top, left + width, top + height))

    @staticmethod
    def get_params(img: Any, output_size: Sequence[int]) -> tuple[int, int, int, int]:
        """A window's top, left, height and width."""
        height, width = output_size
        room = [have - need for have, need in zip(size_of(img), output_size, strict=True)]
        if min(room) < 0:
            raise ValueError(f"cannot crop {output_size} out of an image of {size_of(img)}")
        if not any(room):
            return 0, 0, height, width
        top, left = (default_generator.integers(1, spare + 1).item() for spare in room)
        return top, left, height, width

    def _padded(self, img: Any, left: int, top: int, right: int, bottom: int) -> Any:
        size_of(img)
        if not (left or top or right or bottom):
            return img
        mode: Any = self.padding_mode
        fill: Any = 0 if self.fill is None or mode != "constant" else self.fill
        widths = [(top, bottom), (left, right)]
        if isinstance(img, Tensor):
            options: Any = {"constant_values": float(fill)} if mode == "constant" else {}
            widths = [(0, 0)] * (img.ndim - 2) + widths
            return from_numpy(np.pad(img.numpy(), widths, mode, **options))
        framed = pillow().ImageOps.expand(img, (left, top, right, bottom), _colour(fill, img))
        if mode != "constant":  # NumPy makes the border, and `framed` keeps the mode and palette
            pixels = np.asarray(img)
            pixels = np.pad(pixels, widths + [(0, 0)] * (pixels.ndim - 2), mode)
            framed.frombytes(pillow().Image.fromarray(pixels).tobytes())
        return framed

    def extra_repr(self) -> str:
        return f"size={self.size}, padding={self.padding}"


def _colour(fill: Any, picture: Any) -> Any:
    """`fill` as Pillow wants it: a number for each band, and whole unless the pixels are floats."""
    if isinstance(fill, str):  # the name of a colour
        return fill
    parts = fill if isinstance(fill, (tuple, list)) else [fill]
    colour = tuple(map(float if picture.mode == "F" else int, parts))
    if len(colour) > 1:
        return colour
    bands = len(picture.getbands())
    return colour * bands if bands > 1 else colour[0]
