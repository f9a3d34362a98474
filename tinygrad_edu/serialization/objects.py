"""What a pickle may name, call and change. By default that is data alone. Any other class or
function needs the user's word: `safe_globals` for one, or `weights_only=False` for all."""

import contextlib
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..nn import Module
from ..tensors.generator import Generator
from . import module_state, names, numpy_values, python_values, tensor_values
from .limits import Chains, Unreadable, Untrusted, checked_keys, require, require_data
from .python_values import Builder
from .trust import get_safe_globals

_DATA = python_values.NAMES | numpy_values.NAMES
_MAKERS = python_values.MAKERS | numpy_values.MAKERS | tensor_values.MAKERS
_RECONSTRUCTOR = _DATA["copyreg._reconstructor"]


class Objects:
    def __init__(self, is_trusted: bool) -> None:
        self.is_trusted = is_trusted
        self.chains = Chains()
        self.safe: dict[str, Any] = {}
        for entry in get_safe_globals():
            if isinstance(entry, tuple):
                self.safe[entry[1]] = entry[0]
            else:
                self.safe[f"{entry.__module__}.{getattr(entry, '__qualname__', '')}"] = entry

    def allows(self, value: Any) -> bool:
        return self.is_trusted or any(value is safe for safe in self.safe.values())

    def look_up(self, module: str, name: str) -> Any:
        module, name = names.modern(module, name)
        dotted = f"{module}.{name}"
        if dotted == "_codecs.encode":
            return python_values.ENCODE
        if dotted in tensor_values.NAMES:
            return tensor_values.NAMES[dotted]
        if dotted in _DATA and not self.is_trusted:
            return _DATA[dotted]
        if dotted in self.safe:
            return self.safe[dotted]
        if self.is_trusted:
            return names.find(module, name)
        found = names.find_public(module, name)
        if found is None or not self.allows(found):
            raise Untrusted(
                f"it needs {dotted[:200]!r}, and by default loading never runs code from a file. "
                "Allow that one with serialization.add_safe_globals([...])"
            )
        return found

    def call(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        """`function(*arguments)`"""
        if type(function) is Builder:
            return function.build(*arguments)
        require(callable(function), "it has a broken call")
        if isinstance(function, type) and function in tensor_values.MAKERS:
            return tensor_values.MAKERS[function](*arguments)  # trusted or not: it may name a GPU
        if not self.is_trusted:
            if isinstance(function, type) and function in _MAKERS:
                return _MAKERS[function](*arguments)
            if function is _RECONSTRUCTOR and len(arguments) == 3 and arguments[1] is object:
                return self.new(arguments[0], (), {})
        with self.running(function):
            return function(*arguments)

    def new(self, kind: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """An object of this class, whose `__init__` is not run."""
        if type(kind) is Builder or (isinstance(kind, type) and kind in _MAKERS):
            return self.call(kind, arguments)
        require(isinstance(kind, type), "it has a broken call")
        with self.running(kind):
            return kind.__new__(kind, *arguments, **keywords)

    def finish(self, target: Any, state: Any) -> Any:
        """Give an object its state. The result takes the object's place."""
        kind = np.dtype if isinstance(target, np.dtype) else type(target)
        if kind is Generator:
            tensor_values.finish_generator(target, state)
        elif kind in numpy_values.FINISHERS and not self.is_trusted:
            target = numpy_values.FINISHERS[kind](target, state)
            if kind is np.ndarray and target.dtype.hasobject:
                self.chains.link(target, target.flat)
        elif kind in python_values.WITH_ATTRIBUTES and not self.is_trusted:
            python_values.set_attributes(target, state)
        else:
            require(self.allows(kind), f"it sets attributes of a {kind.__name__}")
            if isinstance(target, Module) and type(state) is dict and "_parameters" in state:
                state = module_state.as_loaded(target, state)
            with self.running(kind):
                _set_state(target, state)
        return target

    def extend(self, target: Any, items: list[Any]) -> None:
        if not self.is_trusted:
            self.chains.link(target, items)
        if type(target) in (list, deque):
            target.extend(items)
            return
        require(self.allows(type(target)), "it is inconsistent: a list is missing")
        with self.running(type(target)):
            for item in items:
                target.append(item)

    def update(self, target: Any, keys: list[Any], values: list[Any]) -> None:
        is_mapping = isinstance(target, dict) or self.allows(type(target))
        require(is_mapping, "it is inconsistent: a dict is missing")
        if not self.is_trusted:
            self.chains.link(target, values)
        for key, value in zip(self.keys(keys), values, strict=True):
            target[key] = value

    def keys(self, keys: list[Any]) -> list[Any]:
        return keys if self.is_trusted else list(checked_keys(keys))

    @contextlib.contextmanager
    def running(self, code: Any) -> Iterator[None]:
        """Around a call to a class or function that is not data. Its errors are not the file's."""
        name = getattr(code, "__qualname__", type(code).__name__)
        require_data(self.allows(code), f"calls {name}")
        try:
            yield
        except Exception as error:
            raise Unreadable(f"{name} raised {type(error).__name__}: {error}") from error


def _set_state(target: Any, state: Any) -> None:
    """Pickle's rule: the class's own method, or else the attributes and then the slots."""
    if hasattr(type(target), "__setstate__"):
        type(target).__setstate__(target, state)
        return
    attributes, slots = state if type(state) is tuple else (state, None)
    if attributes is not None:
        vars(target).update(dict.items(attributes))
    if slots is not None:
        for name, value in dict.items(slots):
            setattr(target, name, value)
