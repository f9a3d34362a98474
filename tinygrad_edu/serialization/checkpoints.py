"""`save` and `load`. Each format's code is imported on first use, to keep start-up quick."""

import contextlib
import io
import os
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeAlias

from ..core.arrays import Array
from ..tensors.devices import Device, require_cpu
from ..tensors.tensor import Tensor
from .limits import Unreadable

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
MapLocation: TypeAlias = Device | Mapping[str, Device] | Callable[[Any, str], Any]

# How other files begin, and what to tell someone who loads one.
_OTHER_FILES = {
    b"\x80\x02\x8a\x0a": "it has the format from before PyTorch 1.6. Load and save it in PyTorch",
    b"\x80": "it is a plain pickle, not a checkpoint. If you trust it, use pickle.load",
    b"\x93NUMPY": "it is a NumPy file, not a checkpoint. Use numpy.load",
    b"<": "it is a web page, not a checkpoint. Download it again",
    b"version ": "it is a Git LFS pointer, not a checkpoint. Run: git lfs pull",
}


def save(obj: Any, f: File) -> None:
    """Write tensors, in any nesting of dicts and lists, to a path or an open file. If that fails,
    whatever was at the path stays whole.

    >>> tg.save({"epoch": 3, "w": tg.ones(2)}, "run.pt")
    >>> tg.load("run.pt")
    {'epoch': 3, 'w': tensor([1., 1.])}
    """
    from . import archive, atomic, pickling, safetensors_format

    if not isinstance(f, (str, os.PathLike)):
        _require_binary(f, "write")
        if safetensors_format.is_named(str(getattr(f, "name", ""))):
            raise TypeError("to write safetensors, pass the path and not an open file")
        archive.write(f, *pickling.pickle_of(obj))
    elif safetensors_format.is_named(f):
        with atomic.replacing(f) as path:
            safetensors_format.write(path, obj)
    else:
        contents = pickling.pickle_of(obj)
        with atomic.replacing(f) as path, open(path, "wb") as file:
            archive.write(file, *contents)


def load(f: File, map_location: MapLocation = None, *, weights_only: bool | None = None) -> Any:
    """Read what `save` or `torch.save` wrote, onto the CPU, with half precision as float32. No
    code from the file is ever run: one that needs it raises, even with `weights_only=False`."""
    from . import archive, safetensors_format

    place = _placer(map_location)
    with contextlib.ExitStack() as opened:
        if isinstance(f, (str, os.PathLike)):
            file: IO[bytes] = opened.enter_context(open(f, "rb"))
        else:
            _require_binary(f, "read")
            file = f
        name = getattr(file, "name", "this file")
        if not file.seekable():  # a zip is read from its end
            file = io.BytesIO(file.read())
        start, head = file.tell(), file.read(9)
        try:
            if head.startswith(b"PK\x03\x04"):
                return archive.read(file, start, place)
            if isinstance(f, (str, os.PathLike)) and safetensors_format.is_named(f):
                return safetensors_format.read(f, place)
            raise Unreadable(_what_it_is(head, start))
        except Unreadable as error:
            raise RuntimeError(f"cannot load {name}: {error}") from None


def _require_binary(f: object, method: str) -> None:
    if isinstance(f, io.TextIOBase) or not hasattr(f, method):
        raise TypeError(
            f'f must be a path or a file opened with mode "{method[0]}b", not a {type(f).__name__}'
        )


def _placer(map_location: MapLocation) -> Callable[[Array, str], None]:
    """A check that `map_location` sends a storage, saved on some device, to the CPU."""
    if not callable(map_location) and not isinstance(map_location, Mapping):
        require_cpu(map_location)

    def place(storage: Array, saved_on: str) -> None:
        if isinstance(map_location, Mapping):
            require_cpu(map_location.get(saved_on))
        elif callable(map_location):
            given = Tensor._wrap(storage)
            result = map_location(given, saved_on)
            if result is not None and result is not given:
                raise RuntimeError("a map_location function must return its storage, or None")

    return place


def _what_it_is(head: bytes, start: int) -> str:
    if not head:
        return "it is open at its end. Call seek(0) first" if start else "it is empty"
    if head[8:] == b"{":  # JSON, after 8 bytes that give its length
        return "it looks like safetensors. Pass a path that ends in .safetensors"
    for beginning, cause in _OTHER_FILES.items():
        if head.startswith(beginning):
            return cause
    return f"it is not a checkpoint: it begins with {head!r}"
