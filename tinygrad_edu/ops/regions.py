"""Where a view lies within its base, so that the same part can be found in the base's gradient."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..core.arrays import Array, Shape, bytes_of


@dataclasses.dataclass(frozen=True)
class Region:
    """At the head of a key, it picks the view's part of the base. Distances are in bytes."""

    base_strides: Shape
    start: int
    shape: Shape
    strides: Shape

    @staticmethod
    def of(view: Array, base: Array) -> Region:
        return Region(base.strides, view.ctypes.data - base.ctypes.data, view.shape, view.strides)

    def like_base(self, x: Array) -> Array:
        """An array of the base's shape, laid out in memory as the base is: itself, or a copy."""
        if x.strides == self.base_strides:
            return x
        steps = zip(x.shape, self.base_strides, strict=True)
        last = sum((size - 1) * stride for size, stride in steps)
        room = np.empty(max(last, 0) + x.itemsize, np.uint8)
        laid_out: Array = np.ndarray(x.shape, x.dtype, room, 0, self.base_strides)
        laid_out[...] = x
        return laid_out

    def within(self, x: Array) -> Array:
        """The view's part of an array that is `like_base`."""
        start = self.start if all(self.shape) else 0
        return np.ndarray(self.shape, x.dtype, bytes_of(x), start, self.strides)  # checks bounds
