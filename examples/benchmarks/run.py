"""Time tinygrad_edu beside PyTorch and JAX, print the tables, and draw the chart.

It needs the `benchmark` extra, and Linux or macOS. `--only vision` also needs torchvision.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median

import shapes
import workloads
from other_workloads import OTHER, VISION
from processes import NUMPY_ALONE, from_start_to_end, in_turns, start
from products import PRODUCTS

OURS = "tinygrad_edu"
LIBRARIES = ("torch", OURS, NUMPY_ALONE)
REPLAYED = f"{OURS}.replay"
COLUMNS = ("Workload", "PyTorch", "Ours", "Speed-up", "NumPy alone", "Peak MB, ours / PyTorch")


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def beside(name, theirs, ours, alone):
    times = duration(theirs.seconds), duration(ours.seconds)
    memory = f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}"
    return name, *times, f"{ours.speed_up:.2f}×", f"{alone.speed_up:.2f}×", memory


def chosen(names, args):
    return [name for name in names if not args.workloads or name in args.workloads]


def standard(args):
    heading("One training step", *COLUMNS, "Our first step", "Replayed", "Its peak MB")
    for name in chosen(workloads.STANDARD, args):
        *timings, replayed = in_turns((*LIBRARIES, REPLAYED), name, args.rounds)
        cells = f"{replayed.speed_up:.2f}×", f"{replayed.megabytes:.0f}"
        row(*beside(name, *timings), duration(timings[1].first_step), *cells)


def families(args):
    heading(f"{args.shapes} drawn shapes of each", "Family", "Speed-up", "NumPy alone", "Replayed")
    medians = {}
    for name in chosen(workloads.STANDARD, args):
        drawn = [shapes.draw(name, args.seed + i) for i in range(args.shapes)]
        timings = [in_turns((*LIBRARIES, REPLAYED), name, args.rounds, **s)[1:] for s in drawn]
        ratios = [[timing.speed_up for timing in path] for path in zip(*timings, strict=True)]
        row(name, *[f"{median(r):.2f}× ({min(r):.2f} to {max(r):.2f})" for r in ratios])
        medians[name] = [median(r) for r in ratios]
    return medians


def script(args):
    heading("A whole script", *COLUMNS)
    timings = from_start_to_end(LIBRARIES, "script", args.rounds, folder=args.data)
    row(*beside("script", *timings))
    return {"script": [timing.speed_up for timing in timings[1:]]}


def imports(args):
    libraries = (OURS, "torch", "numpy")
    heading("Import", *libraries)
    row(*[duration(t.seconds) for t in from_start_to_end(libraries, "import", 2 * args.rounds)])


def compilers(args):
    libraries = {"Replayed": REPLAYED, "torch.compile": "torch.compile", "JAX with jit": "jax"}
    heading("A compiled step, and the time to the first", "Workload", *libraries)
    for name in chosen(["online", "mlp", "wide", "gpt"], args):
        timings = in_turns([*libraries.values()][: 2 if name == "gpt" else 3], name, args.rounds)
        row(name, *[f"{duration(t.seconds)}, after {duration(t.first_step)}" for t in timings])


def products(args):
    heading("The matrix products alone", "Workload", "PyTorch", "Ours", "NumPy alone")
    for name in chosen(PRODUCTS, args):
        timings = in_turns(LIBRARIES, f"products:{name}", args.rounds)
        row(name, *[duration(timing.seconds) for timing in timings])


def other(args):
    heading("Other workloads", *COLUMNS)
    for name in chosen(OTHER, args):
        row(*beside(name, *in_turns(LIBRARIES, name, args.rounds)))


def vision(args):
    heading("Twenty batches of MNIST", *COLUMNS)
    for name in VISION:
        row(*beside(name, *in_turns(LIBRARIES, name, args.rounds, folder=args.data)))


def tenfold(args):
    heading("Ten times the work", "Workload", "Our time grows", "Our memory grows")
    floor = from_start_to_end([OURS], "import", 1)[0].megabytes
    for name, (base, _) in workloads.TENFOLD.items():
        small, large = (in_turns([OURS], each, args.rounds)[0] for each in (base.__name__, name))
        before, after = small.megabytes - floor, large.megabytes - floor
        row(name, f"{large.seconds / small.seconds:.1f}×", f"{before:.0f} to {after:.0f} MB")


def busy(args):
    heading("While another process holds one core", *COLUMNS)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            for name in chosen(["mlp", "wide", "cnn", "gpt", "lstm"], args):
                row(*beside(name, *in_turns(LIBRARIES, name, args.rounds)))
        finally:
            rival.kill()


def draw(speed_ups, path):
    from matplotlib.figure import Figure  # late, or its memory would count in each child's peak

    figure = Figure((7, 1.2 + 0.6 * len(speed_ups)), layout="constrained")
    axes = figure.subplots()
    paths = [(2, "replayed", "#ff7f0e"), (0, "with llvmlite", "#1f77b4")]
    for order, (i, label, colour) in enumerate([*paths, (1, "on NumPy alone", "#aec7e8")]):
        measured = {at: each[i] for at, each in enumerate(speed_ups.values()) if i < len(each)}
        places = [at + 0.28 * (order - 1) for at in measured]
        lengths = [ratio - 1 for ratio in measured.values()]
        bars = axes.barh(places, lengths, 0.28, left=1, color=colour, label=label)
        axes.bar_label(bars, [f" {ratio:.1f}× " for ratio in measured.values()], fontsize=8)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(speed_ups)), list(speed_ups))
    axes.axvline(1, color="black", linestyle="--", linewidth=1, zorder=0)
    axes.invert_yaxis()
    axes.margins(x=0.1, y=0.02)
    axes.set(title="Speed beside PyTorch on a CPU", xlabel="PyTorch's time / ours (1 is level)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


USUAL = (standard, families, script, imports, compilers, products, other, tenfold, busy)
PARTS = {part.__name__: part for part in (*USUAL, vision)}


def main():
    sys.stdout.reconfigure(errors="replace")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=[p.__name__ for p in USUAL])
    parser.add_argument("--workloads", nargs="+", help="time only the rows with these names")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each library")
    parser.add_argument("--shapes", type=int, default=5, help="drawn for each family")
    parser.add_argument("--seed", type=int, default=0, help="of the first drawn shape")
    parser.add_argument("--data", default="data", help="MNIST's folder; downloaded if absent")
    parser.add_argument("--chart", type=Path, default=Path("out", "speed.png"))
    args = parser.parse_args()
    print(start("machine.py").communicate()[0])  # as the measuring processes see it
    speed_ups = {}
    for part in args.only:
        speed_ups |= PARTS[part](args) or {}
    if speed_ups:
        draw(speed_ups, args.chart)


if __name__ == "__main__":
    main()
