"""The zip around a checkpoint: a folder with `data.pkl`, `version` and `data/<key>` per storage."""

import io
import struct
import zipfile
from collections.abc import Callable
from types import SimpleNamespace
from typing import IO, Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import Array
from .limits import MAX_PICKLE_BYTES, Unreadable, require
from .storages import stored_type, usable
from .unpickling import unpickle

VERSION = b"3"
CHUNK = 2**18  # small enough to stay in the cache between its checksum and its copy
ALIGNMENT = 64  # PyTorch can map a file into memory, and then computes on the numbers in place
# What zipfile, pickletools and NumPy raise when they are given nonsense.
_NONSENSE = (
    zipfile.BadZipFile, struct.error, EOFError, NotImplementedError, OverflowError, ValueError,
    TypeError, LookupError, Warning,
)  # fmt: skip


def write(file: IO[bytes], pickled: bytes, storages: list[Array]) -> None:
    records: dict[str, Any] = {"data.pkl": pickled, "byteorder": b"little"}
    for key, storage in enumerate(storages):
        little = storage.astype(storage.dtype.newbyteorder("<"), copy=False)
        records[f"data/{key}"] = little.view(np.uint8).data
    records["version"] = VERSION + b"\n"
    # Offered no `seek`, zipfile writes straight through, which suits any kind of file.
    stream: Any = SimpleNamespace(write=file.write, flush=file.flush)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in records.items():
            entry = zipfile.ZipInfo(f"archive/{name}")
            header = 54 + len(entry.filename)  # with the fields for large sizes and for padding
            padding = -(archive.start_dir + header) % ALIGNMENT
            entry.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
            with archive.open(entry, "w", force_zip64=True) as record:
                for at in range(0, len(data), CHUNK):
                    record.write(data[at : at + CHUNK])


def read(file: IO[bytes], start: int, place: Callable[[Array, str], None]) -> Any:
    """The checkpoint that begins at `start`. `place` is shown each storage and its saved device."""
    size = file.seek(0, io.SEEK_END)
    try:
        with zipfile.ZipFile(file) as archive:
            reader = _Reader(archive, start, size)
            result = unpickle(reader.contents("data.pkl"), reader.storage)
    except _NONSENSE as error:
        raise Unreadable(f"it is cut short or damaged ({str(error)[:200]})") from None
    file.seek(size)
    for storage in reader.storages.values():
        place(storage.array, storage.saved_on)
    return result


class _Storage(NamedTuple):
    array: Array
    element: str  # its type in the file
    saved_on: str


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, start: int, size: int) -> None:
        self.archive = archive
        self.storages: dict[str, _Storage] = {}
        entries = archive.infolist()
        self.entries = {entry.filename.partition("/")[2]: entry for entry in entries}
        require("data.pkl" in self.entries, "it is a zip file, but not a checkpoint")
        require("constants.pkl" not in self.entries, "it is TorchScript. Save a state_dict()")
        require(
            not any(e.compress_type or e.flag_bits & 1 for e in entries),
            "it was compressed or encrypted after it was saved. Use the original file",
        )
        offsets = [entry.header_offset for entry in entries]
        require(
            len(self.entries) == len(entries) and min(offsets) == start and max(offsets) < size,
            "it is damaged, or holds more than one checkpoint",
        )
        # After this, no record can make us allocate more than the file's size.
        require(sum(e.file_size for e in entries) <= size, "it claims more bytes than it holds")
        version = self.contents("version").strip()
        require(version == VERSION, f"its format version is {version[:20]!r}, not {VERSION!r}")
        order = self.contents("byteorder") if "byteorder" in self.entries else b"little"
        require(order in (b"little", b"big"), "it is damaged: its byte order is not valid")
        self.byteorder: Literal["<", ">"] = "<" if order == b"little" else ">"

    def entry(self, name: str) -> zipfile.ZipInfo:
        require(name in self.entries, f"it is inconsistent: {name[:200]!r} is missing")
        return self.entries[name]

    def contents(self, name: str) -> bytes:
        entry = self.entry(name)
        require(entry.file_size <= MAX_PICKLE_BYTES, f"{name} is over {MAX_PICKLE_BYTES} bytes")
        return self.numbers(entry, np.dtype(np.uint8)).tobytes()

    def storage(self, element: str, key: str, saved_on: str, count: int) -> Array:
        if key not in self.storages:
            entry, kind = self.entry(f"data/{key}"), stored_type(element, self.byteorder)
            fits = entry.file_size == count * kind.itemsize
            require(fits, f"it is inconsistent: storage {key!r} does not have the size it claims")
            array = usable(self.numbers(entry, kind), element)
            self.storages[key] = _Storage(array, element, saved_on)
        if not count:  # PyTorch may give empty storages of different types the same key
            return usable(np.empty(0, stored_type(element)), element)
        storage = self.storages[key]
        same = storage.element == element and storage.array.size == count
        require(same, f"it is inconsistent: storage {key!r} is described in two ways")
        return storage.array

    def numbers(self, entry: zipfile.ZipInfo, kind: np.dtype[Any]) -> Array:
        array = np.empty(entry.file_size // kind.itemsize, kind)
        memory = array.view(np.uint8).data
        with self.archive.open(entry) as record:  # which checks the checksum at the end
            for at in range(0, len(memory), CHUNK):
                memory[at : at + CHUNK] = record.read(CHUNK)
        return array
