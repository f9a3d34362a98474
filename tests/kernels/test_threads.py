"""Both sets of threads: Python's on the NumPy route, and the compiler's pool."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tinygrad_edu.kernels import blas, contract
from tinygrad_edu.kernels.threads import get_num_threads, in_parallel, set_num_threads

only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks at Linux's threads")

PRELUDE = """
import os, sys, threading, time
import numpy as np
from tinygrad_edu.kernels import contract
from tinygrad_edu.kernels.threads import get_num_threads, set_num_threads
x = np.ones((600, 600), np.float32)
def multiply():
    assert (contract("ij,jk->ik", x, x) == 600).all()
def threads():
    return set(os.listdir("/proc/self/task"))
"""


def run(code, route, prelude=PRELUDE, **variables):
    environment = os.environ | variables | {"TINYGRAD_EDU_COMPILER": route}
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", prelude + code]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


@pytest.fixture
def two_threads(keep_num_threads):
    set_num_threads(2)


def meet_another_thread():
    """Finishes only if two threads take a piece each."""
    barrier = threading.Barrier(2, timeout=20)
    return len(set(in_parallel(lambda _: (barrier.wait(), threading.get_ident())[1], "ab")))


def test_the_limit_is_respected_and_kept(two_threads):
    assert meet_another_thread() == get_num_threads() == 2
    set_num_threads(1)
    assert set(in_parallel(lambda _: threading.get_ident(), range(99))) == {threading.get_ident()}
    with pytest.raises(RuntimeError, match="at least 1, not 0"):
        set_num_threads(0)


@pytest.mark.skipif(not threadpool_info(), reason="threadpoolctl cannot see this BLAS")
def test_threadpoolctl_sets_the_limit(two_threads):
    with threadpool_limits(1):
        assert get_num_threads() == 1
    assert get_num_threads() == 2


def test_a_limit_set_during_a_job_outlasts_it(two_threads):
    assert in_parallel(lambda _: get_num_threads(), "ab") == [2, 2]
    in_parallel(set_num_threads, [1])
    assert get_num_threads() == 1


def test_a_hold_that_an_interruption_left_behind_ends_with_the_next_job(two_threads):
    blas.limit.hold()
    assert meet_another_thread() == 2
    assert not blas.limit.holders and get_num_threads() == 2


def test_an_error_in_a_helper_reaches_the_caller(two_threads):
    barrier = threading.Barrier(2, timeout=20)

    def work(piece):
        barrier.wait()
        return np.float32(1) / piece

    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        in_parallel(work, [1, 0])
    assert meet_another_thread() == 2


def test_several_threads_may_call_at_once(route, keep_num_threads):
    def multiply(n):
        x = np.full((250 + n, 250), n, np.float32)
        return all((contract("ij,kj->ik", x, x) == 250 * n * n).all() for _ in range(20))

    set_num_threads(3)
    with ThreadPoolExecutor(4) as callers:
        assert all(callers.map(multiply, range(1, 9)))
    assert get_num_threads() == 3


@only_on_linux
@pytest.mark.parametrize("limit", ["OMP_NUM_THREADS", "affinity", "set_num_threads", "none"])
def test_a_limit_of_one_starts_no_thread(route, limit):
    first = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    code = {"set_num_threads": "set_num_threads(1)", "none": "set_num_threads(2)"}.get(limit, "")
    code += (
        "\nos.cpu_count = lambda: 2; before = threads(); multiply(); print(len(threads() - before))"
    )
    variables = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": ""} if "OMP" in limit else {}
    prelude = first * (limit == "affinity") + PRELUDE
    assert run(code, route, prelude, **variables) == ["1" if limit == "none" else "0"]


@only_on_linux
def test_idle_workers_sleep_and_those_past_the_limit_are_not_woken(compiled):
    code = """
def state(thread):
    status = dict(line.split(":", 1) for line in open(f"/proc/self/task/{thread}/status"))
    return status["State"].split()[0], status["voluntary_ctxt_switches"]
def once_asleep():
    while any(state(thread)[0] != "S" for thread in workers):
        time.sleep(0.01)
    return {(thread, state(thread)) for thread in workers}
set_num_threads(4)
before = threads()
multiply()
workers = threads() - before
first = once_asleep()
set_num_threads(2)
multiply()
print(len(workers), len(once_asleep() - first))
"""
    assert run(code, "on") == ["3", "1"]


@only_on_linux
def test_a_child_forked_during_a_product_has_its_own_threads(route):
    code = """
os.cpu_count = lambda: 2
set_num_threads(2)
multiply()
threading.Thread(target=lambda: [multiply() for _ in range(200)]).start()
for _ in range(5):
    if os.fork() == 0:
        get_num_threads()
        multiply()
        print(get_num_threads(), len(threads()) > 1, flush=True)
        os._exit(0)
    os.wait()
"""
    assert run(code, route) == ["2", "True"] * 5


def test_the_program_may_end_while_threads_multiply(route):
    code = """
import atexit
set_num_threads(2)
multiply()
atexit.register(lambda: print(multiply()))
threading.Thread(target=lambda: [multiply() for _ in range(10**6)], daemon=True).start()
multiply()
"""
    assert run(code, route) == ["None"]


def test_ctrl_c_takes_effect_when_a_compilation_has_ended(compiled):
    from tinygrad_edu.kernels.compiler import jit

    compiled_before, handler = len(jit._modules), signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        jit.build(lambda: signal.raise_signal(signal.SIGINT), 0)
    assert len(jit._modules) == compiled_before + 1 and signal.getsignal(signal.SIGINT) is handler


def test_ctrl_c_is_never_lost_and_breaks_nothing(route):
    code = """
import _thread
def interrupt(delay):
    time.sleep(delay)
    _thread.interrupt_main()
set_num_threads(2)
multiply()
rng = np.random.default_rng(0)
for _ in range(40):
    try:
        _thread.start_new_thread(interrupt, (rng.random() / 100,))
        while True:  # new shapes, so that some interruptions fall while a kernel is compiled
            y = np.ones(rng.integers(1, 400, 2), "fd"[rng.integers(2)])
            assert (contract("ij,kj->ik", y, y) == y.shape[1]).all()
    except KeyboardInterrupt:
        multiply()
print(get_num_threads())
"""
    assert run(code, route) == ["2"]
