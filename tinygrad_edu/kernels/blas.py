"""The limit on threads. BLAS, the library behind NumPy's matrix product, keeps it for us, so
`OMP_NUM_THREADS`, `OPENBLAS_NUM_THREADS` and threadpoolctl all apply."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any


@functools.cache
def _controls() -> list[tuple[Callable[[], int], Callable[[int], object]]]:
    """For each library, the functions that read and set its limit.

    OpenBLAS's are called directly. threadpoolctl's wrappers would cost a small network 5% of its
    time, and obey only the first thread that used them.
    """
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:
        return []
    controls: list[Any] = []
    for library in ThreadpoolController().select(user_api="blas").lib_controllers:
        if library.internal_api == "openblas" and library.threading_layer == "pthreads":
            code = ctypes.PyDLL(library.filepath)
            get = next(name for name in library.check_symbols if hasattr(code, name))
            controls.append((code[get], code[get.replace("get", "set")]))
        else:
            controls.append((library.get_num_threads, library.set_num_threads))
    return controls


def _first_limit() -> int:
    """For where no BLAS can be asked, as with Apple's."""
    if sys.platform == "emscripten":  # which has no threads
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores or 1, int(asked) if asked.isdecimal() else sys.maxsize))


class _Limit:
    """While any thread has a job of ours under way, BLAS is held to one thread of its own, and the
    user's limit is kept here. If Ctrl-C leaves a hold behind, that thread's next job ends it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.holders: set[int] = set()
        self.threads = _first_limit()

    def get(self) -> int:
        with self.lock:
            if not self.holders and _controls():
                self.threads = self.reader()()
            return self.threads

    def reader(self) -> Callable[[], int]:
        """A quicker `get`, which gives 1 during a hold."""
        return _controls()[0][0] if _controls() else self.get

    def set(self, count: int) -> None:
        with self.lock:
            self.threads = count
            _write(1 if self.holders else count)

    def hold(self) -> int:
        """Begin a job, and say how many threads it may use."""
        with self.lock:
            count = self.get()
            self.holders.add(threading.get_ident())
            _write(1)
            return count

    def release(self) -> None:
        with self.lock:
            if self.holders == {thread := threading.get_ident()}:
                _write(self.threads)
            self.holders.discard(thread)

    def after_fork(self) -> None:
        """The child has none of its parent's threads, and so none of their jobs."""
        if self.holders:
            _write(self.threads)
        self.lock, self.holders = threading.RLock(), set()


def _write(count: int) -> None:
    for _, set_limit in _controls():
        set_limit(count)


limit = _Limit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=limit.after_fork)
