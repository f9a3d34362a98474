"""Arrays that lie against inaccessible pages, so that a step out of bounds crashes the test."""

import ctypes
import mmap
import os
import sys

import numpy as np
from numpy.lib.array_utils import byte_bounds

PAGE = mmap.PAGESIZE


def _forbid(address):
    address, size = ctypes.c_void_p(address), ctypes.c_size_t(PAGE)
    if sys.platform == "win32":
        no_access, before = 1, ctypes.c_ulong()
        assert ctypes.windll.kernel32.VirtualProtect(address, size, no_access, ctypes.byref(before))
    elif not os.environ.get("WITHOUT_GUARD_PAGES"):
        assert ctypes.CDLL(None).mprotect(address, size, 0) == 0


def guarded(x, at_end=True, gap=0):
    """A copy of x with the same strides, whose last byte (or first) is `gap` bytes from a page that
    cannot be touched. A gap of 1 makes it unaligned. Bytes between its elements read as NaN."""
    low, high = byte_bounds(x) if x.size else (x.ctypes.data, x.ctypes.data)
    room = -(-(high - low + gap) // PAGE) * PAGE
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * PAGE), np.uint8)
    memory[:] = 255
    _forbid(memory.ctypes.data)
    _forbid(memory.ctypes.data + PAGE + room)
    start = PAGE + (room - (high - low) - gap if at_end else gap)
    copy = np.ndarray(x.shape, x.dtype, memory, start + x.ctypes.data - low, x.strides)
    copy[...] = x
    return copy


def random_layout(rng, shape, dtype, writable=False):
    """A guarded array of random numbers. Its axes may be permuted, reversed or stepped, and it may
    be unaligned. Unless it must be writable, it is read-only, and may be broadcast or overlap."""
    strides, extent = [0] * len(shape), 1
    is_plain = rng.random() < 0.3
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else range(len(shape))[::-1]
    for axis in order:
        step = 1 if is_plain else int(rng.choice([1, 1, 1, 1, 1, 2, 3, -1]))
        strides[axis] = extent * step
        extent *= abs(step) * max(shape[axis], 1)
        if not is_plain and rng.random() < 0.2:
            extent += int(rng.integers(1, 4))
        if not (is_plain or writable) and rng.random() < 0.15:
            strides[axis] = int(rng.integers(0, 3))
    reaches = [max(size - 1, 0) * stride for size, stride in zip(shape, strides, strict=True)]
    first = -sum(reach for reach in reaches if reach < 0)
    numbers = rng.standard_normal(sum(map(abs, reaches)) + 1)
    kind = np.dtype(dtype).kind
    numbers = numbers if kind == "f" else numbers > 0 if kind == "b" else (3 * numbers).astype(int)
    numbers = numbers.astype(dtype)
    size = numbers.itemsize
    x = np.ndarray(shape, dtype, numbers, first * size, [stride * size for stride in strides])
    x = guarded(x, at_end=rng.random() < 0.7, gap=int(rng.random() < 0.1))
    x.flags.writeable = writable
    return x
