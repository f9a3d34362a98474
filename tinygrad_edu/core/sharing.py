"""Memory that is shared with NumPy, where a write takes no tick of the clock in `memory`.

An op that saves such memory for backward saves a copy. For ops that saved it before it was handed
out, a checksum tells whether it has changed since. Once NumPy's arrays on it are gone, the memory
is ours alone again.
"""

import weakref
import zlib

import numpy as np
from numpy.lib.array_utils import byte_bounds

from . import memory
from .arrays import Array, bytes_of
from .copies import Copies


class _Loan:
    """One block of memory, of which NumPy can write to the bytes from `start` to `stop`."""

    def __init__(self, block: Array) -> None:
        key, entries = id(block), loans  # the name `loans` may be gone when Python exits
        self.block = weakref.ref(block, lambda _: entries.pop(key, None))
        self.is_numpys_own = False  # if so, the loan never ends
        self.arrays: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
        self.start = self.stop = self.since = self.checksum = 0
        self.copies = Copies()

    def covers(self, start: int, stop: int) -> bool:
        return self.is_numpys_own or (self.start <= start and stop <= self.stop)

    def watch(self, block: Array, start: int, stop: int) -> None:
        self.start, self.stop = start, stop
        self.checksum, self.since = self._checksum(block), memory.note_change()

    def has_changed(self, block: Array) -> bool:
        return self._checksum(block) != self.checksum

    def settle(self, block: Array) -> None:
        """Tell the clock of any write so far."""
        if self.has_changed(block):
            memory.note_write(block)

    def _checksum(self, block: Array) -> int:
        return zlib.crc32(bytes_of(block)[self.start : self.stop].data)


loans: dict[int, _Loan] = {}  # by the id of the block
unchanged: set[int] = set()  # blocks whose checksum was right, since the user's code last ran


def _loan_of(block: Array) -> _Loan:
    return loans.get(id(block)) or loans.setdefault(id(block), _Loan(block))


def _place(array: Array, block: Array) -> tuple[int, int]:
    """The first byte of the array within its block, and the one after its last."""
    (start, stop), (origin, _) = byte_bounds(array), byte_bounds(block)
    return start - origin, stop - origin


def borrow(array: Array) -> None:
    """Note that a tensor now looks at this NumPy array's memory."""
    _loan_of(memory.block_of(array)).is_numpys_own = True


def lend(array: Array) -> Array:
    """A NumPy array on a tensor's memory."""
    block = memory.block_of(array)
    loan, (start, stop) = _loan_of(block), _place(array, block)
    if array.size and not loan.covers(start, stop):
        loan.settle(block)
        if loan.arrays or stop - start > block.nbytes / 2:  # other parts are likely to follow
            start, stop = _place(block, block)
        loan.watch(block, start, stop)
    # With a memoryview for its base, any view of this array keeps it alive, and not just the block.
    lent = np.asarray(array.data)
    loan.arrays[id(lent)] = lent
    return lent


def safe_to_save(array: Array) -> Array:
    """The array itself, or a copy if NumPy could change it unseen."""
    block = memory.block_of(array)
    loan = loans.get(id(block))
    if loan is None:
        return array
    if loan.is_numpys_own or loan.arrays:
        return loan.copies.of(array, block)
    loan.settle(block)
    loans.pop(id(block), None)
    return array


def changed_since(array: Array, time: int) -> bool:
    """Whether NumPy has changed an array that was saved at `time`."""
    block = memory.block_of(array)
    loan = loans.get(id(block))
    if loan is None or loan.since < time or id(block) in unchanged:
        return False
    start, stop = _place(array, block)
    if stop <= loan.start or loan.stop <= start:
        return False
    if loan.has_changed(block):
        return True
    unchanged.add(id(block))
    return False
