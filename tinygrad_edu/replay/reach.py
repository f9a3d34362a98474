"""Everything that a step can reach by the names that it used, and whether it is still the same.

A step that reaches only the same objects as before, holding the same values, must do the same ops
as before. Only the numbers in tensors may differ. Whatever cannot be watched like that, such as a
file, an iterator or a clock, is refused.
"""

import argparse
import builtins
import collections
import functools
import inspect
import sys
import types
from collections.abc import Collection, Iterable
from itertools import chain, repeat
from typing import Any

import numpy as np

from ..core.mistakes import PACKAGE
from ..core.op import Op
from ..nn import Module
from ..optim import Optimizer
from ..tensors.stream import Stream
from ..tensors.tensor import Tensor
from .log import ATOMS, is_atomic
from .names import PURE_MODULES, Names, is_foreign, is_ours, is_users
from .reasons import CannotReplay
from .watchlist import Path, Watchlist

MOST_OBJECTS = 200_000
_CONTAINERS = (list, set, dict, collections.deque)
_PLAIN_BASES = {
    *(object, tuple, frozenset, *_CONTAINERS, collections.OrderedDict, collections.defaultdict),
    *(types.SimpleNamespace, argparse.Namespace, *argparse.Namespace.__bases__),
}
_IMPURE = ("print", "input", "open", "eval", "exec", "globals", "breakpoint", "__import__")
_IMPURE_IN_NUMPY = ("load", "save", "from", "genfrom", "memmap", "empty", "set")
# How these lead on to other objects.
_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__self__", "__func__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    slice: ("start", "stop", "step"),
}
# What a class holds for a slot, or for a field of a named tuple.
_FIELDS = types.MemberDescriptorType, types.GetSetDescriptorType, type(vars(Path)["text"])
_MACHINERY = f"{PACKAGE}.kernels.", f"{PACKAGE}.replay."  # what they hold changes no result
_READ_SETTINGS_AFRESH = {
    inspect.unwrap(f).__code__ for f in (Optimizer.step, Optimizer.zero_grad, Optimizer._parameters)
}
_START = Path("", None)


