"""Many draws at once from the Mersenne Twister, a `np.random.RandomState`."""

from typing import Any

import numpy as np

from . import switch
from .storage import Array, empty

MANY = 1 << 15  # words


def random_words(twister: Any, count: int) -> Array:
    """The next 32-bit words."""
    if _is_compiled(count):
        return _compiled(twister, empty((count,), np.uint32), 0)
    words: Array = twister._bit_generator.random_raw(count).astype(np.uint32)
    return words


def coin_flips(twister: Any, count: int, limit: int) -> Array:
    """For each pair of words, the high one first: whether its lowest 53 bits are below `limit`."""
    if _is_compiled(2 * count):
        return _compiled(twister, empty((count,), bool), limit)
    flips = np.empty(count, bool)
    for start in range(0, count, MANY):  # so that the words stay in the cache
        pairs = twister.randint(0, 2**64, min(MANY, count - start), np.uint64).view(np.int64)
        pairs &= 2**53 - 1
        np.less(pairs, limit, flips[start : start + MANY])
    return flips


def _is_compiled(words: int) -> bool:
    return (words >= MANY or switch.mode == "always") and switch.compiler_is_on()


def _compiled(twister: Any, out: Array, limit: int) -> Array:
    from .compiler.twister import fill

    fill(twister._bit_generator, out, limit)
    return out
