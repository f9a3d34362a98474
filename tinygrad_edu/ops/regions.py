"""Where a view lies within its base, so that the same part can be found in the base's gradient."""

from __future__ import annotations

import dataclasses
from types import SimpleNamespace

import numpy as np

from ..core.arrays import Array, Shape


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
        room = np.empty(_span(x.shape, self.base_strides, x.itemsize), np.uint8)
        laid_out: Array = np.ndarray(x.shape, x.dtype, room, 0, self.base_strides)
        laid_out[...] = x
        return laid_out

    def within(self, x: Array) -> Array:
        """The view's part of an array that is `like_base`."""
        span = _span(x.shape, x.strides, x.itemsize)
        interface = dict(x.__array_interface__, typestr="|u1", shape=(span,), strides=None)
        memory = np.asarray(SimpleNamespace(__array_interface__=interface, array=x))
        start = self.start if all(self.shape) else 0
        return np.ndarray(self.shape, x.dtype, memory, start, self.strides)  # checks the bounds


def _span(shape: Shape, strides: Shape, itemsize: int) -> int:
    """The bytes from the start of an array's first element to the end of its last."""
    steps = zip(shape, strides, strict=True)
    return sum((size - 1) * stride for size, stride in steps) + itemsize if all(shape) else 0
