import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.core.tuning import blas
from tinygrad_edu.core.tuning.threads import in_parallel


def meet_another_thread():
    """Finishes only if two threads take a piece each."""
    barrier = threading.Barrier(2, timeout=20)
    return len(set(in_parallel(lambda _: (barrier.wait(), threading.get_ident())[1], "ab")))


def train():
    tg.manual_seed(0)
    nn = tg.nn
    layers = [nn.Conv2d(8, 16, 3), nn.GELU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(1936, 300)]
    model, x = nn.Sequential(*layers), tg.rand(64, 8, 24, 24)
    optimizer = tg.optim.Adam(model.parameters())
    for _ in range(2):
        optimizer.zero_grad()
        model(x).pow(2).mean().backward()
        optimizer.step()
    return list(model.parameters())


def test_the_result_does_not_depend_on_the_threads(two_threads):
    first, second = train(), train()
    tg.set_num_threads(1)
    assert all(map(tg.equal, first, second)) and all(map(tg.equal, first, train()))


def test_the_limit_is_respected_and_kept(two_threads):
    assert meet_another_thread() == tg.get_num_threads() == 2
    tg.set_num_threads(1)
    assert set(in_parallel(lambda _: threading.get_ident(), range(99))) == {threading.get_ident()}


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_an_interruption_stops_the_job_and_leaves_the_threads_usable(two_threads, error):
    barrier, done = threading.Barrier(2, timeout=20), []

    def work(piece):
        if piece < 2:
            barrier.wait()
            if (threading.current_thread() is threading.main_thread()) == (
                error is KeyboardInterrupt
            ):
                raise error
        done.append(np.ones(10_000).sum())

    with pytest.raises(error):
        in_parallel(work, range(1000))
    count = len(done)
    assert meet_another_thread() == tg.get_num_threads() == 2 and len(done) == count


def run(code, **variables):
    command = [sys.executable, "-c", f"import os, threading, tinygrad_edu as tg\n{code}"]
    return subprocess.check_output(command, env=os.environ | variables, text=True, timeout=60)


def test_a_limit_in_the_environment_starts_no_thread():
    code = "x = tg.ones(600, 600); x @ x; print(tg.get_num_threads(), threading.active_count())"
    assert run(code, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1").split() == ["1", "1"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_forked_child_starts_its_own_threads():
    code = """
tg.set_num_threads(2)
x = tg.ones(600, 600)
x @ x
if os.fork() == 0:
    print((x @ x).min().item(), threading.active_count(), flush=True)
    os._exit(0)
os.wait()
"""
    assert run(code).split() == ["600.0", "2"]


def test_a_limit_holds_whichever_thread_computed_first():
    code = """
tg.set_num_threads(2)
x, done, stop = tg.ones(600, 600), threading.Event(), threading.Event()
threading.Thread(target=lambda: (x @ x, done.set(), stop.wait())).start()
done.wait()
for count in (1, 2):
    tg.set_num_threads(count)
    other = threading.Thread(target=tg.set_num_threads, args=(3 - count,))
    print(tg.get_num_threads(), end=" ")
    other.start(), other.join()
    print(tg.get_num_threads())
stop.set()
"""
    assert run(code).split() == ["1", "2", "2", "1"]


def test_a_limit_set_during_a_job_outlasts_it(two_threads):
    assert in_parallel(lambda _: tg.get_num_threads(), "ab") == [2, 2]
    in_parallel(tg.set_num_threads, [1])
    assert tg.get_num_threads() == 1


def test_lowering_the_limit_dismisses_threads():
    code = """
from tinygrad_edu.core.tuning.threads import in_parallel
tg.set_num_threads(5)
in_parallel(abs, range(9))
first = set(threading.enumerate()) - {threading.main_thread()}
tg.set_num_threads(2)
in_parallel(abs, range(9))
for thread in first:
    thread.join(20)
print(len(first), threading.active_count())
"""
    assert run(code).split() == ["4", "2"]


def test_a_hold_that_an_interruption_left_behind_ends_with_the_next_job(two_threads):
    blas.limit.hold()
    assert meet_another_thread() == 2
    assert not blas.limit.holders and tg.get_num_threads() == 2


def test_a_long_dot_product_does_not_depend_on_the_threads(two_threads):
    x = tg.randn(20, 50_000, dtype=tg.float64, generator=tg.Generator().manual_seed(0))
    first = [row.dot(x[0]).item() for row in x]
    tg.set_num_threads(1)
    assert first == [row.dot(x[0]).item() for row in x]
