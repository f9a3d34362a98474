"""The classes and functions that the user lets every file call."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

# A class or function, alone or with the dotted name that it has in files.
SafeGlobal: TypeAlias = Callable[..., Any] | tuple[Callable[..., Any], str]

_grants: dict[object, list[SafeGlobal]] = {}  # apart, so that a `with` takes back only its own


def add_safe_globals(safe_globals: Iterable[SafeGlobal]) -> None:
    """From now on, let `load` call these classes and functions, with whatever a file passes."""
    _grants[object()] = list(safe_globals)


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[SafeGlobal]) -> Iterator[None]:
    """`add_safe_globals`, until the end of a `with` block.

    >>> tg.save(nn.Linear(3, 2), "layer.pt")
    >>> with tg.serialization.safe_globals([nn.Linear]):
    ...     tg.load("layer.pt")
    Linear(in_features=3, out_features=2, bias=True)
    """
    key = object()
    _grants[key] = list(safe_globals)
    try:
        yield
    finally:
        _grants.pop(key, None)


def get_safe_globals() -> list[SafeGlobal]:
    """What has been added so far."""
    return list(dict.fromkeys(entry for grant in list(_grants.values()) for entry in grant))


def clear_safe_globals() -> None:
    """Forget all that was added."""
    _grants.clear()
