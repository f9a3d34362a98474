"""One workload under one library, in this process. Every answer is a line of JSON.

    python examples/benchmarks/measure.py tinygrad_edu gpt '{"batch": 5}'

It first gives the loss of one step. Then, for each line that it reads, it takes a turn: it runs
steps for a while, and gives their median time.
"""

import importlib
import json
import resource
import statistics
import sys
import time

import workloads
from other_workloads import OTHER, VISION
from products import products

TURN = 0.2  # seconds


def build(library, name, keywords):
    if library == "jax":
        importlib.import_module("tinygrad_edu").manual_seed(0)
        return getattr(importlib.import_module("jax_workloads"), name)()
    library, _, wrapper = library.partition(".")  # as in tinygrad_edu.replay and torch.compile
    torch = importlib.import_module(library)
    if wrapper:
        return getattr(torch, wrapper)(build(library, name, keywords))
    torch.manual_seed(0)
    if name.startswith("products:"):
        return products(torch, name.removeprefix("products:"))
    larger = {key: pair[1] for key, pair in workloads.TENFOLD.items()}
    return (workloads.STANDARD | OTHER | VISION | larger)[name](torch, **keywords)


def timed(function, *args, **keywords):
    start = time.perf_counter()
    result = function(*args, **keywords)
    return time.perf_counter() - start, result


def take_turn(step):
    times, end = [], time.perf_counter() + TURN
    while len(times) < 3 or time.perf_counter() < end:
        times.append(timed(step)[0])
    return statistics.median(times)


def answer(seconds, loss=0):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps(dict(seconds=seconds, loss=loss, megabytes=megabytes)), flush=True)


if __name__ == "__main__":
    library, name, *rest = sys.argv[1:]
    keywords = json.loads(rest[0]) if rest else {}
    if name == "script":
        answer(*timed(workloads.script, importlib.import_module(library), **keywords))
    elif name == "import":
        answer(timed(importlib.import_module, library)[0])
    else:
        step = build(library, name, keywords)
        seconds, loss = timed(step)
        if "." in library:  # these compile over several calls
            seconds += sum(timed(step)[0] for _ in range(3))
        answer(seconds, loss.item())
        for _ in sys.stdin:
            answer(take_turn(step))
