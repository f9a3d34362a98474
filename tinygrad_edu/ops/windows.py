"""The windows that convolution and pooling slide over images of shape (..., height, width)."""

from typing import NamedTuple, TypeAlias

from numpy.lib.stride_tricks import as_strided

from ..core.arrays import Array, Shape, Value
from ..core.dtypes import NumpyType
from .shape import copy, filled, overwrite

Pair: TypeAlias = tuple[int, ...]  # for the height, and for the width


class Window(NamedTuple):
    kernel: Pair  # its size, in cells
    stride: Pair  # how far it moves from one stop to the next
    padding: Pair  # before the first row and column. After the last comes as much as is needed.
    dilation: Pair  # how far its cells lie apart
    image: Pair  # the size of what it slides over
    stops: Pair  # the number of places where it stops, which is the size of the result

    def over(self, padded: Array) -> Array:
        """A view, not a copy: [..., h, w, i, j] is the pixel under cell (i, j) at stop (h, w)."""
        # NumPy's `strides` are the bytes from one element to the next, along each axis.
        *others, row, column = padded.strides
        between_stops = (row * self.stride[0], column * self.stride[1])
        between_cells = (row * self.dilation[0], column * self.dilation[1])
        shape = (*padded.shape[:-2], *self.stops, *self.kernel)
        return as_strided(padded, shape, (*others, *between_stops, *between_cells))

    def pad(self, images: Array, fill: float) -> Array:
        """The images with a border of `fill`, wide enough for every window."""
        if self._padded_size() == self.image:
            return images
        padded = self.blank(images.shape[:-2], images.dtype, fill)
        overwrite(self._inside(padded), images)
        return padded

    def crop(self, padded: Array) -> Value:
        """The images without their border."""
        if self._padded_size() == self.image:
            return padded
        return copy(self._inside(padded), padded.dtype, "C")

    def blank(self, batch: Shape, dtype: NumpyType, fill: float = 0) -> Array:
        """Padded images that hold only `fill`."""
        return filled((*batch, *self._padded_size()), fill, dtype)

    def _padded_size(self) -> Pair:
        sizes = []  # each field is a pair, so this loop runs for the height and then the width
        for kernel, stride, padding, dilation, size, stops in zip(*self, strict=True):
            last_cell = (stops - 1) * stride + (kernel - 1) * dilation
            sizes.append(max(padding + size, last_cell + 1))
        return tuple(sizes)

    def _inside(self, padded: Array) -> Array:
        (top, left), (height, width) = self.padding, self.image
        return padded[..., top : top + height, left : left + width]
