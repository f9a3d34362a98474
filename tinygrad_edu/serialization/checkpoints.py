"""`save` and `load`. Each format's code is imported on first use, to keep start-up quick."""

import contextlib
import io
import os
import pickle
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeAlias

from ..core.arrays import Array
from ..tensors.devices import Device, require_cpu
from ..tensors.tensor import Tensor
from .limits import Unreadable, Untrusted

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
MapLocation: TypeAlias = Device | Mapping[str, Device] | Callable[[Any, str], Any]


class UntrustedFileError(RuntimeError, pickle.UnpicklingError):
    """A file needs code to run. Scripts catch the second class, which is what PyTorch raises."""


def save(
    obj: Any, f: File, *, pickle_protocol: int = 2, _use_new_zipfile_serialization: bool = True
) -> None:
    """Write tensors, modules or whatever else can be pickled, to a path or an open file. If that
    fails, whatever was at the path stays whole. The keywords are ignored: there is one format.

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


def load(
    f: File,
    map_location: MapLocation = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    encoding: str = "utf-8",
) -> Any:
    """Read what `save` or `torch.save` wrote, onto the CPU, with half precision as float32.

    By default only data is built. `weights_only=False` also builds whole modules and other
    objects, and so lets the file run any code. `encoding` is for files from Python 2, and `mmap`
    is ignored.
    """
    from . import open_files, reading

    place = _placer(map_location)
    is_trusted = weights_only is not None and not weights_only
    with contextlib.ExitStack() as opened:
        if isinstance(f, (str, os.PathLike)):
            file = opened.enter_context(open_files.opened_to_load(f))
        else:
            _require_binary(f, "read")
            file = f
        name = getattr(file, "name", "this file")
        try:
            result, storages = reading.read(file, is_trusted, encoding)
        except Untrusted as error:
            raise UntrustedFileError(
                f"cannot load {name}: {error}. If you trust the file, pass weights_only=False"
            ) from None
        except Unreadable as error:
            raise RuntimeError(f"cannot load {name}: {error}") from error.__cause__
    for storage in storages:
        place(storage.array, storage.saved_on)
    return result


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
