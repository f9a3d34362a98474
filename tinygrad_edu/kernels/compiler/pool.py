"""Threads that share the tasks of a kernel.

A kernel is a compiled function `kernel(plan, arrays, task, scratch)`. `plan` is a table of int64,
`arrays` is a Python tuple of arrays, and `scratch` is memory that the thread has to itself.

Handing a task to a Python thread takes as long as a small product. So the workers here run only
compiled code, and watch a board in memory for a moment before they go to sleep. Each thread has
its own range of tasks there, and so meets the same data kernel after kernel. When that is done it
takes from the others' ranges, so a thread that is asleep or has lost its core holds nothing up.
"""

import ctypes
import os
import sys
import threading
from typing import Any

import numpy as np

from ..blas import limit
from . import cpu, ir
from .ir import BOOL, INT, Value, Variable, as_long_as, as_value, call, let, load, loop, when
from .jit import build

SCRATCH_BYTES = 1 << 20  # aligned to a page
MOST_THREADS = 64
PATIENCE = 2000  # pauses, of about 25 ns, before the caller sleeps until the last task is done
IDLE_ROUNDS = 1000  # of about 1 µs, before a worker sleeps

# The board has rows of 128 bytes, so that no two share a line of the cache. Offsets in bytes:
ROW = 128
KERNEL, PLAN, ARRAYS, THREADS = 0, 8, 16, 24  # the job
IS_TAKEN = ROW  # by a caller
UNFINISHED = 2 * ROW  # tasks, plus CALLER_SLEEPS if it does
SEATS = 3 * ROW  # a row for each thread, the caller's first, with:
RANGE, IS_ASLEEP, ALARM, SCRATCH, NUMBER = 0, 8, 16, 24, 32  # a range is end · 2³² + next
CALLER_SLEEPS = 1 << 40


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


# Python's own threads and locks work on every system, and can be used without the interpreter.
# An alarm is a lock that is held: to sleep is to wait for it, and to wake is to release it.
_python, _word = ctypes.pythonapi, ctypes.c_int64
_new_lock = ctypes.PYFUNCTYPE(_word)(("PyThread_allocate_lock", _python))
_acquire = ctypes.PYFUNCTYPE(ctypes.c_int, _word, ctypes.c_int)(("PyThread_acquire_lock", _python))
_start_thread = ctypes.PYFUNCTYPE(ctypes.c_long, _word, _word)(
    ("PyThread_start_new_thread", _python)
)
_SLEEP, _WAKE = _address(_acquire), _address(_python.PyThread_release_lock)
if sys.platform == "win32":
    _GIVE_WAY = _address(ctypes.windll.kernel32.SwitchToThread)
else:
    _GIVE_WAY = _address(ctypes.CDLL(None).sched_yield)


def _peek(address: Value) -> Value:
    return let(INT, f"load atomic i64, {ir.pointer(address)} seq_cst, align 8")


def _atomic(action: str, address: Value, x: Value | int) -> Value:
    """Change a word in one step that no thread can interrupt, and return what it held before."""
    return let(INT, f"atomicrmw {action} {ir.pointer(address)}, {as_value(x)} seq_cst")


def _pause() -> None:
    if cpu.IS_ARM:
        call("aarch64.isb", as_value(15, ir.INT32))
    else:
        call("x86.sse2.pause")


def _take_tasks(board: Value, me: Value, scratch: Value) -> Value:
    """Run tasks until none is left to begin, and count them."""
    done, count = Variable(0), _peek(board + THREADS)
    with when(me < count), loop(0, count) as i:
        place = board + SEATS + (me + i) % count * ROW + RANGE
        seen = Variable(0)

        def has_task() -> Value:
            seen.set(word := _peek(place))
            return word % 2**32 < word // 2**32

        with as_long_as(has_task):
            word = seen.get()
            swap = let(BOOL, f"cmpxchg {ir.pointer(place)}, {word}, {word + 1} seq_cst seq_cst")
            with when(let(BOOL, f"extractvalue {{i64, i1}} {swap.name}, 1")):  # the task is ours
                kernel, plan, arrays = (load(INT, board + at) for at in (KERNEL, PLAN, ARRAYS))
                call(kernel, plan, arrays, word % 2**32, scratch)
                done.set(done.get() + 1)
    with when(done.get() > 0):
        left = _atomic("sub", board + UNFINISHED, done.get()) - done.get()
        with when(left.equals(CALLER_SLEEPS)):
            call(_WAKE, load(INT, board + SEATS + ALARM))
    return done.get()


