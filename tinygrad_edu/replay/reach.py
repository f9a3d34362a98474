"""Everything that a step can reach by the names that it used, and whether it is still the same.

A step that reaches only the same objects as before, holding the same values, must do the same ops
as before. Only the numbers in tensors may differ. Whatever cannot be watched like that, such as a
file, an iterator or a clock, is refused.
"""

import argparse
import builtins
import collections
import enum
import functools
import inspect
import operator
import sys
import types
from collections.abc import Collection, Iterable
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from ..core.mistakes import PACKAGE
from ..core.op import Op
from ..nn import Module
from ..tensors.stream import Stream
from ..tensors.tensor import Tensor
from .log import is_same
from .names import PURE_MODULES, Names, is_foreign, is_ours, is_users
from .reasons import CannotReplay, Line

MOST_OBJECTS = 200_000
ATOMS = (
    *(type(None), bool, int, float, complex, str, bytes, range, type(...)),
    *(np.generic, np.dtype, enum.Enum),
)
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
_MACHINERY = f"{PACKAGE}.kernels.", f"{PACKAGE}.replay."  # what they hold changes no result
_EMPTY = object()  # what a cell or a slot holds before it is set


class Path(NamedTuple):
    """How the step got to an object."""

    text: str
    line: Line | None


class Change(NamedTuple):
    holder: Any
    path: Path


