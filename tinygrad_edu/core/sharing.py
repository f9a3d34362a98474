"""Memory that is shared with NumPy, where a write takes no tick of the clock in `memory`.

An op that saves such memory for backward saves a copy. For ops that saved it before it was handed
out, a checksum tells whether it has changed since.
"""

import dataclasses
import weakref
import zlib

import numpy as np

from . import memory
from .arrays import Array, without_repeats


@dataclasses.dataclass
class _Loan:
    reference: weakref.ref[Array]  # to the memory. When that is freed, it removes this entry.
    since: int = 0
    checksum: int = 0
    checked_at: int = 0


loans: dict[int, _Loan] = {}  # by the id of the block of memory
_copies: weakref.WeakValueDictionary[object, Array] = weakref.WeakValueDictionary()


def borrow(array: Array) -> None:
    """Note that a tensor now looks at this NumPy array's memory."""
    block = memory.block_of(array)
    key, entries = id(block), loans  # the name `loans` may be gone when Python exits
    if key not in loans:
        loans[key] = _Loan(weakref.ref(block, lambda _: entries.pop(key, None)))


def lend(array: Array) -> None:
    """Note that NumPy now looks at this tensor's memory."""
    block = memory.block_of(array)
    if id(block) not in loans:
        borrow(block)
        loans[id(block)].checksum = _checksum(block)
        loans[id(block)].since = memory.note_change()


def is_shared(array: Array) -> bool:
    return id(memory.block_of(array)) in loans


def safe_to_save(array: Array) -> Array:
    """The array itself, or a copy if NumPy could change it unseen."""
    if not is_shared(array):
        return array
    distinct = without_repeats(array)
    place = (distinct.ctypes.data, distinct.shape, distinct.strides, distinct.dtype)
    copy = _copies.get(place)  # a loop that saves one weight at every step keeps one copy
    if copy is None or not np.array_equal(copy, distinct):
        copy = _copies[place] = distinct.copy("K")
    return copy if copy.shape == array.shape else np.broadcast_to(copy, array.shape)


def changed_since(array: Array, time: int, now: int) -> bool:
    """Whether NumPy has changed an array that was saved at `time`. One checksum serves for all
    the questions that are asked with the same `now`."""
    block = memory.block_of(array)
    loan = loans.get(id(block))
    if loan is None or loan.since < time or loan.checked_at == now:
        return False
    if _checksum(block) != loan.checksum:
        return True
    loan.checked_at = now
    return False


def _checksum(block: Array) -> int:
    return zlib.crc32(block.ravel("K").data)
