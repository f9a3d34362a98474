"""Time one workload under one library, in this process, and print the result as JSON.

python examples/benchmarks/measure.py tinygrad_edu gpt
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

SECONDS = 1.0


def build(library, name, *rest):
    if library == "jax":
        importlib.import_module("tinygrad_edu").manual_seed(0)
        return getattr(importlib.import_module("jax_workloads"), name)()
    torch = importlib.import_module(library)
    torch.manual_seed(0)
    if name.startswith("products:"):
        return products(torch, name.removeprefix("products:"))
    larger = {key: pair[1] for key, pair in workloads.TENFOLD.items()}
    return (workloads.STANDARD | OTHER | VISION | larger)[name](torch, *rest)


def median_time(step):
    times, end = [], time.perf_counter() + SECONDS
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times[len(times) // 5 :])  # the first few warm up


if __name__ == "__main__":
    library, name, *rest = sys.argv[1:]
    if name == "script":
        result = {"loss": workloads.script(importlib.import_module(library), *rest)}
    elif name == "import":
        result = {"loss": 0, "seconds": -time.perf_counter()}
        importlib.import_module(library)
        result["seconds"] += time.perf_counter()
    else:
        step = build(library, name, *rest)
        result = {"loss": step().item(), "seconds": median_time(step)}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps(result | {"megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10)}))
