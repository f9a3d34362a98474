"""The values of Python's own library that are data, and checked ways to build them.

A file may name these classes, as a defaultdict names `list`. To call one, it goes through its
maker, since the class itself would take such arguments as `bytearray(2**40)`.
"""

import argparse
import copyreg
import pathlib
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from .instructions import Latin1
from .limits import checked_items, checked_keys, is_simple_key, require, require_data


class Builder(NamedTuple):
    """Stands in for a function that a file names. It can be called, but not kept as a value."""

    build: Callable[..., Any]


def set_attributes(target: Any, state: Any) -> None:
    require(type(state) is dict, "it is inconsistent: attributes are missing")
    for name in state:
        is_new = type(name) is str and not hasattr(type(target), name)
        require(is_new, f"it sets attributes that a {type(target).__name__} has already")
    vars(target).update(state)


def _encode(text: Any, encoding: Any) -> bytes:
    require(type(encoding) is str and encoding == "latin1", "it needs an unknown encoding")
    return text.data if type(text) is Latin1 else str.encode(text, "latin1")


def _bytearray(data: Any = b"", encoding: Any = None) -> bytearray:
    if encoding is not None:  # before Python 3.8
        data = str.encode(data, "latin1")
    require(type(data) is bytes, "it is inconsistent: bytes are missing")
    return bytearray(data)


def _ordered_dict(pairs: Any = ()) -> OrderedDict[Any, Any]:
    """Python 2 passed the items. Python 3 sets them afterwards."""
    checked_keys([checked_items(pair)[0] for pair in checked_items(pairs)])
    return OrderedDict(pairs)


def _deque(items: Any = (), maxlen: Any = None) -> deque[Any]:
    require(not checked_items(items), "it is inconsistent: a deque is not valid")
    return deque(maxlen=maxlen)


def _defaultdict(factory: Any = None) -> defaultdict[Any, Any]:
    return defaultdict(factory)  # which does not call it


def _of_numbers(kind: type) -> Callable[..., Any]:
    def make(*numbers: Any) -> Any:
        are_numbers = all(type(n) in (int, float) and is_simple_key(n) for n in numbers)
        require_data(are_numbers, f"makes a {kind.__name__} of more than small numbers")
        return kind(*numbers)

    return make


def _of_strings(kind: type) -> Callable[..., Any]:
    def make(*parts: Any) -> Any:
        require(all(type(part) is str for part in parts), "it is inconsistent: a path is not valid")
        return kind(*parts)

    return make


_PATHS = (pathlib.PurePosixPath, pathlib.PureWindowsPath, type(pathlib.Path()))
ENCODE = Builder(_encode)
WITH_ATTRIBUTES = (OrderedDict, Counter, argparse.Namespace, SimpleNamespace)
MAKERS: dict[type, Callable[..., Any]] = {
    OrderedDict: _ordered_dict,
    Counter: lambda counts=(): Counter(checked_keys(counts)),
    defaultdict: _defaultdict,
    deque: _deque,
    set: lambda members=(): set(checked_keys(members)),
    frozenset: lambda members=(): frozenset(checked_keys(members)),
    object: lambda: object(),
    bytes: lambda: b"",
    bytearray: _bytearray,
    complex: _of_numbers(complex),
    range: _of_numbers(range),
    argparse.Namespace: lambda: argparse.Namespace(),
    SimpleNamespace: lambda: SimpleNamespace(),
    **{path: _of_strings(path) for path in _PATHS},
}
NAMES: dict[str, Any] = {
    **{
        f"{kind.__module__.partition('.')[0]}.{kind.__name__}": kind
        for kind in (*MAKERS, list, dict, tuple, int, float, bool, str)
    },
    "copyreg._reconstructor": vars(copyreg)["_reconstructor"],  # NEWOBJ, before protocol 2
}
