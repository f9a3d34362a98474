"""The zip around a checkpoint: a folder with `data.pkl`, `version` and `data/<key>` per storage."""

import io
import struct
import zipfile
from collections.abc import Callable
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from ..core.arrays import Array
from .instructions import Source
from .limits import CHUNK, MAX_EXPANSION, MIB, UNPACKED_BYTES, UNPACKED_PICKLE_BYTES, require
from .storages import ByteOrder, Storage, Storages, stored_type

VERSION = b"3"
ALIGNMENT = 64  # PyTorch can map a file into memory, and then computes on the numbers in place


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


def read(
    file: IO[bytes], size: int, unpickle: Callable[[Source, Storages], Any]
) -> tuple[Any, list[Storage]]:
    """The checkpoint in the next `size` bytes, and its storages."""
    start = file.tell()
    with zipfile.ZipFile(file) as archive:
        reader = _Reader(archive, start, size)
        storages = Storages(reader.storage)
        entry = reader.entry("data.pkl")
        with archive.open(entry) as record:  # a damaged pickle must not run: check its sum first
            while record.read(CHUNK):
                pass
        record_of_pickle: Any = archive.open(entry)
        with io.BufferedReader(record_of_pickle) as record:
            result = unpickle(Source(record, entry.file_size), storages)
    file.seek(start + size)
    return result, list(storages.by_key.values())


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, start: int, size: int) -> None:
        self.archive = archive
        self.entries = _records(archive.infolist())
        require("constants.pkl" not in self.entries, "it is TorchScript. Save a state_dict()")
        offsets = [entry.header_offset for entry in archive.infolist()]
        require(
            min(offsets) == start and max(offsets) < start + size,
            "it is damaged, or holds more than one checkpoint",
        )
        _check_sizes(self.entries, size)
        if not any(entry.CRC for entry in self.entries.values()):  # saved without checksums
            for entry in self.entries.values():
                del entry.CRC  # zipfile checks those that an entry has
        version = self.beginning("version").strip()
        require(version == VERSION, f"its format version is {version!r}, not {VERSION!r}")
        order = self.beginning("byteorder") if "byteorder" in self.entries else b"little"
        require(order in (b"little", b"big"), "it is damaged: its byte order is not valid")
        self.byteorder: ByteOrder = "<" if order == b"little" else ">"

    def entry(self, name: str) -> zipfile.ZipInfo:
        require(name in self.entries, f"it is inconsistent: {name[:200]!r} is missing")
        return self.entries[name]

    def beginning(self, name: str) -> bytes:
        with self.archive.open(self.entry(name)) as record:
            return record.read(20)

    def storage(self, element: str, key: str, saved_on: str, count: int) -> Storage:
        entry = self.entry(f"data/{key}")
        fits = entry.file_size == count * stored_type(element).itemsize
        require(fits, f"it is inconsistent: storage {key!r} does not have the size it claims")
        storage = Storage.blank(element, count, saved_on, self.byteorder)
        with self.archive.open(entry) as record:  # which checks the checksum at the end
            storage.fill(record.read)
        return storage


def _records(entries: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    """The entries beside and below `data.pkl`, by their path from there. A program that packs the
    folder again may put it at any depth, and add files of its own."""
    paths = ["/" + entry.filename.replace("\\", "/") for entry in entries]
    folders = [path.removesuffix("data.pkl") for path in paths if path.endswith("/data.pkl")]
    require(folders, "it is a zip file, but not a checkpoint. If it holds one, unzip it first")
    is_single = len(folders) == 1 and len(set(paths)) == len(paths)
    require(is_single, "it is damaged, or holds more than one checkpoint")
    return {
        path.removeprefix(folders[0]): entry
        for path, entry in zip(paths, entries, strict=True)
        if path.startswith(folders[0])
    }


def _check_sizes(records: dict[str, zipfile.ZipInfo], size: int) -> None:
    """zipfile reads no more than a record claims, so this bounds all that a file can allocate."""
    methods = {entry.compress_type for entry in records.values()}
    require(not any(entry.flag_bits & 1 for entry in records.values()), "it is encrypted")
    require(
        methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED},
        "it was compressed by a method other than deflate. Use the original file",
    )
    stored = sum(entry.file_size for entry in records.values() if not entry.compress_type)
    require(stored <= size, "it claims more bytes than it holds")
    for what, unpacked, always_allowed in [
        ("it", sum(entry.file_size for entry in records.values()), UNPACKED_BYTES),
        ("its pickle", records["data.pkl"].file_size, UNPACKED_PICKLE_BYTES),
    ]:
        require(
            unpacked <= max(always_allowed, MAX_EXPANSION * size),
            f"it was compressed, and {what} would unpack to {unpacked:,} bytes. The limit is "
            f"{always_allowed // MIB} MiB or {MAX_EXPANSION} times the file's size. Use the "
            "original file, or pack it without compression",
        )
