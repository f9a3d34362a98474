"""Writing a checkpoint's structure as a pickle, in the part of that language that `torch.load`
accepts by default. Python's own pickler would need PyTorch at hand to name its functions."""

import enum
import pickle
import struct
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.dtypes import dtype
from ..nn.parameter import Parameter
from ..tensors.devices import device
from ..tensors.dims import Size
from ..tensors.tensor import Tensor
from .limits import MAX_KEY_PARTS, MAX_PICKLE_BYTES, is_simple_key
from .storages import STORAGE_CLASSES, gather

MAX_DEPTH = 100
Path = tuple[Any, ...]  # the keys that lead from the saved object to a value


def pickle_of(obj: Any) -> tuple[bytes, list[Array]]:
    """The pickle, and the storages that it refers to by position."""
    writer = _Writer()
    writer.write(obj, ())
    storages, places = gather(list(writer.arrays.values()))
    for (gap, array), (key, offset, strides) in zip(writer.arrays.items(), places, strict=True):
        kind = _name("torch", STORAGE_CLASSES[array.dtype.name])
        label = _plain("storage") + kind + _plains([str(key), "cpu", storages[key].size])
        layout = _plain(offset) + _tuple(_plains(array.shape)) + _tuple(_plains(strides))
        writer.parts[gap] = _tuple(label) + pickle.BINPERSID + layout
    data = b"".join([pickle.PROTO, b"\x02", *writer.parts, pickle.STOP])
    if len(data) > MAX_PICKLE_BYTES:
        raise ValueError("cannot save so many Python values. Put long lists of numbers in tensors")
    return data, storages


