"""Which variables and attributes a step used: the names on those lines of it that ran."""

import dis
import functools
import inspect
import itertools
import sys
from collections import defaultdict
from types import CodeType, FrameType
from typing import Any

from ..core.mistakes import PACKAGE
from .reasons import Line

# With these, a program can read an attribute without naming it.
_REFLECTION = {"getattr", "setattr", "hasattr", "vars", "__dict__", "attrgetter", "methodcaller"}
# What is in these gives the same for the same arguments, and does nothing else.
PURE_MODULES = {
    *("builtins", "math", "operator", "itertools", "functools", "contextlib", "collections"),
    *("typing", "abc", "enum", "numpy"),
}


def is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] == PACKAGE


def is_foreign(module: str | None) -> bool:
    """Whether it is Python's own, or one that we build on. All else counts as the user's."""
    package = str(module).partition(".")[0]
    return package in ("numpy", "llvmlite", "threadpoolctl") or package in sys.stdlib_module_names


def is_users(module: str | None) -> bool:
    return not is_ours(module) and not is_foreign(module)


def users_line(frame: FrameType | None) -> Line | None:
    """The innermost line that the user wrote, rather than installed."""
    while frame:
        file = frame.f_code.co_filename
        if is_users(frame.f_globals.get("__name__")) and "site-packages" not in file:
            return Line(file, frame.f_lineno)
        frame = frame.f_back
    return None


class Names:
    def __init__(self) -> None:
        self.users: dict[str, Line | None] = {}  # and where each first came up
        self.ours: set[str] = set()
        self.globals: dict[tuple[int, str], dict[str, Any]] = {}  # the namespace of each
        self.imports: set[str] = set()
        self.our_code: set[CodeType] = set()
        self.our_globals: dict[tuple[int, str], dict[str, Any]] = {}  # such as `relu` in `F`

    @property
    def may_be_any(self) -> bool:
        return not _REFLECTION.isdisjoint(self.users)

    def note_our_code(self, code: CodeType, scope: dict[str, Any]) -> None:
        if code not in self.our_code:
            for module in filter(_is_public, map(scope.get, code.co_names)):
                for name in vars(module).keys() & code.co_names:
                    self.our_globals[id(module), name] = vars(module)
            self.our_code.add(code)
            self.ours.update(code.co_names, [code.co_name])
            self.ours.update(x for x in code.co_consts if type(x) is str)

    def note_line(self, frame: FrameType) -> set[str]:
        """Add the names on the line that the user's code has got to, and return them."""
        found = _names_by_line(frame.f_code).get(frame.f_lineno, [])
        self._note([("", frame.f_code.co_name), *found], frame.f_globals, frame)
        return {name for _, name in found}

    def note_function(self, function: Any, frame: FrameType) -> None:
        """Add the names on all its lines, and on those of the user's functions that it names."""
        functions = [function]
        for each in functions:  # which grows
            codes = [each.__code__]
            for code in codes:  # which grows too
                codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
                for found in _names_by_line(code).values():
                    self._note(found, each.__globals__, frame)
            outer = inspect.getclosurevars(each)
            for x in map(inspect.unwrap, [*outer.nonlocals.values(), *outer.globals.values()]):
                if inspect.isfunction(x) and is_users(x.__module__) and x not in functions:
                    functions.append(x)

    def _note(self, found: list[tuple[str, str]], scope: dict[str, Any], frame: FrameType) -> None:
        for action, name in found:
            if name not in self.users:
                self.users[name] = users_line(frame)
            if action == "IMPORT_NAME":  # which may be relative to any package around this code
                parts = (scope.get("__package__") or "").split(".")
                packages = itertools.accumulate(parts, "{}.{}".format)
                self.imports |= {name, *[f"{each}.{name}".strip(".") for each in packages]}
            elif action.endswith(("_GLOBAL", "_NAME")):
                self.globals[id(scope), name] = scope

    def covers(self, other: "Names") -> bool:
        return (
            other.users.keys() <= self.users.keys()
            and other.globals.keys() <= self.globals.keys()
            and other.our_code <= self.our_code
        )

    def update(self, other: "Names") -> None:
        self.users = other.users | self.users
        self.globals |= other.globals
        self.ours |= other.ours
        self.our_code |= other.our_code
        self.our_globals |= other.our_globals
        self.imports |= other.imports


def _is_public(x: Any) -> bool:
    """Whether it is a module of ours in which a program might put a function of its own."""
    return inspect.ismodule(x) and x.__name__ in (f"{PACKAGE}.nn.functional", f"{PACKAGE}.nn.init")


@functools.lru_cache(256)
def _names_by_line(code: CodeType) -> dict[int | None, list[tuple[str, str]]]:
    """Each name, and each text that could be one, with the instruction that uses it."""
    lines: dict[int | None, list[tuple[str, str]]] = defaultdict(list)
    for instruction in dis.get_instructions(code):
        values = instruction.argval if type(instruction.argval) is tuple else [instruction.argval]
        if instruction.opname == "MATCH_CLASS":  # `case Point(a, b)` reads attributes unnamed
            values = ["getattr"]
        if instruction.positions and "_FAST" not in instruction.opname:  # no local variable
            names = [(instruction.opname, value) for value in values if type(value) is str]
            lines[instruction.positions.lineno] += names
    return dict(lines)
