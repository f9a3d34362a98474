"""Writing a checkpoint's structure as a pickle. Tensors and plain values keep to the part of that
language that `torch.load` accepts by default. Python's own pickler would need PyTorch at hand to
name its functions."""

import copyreg
import enum
import io
import itertools
import pickle
import struct
from collections import Counter, OrderedDict
from collections.abc import Iterable
from types import FunctionType
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.dtypes import dtype
from ..nn import Module, Parameter
from ..tensors.devices import device
from ..tensors.dims import Size
from ..tensors.generator import Generator
from ..tensors.tensor import Tensor
from . import module_state, names
from .instructions import Source, instructions
from .limits import LARGE_PICKLE_BYTES, MAX_KEY_PARTS, Unreadable, is_simple_key
from .storages import STORAGE_CLASSES, gather

MAX_DEPTH = 100
Path = tuple[Any, ...]  # the keys that lead from the saved object to a value
_STATE = object()  # in a path: the next key is an attribute's name


def pickle_of(obj: Any) -> tuple[bytes, list[Array]]:
    """The pickle, and the storages that it refers to by position."""
    writer = _Writer()
    writer.write(obj, ())
    storages, places = gather(list(writer.arrays.values()))
    for (gap, array), (key, offset, strides) in zip(writer.arrays.items(), places, strict=True):
        if array.dtype.name in STORAGE_CLASSES:
            kind, count = _name("torch", STORAGE_CLASSES[array.dtype.name]), storages[key].size
        else:
            kind, count = _name("torch.storage", "UntypedStorage"), storages[key].nbytes
        label = _plain("storage") + kind + _plains([str(key), "cpu", count])
        layout = _plain(offset) + _tuple(_plains(array.shape)) + _tuple(_plains(strides))
        writer.parts[gap] = _tuple(label) + pickle.BINPERSID + layout
    data = b"".join([pickle.PROTO, b"\x02", *writer.parts, pickle.STOP])
    if len(data) > LARGE_PICKLE_BYTES:
        _require_readable(data)
    return data, storages


def _require_readable(data: bytes) -> None:
    try:
        for _ in instructions(Source(io.BytesIO(data), len(data))):
            pass
    except Unreadable as error:
        raise ValueError(f"cannot save so many Python values: {error}") from None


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
        elif isinstance(value, Tensor):
            self.write_tensor(value, path)
        elif kind in (dict, OrderedDict, Counter):
            emit(pickle.EMPTY_DICT if kind is dict else _call("collections", kind.__name__))
            self.remember(value)
            self.write_items(value.items(), path)
            if kind is not dict and vars(value):  # such as PyTorch's versions of the layers
                self.write(vars(value), (*path, _STATE))
                emit(pickle.BUILD)
        elif kind is list:
            emit(pickle.EMPTY_LIST)
            self.remember(value)
            self.write_all(value, path, pickle.APPENDS)
        elif kind is tuple:
            self.write_all(value, path, pickle.TUPLE)
            self.remember(value)
        elif kind in (set, frozenset):
            emit(_name("__builtin__", kind.__name__))
            members = [_key(member, path) for member in value]
            self.write_all(members, path, pickle.TUPLE + pickle.TUPLE1 + pickle.REDUCE)
            self.remember(value)
        elif kind is bytearray:
            emit(_call("builtins", "bytearray", _plain(bytes(value))))
            self.remember(value)
        elif kind is Generator:
            emit(_call("torch._C", "Generator", _plain(value.device)))
            self.remember(value)
            self.write((value.initial_seed(), None, value.get_state()), path)
            emit(pickle.BUILD)
        elif kind is int:
            raise ValueError(f"cannot save {_where(path)}. It is too large: convert it with hex(x)")
        elif isinstance(value, (type, FunctionType)) or names.is_public(value):
            self.write_name(value, getattr(value, "__qualname__", ""), path)
        else:
            self.write_object(value, path)

    def write_all(self, items: Iterable[Any], path: Path, then: bytes) -> None:
        self.parts.append(pickle.MARK)
        for index, item in enumerate(items):
            self.write(item, (*path, index))
        self.parts.append(then)

    def write_items(self, items: Iterable[tuple[Any, Any]], path: Path) -> None:
        for key, item in items:
            self.write(_key(key, path), (*path, key))
            self.write(item, (*path, key))
            self.parts.append(pickle.SETITEM)

    def write_tensor(self, tensor: Tensor, path: Path) -> None:
        emit, array = self.parts.append, tensor.detach()._array
        attributes = {k: v for k, v in vars(tensor).items() if not hasattr(Tensor, k)}
        flags = _plain(tensor.requires_grad) + _call("collections", "OrderedDict")  # and no hooks
        rebuild, last = _name("torch._utils", "_rebuild_tensor_v2"), b""
        if array.dtype.name not in STORAGE_CLASSES:
            rebuild, last = _name("torch._utils", "_rebuild_tensor_v3"), _plain(tensor.dtype)

        def write_arguments() -> None:
            emit(pickle.MARK)
            self.arrays[len(self.parts)] = array
            emit(b"")  # a gap: its storage is known only once all tensors have been seen
            emit(flags + last + pickle.TUPLE)

        if isinstance(tensor, Parameter):
            name = "_rebuild_parameter_with_state" if attributes else "_rebuild_parameter"
            emit(_name("torch._utils", name) + pickle.MARK + rebuild)
            write_arguments()
            emit(pickle.REDUCE + flags)
            if attributes:
                self.write(attributes, (*path, _STATE))
            emit(pickle.TUPLE)
        elif attributes or type(tensor) is not Tensor:
            emit(_name("torch._tensor", "_rebuild_from_type_v2") + pickle.MARK + rebuild)
            self.write(type(tensor), path)
            write_arguments()
            self.write(attributes, (*path, _STATE))
            emit(pickle.TUPLE)
        else:
            emit(rebuild)
            write_arguments()
        emit(pickle.REDUCE)
        self.remember(tensor)

    def write_name(self, value: Any, name: str, path: Path) -> None:
        """A class or function is saved as the name by which the reader will find it."""
        found = names.name_of(value, name)
        if found is None:
            raise TypeError(
                f"cannot save {_where(path)}: it needs {name or value}, which cannot be found by "
                "its name. Define classes and functions once, at the top level of a file, and use "
                "no lambda. Or save a state_dict()"
            )
        module, name = found
        owner, _, last = name.rpartition(".")
        if owner:  # protocol 2 has no dotted names
            self.parts.append(_name("builtins", "getattr"))
            self.write((names.find(module, owner), last), path)
            self.parts.append(pickle.REDUCE)
        else:
            self.parts.append(_name(module, name))
        self.remember(value)

    def write_object(self, value: Any, path: Path) -> None:
        """Any other object tells how to make it again: a call, then items, then a state."""
        recipe = _recipe(value, path)
        if isinstance(recipe, str):
            return self.write_name(value, recipe, path)
        parts: list[Any] = list(recipe) + [None] * (6 - len(recipe))
        function, arguments, state, items, pairs, setter = parts
        if setter:
            raise TypeError(f"cannot save {_where(path)}: its __reduce__ gives a state setter")
        if getattr(function, "__name__", "") == "__newobj__":
            function, arguments, call = arguments[0], arguments[1:], pickle.NEWOBJ
        else:
            call = pickle.REDUCE
        self.write(function, path)
        self.write_all(arguments, path, pickle.TUPLE + call)
        if id(value) in self.slots:  # its own arguments led back to it
            return self.parts.append(pickle.POP + pickle.LONG_BINGET + self.slots[id(value)])
        self.remember(value)
        if items is not None:
            self.write_all(items, path, pickle.APPENDS)
        self.write_items(pairs or (), path)
        if isinstance(value, Module) and isinstance(state, dict):
            state = module_state.as_saved(value, state)
        if state is not None:
            self.write(state, (*path, _STATE))
            self.parts.append(pickle.BUILD)

    def remember(self, value: Any) -> None:
        """An object that occurs twice is written once, and is one object again when loaded."""
        slot = self.slots.setdefault(id(value), struct.pack("<I", len(self.slots)))
        self.kept.append(value)
        self.parts.append(pickle.LONG_BINPUT + slot)


