"""BLAS, the library behind NumPy's matrix product. It knows the user's limit on threads."""

import ctypes
import functools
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
    controls = []
    for library in _libraries():
        if library.internal_api == "openblas" and library.threading_layer == "pthreads":
            code = ctypes.PyDLL(library.filepath)
            get = next(name for name in library.check_symbols if hasattr(code, name))
            controls.append((code[get], code[get.replace("get", "set")]))
        else:
            controls.append((library.get_num_threads, library.set_num_threads))
    return controls


def get_num_threads() -> int:
    """How many threads the arithmetic may use."""
    return min([get() for get, _ in _controls()] or [1])


def set_num_threads(count: int, /) -> None:
    """Use at most this many threads from now on."""
    if count < 1:
        raise RuntimeError(f"set_num_threads needs at least 1, not {count}")
    for _, set_limit in _controls():
        set_limit(int(count))


@functools.cache
def has_direct_kernel() -> bool:
    """Whether small matrices are multiplied where they lie, as OpenBLAS does with AVX-512."""
    kernels = [getattr(library, "architecture", None) for library in _libraries()]
    return any(kernel in ("SkylakeX", "Cooperlake", "SapphireRapids") for kernel in kernels)
