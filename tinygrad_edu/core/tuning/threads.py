"""Sharing large jobs among the cores. NumPy lets go of Python's lock while it computes.

A job is always cut into the same pieces, so its result does not depend on who does which. Each
thread takes the next piece when it is free, so a core that is busy elsewhere holds nobody up.
BLAS is held to one thread meanwhile: its own threads spin while they wait for each other, and can
be a hundred times slower when other programs hold the cores.
"""

from __future__ import annotations

import contextvars
import os
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from ..arrays import quiet
from .blas import limit

P = TypeVar("P")
R = TypeVar("R")

# Pieces run in a copy of this context. Unlike a flag, it is sure to be left, even after Ctrl-C.
_is_in_piece = contextvars.ContextVar("is_in_piece", default=False)
_for_pieces = quiet()
_for_pieces.run(_is_in_piece.set, True)


class _Crew:
    """Threads that wait for something to run."""

    def __init__(self) -> None:
        self.offers: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.size = 0
        self.lock = threading.Lock()

    def offer(self, task: Callable[[], None], helpers: int, threads: int) -> None:
        """Ask this many helpers to run `task`. `threads` is the user's limit."""
        with self.lock:
            while self.size >= threads:  # it was lowered
                self.size -= 1
                self.offers.put(None)
            while self.size < helpers:
                context = _for_pieces.copy()
                threading.Thread(target=context.run, args=(self._serve,), daemon=True).start()
                self.size += 1
        for _ in range(helpers):
            self.offers.put(task)

    def _serve(self) -> None:
        while task := self.offers.get():
            task()
            del task  # and with it the arrays that it worked on


class _Unfinished(threading.local):
    def __init__(self) -> None:
        self.jobs: list[Job[Any]] = []  # that this thread has left to the helpers


_crew, _unfinished = _Crew(), _Unfinished()
if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=limit.after_fork)
    os.register_at_fork(after_in_child=lambda: _Crew.__init__(_crew))


class Job(Generic[R]):
    """`work` for each piece. Helpers take pieces from the back, and the owner from the front."""

    def __init__(self, work: Callable[[P], R], pieces: Sequence[P]) -> None:
        self.work: Callable[[Any], R] = work
        self.waiting: list[tuple[int, Any]] = list(enumerate(pieces))
        self.done: list[Any] = [None] * len(pieces)
        self.errors: list[Exception] = []
        self.helping: list[threading.Lock] = []

    def _take_pieces(self, end: int) -> None:
        while self.waiting:
            try:
                i, piece = self.waiting.pop(end)
            except IndexError:  # another thread was quicker
                return
            try:
                self.done[i] = self.work(piece)
            except Exception as error:
                self.errors.append(error)
                self.waiting.clear()

    def help_out(self) -> None:
        with (busy := threading.Lock()):
            self.helping.append(busy)
            self._take_pieces(-1)

    def finish(self) -> None:
        """Do the pieces that are left, and wait for those that helpers have begun."""
        try:
            _for_pieces.copy().run(self._take_pieces, 0)
        finally:  # after Ctrl-C, begin no more
            self.waiting.clear()
            for busy in self.helping:
                with busy:
                    pass

    def results(self) -> list[R]:
        self.finish()
        if self.errors:
            raise self.errors[0]
        return self.done


def in_parallel(work: Callable[[P], R], pieces: Sequence[P]) -> list[R]:
    """`[work(piece) for piece in pieces]`, on every core that we may use."""
    if _is_in_piece.get():
        return list(map(work, pieces))
    try:
        if (threads := limit.hold()) < 2 or len(pieces) < 2:
            return _for_pieces.copy().run(list, map(work, pieces))
        job = Job(work, pieces)
        _crew.offer(job.help_out, min(threads, len(pieces)) - 1, threads)
        return job.results()
    finally:
        if not _unfinished.jobs:
            limit.release()


def in_background(work: Callable[[P], R], pieces: Sequence[P]) -> Job[R]:
    """Let the helpers begin, and return at once. `finish_background` must follow."""
    jobs = _unfinished.jobs
    if len(jobs) > 1:  # each keeps its arrays alive, so there must be few
        jobs[0].finish()
        del jobs[0]
    jobs.append(job := Job(work, pieces))
    threads = limit.hold()
    _crew.offer(job.help_out, min(threads - 1, len(pieces)), threads)
    return job


def finish_background() -> None:
    """Finish all that this thread has left to the helpers."""
    if jobs := _unfinished.jobs:
        while jobs:
            jobs[-1].finish()  # the newest is the least likely to have been begun
            jobs.pop()
        limit.release()