def _recipe(value: Any, path: Path) -> Any:
    kind = type(value)
    try:
        if names.is_pytorchs(kind.__module__):
            raise TypeError("it belongs to PyTorch itself. Use PyTorch's save")
        registered = copyreg.dispatch_table.get(kind)
        return registered(value) if registered else value.__reduce_ex__(2)
    except (TypeError, pickle.PicklingError) as error:
        raise TypeError(f"cannot save {_where(path)}, of type {kind.__name__}: {error}") from None


def _plain(value: Any) -> bytes:
    """The code for a value that has no parts to share, or nothing for any other."""
    kind = type(value)
    if kind is float:
        return pickle.BINFLOAT + struct.pack(">d", value)
    if kind is int and (length := value.bit_length() // 8 + 1) < 256:
        return pickle.LONG1 + bytes([length]) + int.to_bytes(value, length, "little", signed=True)
    if isinstance(value, str) and not isinstance(value, enum.Enum):
        text = value.encode("utf-8", "surrogatepass")
        if len(text) >= 2**32:
            raise ValueError("cannot save a string or NumPy array of over 2 GiB. Save a tensor")
        return pickle.BINUNICODE + struct.pack("<I", len(text)) + text
    if value is None or kind is bool:
        return {None: pickle.NONE, True: pickle.NEWTRUE, False: pickle.NEWFALSE}[value]
    if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
        return _plain(value.item())
    if kind is bytes:  # with the text straight after the function, as the reader expects
        arguments = _plains([value.decode("latin1"), "latin1"]) + pickle.TUPLE2
        return _name("_codecs", "encode") + arguments + pickle.REDUCE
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


def _key(key: Any, path: Path) -> Any:
    if not is_simple_key(key):
        raise ValueError(
            f"cannot save {_where(path)}: a key has over {MAX_KEY_PARTS} parts or an integer of "
            "over 64 bits. Use a string for it"
        )
    return key


def _where(path: Path) -> str:
    where = "obj"
    for before, key in itertools.pairwise((None, *path)):
        if key is not _STATE:
            where += f".{key}" if before is _STATE else f"[{key!r}]"
    return where
