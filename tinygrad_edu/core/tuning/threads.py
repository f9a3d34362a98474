"""Sharing large jobs among the cores. NumPy lets go of Python's lock while it computes.

A job is always cut into the same pieces, so its result does not depend on who does which. Each
thread takes the next piece when it is free, so a core that is busy elsewhere holds nobody up.
BLAS is held to one thread meanwhile: its own threads spin while they wait for each other, and can
be a hundred times slower when other programs hold the cores.
"""

from __future__ import annotations

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..arrays import quiet
from .blas import limit

P = TypeVar("P")
R = TypeVar("R")


class _Crew:
    """Threads that wait for jobs."""

    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.size = 0

    def offer(self, job: Callable[[], None], helpers: int) -> None:
        for _ in range(helpers - self.size):
            threading.Thread(target=quiet().run, args=(self._serve,), daemon=True).start()
            self.size += 1
        for _ in range(helpers):
            self.jobs.put(job)

    def lend_a_hand(self) -> bool:
        """Do one of the jobs in this thread, if there is any."""
        try:
            job = self.jobs.get_nowait()
        except queue.Empty:
            return False
        job()
        return True

    def _serve(self) -> None:
        while True:
            self.jobs.get()()


crew = _Crew()
if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=limit.after_fork)
    os.register_at_fork(after_in_child=lambda: _Crew.__init__(crew))


def in_parallel(work: Callable[[P], R], pieces: Sequence[P]) -> list[R]:
    """`[work(piece) for piece in pieces]`, on every core that we may use."""
    job = object()
    try:
        if (helpers := min(limit.hold(job), len(pieces)) - 1) < 1:
            return quiet().run(list, map(work, pieces))
        return _share_out(work, pieces, helpers)
    finally:
        limit.release(job)


def _share_out(work: Callable[[P], R], pieces: Sequence[P], helpers: int) -> list[R]:
    waiting = deque(enumerate(pieces))
    results: list[Any] = [None] * len(pieces)
    errors: list[Exception] = []
    helping: list[threading.Lock] = []

    def take_pieces(take: Callable[[], tuple[int, P]]) -> None:
        while True:
            try:
                i, piece = take()
            except IndexError:
                return
            results[i] = work(piece)

    def help_out() -> None:
        with (busy := threading.Lock()):
            helping.append(busy)
            try:
                take_pieces(waiting.pop)
            except Exception as error:
                errors.append(error)

    try:
        crew.offer(help_out, helpers)
        quiet().run(take_pieces, waiting.popleft)
    finally:  # also after Ctrl-C: start nothing more, and wait for what has started
        waiting.clear()
        for busy in helping:
            with busy:
                pass
    if errors:
        raise errors[0]
    return results
