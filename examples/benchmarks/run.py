"""Time tinygrad_edu beside PyTorch and JAX, print the tables, and draw the chart.

Each measurement has a process of its own. The libraries take turns, and a ratio is the median over
the rounds. It needs the `benchmark` extra, and Linux or macOS. `--only vision` also needs
torchvision.
"""

import argparse
import json
import math
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import workloads
from other_workloads import OTHER, VISION
from processes import run_script
from products import PRODUCTS

OURS, THEIRS = "tinygrad_edu", "torch"
TARGETS = dict(online=3, chain=1.3, mlp=1.5, wide=1.8, cnn=1.5, gpt=1.4, lstm=0.6, script=4)
PARTS = ["standard", "script", "import", "other", "tenfold", "busy"]


def measure(library, name, *rest):
    start = time.perf_counter()
    result = json.loads(run_script("measure.py", library, name, *rest))
    return {"seconds": time.perf_counter() - start} | result  # by default, the whole process


def compare(name, rounds, *rest, libraries=(OURS, THEIRS), tolerance=1e-4):
    """Each library's median seconds and megabytes, and the second's time over the first's."""
    runs = [[measure(library, name, *rest) for library in libraries] for _ in range(rounds)]
    losses = [run["loss"] for run in runs[0]]
    if not all(math.isclose(loss, losses[0], rel_tol=tolerance) for loss in losses):
        raise SystemExit(f"{name}: the losses differ: {losses}")
    seconds, megabytes = (
        [median(run[key] for run in column) for column in zip(*runs, strict=True)]
        for key in ("seconds", "megabytes")
    )
    return seconds, megabytes, median(run[1]["seconds"] / run[0]["seconds"] for run in runs)


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def beside(name, seconds, megabytes, ratio):
    memory = f"{megabytes[0]:.0f} / {megabytes[1]:.0f}"
    return name, duration(seconds[0]), duration(seconds[1]), f"{ratio:.2f}×", memory


COLUMNS = ("Workload", "Ours", "PyTorch", "Speed-up", "Peak MB, ours / PyTorch")


def standard(rounds):
    heading("One training step", *COLUMNS, "Target", "JAX", "Products alone, ours / PyTorch")
    ratios = {}
    for name in workloads.STANDARD:
        peers = (OURS, THEIRS, "jax") if name in ("online", "mlp", "wide") else (OURS, THEIRS)
        seconds, megabytes, ratios[name] = compare(name, rounds, libraries=peers)
        alone = compare(f"products:{name}", 1)[0] if name in PRODUCTS else []
        extras = ["".join(map(duration, seconds[2:])), " / ".join(map(duration, alone))]
        row(*beside(name, seconds, megabytes, ratios[name]), f"{TARGETS[name]}×", *extras)
    return ratios


def script(rounds, folder):
    heading("A whole script", *COLUMNS, "Target")
    measure(OURS, "script", folder)  # which downloads the data if it is missing
    result = compare("script", rounds, folder, tolerance=0.02)  # after 2,814 steps
    row(*beside("script", *result), f"{TARGETS['script']}×")
    return {"script": result[2]}


def imports(rounds):
    libraries = (OURS, THEIRS, "numpy")
    heading("Import", *libraries)
    row(*map(duration, compare("import", 3 * rounds, libraries=libraries)[0]))


def other(rounds):
    heading("Other shapes", *COLUMNS)
    for name in OTHER:
        row(*beside(name, *compare(name, rounds)))


def vision(rounds, folder):
    heading("Twenty batches of MNIST", *COLUMNS)
    for name in VISION:
        row(*beside(name, *compare(name, rounds, folder)))


def tenfold():
    heading("Ten times the work", "Workload", "Our time grows", "Our memory grows")
    floor = measure(OURS, "import")["megabytes"]
    for name, (base, _) in workloads.TENFOLD.items():
        small, large = measure(OURS, base.__name__), measure(OURS, name)
        before, after = (run["megabytes"] - floor for run in (small, large))
        row(name, f"{large['seconds'] / small['seconds']:.1f}×", f"{before:.0f} to {after:.0f} MB")


def busy(rounds):
    heading("While another process holds one core", *COLUMNS)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            for name in ("mlp", "wide", "cnn", "gpt", "lstm"):
                row(*beside(name, *compare(name, rounds)))
        finally:
            rival.kill()


def draw(ratios, path):
    from matplotlib.figure import Figure  # late, or its memory would count in each child's peak

    figure = Figure((7, 0.9 + 0.33 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    colours = ["#1f77b4" if ratio >= 1 else "#c1121f" for ratio in ratios.values()]
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color=colours), fmt=" %.1f×")
    axes.axvline(1, color="black", linestyle="--", linewidth=1, zorder=0)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set(title="Speed beside PyTorch on a CPU", xlabel="PyTorch's time / ours (1 is level)")
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def main():
    sys.stdout.reconfigure(errors="replace")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=[*PARTS, "vision"], default=PARTS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--data", default="data", help="MNIST's folder; downloaded if absent")
    parser.add_argument("--chart", type=Path, default=Path("out", "speed.png"))
    args = parser.parse_args()
    print(run_script("machine.py"))  # as the measuring processes see it
    parts = {
        "standard": lambda: standard(args.rounds),
        "script": lambda: script(args.rounds, args.data),
        "import": lambda: imports(args.rounds),
        "other": lambda: other(args.rounds),
        "vision": lambda: vision(args.rounds, args.data),
        "tenfold": tenfold,
        "busy": lambda: busy(args.rounds),
    }
    ratios = {}
    for part in args.only:
        ratios |= parts[part]() or {}
    if ratios:
        draw(ratios, args.chart)


if __name__ == "__main__":
    main()
