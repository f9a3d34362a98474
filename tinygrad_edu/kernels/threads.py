"""How many threads the arithmetic may use: ours, and those of BLAS, behind NumPy's products."""

import operator
import os

_limit = 0  # until it is first asked for


def get_num_threads() -> int:
    """How many threads the arithmetic may use. At first, one for each core that this process may
    run on, or fewer if `OMP_NUM_THREADS`, `OPENBLAS_NUM_THREADS` or `MKL_NUM_THREADS` says so."""
    global _limit
    if not _limit:
        _limit = min([_cores(), *_limits_in_environment()])
    return _limit


def set_num_threads(count: int, /) -> None:
    """Use at most this many threads from now on."""
    from threadpoolctl import threadpool_limits

    global _limit
    if count < 1:
        raise RuntimeError(f"set_num_threads needs at least 1, not {count}")
    _limit = operator.index(count)
    threadpool_limits(_limit, user_api="blas")


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _limits_in_environment() -> list[int]:
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    values = [os.environ.get(name, "").partition(",")[0].strip() for name in names]
    return [int(value) for value in values if value.isdecimal() and int(value) > 0]
