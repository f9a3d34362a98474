"""Sharing NumPy's work among the cores. It lets go of Python's lock while it computes.

A job is always cut into the same pieces, so its result does not depend on who does which. BLAS is
held to one thread meanwhile: its rounding depends on how many it has, and they can be a hundred
times slower when other programs hold the cores.
"""

import contextvars
import os
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any

from .blas import limit


def get_num_threads() -> int:
    """How many threads the arithmetic may use."""
    return limit.get()


def set_num_threads(count: int, /) -> None:
    """Use at most this many threads from now on."""
    if count < 1:
        raise RuntimeError(f"set_num_threads needs at least 1, not {count}")
    limit.set(int(count))


def in_parallel(work: Callable[[Any], Any], pieces: Sequence[Any]) -> list[Any]:
    """`[work(piece) for piece in pieces]`, on every core that we may use."""
    try:
        helpers = min(limit.hold(), len(pieces)) - 1
        if helpers < 1:
            return [work(piece) for piece in pieces]
        job = _Job(work, pieces)
        _crew.offer(job, helpers)
        return job.finish()
    finally:
        limit.release()


class _Job:
    """Each thread takes a piece when it is free, so a core that is busy elsewhere holds nobody up.
    Helpers take them from the back, and the owner from the front."""

    def __init__(self, work: Callable[[Any], Any], pieces: Sequence[Any]) -> None:
        self.work = work
        self.context = contextvars.copy_context()  # which holds np.errstate
        self.waiting = list(enumerate(pieces))
        self.done: list[Any] = [None] * len(pieces)
        self.errors: list[Exception] = []
        self.helping: list[threading.Lock] = []

    def _take_pieces(self, end: int) -> None:
        while True:
            try:
                i, piece = self.waiting.pop(end)
            except IndexError:
                return
            try:
                self.done[i] = self.work(piece)
            except Exception as error:
                self.errors.append(error)
                self.waiting.clear()

    def help_out(self) -> None:
        with (busy := threading.Lock()):
            self.helping.append(busy)
            self.context.copy().run(self._take_pieces, -1)

    def finish(self) -> list[Any]:
        """Do the pieces that are left, and wait for those that helpers have begun."""
        try:
            self._take_pieces(0)
        finally:  # after Ctrl-C, begin no more
            self.waiting.clear()
            for busy in self.helping:
                with busy:
                    pass
        if self.errors:
            raise self.errors[0]
        return self.done


class _Crew:
    """Threads that wait for a job to help with."""

    def __init__(self) -> None:
        self.offers: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self.size = 0

    def offer(self, job: _Job, helpers: int) -> None:
        while self.size < helpers:
            self.size += 1
            threading.Thread(target=self._serve, daemon=True).start()
        for _ in range(helpers):
            self.offers.put(job)

    def _serve(self) -> None:
        while True:
            self.offers.get().help_out()


_crew = _Crew()
if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=lambda: _Crew.__init__(_crew))