class Reach:
    def __init__(self, names: Names, roots: Iterable[Any], loose: Collection[Any]) -> None:
        """Of the `loose` dicts, which hold an optimiser's settings, only the parameters matter, as
        long as nothing but that optimiser's step can read the rest."""
        readers = {code for code in names.our_code if "param_groups" in code.co_names}
        is_private = "param_groups" not in names.users and readers <= _READ_SETTINGS_AFRESH
        self.names, self.loose = names, {id(group) for group in loose if is_private}
        self.tensors: list[Tensor] = []
        self.watched = Watchlist()
        self._waiting = collections.deque((root, _START) for root in [*roots, Tensor])
        for (_, name), space in (names.globals | names.our_globals).items():
            self._watch_entry(space, name, _START)
            if name in _IMPURE and name not in space:
                self._follow([getattr(builtins, name)], self._path(_START, name))
        for name in names.imports & sys.modules.keys():
            self._follow([sys.modules[name]], self._path(_START, name))
        self._seen: dict[int, Any] = {}
        while self._waiting:
            x, path = self._waiting.popleft()
            if not is_atomic(x) and id(x) not in self._seen:
                self._seen[id(x)] = x
                self._visit(x, path)
            elif id(x) in self.loose:  # there is a second way to it
                self.loose.remove(id(x))
                self._watch_items(x, path)
            if len(self._waiting) + len(self._seen) > MOST_OBJECTS:
                raise CannotReplay(f"it can reach more than {MOST_OBJECTS:,} objects", path.line)

    def found(self, kind: type) -> list[Any]:
        return [x for x in self._seen.values() if isinstance(x, kind)]

    # Watching

    def _path(self, parent: Path, name: str) -> Path:
        text = f"{parent.text}.{name}" if parent.text else name
        return Path(text, self.names.users.get(name) or parent.line)

    def _follow(self, objects: Iterable[Any], path: Path) -> None:
        self._waiting.extend(zip(objects, repeat(path)))

    def _watch_entry(self, space: Any, name: str, parent: Path) -> None:
        path = self._path(parent, name)
        self._follow(self.watched.entry(space, name, path), path)

    def _watch_items(self, container: Any, path: Path) -> None:
        if id(container) in self.loose:
            self._watch_entry(container, "params", path)
        else:
            self._follow(self.watched.items(container, path), path)

    def _watch_attributes(self, x: Any, names: Collection[str], is_open: bool, path: Path) -> None:
        self.watched.size(vars(x), path)  # one that was missing may be added
        for name in self._used(vars(x), names, is_open):
            self._watch_entry(vars(x), name, path)

    # Each kind of object

    def _visit(self, x: Any, path: Path) -> None:
        kind = type(x)
        if isinstance(x, Stream) or str(kind.__module__).startswith(_MACHINERY):
            if hasattr(x, "__wrapped__"):  # a replayed step within this one
                self._follow([x.__wrapped__], path)
                self._watch_attributes(x, self.names.users, False, path)
        elif isinstance(x, Op):
            rules = [rule.derivative for rule in x.rules.values() if rule]
            self._follow([x.forward, *rules], path)
        elif kind in _PARTS:
            self._follow([getattr(x, part) for part in _PARTS[kind]], path)
        elif inspect.isfunction(x):
            self._visit_function(x, path)
        elif inspect.ismodule(x):
            self._visit_module(x, path)
        elif isinstance(x, type):
            self._visit_class(x, path)
        elif inspect.isbuiltin(x) and not inspect.ismodule(x.__self__ or builtins):
            self._follow([x.__self__], path)
        elif inspect.isbuiltin(x) or (callable(x) and is_foreign(kind.__module__)):
            _require_pure(x, "numpy" if isinstance(x, np.ufunc) else None, path)
        elif kind not in _FIELDS:
            self._visit_instance(x, path)

    def _visit_function(self, function: Any, path: Path) -> None:
        home = function.__globals__.get("__name__")
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        if is_users(home):
            self.watched.attribute(function, "__code__", path)
            for name in ("__defaults__", "__kwdefaults__"):
                if getattr(function, name):
                    self._follow(self.watched.attribute(function, name, path), path)
            for name, cell in cells:
                if name in self.names.users and cell != types.CellType():
                    own = self._path(_START, name)
                    self._follow(self.watched.attribute(cell, "cell_contents", own), own)
            self._watch_attributes(function, self.names.users, self.names.may_be_any, path)
            return
        if is_foreign(home):
            _require_pure(function, home, path)
        held = [cell.cell_contents for _, cell in cells]  # such as what a decorator wraps
        self._follow([x for x in held if inspect.isroutine(x) or _is_users_object(x)], path)

    def _visit_module(self, module: types.ModuleType, path: Path) -> None:
        if is_foreign(module.__name__) and module.__name__ not in PURE_MODULES:
            raise CannotReplay(f"it uses `{module.__name__}`, which cannot be watched", path.line)
        is_open = self.names.may_be_any and is_users(module.__name__)
        self._watch_attributes(module, self.names.users, is_open, path)

    def _visit_class(self, kind: type, path: Path) -> None:
        if is_foreign(kind.__module__):
            if kind not in _PLAIN_BASES:
                _require_pure(kind, kind.__module__, path)
            return
        if is_users(kind.__module__):
            self._watch_attributes(kind, self._names_for(kind), self.names.may_be_any, path)
        else:  # a program may patch a method of a layer, for one
            for name, method in vars(kind).items():
                if inspect.isfunction(method) and (
                    is_users(method.__module__)
                    or (method.__code__ in self.names.our_code and not _is_tensors_own(kind, name))
                ):
                    self._watch_entry(vars(kind), name, path)
        self._follow(kind.__bases__, path)

    def _visit_instance(self, x: Any, path: Path) -> None:
        kind = type(x)
        if not all(map(_is_transparent, kind.__mro__)):
            fix = ". Make it a tensor outside the step" if isinstance(x, np.ndarray) else ""
            cause = f"it uses {path.shown}, whose type {kind.__name__} cannot be watched"
            raise CannotReplay(cause + fix, path.line)
        if isinstance(x, Tensor):
            self._visit_tensor(x, path)
        elif isinstance(x, _CONTAINERS):
            self._watch_items(x, path)
        elif isinstance(x, (tuple, frozenset)):
            self._follow(x, path)
        if not is_foreign(kind.__module__):
            self._follow([kind], path)
        wanted = self.names.users if isinstance(x, Tensor) else self._names_for(kind)
        for owner in kind.__mro__:
            for name in self._used(vars(owner), wanted, self.names.may_be_any):
                is_slot = inspect.ismemberdescriptor(vars(owner)[name])
                if is_slot and is_users(owner.__module__) and hasattr(x, name):
                    own = self._path(path, name)
                    self._follow(self.watched.attribute(x, name, own), own)
        if hasattr(x, "__dict__"):
            if not isinstance(x, (Tensor, Module)):
                self.watched.attribute(x, "__dict__", path)
            if not isinstance(x, Tensor):
                self.watched.attribute(x, "__class__", path)
            members = chain(*vars(x).get("_names", ())) if isinstance(x, Module) else ["_value_"]
            is_open = self.names.may_be_any and not isinstance(x, Tensor)
            self._watch_attributes(x, {*wanted, *members}, is_open, path)

    def _visit_tensor(self, x: Tensor, path: Path) -> None:
        if x.grad_fn is not None:
            cause = f"it uses {path.shown}, whose graph began outside the step"
            raise CannotReplay(f"{cause}. Detach it before the call", path.line)
        self.tensors.append(x)
        self.watched.attribute(x, "_array", path)
        self.watched.attribute(x, "_node", path)
        if x._base is not None:  # a view takes its history from there
            self.watched.attribute(x._base, "_node", path)
        if x._leaf is not None:
            self._follow(self.watched.attribute(x._leaf, "hooks", path), path)

    def _names_for(self, kind: type) -> Collection[str]:
        """This package's code reads the attributes of its own kinds of object only."""
        if any(is_ours(base.__module__) for base in kind.__mro__):
            return self.names.ours.union(self.names.users)
        return self.names.users

    @staticmethod
    def _used(space: Any, names: Collection[str], is_open: bool) -> list[str]:
        return [key for key in space if key in names or (is_open and not key.startswith("__"))]


def _is_tensors_own(kind: type, name: str) -> bool:
    return kind in Tensor.__mro__ and name.startswith("_") and not name.endswith("__")


def _is_users_object(x: Any) -> bool:
    return isinstance(x, Module) or is_users(type(x).__module__)


def _is_transparent(kind: type) -> bool:
    """Whether its objects hold nothing but what Python code can see, and we can follow."""
    if kind in (*_PLAIN_BASES, *ATOMS) or kind.__module__ in (
        "abc",
        "typing",
        "contextlib",
        "enum",
    ):
        return True
    return not is_foreign(kind.__module__) and not inspect.isbuiltin(vars(kind).get("__new__"))


def _require_pure(function: Any, home: str | None, path: Path) -> None:
    home = (getattr(function, "__module__", None) if home is None else home) or "builtins"
    name, package = getattr(function, "__name__", ""), home.lstrip("_").partition(".")[0]
    is_impure = name in _IMPURE or (package == "numpy" and name.startswith(_IMPURE_IN_NUMPY))
    is_cached = hasattr(function, "cache_info") or "random" in home
    if package not in PURE_MODULES or is_impure or is_cached:
        cause = f"it calls `{path.text or name}`, which must run each time"
        raise CannotReplay(cause, path.line)
