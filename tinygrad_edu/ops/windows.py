"""The windows that convolution and pooling slide over a batch of images.

Shapes are PyTorch's: batch, channels, height, width. In memory the channels come last, so that
the pixels under one row of a window are one run of floats.
"""

import functools
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ..core.arrays import Array, Shape
from ..core.dtypes import NumpyType

Pair: TypeAlias = tuple[int, ...]  # for the height, and for the width


class Window(NamedTuple):
    kernel: Pair
    stride: Pair
    padding: Pair  # before the first row and column. After the last comes as much as is needed.
    dilation: Pair
    image: Pair  # the size of what it slides over
    stops: Pair  # the places where it stops, which is the size of the result

    @functools.lru_cache(maxsize=64)  # noqa: B019 (a window is only a few numbers)
    def padded_size(self) -> Pair:
        return tuple(
            max(padding + size, (stops - 1) * stride + (kernel - 1) * dilation + 1)
            for kernel, stride, padding, dilation, size, stops in zip(*self, strict=True)
        )

    def is_tiling(self) -> bool:
        """Whether each pixel is in exactly one window."""
        covered = tuple(map(operator.mul, self.kernel, self.stops))
        return self.kernel == self.stride and covered == self.image == self.padded_size()

    def inside(self, padded: Array) -> Array:
        """The images within their padding, for channels-last arrays."""
        (top, left), (height, width) = self.padding, self.image
        return padded[:, top : top + height, left : left + width]

    def _blank(self, images: Array, fill: float, is_planar: bool) -> Array:
        """Room for the padded images. Planar memory has each channel by itself."""
        count, size, channels = len(images), self.padded_size(), images.shape[3]
        if is_planar:
            return channels_last(np.full((count, channels, *size), fill, images.dtype))
        return np.full((count, *size, channels), fill, images.dtype)

    def pad(self, images: Array, fill: float, is_planar: bool = False) -> Array:
        in_memory = images.transpose(0, 3, 1, 2) if is_planar else images
        if self.padded_size() == self.image and in_memory.flags.c_contiguous:
            return images
        padded = self._blank(images, fill, is_planar)
        self.inside(padded)[...] = images
        return padded

    def add_taps(self, images: Array, terms: Iterable[Array]) -> None:
        """Set `images` to the sum of a term for each of the `taps`."""
        if self.is_tiling():
            for tap, term in zip(self.taps(images), terms, strict=True):
                tap[...] = term
            return
        if self.padded_size() == self.image:
            (padded := images).fill(0)
        else:
            padded = self._blank(images, 0, False)
        for tap, term in zip(self.taps(padded), terms, strict=True):
            tap += term
        if padded is not images:
            images[...] = self.inside(padded)

    def patches(self, padded: Array) -> Array:
        """A view by image, stop row, stop column, kernel row, kernel column and channel."""
        image, row, column, channel = padded.strides
        (down, across), (apart_down, apart_across) = self.stride, self.dilation
        steps = (row * down, column * across, row * apart_down, column * apart_across)
        shape = (len(padded), *self.stops, *self.kernel, padded.shape[3])
        return np.ndarray(shape, padded.dtype, padded.ravel("K").data, 0, (image, *steps, channel))

    def taps(self, padded: Array) -> Iterator[Array]:
        """For each cell of the kernel, a view of the pixel under it at every stop."""
        patches = self.patches(padded)
        return (patches[:, :, :, i, j] for i, j in itertools.product(*map(range, self.kernel)))


def channels_last(images: Array) -> Array:
    return images.transpose(0, 2, 3, 1)


def new_images(count: int, channels: int, size: Shape, dtype: NumpyType) -> Array:
    """Uninitialised images that have their channels last in memory."""
    pixel = channels * dtype.itemsize
    strides = (size[0] * size[1] * pixel, dtype.itemsize, size[1] * pixel, pixel)
    return np.ndarray((count, channels, *size), dtype, strides=strides if count else None)