def _work(seat: Value) -> None:
    """The life of a worker."""
    me, idle = load(INT, seat + NUMBER), Variable(0)
    board = seat - me * ROW - SEATS
    with as_long_as(lambda: as_value(True, BOOL)):
        is_tired = idle.get() >= IDLE_ROUNDS
        with when(is_tired):  # said before a last look at the board, so that no job is missed
            _atomic("xchg", seat + IS_ASLEEP, 1)
        done = _take_tasks(board, me, load(INT, seat + SCRATCH))
        with when(is_tired):
            call(_SLEEP, load(INT, seat + ALARM), 1)
        idle.set(idle.get() + 1)
        with when(is_tired | (done > 0)):
            idle.set(0)
        with loop(0, 16):
            _pause()
        call(_GIVE_WAY)


def _launch(
    kernel: Value, plan: Value, arrays: Value, tasks: Value, scratch: Value, board: Value,
    count: Value,
) -> None:  # fmt: skip
    """Run all the tasks on `count` threads, or alone if another caller has the workers."""
    is_shared = Variable(False, BOOL)
    with when((tasks > 1) & (count > 1)):
        is_shared.set(_atomic("xchg", board + IS_TAKEN, 1).equals(0))
    with when(~is_shared.get()), loop(0, tasks) as task:
        call(kernel, plan, arrays, task, scratch)
    with when(is_shared.get()):
        for at, x in ((KERNEL, kernel), (PLAN, plan), (ARRAYS, arrays), (THREADS, count)):
            ir.store(x, board + at)
        ir.store(tasks, board + UNFINISHED)
        with loop(0, count) as i:
            seat = board + SEATS + i * ROW
            first, end = ((tasks * j + count - 1) // count for j in (i, i + 1))
            _atomic("xchg", seat + RANGE, end * 2**32 + first)
            with when(first < end), when(_atomic("xchg", seat + IS_ASLEEP, 0) > 0):
                call(_WAKE, load(INT, seat + ALARM))
        _take_tasks(board, as_value(0), scratch)
        _wait_for_workers(board)
        _atomic("xchg", board + IS_TAKEN, 0)


def _wait_for_workers(board: Value) -> None:
    """A worker that is late may have lost its core. By sleeping, the caller offers its own."""
    waited = Variable(0)
    with as_long_as(lambda: (_peek(board + UNFINISHED) > 0) & (waited.get() < PATIENCE)):
        _pause()
        waited.set(waited.get() + 1)
    with when(_atomic("add", board + UNFINISHED, CALLER_SLEEPS) > 0):
        call(_SLEEP, load(INT, board + SEATS + ALARM), 1)


def _page_aligned(size: int) -> tuple[int, object]:
    """The address of zeros, and the array that keeps them."""
    memory = np.zeros(size + 4096, np.uint8)
    return memory.ctypes.data + -memory.ctypes.data % 4096, memory


def lasting_memory(size: int) -> int:
    """The address of zeros that are never freed: workers outlive the interpreter."""
    address, memory = _page_aligned(size)
    _python.Py_IncRef(ctypes.py_object(memory))
    return address


def _new_alarm() -> int:
    lock: int = _new_lock()
    _acquire(lock, 1)
    return lock


class _Crew:
    """The board, and the workers that have been started so far."""

    def __init__(self) -> None:
        self.board = lasting_memory(SEATS + MOST_THREADS * ROW)
        _word.from_address(self.board + SEATS + ALARM).value = _new_alarm()
        self.size = 1  # the caller
        self.lock = threading.RLock()

    def grow(self, count: int) -> None:
        with self.lock:
            while (number := self.size) < count:
                self.size += 1  # first, so that no seat is filled twice, even after Ctrl-C
                seat = self.board + SEATS + number * ROW
                _word.from_address(seat + NUMBER).value = number
                _word.from_address(seat + ALARM).value = _new_alarm()
                _word.from_address(seat + SCRATCH).value = lasting_memory(SCRATCH_BYTES)
                _start_thread(_WORK, seat)  # if that fails, the others take its tasks


class _Caller(threading.local):
    def __init__(self) -> None:
        self.scratch = _page_aligned(SCRATCH_BYTES)


_WORK = build(_work, 1)
Launcher = ctypes.CFUNCTYPE(None, _word, _word, ctypes.py_object, *[_word] * 4)
LAUNCH = build(_launch, 7)
_LAUNCH = Launcher(LAUNCH)
_crew, _caller, _thread_limit = _Crew(), _Caller(), limit.reader()
if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=lambda: _Crew.__init__(_crew))


def run(kernel: int, plan: int, arrays: tuple[Any, ...], tasks: int, launch: Any = _LAUNCH) -> None:
    """Call the kernel for each task in `range(tasks)`, in any order. `plan` is an address.

    This is one native call, so Ctrl-C takes effect after it, when no thread uses the arrays.
    """
    count = _thread_limit() if tasks > 1 else 1
    if count > _crew.size:
        count = min(count, MOST_THREADS)
        _crew.grow(count)
    scratch, _kept = _caller.scratch  # or a program that is ending would free it meanwhile
    launch(kernel, plan, arrays, tasks, scratch, _crew.board, count)