class _Writer:
    """A pickle is a program for a stack machine: write the parts, then what to do with them."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.arrays: dict[int, Array] = {}  # by the gap in `parts` that is left for each
        self.slots: dict[int, bytes] = {}  # where the reader will keep each object, by its id
        self.kept: list[Any] = []  # those objects, so that no other gets their id

    def write(self, value: Any, path: Path) -> None:
        kind, emit = type(value), self.parts.append
        if code := _plain(value):
            emit(code)
        elif id(value) in self.slots:
            emit(pickle.LONG_BINGET + self.slots[id(value)])
        elif len(path) > MAX_DEPTH:
            raise ValueError(f"cannot save containers that are nested over {MAX_DEPTH} deep")
        elif kind in (Tensor, Parameter, OrderedDict, Counter) and (own := _attributes(value)):
            raise TypeError(
                f"cannot save the attributes {own} of {_where(path)}. Put them in the dict that "
                "you save, and delete them from the object"
            )
        elif kind in (Tensor, Parameter):
            self.write_tensor(value, path)
        elif kind in (dict, OrderedDict, Counter):
            emit(pickle.EMPTY_DICT if kind is dict else _call("collections", kind.__name__))
            self.remember(value)
            for key, item in zip(_keys(value, path), value.values(), strict=True):
                self.write(key, (*path, key))
                self.write(item, (*path, key))
                emit(pickle.SETITEM)
            if kind is OrderedDict and hasattr(value, "_metadata"):  # PyTorch's layer versions
                self.write({"_metadata": value._metadata}, path)
                emit(pickle.BUILD)
        elif kind is list:
            emit(pickle.EMPTY_LIST)
            self.remember(value)
            self.write_all(value, path, pickle.APPENDS)
        elif kind is tuple:
            self.write_all(value, path, pickle.TUPLE)
            self.remember(value)
        elif kind is set:
            emit(_name("__builtin__", "set"))
            self.write_all(_keys(value, path), path, pickle.TUPLE + pickle.TUPLE1 + pickle.REDUCE)
            self.remember(value)
        else:
            raise TypeError(
                f"cannot save {_where(path)}, of type {kind.__name__}. {_advice(value)}"
            )

    def write_all(self, items: Iterable[Any], path: Path, then: bytes) -> None:
        self.parts.append(pickle.MARK)
        for index, item in enumerate(items):
            self.write(item, (*path, index))
        self.parts.append(then)

    def write_tensor(self, tensor: Tensor, path: Path) -> None:
        flag, hooks = _plain(tensor.requires_grad), _call("collections", "OrderedDict")
        before = _name("torch._utils", "_rebuild_tensor_v2") + pickle.MARK
        after = flag + hooks + pickle.TUPLE + pickle.REDUCE
        if isinstance(tensor, Parameter):
            before = _name("torch._utils", "_rebuild_parameter") + pickle.MARK + before
            after *= 2  # both calls end with the same arguments
        self.parts.append(before)
        self.arrays[len(self.parts)] = tensor.detach()._array
        self.parts.append(b"")  # a gap: its storage is known only once all tensors have been seen
        self.parts.append(after)
        self.remember(tensor)

    def remember(self, value: Any) -> None:
        """An object that occurs twice is written once, and is one object again when loaded."""
        slot = self.slots.setdefault(id(value), struct.pack("<I", len(self.slots)))
        self.kept.append(value)
        self.parts.append(pickle.LONG_BINPUT + slot)


def _plain(value: Any) -> bytes:
    """The code for a value that has no parts to share, or nothing for any other."""
    kind = type(value)
    if kind is float:
        return pickle.BINFLOAT + struct.pack(">d", value)
    if kind is int and (length := value.bit_length() // 8 + 1) < 256:
        return pickle.LONG1 + bytes([length]) + int.to_bytes(value, length, "little", signed=True)
    if isinstance(value, str) and not isinstance(value, enum.Enum):
        text = value.encode("utf-8", "surrogatepass")
        return pickle.BINUNICODE + struct.pack("<I", len(text)) + text
    if value is None or kind is bool:
        return {None: pickle.NONE, True: pickle.NEWTRUE, False: pickle.NEWFALSE}[value]
    if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
        return _plain(value.item())
    if kind is bytes:
        return _call("_codecs", "encode", _plains([value.decode("latin1"), "latin1"]))
    if kind is Size:
        return _call("torch", "Size", _tuple(_plains(value)))
    if kind is device:
        return _call("torch", "device", _plain("cpu"))
    return _name("torch", value.numpy.name) if kind is dtype else b""


def _plains(values: Iterable[Any]) -> bytes:
    return b"".join(map(_plain, values))


def _tuple(items: bytes) -> bytes:
    return pickle.MARK + items + pickle.TUPLE


def _name(module: str, name: str) -> bytes:
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()


def _call(module: str, name: str, arguments: bytes = b"") -> bytes:
    return _name(module, name) + _tuple(arguments) + pickle.REDUCE


def _keys(keys: Iterable[Any], path: Path) -> Iterator[Any]:
    for key in keys:
        if not is_simple_key(key):
            raise ValueError(
                f"cannot save {_where(path)}: a key has over {MAX_KEY_PARTS} parts or an integer "
                "of over 64 bits. Use a string for it"
            )
        yield key


def _attributes(value: Any) -> list[str]:
    return [name for name in vars(value) if not name.startswith("_")]


def _where(path: Path) -> str:
    return "obj" + "".join(f"[{key!r}]" for key in path)


def _advice(value: Any) -> str:
    if hasattr(value, "state_dict"):
        return "Save its state_dict(). Later, build the object again and call load_state_dict"
    if isinstance(value, (np.ndarray, Tensor)):
        return "Convert it with tensor(x)"
    if isinstance(value, int) and value.bit_length() > 64:
        return "It is too large: convert it with hex(x)"
    for kind in (dict, list, tuple):
        if isinstance(value, kind):
            return f"Convert it with {kind.__name__}(x)"
    return (
        "A checkpoint holds tensors, numbers and strings, in dicts, lists, tuples and sets. "
        "Convert it to those, as with vars(x), list(x) or str(x)"
    )
