"""The bounds on what a file may ask of its reader. Saving keeps to them too."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

import numpy as np

MIB = 2**20
CHUNK = 2**18  # bytes at a time: they stay in the cache between their checksum and their copy
LARGE_PICKLE_BYTES = 64 * MIB  # a larger pickle must be mostly arrays and long strings, and so
LARGE_PICKLE_INSTRUCTIONS = 5_000_000  # may have only this many instructions
MAX_KEY_PARTS = 64
MAX_CHAIN = 8
# A compressed file may unpack to this many times its size, or to these amounts if they are more.
MAX_EXPANSION, UNPACKED_BYTES, UNPACKED_PICKLE_BYTES = 20, 256 * MIB, 2 * MIB


class Unreadable(Exception):
    """Why a file cannot be loaded. `load` adds the file's name."""


class Untrusted(Unreadable):
    """The file would load if the user let it run code."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise Unreadable(cause)


def require_data(condition: object, what: str) -> None:
    if not condition:
        raise Untrusted(f"it {what}, and by default loading never runs code from a file")


def is_simple_key(key: object) -> bool:
    """Whether `key` is cheap to hash. A few bytes of pickle can nest tuples so that hashing them
    takes years or overflows the stack, and huge integers can all be given the same hash."""
    parts = [key]
    for part in parts:  # the list grows as tuples are opened
        if isinstance(part, (tuple, frozenset)):
            if len(parts) + len(part) > MAX_KEY_PARTS:
                return False
            parts += part
        elif isinstance(part, int) and part.bit_length() > 64:
            return False
    return True


def checked_items(items: Any) -> Any:
    # Not a tensor, for one: a few bytes can expand it to more elements than a loop can visit.
    require(type(items) in (list, tuple, dict), "it is inconsistent: a list is missing")
    return items


def checked_keys(keys: Any) -> Any:
    require(all(map(is_simple_key, checked_items(keys))), "a key is too large")
    return keys


class Chains:
    """Python frees deques, defaultdicts and arrays of objects by recursion, so a long chain of
    them, each directly in the last, crashes it. This keeps such chains short."""

    LINKS = (deque, defaultdict, np.ndarray)

    def __init__(self) -> None:
        self.lengths: dict[int, int] = {}  # of the chain that starts at a container, by its id
        self.inner: dict[int, Any] = {}  # those inside another, whose chains may grow no more

    def link(self, container: Any, items: Iterable[Any]) -> None:
        if not isinstance(container, self.LINKS):
            return
        for item in items:
            if isinstance(item, self.LINKS):
                self.inner[id(item)] = item
                length = 1 + self.lengths.get(id(item), 1)
                require_data(
                    length <= MAX_CHAIN and id(container) not in self.inner,
                    f"nests deques, defaultdicts or arrays over {MAX_CHAIN} deep",
                )
                self.lengths[id(container)] = max(length, self.lengths.get(id(container), 1))
