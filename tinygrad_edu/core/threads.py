"""How many threads the arithmetic may use."""


def get_num_threads() -> int:
    """The number of threads that a matrix product uses."""
    from threadpoolctl import ThreadpoolController

    pools = ThreadpoolController().select(user_api="blas").info()
    return min((int(pool["num_threads"]) for pool in pools), default=1)


def set_num_threads(count: int, /) -> None:
    """Use at most this many threads from now on."""
    from threadpoolctl import threadpool_limits

    if count < 1:
        raise RuntimeError(f"set_num_threads needs at least 1, not {count}")
    threadpool_limits(count, user_api="blas")
