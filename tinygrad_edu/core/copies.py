"""Copies of memory that is shared with NumPy, which take no more room than they must."""

import weakref
from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..kernels import empty
from .arrays import Array, bytes_of


class Copies:
    """Each part of a block is copied by itself, until the parts add up to the block. Then the whole
    block is copied, and serves for every part that is still the same. So a loop that saves one
    weight at every step, or ever longer slices of one array, keeps only one copy."""

    def __init__(self) -> None:
        self.latest_part: Callable[[], Array | None] = lambda: None  # weakly, like the next
        self.whole: Callable[[], Array | None] = lambda: None
        self.bytes_in_parts = 0

    def of(self, array: Array, block: Array) -> Array:
        if not array.size:
            return array.copy()
        whole = self.whole()
        if whole is not None and _same_bits(array, kept := _same_place(array, block, whole)):
            return kept

        if self.latest_part() is None:  # backward has freed them
            self.bytes_in_parts = 0
        self.bytes_in_parts += array.nbytes
        first, last = byte_bounds(block)
        if self.bytes_in_parts < last - first:
            part = array.copy("K")
            self.latest_part = weakref.ref(part)
            return part

        whole = empty((last - first,), np.uint8)
        whole[...] = bytes_of(block)
        self.whole, self.bytes_in_parts = weakref.ref(whole), 0
        return _same_place(array, block, whole)


def _same_place(array: Array, block: Array, whole: Array) -> Array:
    start = array.ctypes.data - byte_bounds(block)[0]
    return np.ndarray(array.shape, array.dtype, whole, start, array.strides)


def _same_bits(a: Array, b: Array) -> bool:
    """Unlike ==, it finds NaN equal to itself, and tells 0 from -0."""
    if a.nbytes > np.ptp(byte_bounds(a)):  # it shows some bytes many times
        a, b = bytes_of(a), bytes_of(b)
    return np.array_equal(a.view(f"u{a.itemsize}"), b.view(f"u{b.itemsize}"))
