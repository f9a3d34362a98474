"""The format from before PyTorch 1.6: five pickles in a row, then each storage's numbers."""

from collections.abc import Callable
from typing import IO, Any

from .instructions import Source
from .limits import require
from .storages import Storage, Storages, stored_type

MAGIC, VERSION = 0x1950A86A20F9469CFC6C, 1001


def begins(head: bytes) -> bool:
    """Whether these first bytes are a pickle of the magic number, in binary or as text."""
    return MAGIC.to_bytes(10, "little") in head or head.startswith(b"L%d" % MAGIC)


def read(
    file: IO[bytes], size: int, unpickle: Callable[[Source, Storages], Any]
) -> tuple[Any, list[Storage]]:
    """The checkpoint that begins the next `size` bytes, and its storages."""
    source = Source(file, size)
    claimed = 0

    def blank(element: str, key: str, saved_on: str, count: int) -> Storage:
        nonlocal claimed
        claimed += count * stored_type(element).itemsize
        require(claimed <= source.left, "it is cut short: it claims more bytes than it holds")
        return Storage.blank(element, count, saved_on)

    storages = Storages(blank)  # tensors are built on them first, and the numbers follow
    for expected in (MAGIC, VERSION):
        number = unpickle(source, storages)
        require(type(number) is int and number == expected, "it is damaged at its beginning")
    unpickle(source, storages)  # facts about the machine that saved it
    result = unpickle(source, storages)
    keys = unpickle(source, storages)
    are_keys = type(keys) is list and all(type(key) is str for key in keys)
    require(
        are_keys and sorted(keys) == sorted(storages.by_key),
        "it is inconsistent: its tensors and its storages do not match",
    )
    for key in keys:
        storage = storages.by_key[key]
        count = int.from_bytes(source.read(8), "little")
        require(count == storage.array.size, "it is inconsistent: a storage has two sizes")
        storage.fill(source.read)
    return result, list(storages.by_key.values())
