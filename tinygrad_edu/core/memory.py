"""When each block of memory was last written, so that backward can refuse a changed value.

Recording an op and writing in place both take a tick of one clock. A saved array is intact if
its memory was last written before the tick of the node that saved it. Views, `detach()` and
`.data` need no bookkeeping of their own: NumPy knows whose memory they share.
"""

import itertools
from collections.abc import Iterable

import numpy as np

from .arrays import Array

tick = itertools.count(1).__next__

# id of the block -> tick. An entry may outlive its array and pass to a later one at the
# same address. That is harmless: the tick is older than any node that can save the new array.
_last_write: dict[int, int] = {}
_last_addition: dict[int, int] = {}  # the same, for backward's adding to a `.grad`
latest_write = 0  # to any memory. If that is older than a node, there is nothing to check.


def block_of(array: Array) -> Array:
    """The array that holds the block of memory which `array` looks at."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def note_write(array: Array, is_addition: bool = False) -> None:
    (_last_addition if is_addition else _last_write)[id(block_of(array))] = note_change()


def note_writes(blocks: Iterable[int]) -> None:
    """The same for many blocks at once, given by their ids."""
    _last_write.update(dict.fromkeys(blocks, note_change()))


def note_change() -> int:
    """The tick at which something changes that a node may have saved."""
    global latest_write
    time = tick()
    if time > latest_write:  # another thread may have been quicker
        latest_write = time
    return time


def written_since(array: Array, time: int, count_additions: bool = True) -> bool:
    key = id(block_of(array))
    return _last_write.get(key, 0) > time or (count_additions and _last_addition.get(key, 0) > time)
