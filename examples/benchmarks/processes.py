"""Each library is timed in a Python process of its own, and they take turns.

A machine's speed can drift by a factor of two within seconds. So the processes stay alive, each
turn is short, and a speed-up is the median of the ratios between neighbouring turns.
"""

import contextlib
import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

# Where these are set, they hold BLAS to an older CPU's code, or make every import compile afresh.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
NUMPY_ALONE = "tinygrad_edu without its compiler"


class Timing(NamedTuple):
    seconds: float  # of a step
    speed_up: float  # over the first library in the comparison
    megabytes: float
    first_step: float  # seconds, with any compiling


def start(script, *arguments, **variables):
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    variables |= {key: value for key, value in os.environ.items() if key not in UNSET}
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, encoding="utf-8")


def _measuring(library, name, keywords):
    arguments = name, json.dumps(keywords)
    if library == NUMPY_ALONE:
        return start("measure.py", "tinygrad_edu", *arguments, TINYGRAD_EDU_COMPILER="off")
    return start("measure.py", library, *arguments)


def _turn(process):
    time.sleep(0.05)  # for the last library's threads to stop spinning
    print(file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def in_turns(libraries, name, rounds, **keywords):
    """A `Timing` of one step for each library."""
    with contextlib.ExitStack() as running:
        processes, firsts = [], []
        for library in libraries:
            processes.append(running.enter_context(_measuring(library, name, keywords)))
            firsts.append(json.loads(processes[-1].stdout.readline()))
        turns = [[_turn(process) for process in processes] for _ in range(rounds + 1)]
    return _timings(name, firsts, turns[1:], tolerance=1e-4)  # the first round warms up


def from_start_to_end(libraries, name, rounds, **keywords):
    """A `Timing` for each library of "script", as a whole process, or of "import"."""

    def run(library):
        began = time.perf_counter()
        result = json.loads(_measuring(library, name, keywords).communicate()[0])
        return result | {"seconds": time.perf_counter() - began} if name == "script" else result

    runs = [[run(library) for library in libraries] for _ in range(rounds + 1)]
    return _timings(name, runs[0], runs[1:], tolerance=0.02)  # after 2,814 steps


def _timings(name, firsts, rounds, tolerance):
    losses = [first["loss"] for first in firsts]
    if not all(math.isclose(loss, losses[0], rel_tol=tolerance) for loss in losses):
        raise SystemExit(f"{name}: the losses differ: {losses}")
    return [
        Timing(
            seconds=median(each[i]["seconds"] for each in rounds),
            speed_up=median(each[0]["seconds"] / each[i]["seconds"] for each in rounds),
            megabytes=rounds[-1][i]["megabytes"],
            first_step=first["seconds"],
        )
        for i, first in enumerate(firsts)
    ]
