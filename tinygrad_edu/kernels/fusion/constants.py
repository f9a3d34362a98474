"""A formula is traced once, so whatever it reads besides its arguments must stay as it was."""

import dis
import functools
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .tracing import Untraceable, is_number

# Their functions give the same for the same arguments, or fail on a stand-in.
TRUSTED_MODULES = ("numpy", "math", "operator", "_operator", "functools", "_functools")
# These would tell a stand-in from an array, or give something new at each call.
UNTRUSTED_NAMES = {"isinstance", "type", "hasattr", "getattr", "isscalar", "random", "print"}
PACKAGE = __name__.partition(".")[0]


def watch_constants(formula: Any) -> list[tuple[Callable[[], Any], Any]]:
    """For each outer variable that the formula reads: how to look it up, and what it holds now.
    Raises Untraceable if one could change from within, as a list or a model's attribute can."""
    watched: list[tuple[Callable[[], Any], Any]] = []
    functions = [formula]
    for function in functions:  # which grows
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        if not _is_constant(defaults):
            raise Untraceable
        for look_up in _outer_variables(function):
            value = look_up()
            if _is_trusted(inner := inspect.unwrap(value, stop=_is_foreign)):
                continue
            watched.append((look_up, value))
            if inspect.isfunction(inner):
                functions += [inner] * (inner not in functions)
            elif not _is_constant(value):
                raise Untraceable
    return watched


def _outer_variables(function: Any) -> Iterator[Callable[[], Any]]:
    for cell in function.__closure__ or ():
        yield functools.partial(getattr, cell, "cell_contents")
    codes = [function.__code__]
    for code in codes:  # which grows, by comprehensions and inner functions
        codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
        if UNTRUSTED_NAMES.intersection(code.co_names):
            raise Untraceable
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("STORE_GLOBAL", "IMPORT_NAME"):
                raise Untraceable
            name = instruction.argval
            if instruction.opname == "LOAD_GLOBAL" and name in function.__globals__:
                yield functools.partial(function.__globals__.get, name)


def _is_foreign(wrapper: Any) -> bool:
    """This package's decorators, such as `fused`, leave a function's meaning as it is."""
    is_function = inspect.isfunction(wrapper)
    home = wrapper.__globals__.get("__name__") if is_function else type(wrapper).__module__
    return not str(home).startswith(PACKAGE + ".")


def _is_trusted(x: Any) -> bool:
    home = x.__name__ if inspect.ismodule(x) else getattr(x, "__module__", None)
    if not (inspect.ismodule(x) or callable(x)) or isinstance(x, functools.partial):
        return False
    is_ours = str(home).startswith(PACKAGE + ".kernels")
    return isinstance(x, np.ufunc) or home in TRUSTED_MODULES or is_ours


def _is_constant(x: Any) -> bool:
    if type(x) is tuple:
        return all(map(_is_constant, x))
    return x is None or isinstance(x, bool | str | np.dtype) or is_number(x) or _is_trusted(x)
