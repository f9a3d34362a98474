"""When each block of memory was last written, so that backward can refuse a changed value.

Recording an op and writing in place both take a tick of one clock. A saved array is intact if
its memory was last written before the tick of the node that saved it. Views, `detach()` and
`.data` need no bookkeeping of their own: NumPy knows whose memory they share.
"""

import itertools

import numpy as np

from .arrays import Array

tick = itertools.count(1).__next__

# id of the owning array -> tick. An entry may outlive its array and pass to a later one at the
# same address. That is harmless: the tick is older than any node that can save the new array.
_last_write: dict[int, int] = {}
latest_write = 0  # to any memory. If that is older than a node, there is nothing to check.


def owner(array: Array) -> Array:
    """The array that holds the memory which `array` looks at."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def note_write(*arrays: Array) -> None:
    global latest_write
    time = tick()
    for array in arrays:
        _last_write[id(array if array.base is None else owner(array))] = time
    if time > latest_write:  # another thread may have been quicker
        latest_write = time


def written_since(array: Array, time: int) -> bool:
    return _last_write.get(id(owner(array)), 0) > time
