"""BLAS, the library behind NumPy's matrix product. It knows the user's limit on threads."""

import ctypes
import functools
import threading
from collections.abc import Callable
from typing import Any


@functools.cache
def _libraries() -> list[Any]:
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:  # with NumPy alone, everything runs in the calling thread
        return []
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@functools.cache
def _controls() -> list[tuple[Callable[[], int], Callable[[int], object]]]:
    """For each library, the functions that read and set its limit.

    OpenBLAS's are called directly. threadpoolctl's wrappers would cost a small network 5% of its
    time, and obey only the first thread that used them.
    """
    controls: list[Any] = []
    for library in _libraries():
        if library.internal_api == "openblas" and library.threading_layer == "pthreads":
            code = ctypes.PyDLL(library.filepath)
            get = next(name for name in library.check_symbols if hasattr(code, name))
            controls.append((code[get], code[get.replace("get", "set")]))
        else:
            controls.append((library.get_num_threads, library.set_num_threads))
    return controls


class _Limit:
    """While any thread has a job of ours under way, BLAS is held to one thread of its own, and the
    user's limit is kept here. If Ctrl-C leaves a hold behind, that thread's next job ends it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.holders: set[int] = set()
        self.threads = 1

    def hold(self) -> int:
        """Begin a job, and say how many threads it may use."""
        with self.lock:
            if not self.holders:
                self.threads = _read()
            self.holders.add(threading.get_ident())
            _write(1)
            return self.threads

    def release(self) -> None:
        with self.lock:
            if self.holders == {thread := threading.get_ident()}:
                _write(self.threads)
            self.holders.discard(thread)

    def after_fork(self) -> None:
        """The child has none of its parent's threads, and so none of their jobs."""
        if self.holders:
            _write(self.threads)
        _Limit.__init__(self)


limit = _Limit()


def _read() -> int:
    return min([get() for get, _ in _controls()] or [1])


def _write(count: int) -> None:
    for _, set_limit in _controls():
        set_limit(count)


def get_num_threads() -> int:
    """How many threads the arithmetic may use."""
    with limit.lock:
        return limit.threads if limit.holders else _read()


def set_num_threads(count: int, /) -> None:
    """Use at most this many threads from now on."""
    if count < 1:
        raise RuntimeError(f"set_num_threads needs at least 1, not {count}")
    with limit.lock:
        limit.threads = int(count)
        _write(1 if limit.holders else limit.threads)


@functools.cache
def has_direct_kernel() -> bool:
    """Whether small matrices are multiplied where they lie, as OpenBLAS does with AVX-512."""
    kernels = [getattr(library, "architecture", None) for library in _libraries()]
    return any(kernel in ("SkylakeX", "Cooperlake", "SapphireRapids") for kernel in kernels)
