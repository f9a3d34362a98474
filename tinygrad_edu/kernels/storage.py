"""Memory for results.

The system hands out large blocks a page at a time, on first touch, and takes them back when they
are freed. That can cost a fifth of a training step, whose next step needs the same sizes again.
So blocks are kept on shelves, by size, and lent to one array after another.
"""

import ctypes
import math
import weakref
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

# In bytes:
ALIGNMENT = 64  # a line of the cache, and the widest vector
SMALLEST, LARGEST = 32 << 10, 128 << 20  # other sizes are left to NumPy
MOST_HELD = 512 << 20  # lent or idle
MOST_IDLE = 48 << 20  # with more than this idle, a new block takes the place of old ones


class _Loan(weakref.ref[Array]):
    """Watches the array that has a block. Views keep that array alive, so it dies last."""

    __slots__ = ("block",)
    block: Any


class _Shelf:
    def __init__(self) -> None:
        self.loans: dict[int, _Loan] = {}  # the latest of every block, by the block's id
        self.ended: list[_Loan] = []


_shelves: dict[int, _Shelf] = {}


def empty(shape: tuple[int, ...], dtype: Any, like: Any = None) -> Array:
    """`np.empty(shape, dtype, like=like)`, for numbers and bools."""
    if not (like is None or isinstance(like, (np.ndarray, np.generic))):  # a stand-in
        return np.empty(shape, dtype, like=like)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not SMALLEST <= size <= LARGEST:
        return np.empty(shape, dtype)
    size += -size % (1 << size.bit_length() - 3)  # four sizes between powers of two
    shelf = _shelves.get(size) or _shelves.setdefault(size, _Shelf())
    try:
        block = shelf.ended.pop().block  # the most recent, which may still be in the cache
    except IndexError:
        if not _make_room(size):
            return np.empty(shape, dtype)
        memory = np.empty(size + ALIGNMENT, np.uint8)
        block = (ctypes.c_char * size).from_buffer(memory.data, -memory.ctypes.data % ALIGNMENT)
    array: Array = np.ndarray(shape, dtype, block)
    # No Python code runs when the array dies, since a Ctrl-C that fell there would be lost.
    loan = _Loan(array, shelf.ended.append)
    loan.block = block
    shelf.loans[id(block)] = loan
    return array


def _make_room(needed: int) -> bool:
    """Give idle blocks back to the system if there are too many. May a new one be kept?"""
    shelves = sorted(_shelves.copy().items(), reverse=True)
    held = needed + sum(size * len(shelf.loans) for size, shelf in shelves)
    idle = sum(size * len(shelf.ended) for size, shelf in shelves)
    excess = max(held - MOST_HELD, min(needed, idle - MOST_IDLE))
    for size, shelf in shelves:
        while excess > 0:
            try:
                del shelf.loans[id(shelf.ended.pop(0).block)]
            except IndexError:
                break
            excess -= size
            held -= size
    return held <= MOST_HELD
