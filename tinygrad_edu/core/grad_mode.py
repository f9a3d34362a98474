"""Whether ops are recorded. Each thread has its own setting."""

import functools
import inspect
import threading
from collections.abc import Callable, Generator
from typing import Any


class _Mode(threading.local):
    def __init__(self) -> None:
        self.enabled = True
        self.outer: list[bool] = []  # the settings that the open blocks will restore


mode = _Mode()


def is_grad_enabled() -> bool:
    """Whether this thread records ops for backward."""
    return mode.enabled


class _Switch:
    """Sets the mode inside a `with` block, or inside the function that it decorates."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled

    def __enter__(self) -> None:
        mode.outer.append(mode.enabled)
        mode.enabled = self.enabled

    def __exit__(self, *error: object) -> None:
        mode.enabled = mode.outer.pop()

    def __call__(self, function: Callable[..., Any]) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            # The caller runs between two yields, and keeps its own mode there.
            steps, reply = function(*args, **kwargs), None
            try:
                while True:
                    reply = yield self(steps.send)(reply)
            except StopIteration as stop:
                return stop.value

        wrapper = generate if inspect.isgeneratorfunction(function) else call
        return functools.wraps(function)(wrapper)


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record nothing, as a `with` block or a decorator.

    >>> with tg.no_grad():
    ...     (tg.ones(2, requires_grad=True) * 3).requires_grad
    False
    """
    return _Switch(False)(function) if function else _Switch(False)


def enable_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record again inside `no_grad`, as a `with` block or a decorator."""
    return _Switch(True)(function) if function else _Switch(True)


def inference_mode(mode: bool | Callable[..., Any] = True) -> Any:
    """The same as `no_grad`."""
    return no_grad(mode) if callable(mode) else _Switch(not mode)


class set_grad_enabled:
    """Turn recording on or off: from now on, for a `with` block, or as a decorator."""

    def __init__(self, mode: bool) -> None:
        self.before, self.enabled = is_grad_enabled(), mode
        self._set(mode)

    @staticmethod
    def _set(enabled: bool) -> None:
        mode.enabled = bool(enabled)

    def __enter__(self) -> None:
        self._set(self.enabled)

    def __exit__(self, *error: object) -> None:
        self._set(self.before)

    def __call__(self, function: Callable[..., Any]) -> Any:
        self._set(self.before)
        return _Switch(self.enabled)(function)