class Reach:
    def __init__(self, names: Names, roots: Iterable[Any], loose: Collection[Any]) -> None:
        """Of the `loose` dicts, which hold an optimiser's settings, only named keys matter."""
        self.names, self.loose = names, {id(group) for group in loose}
        self.tensors: list[Tensor] = []
        # What is watched: attributes, entries of namespaces, the items of containers, and sizes.
        self.owners: list[Any] = []
        self.attributes: list[str] = []
        self.spaces: list[Any] = []
        self.keys: list[str] = []
        self.containers: list[Any] = []
        self.sized: list[Any] = []
        self.empty: list[Any] = []
        self._places: dict[str, list[Change]] = collections.defaultdict(list)

        self._waiting = collections.deque((root, Path("", None)) for root in roots)
        for (_, name), space in names.globals.items():
            if name in space:
                self._watch_entry(space, name, Path("", None))
            elif name in _IMPURE:
                self._waiting.append((getattr(builtins, name), self._path(Path("", None), name)))
        for name in names.imports & sys.modules.keys():
            self._waiting.append((sys.modules[name], self._path(Path("", None), name)))
        self._seen: dict[int, Any] = {}
        while self._waiting:
            x, path = self._waiting.popleft()
            if not isinstance(x, ATOMS) and x is not _EMPTY and id(x) not in self._seen:
                self._seen[id(x)] = x
                self._visit(x, path)
            if len(self._waiting) + len(self._seen) > MOST_OBJECTS:
                raise CannotReplay(f"it can reach more than {MOST_OBJECTS:,} objects", path.line)
        self.sizes, self.values = list(map(len, self.sized)), self._values()

    def found(self, kind: type) -> list[Any]:
        return [x for x in self._seen.values() if isinstance(x, kind)]

    def _values(self) -> list[Any]:
        return [
            *map(getattr, self.owners, self.attributes, repeat(_EMPTY)),
            *map(operator.getitem, self.spaces, self.keys),
            *chain.from_iterable(self.containers),
        ]

    def changes(self) -> list[Change]:
        """What is not as it was. This runs before every replay, so no loop in it is Python's."""
        if any(self.empty):
            return [place for place in self._places["empty"] if place.holder]
        if (sizes := list(map(len, self.sized))) != self.sizes:
            pairs = zip(self._places["sized"], sizes, self.sizes, strict=True)
            return [place for place, now, before in pairs if now != before]
        try:
            values = self._values()
        except (KeyError, ValueError):
            return [Change(None, Path("a variable that was deleted", None))]
        if all(map(operator.is_, values, self.values)):
            return []
        places = [*self._places["attribute"], *self._places["entry"], *self._places["item"]]
        changed = [
            place
            for place, now, before in zip(places, values, self.values, strict=True)
            if now is not before and not (isinstance(now, ATOMS) and is_same(now, before))
        ]
        if not changed:  # some number was computed again, and came out the same
            self.values = values
        return changed

    # Watching

    def _path(self, parent: Path, name: str) -> Path:
        text = f"{parent.text}.{name}" if parent.text else name
        return Path(text, self.names.users.get(name) or parent.line)

    def _watch_attribute(self, owner: Any, name: str, path: Path, follow: bool = True) -> None:
        self.owners.append(owner)
        self.attributes.append(name)
        self._places["attribute"].append(Change(owner, path))
        if follow:
            self._waiting.append((getattr(owner, name, _EMPTY), path))

    def _watch_entry(self, space: Any, name: str, parent: Path, follow: bool = True) -> None:
        path = self._path(parent, name)
        self.spaces.append(space)
        self.keys.append(name)
        self._places["entry"].append(Change(space, path))
        if follow:
            self._waiting.append((space[name], path))

    def _watch_size(self, container: Any, path: Path) -> None:
        (self.sized if container else self.empty).append(container)
        self._places["sized" if container else "empty"].append(Change(container, path))

    def _watch_items(self, container: Any, path: Path) -> None:
        base = next(kind for kind in _CONTAINERS if isinstance(container, kind))
        self._watch_size(container, path)
        if id(container) in self.loose and not {"items", "values"} & self.names.users.keys():
            for key in container.keys() & {"params", *self.names.users}:
                self._watch_entry(container, key, path)
            return
        for items in [container, dict.values(container)] if base is dict else [container]:
            self.containers += [items] if items else []
            self._places["item"] += [Change(container, path)] * len(items)
            self._waiting.extend(zip(items, repeat(path)))

    # Each kind of object

    def _visit(self, x: Any, path: Path) -> None:
        kind = type(x)
        if isinstance(x, Stream) or str(kind.__module__).startswith(_MACHINERY):
            if hasattr(x, "__wrapped__"):  # a replayed step within this one
                self._waiting.append((x.__wrapped__, path))
        elif isinstance(x, Op):
            rules = [rule.derivative for rule in x.rules.values() if rule]
            self._waiting.extend(zip([x.forward, *rules], repeat(path)))
        elif kind in _PARTS:
            self._waiting.extend((getattr(x, part), path) for part in _PARTS[kind])
        elif inspect.isfunction(x):
            self._visit_function(x, path)
        elif inspect.ismodule(x):
            self._visit_module(x, path)
        elif isinstance(x, type):
            self._visit_class(x, path)
        elif inspect.isbuiltin(x) and not inspect.ismodule(x.__self__ or builtins):
            self._waiting.append((x.__self__, path))
        elif inspect.isbuiltin(x) or (callable(x) and is_foreign(kind.__module__)):
            _require_pure(x, "numpy" if isinstance(x, np.ufunc) else None, path)
        elif not (inspect.ismemberdescriptor(x) or inspect.isgetsetdescriptor(x)):
            self._visit_instance(x, path)

    def _visit_function(self, function: Any, path: Path) -> None:
        home = function.__globals__.get("__name__")
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        if is_users(home):
            self._watch_attribute(function, "__code__", path, follow=False)
            for name in ("__defaults__", "__kwdefaults__"):
                if getattr(function, name):
                    self._watch_attribute(function, name, path)
            for name, cell in cells:
                if name in self.names.users and cell != types.CellType():
                    self._watch_attribute(cell, "cell_contents", self._path(Path("", None), name))
            for name in vars(function).keys() & self.names.users.keys():
                self._watch_entry(vars(function), name, path)
            return
        if is_foreign(home):
            _require_pure(function, home, path)
        held = [cell.cell_contents for _, cell in cells]  # such as what a decorator wraps
        self._waiting.extend((x, path) for x in held if inspect.isroutine(x) or _is_users_object(x))

    def _visit_module(self, module: types.ModuleType, path: Path) -> None:
        if is_foreign(module.__name__) and module.__name__ not in PURE_MODULES:
            raise CannotReplay(f"it uses `{module.__name__}`, which cannot be watched", path.line)
        is_open = self.names.may_be_any and is_users(module.__name__)
        for name in self._used(vars(module), self.names.users, is_open):
            self._watch_entry(vars(module), name, path)

    def _visit_class(self, kind: type, path: Path) -> None:
        if is_foreign(kind.__module__):
            if kind not in _PLAIN_BASES:
                _require_pure(kind, kind.__module__, path)
            return
        if is_users(kind.__module__):
            self._watch_size(vars(kind), path)
            for name in self._used(vars(kind), self._names_for(kind), self.names.may_be_any):
                self._watch_entry(vars(kind), name, path)
        elif kind not in Tensor.__mro__:  # a program may patch a method of a layer, for one
            for name, method in vars(kind).items():
                if inspect.isfunction(method) and name in self._names_for(kind):
                    is_patched = is_users(method.__module__)
                    if is_patched or method.__code__ in self.names.our_code:
                        self._watch_entry(vars(kind), name, path, follow=is_patched)
        self._waiting.extend(zip(kind.__bases__, repeat(path)))

    def _visit_instance(self, x: Any, path: Path) -> None:
        kind = type(x)
        if not all(map(_is_transparent, kind.__mro__)):
            fix = ". Make it a tensor outside the step" if isinstance(x, np.ndarray) else ""
            what = f"`{path.text}`" if path.text else "an argument"
            cause = f"it uses {what}, whose type {kind.__name__} cannot be watched"
            raise CannotReplay(cause + fix, path.line)
        if isinstance(x, Tensor):
            self._visit_tensor(x, path)
        elif isinstance(x, _CONTAINERS):
            self._watch_items(x, path)
        elif isinstance(x, (tuple, frozenset)):
            self._waiting.extend(zip(x, repeat(path)))
        if not is_foreign(kind.__module__):
            self._waiting.append((kind, path))
        wanted = self.names.users if isinstance(x, Tensor) else self._names_for(kind)
        for owner in kind.__mro__:
            for name in self._used(vars(owner), wanted, self.names.may_be_any):
                if is_users(owner.__module__) and inspect.ismemberdescriptor(vars(owner)[name]):
                    self._watch_attribute(x, name, self._path(path, name))
        if hasattr(x, "__dict__"):
            if not isinstance(x, Tensor):
                self._watch_size(vars(x), path)
            if not isinstance(x, (Tensor, Module)):
                self._watch_attribute(x, "__dict__", path, follow=False)
            members = chain(*vars(x).get("_names", ())) if isinstance(x, Module) else ()
            is_open = self.names.may_be_any and not isinstance(x, Tensor)
            for name in self._used(vars(x), {*wanted, *members}, is_open):
                self._watch_entry(vars(x), name, path)

    def _visit_tensor(self, x: Tensor, path: Path) -> None:
        if x.grad_fn is not None:
            cause = f"it uses `{path.text or 'an argument'}`, whose graph began outside the step"
            raise CannotReplay(f"{cause}. Detach it", path.line)
        self.tensors.append(x)
        self._watch_attribute(x, "_array", path, follow=False)
        self._watch_attribute(x, "_node", path, follow=False)
        if x._base is not None:  # a view takes its history from there
            self._watch_attribute(x._base, "_node", path, follow=False)
        if x._leaf is not None:
            self._watch_attribute(x._leaf, "hooks", path)

    def _names_for(self, kind: type) -> Collection[str]:
        """This package's code reads the attributes of its own kinds of object only."""
        if any(is_ours(base.__module__) for base in kind.__mro__):
            return self.names.ours.union(self.names.users)
        return self.names.users

    @staticmethod
    def _used(space: Any, names: Collection[str], is_open: bool) -> list[str]:
        return [key for key in space if key in names or (is_open and not key.startswith("__"))]


def _is_users_object(x: Any) -> bool:
    return isinstance(x, Module) or is_users(type(x).__module__)


def _is_transparent(kind: type) -> bool:
    """Whether its objects hold nothing but what Python code can see, and we can follow."""
    if kind in _PLAIN_BASES or kind.__module__ in ("abc", "typing", "contextlib"):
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
