"""Sharing large jobs among the cores. NumPy lets go of Python's lock while it computes.

A job is always cut into the same pieces, so its result does not depend on who does which. Each
thread takes the next piece when it is free, so a core that is busy elsewhere holds nobody up.
BLAS is held to one thread meanwhile: its own threads spin while they wait for each other, and can
be a hundred times slower when other programs hold the cores.
"""

import functools
import os
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..arrays import quiet

P = TypeVar("P")
R = TypeVar("R")


@functools.cache
def _blas() -> list[Any]:
    """The libraries behind NumPy's matrix product. They know the user's limit on threads."""
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:  # with NumPy alone, everything runs in the calling thread
        return []
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def get_num_threads() -> int:
    """How many threads the arithmetic may use."""
    return min([library.get_num_threads() for library in _blas()], default=1)


def set_num_threads(count: int, /) -> None:
    """Use at most this many threads from now on."""
    if count < 1:
        raise RuntimeError(f"set_num_threads needs at least 1, not {count}")
    for library in _blas():
        library.set_num_threads(count)


class _Crew:
    """Threads that wait for jobs. They serve one caller at a time."""

    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.size = 0
        self.in_use = threading.Lock()

    def offer(self, job: Callable[[], None], helpers: int) -> None:
        for _ in range(helpers - self.size):
            threading.Thread(target=quiet().run, args=(self._serve,), daemon=True).start()
            self.size += 1
        for _ in range(helpers):
            self.jobs.put(job)

    def _serve(self) -> None:
        while True:
            self.jobs.get()()


_crew = _Crew()
if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=lambda: _Crew.__init__(_crew))


def in_parallel(work: Callable[[P], R], pieces: Sequence[P]) -> list[R]:
    """`[work(piece) for piece in pieces]`, on every core that we may use."""
    if _crew.in_use.locked() or (threads := get_num_threads()) < 2:
        return quiet().run(list, map(work, pieces))
    waiting = list(enumerate(pieces))[::-1]
    results: list[Any] = [None] * len(pieces)
    errors: list[Exception] = []
    helping: list[threading.Lock] = []

    def take_pieces() -> None:
        while True:
            try:
                i, piece = waiting.pop()
            except IndexError:
                return
            results[i] = work(piece)

    def help_out() -> None:
        with (busy := threading.Lock()):
            helping.append(busy)
            try:
                take_pieces()
            except Exception as error:
                errors.append(error)

    with _crew.in_use:
        try:
            set_num_threads(1)
            _crew.offer(help_out, min(threads, len(pieces)) - 1)
            quiet().run(take_pieces)
        finally:  # also after Ctrl-C: start nothing more, and wait for what has started
            waiting.clear()
            try:
                for busy in helping:
                    with busy:
                        pass
            finally:
                set_num_threads(threads)
    if errors:
        raise errors[0]
    return results
