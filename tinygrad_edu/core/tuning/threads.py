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
    """Threads that wait for jobs. Whoever offers a job must be ready to do it all alone."""

    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.size = 0

    def offer(self, job: Callable[[], None], helpers: int, threads: int) -> None:
        """Ask this many helpers to run `job`. `threads` is the user's limit."""
        if self.size >= threads:  # it was lowered: dismiss them all, and start afresh
            for _ in range(self.size):
                self.jobs.put(None)
            _Crew.__init__(self)
        for _ in range(helpers - self.size):
            threading.Thread(target=quiet().run, args=(_serve, self.jobs), daemon=True).start()
            self.size += 1
        for _ in range(helpers):
            self.jobs.put(job)

    def lend_a_hand(self) -> bool:
        """Run one of the jobs in this thread, if there is any."""
        try:
            job = self.jobs.get_nowait()
        except queue.Empty:
            return False
        if job:
            job()
        return True


def _serve(jobs: queue.SimpleQueue[Callable[[], None] | None]) -> None:
    while job := jobs.get():
        job()
        del job  # and with it the arrays that it worked on


crew = _Crew()
if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=limit.after_fork)
    os.register_at_fork(after_in_child=lambda: _Crew.__init__(crew))


def in_parallel(work: Callable[[P], R], pieces: Sequence[P]) -> list[R]:
    """`[work(piece) for piece in pieces]`, on every core that we may use."""
    job = object()
    try:
        if (threads := limit.hold(job)) < 2 or len(pieces) < 2:
            return quiet().run(list, map(work, pieces))
        return _share_out(work, pieces, threads)
    finally:
        limit.release(job)


def _share_out(work: Callable[[P], R], pieces: Sequence[P], threads: int) -> list[R]:
    waiting = deque(enumerate(pieces))
    results: list[Any] = [None] * len(pieces)
    errors: list[BaseException] = []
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
            except BaseException as error:
                errors.append(error)
                if not isinstance(error, Exception):  # Ctrl-C is for this thread too
                    raise

    try:
        crew.offer(help_out, min(threads, len(pieces)) - 1, threads)
        quiet().run(take_pieces, waiting.popleft)
    finally:  # also after Ctrl-C: start nothing more, and wait for what has started
        waiting.clear()
        for busy in helping:
            with busy:
                pass
    if errors:
        raise errors[0]
    return results
