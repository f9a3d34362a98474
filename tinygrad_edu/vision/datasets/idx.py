"""IDX, the format of MNIST's files: the bytes 0, 0, 8 (for uint8) and the number of dimensions,
a big-endian 32-bit size for each dimension, and then the values."""

import contextlib
import gzip
import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array, Shape

MAX_BYTES = 2**30  # of values in one file. MNIST's largest has 47 MB.
_CHUNK = 2**18


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """The file's contents, unpacked if they are packed, whatever its name says. An error that
    comes up while they are read gets the file's name."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        if type(error) is ValueError:
            cause = str(error)
        elif type(error) is EOFError:
            cause = "it is cut short"
        else:
            cause = f"the archive is damaged ({error})"
        raise RuntimeError(
            f"cannot read {path}: {cause}. Replace it, or move it away and download it again"
        ) from None


def fingerprint(path: Path) -> int:
    """A checksum of the first values: enough to tell which dataset a file is from."""
    with _opened(path) as file:
        return zlib.crc32(file.read(4096)[16:])


def read_idx(path: Path, item_shape: Shape) -> Array:
    """The bytes in an IDX file, as an array (N, *item_shape)."""
    with _opened(path) as file:
        shape = _read_header(file, item_shape)
        if (size := math.prod(shape)) > MAX_BYTES:
            raise ValueError(f"its header claims {size:,} bytes, over the limit of {MAX_BYTES:,}")
        # Memory grows with what the file delivers, never with what its header claims.
        values = bytearray()
        while len(values) <= size and (chunk := file.read(_CHUNK)):
            values += chunk
        if len(values) < size:
            raise ValueError(f"it is cut short, at {len(values):,} of {size:,} bytes")
        if len(values) > size:
            raise ValueError(f"it holds more than the {size:,} bytes that its header claims")
    return np.frombuffer(values, np.uint8).reshape(shape)


def _read_header(file: Any, item_shape: Shape) -> Shape:
    ndim = len(item_shape) + 1
    header = file.read(4 + 4 * ndim)
    if header.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise ValueError("it is a web page, probably an error page saved by a failed download")
    if len(header) < 4 + 4 * ndim:
        raise ValueError(f"it is cut short, at {len(header)} bytes")
    if header[:4] != bytes([0, 0, 8, ndim]):
        raise ValueError(f"it is not an IDX file of bytes in {ndim} dimension(s)")
    shape = struct.unpack(f">{ndim}I", header[4:])
    if shape[1:] != item_shape:
        raise ValueError(f"its items have the shape {shape[1:]}, not {item_shape}")
    return shape
