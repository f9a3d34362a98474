"""Telling a file's format from its first bytes, and reading it by that format."""

import functools
import io
import shutil
import struct
import tempfile
import zipfile
import zlib
from typing import IO, Any

from . import archive, legacy, safetensors_format, unpickling
from .limits import Unreadable
from .storages import Storage

# How other files begin, and what to tell someone who loads one.
_OTHER_FILES = {
    b"\x80": "it is a plain pickle, not a checkpoint. If you trust it, use pickle.load",
    b"\x93NUMPY": "it is a NumPy file, not a checkpoint. Use numpy.load",
    b"<": "it is a web page, not a checkpoint. Download it again",
    b"version ": "it is a Git LFS pointer, not a checkpoint. Run: git lfs pull",
}
# What zipfile, pickletools, json and NumPy raise when they are given nonsense.
_NONSENSE = (
    zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, OverflowError,
    ValueError, TypeError, LookupError, AttributeError, RecursionError, Warning,
)  # fmt: skip


def read(file: IO[bytes], is_trusted: bool, encoding: str) -> tuple[Any, list[Storage]]:
    """The object that was saved, and the storages under its tensors."""
    if not file.seekable():  # a zip is read from its end
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            return read(copy, is_trusted, encoding)
    start, head = file.tell(), file.read(32)
    size = file.seek(0, io.SEEK_END) - start
    file.seek(start)
    unpickle = functools.partial(unpickling.unpickle, is_trusted=is_trusted, encoding=encoding)
    try:
        if head[4:9] == b"\0\0\0\0{":  # JSON, after 8 bytes that give its length
            return safetensors_format.read(file, size)
        if head.startswith(b"PK\x03\x04"):
            return archive.read(file, size, unpickle)
        if legacy.begins(head):
            return legacy.read(file, size, unpickle)
    except _NONSENSE as error:
        raise Unreadable(f"it is cut short or damaged ({str(error)[:200]})") from None
    raise Unreadable(_what_it_is(head, start))


def _what_it_is(head: bytes, start: int) -> str:
    if not head:
        return "it is open at its end. Call seek(0) first" if start else "it is empty"
    for beginning, cause in _OTHER_FILES.items():
        if head.startswith(beginning):
            return cause
    return f"it is not a checkpoint: it begins with {head[:9]!r}"
