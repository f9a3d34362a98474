"""A file holds flat runs of numbers, its storages. A tensor is an offset, sizes and strides in one,
so tied weights and views are stored once and still share memory when they are loaded."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from ..core.arrays import Array
from .limits import CHUNK, require

# PyTorch's class for a storage of each element type.
STORAGE_CLASSES = {
    "float32": "FloatStorage", "float64": "DoubleStorage", "float16": "HalfStorage",
    "bfloat16": "BFloat16Storage", "int64": "LongStorage", "int32": "IntStorage",
    "int16": "ShortStorage", "int8": "CharStorage", "uint8": "ByteStorage", "bool": "BoolStorage",
}  # fmt: skip
ByteOrder: TypeAlias = Literal["<", ">"]


@dataclasses.dataclass(eq=False)
class Storage:
    """A storage that is being loaded."""

    array: Array
    element: str  # its type in the file
    saved_on: str
    byteorder: ByteOrder = "<"

    @staticmethod
    def blank(element: str, count: int, saved_on: str, byteorder: ByteOrder = "<") -> "Storage":
        kind = "float32" if element in ("float16", "bfloat16") else element
        return Storage(np.zeros(count, kind), element, saved_on, byteorder)

    def fill(self, read: Callable[[int], bytes]) -> None:
        """Read the numbers a chunk at a time, so that they are never in memory twice."""
        kind = stored_type(self.element).newbyteorder(self.byteorder)
        step = CHUNK // kind.itemsize
        for at in range(0, self.array.size, step):
            part = self.array[at : at + step]
            stored = np.frombuffer(read(part.size * kind.itemsize), kind, part.size)
            if self.element == "bfloat16":  # the top half of a float32
                stored = (stored.astype(np.uint32) << 16).view(np.float32)
            part[:] = stored


class Storages:
    """A file's storages by key. Each is made when the pickle first names it."""

    def __init__(self, make: Callable[[str, str, str, int], Storage]) -> None:
        self.make = make
        self.by_key: dict[str, Storage] = {}

    def get(self, element: str, key: str, saved_on: str, count: int) -> Storage:
        if key not in self.by_key:
            self.by_key[key] = self.make(element, key, saved_on, count)
        if not count:  # PyTorch may give empty storages of different types the same key
            return Storage.blank(element, 0, saved_on)
        storage = self.by_key[key]
        same = storage.element == element and storage.array.size == count
        require(same, f"it is inconsistent: storage {key[:200]!r} is described in two ways")
        return storage


class Place(NamedTuple):
    key: int  # which storage
    offset: int
    strides: tuple[int, ...]


@dataclasses.dataclass(eq=False)
class _Run:
    """A stretch of memory, from the address `start` to `end`, that arrays of one type cover."""

    lowest: Array  # the array with which it starts
    start: int
    end: int


def gather(arrays: list[Array]) -> tuple[list[Array], list[Place]]:
    """Storages on the arrays' own memory, one per overlapping set, and each array's place."""
    arrays = [a if _has_whole_strides(a) else a.copy() for a in arrays]
    keys: dict[_Run, int] = {}  # in order of use, so that a file does not depend on addresses
    storages: list[Array] = []
    places = []
    for array, run in zip(arrays, _runs(arrays), strict=True):
        step = array.itemsize
        if run not in keys:
            keys[run] = len(storages)
            storages.append(as_strided(run.lowest, [(run.end - run.start) // step], [step]))
        start, _ = _bounds(array)
        strides = tuple(stride // step for stride in array.strides)
        places.append(Place(keys[run], (start - run.start) // step, strides))
    return storages, places


def _runs(arrays: list[Array]) -> list[_Run]:
    """The run that each array lies in. Going up through memory, an array joins the run before it
    if they overlap."""
    in_memory_order = sorted((a.dtype.str, _bounds(a), i) for i, a in enumerate(arrays))
    runs = {}
    run = None
    for _, (start, end), index in in_memory_order:
        array = arrays[index]
        if run is None or array.dtype != run.lowest.dtype or start >= run.end:
            run = _Run(array, start, end)
        run.end = max(run.end, end)
        runs[index] = run
    return [runs[index] for index in range(len(arrays))]


def _bounds(array: Array) -> tuple[int, int]:
    return byte_bounds(array) if array.size else (0, 0)


def _has_whole_strides(array: Array) -> bool:
    return array.flags.aligned and all(s >= 0 and s % array.itemsize == 0 for s in array.strides)


def view(storage: Array, offset: Any, sizes: Any, strides: Any) -> Array:
    """The array that a file describes, once it is known to lie inside its storage."""
    require(
        type(sizes) is type(strides) is tuple
        and len(sizes) == len(strides) <= 64
        and all(type(n) is int and 0 <= n < 2**63 for n in (offset, *sizes, *strides)),
        "it is inconsistent: a tensor's offset, sizes or strides are not valid",
    )
    if 0 in sizes:
        return np.empty(sizes, storage.dtype)
    reach, overlaps = 1, False
    for stride, size in sorted(zip(strides, sizes, strict=True)):
        overlaps |= size > 1 and stride < reach
        reach += (size - 1) * stride
    require(
        offset + reach <= storage.size,
        f"it is inconsistent: a tensor needs {offset + reach} elements of {storage.size} stored",
    )
    step = storage.itemsize
    array = np.ndarray(sizes, storage.dtype, storage, offset * step, [s * step for s in strides])
    array.flags.writeable = not overlaps  # as after expand: one write would change many elements
    return array


def stored_type(element: str) -> np.dtype[Any]:
    """The NumPy type that holds these elements' bits. NumPy has no bfloat16, and assumes that the
    byte of a bool is 0 or 1."""
    return np.dtype({"bfloat16": "uint16", "bool": "uint8"}.get(element, element))
