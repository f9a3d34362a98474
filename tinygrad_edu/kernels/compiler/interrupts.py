"""Ctrl-C waits for the compiler, which takes a few hundredths of a second at a time."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def ctrl_c_waits(only_once: bool = False) -> Iterator[None]:
    """llvmlite frees its objects in `__del__`, where Python would drop a KeyboardInterrupt."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # no Python code runs here on Ctrl-C
        return
    caught: list[Any] = []

    def put_off(*arguments: Any) -> None:
        if only_once and caught:  # the user insists
            handler(*caught.pop())
        caught.append(arguments)

    signal.signal(signal.SIGINT, put_off)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])
