"""Time single ops, forward and backward, beside PyTorch.

    python examples/benchmarks/per_op.py            every op
    python examples/benchmarks/per_op.py sum sort   those whose text has one of these words

Each library runs in its own process, in turns, with its default threads. A cell holds our time in
microseconds and then PyTorch's time divided by ours, so above 1× we are the faster.
"""

import argparse
import importlib.util
import json
import math
import statistics
import sys
import time

import numpy as np
from processes import start as start_script

LIBRARIES = ["tinygrad_edu", "torch"]
SHAPES = [(2, 5), (100, 100), (1000, 1000)]

# x and y are float32 matrices in (0, 1) that require grad, and `row` is one more row of them.
# `mask` is true at a random half of x, `rows` has an index for each row, `columns` one in each.
OPS = """
x + y; x + row; x * y; x * 2.0; x / y; x ** 2; x ** y; x.exp(); x.log(); x.sqrt(); x.sin()
x.tanh(); x.sigmoid(); x.erf(); x.relu(); x.abs(); x.clamp(0.2, 0.8); x.maximum(y); x > y
torch.where(mask, x, y); x.masked_fill(mask, 0.0); x.double()
x.sum(); x.sum(0); x.sum(1); x.view(-1, 10).sum(1); x.mean(); x.var(1); x.std(); x.norm(); x.max()
x.max(1).values; x.view(-1, 10).amax(1); x.argmax(1); x.logsumexp(1); x.softmax(1)
x.view(-1, 10).softmax(1); x.log_softmax(1); x.cumsum(1); x.sort().values; x.topk(2).values
x.view(-1); x.T; x.T.contiguous(); row.expand_as(x); x.repeat(2, 1); torch.cat([x, y], 1)
torch.stack([x, y]); x.flip(1); x.tril(); x[1]; x[:, 1:]; x[rows]; x[mask]; x.gather(1, columns)
x @ y.T; torch.einsum("ik,jk->ij", x, y)
torch.zeros(shape); torch.rand(shape); torch.randn(shape); torch.randperm(x.numel())
"""


def inputs(torch, shape):
    random = np.random.default_rng(0)
    x, y, row = (
        torch.tensor(random.uniform(0.01, 1, size).astype("float32"), requires_grad=True)
        for size in (shape, shape, shape[1])
    )
    rows = torch.tensor(random.integers(shape[0], size=shape[0]))
    columns = torch.tensor(random.integers(shape[1], size=(shape[0], 1)))
    mask = torch.tensor(random.random(shape) < 0.5)
    return dict(torch=torch, shape=shape, x=x, y=y, row=row, rows=rows, columns=columns, mask=mask)


def measure(op, names, seconds):
    """The sum of the op's result, and the shortest forward and backward times."""
    function = eval(f"lambda: {op}", names)
    names["torch"].manual_seed(0)
    result = function()
    checksum = result.detach().double().abs().sum().item()
    gradient = names["torch"].ones(result.shape, dtype=result.dtype)
    forward, backward = [], []
    deadline = time.perf_counter() + seconds
    while len(forward) < 3 or time.perf_counter() < deadline:
        names["x"].grad = names["y"].grad = names["row"].grad = result = None
        start = time.perf_counter()
        result = function()
        forward.append(time.perf_counter() - start)
        if result.requires_grad:
            start = time.perf_counter()
            result.backward(gradient)
            backward.append(time.perf_counter() - start)
    return checksum, min(forward), min(backward, default=math.nan)


def work(library, ops, seconds):
    torch = importlib.import_module(library)
    cases = [inputs(torch, shape) for shape in SHAPES]
    print(json.dumps([[measure(op, names, seconds) for names in cases] for op in ops]))


def output_of(script, *arguments):
    return start_script(script, *arguments).communicate()[0]


def in_own_process(library):
    return json.loads(output_of("per_op.py", *sys.argv[1:], "--worker", library))


def report(ops, runs):
    """`runs` is indexed by round, library, op, shape, and then checksum, forward or backward."""
    ours, theirs = runs[:, 0], runs[:, 1]
    for op, a, b in zip(ops, ours[0, ..., 0], theirs[0, ..., 0], strict=True):
        if not np.allclose(a, b, rtol=1e-4):
            sys.exit(f"the libraries disagree on {op}: {a} and {b}")
    times = np.median(ours[..., 1:], axis=0).reshape(len(ops), -1) * 1e6
    ratios = np.median(theirs[..., 1:] / ours[..., 1:], axis=0).reshape(len(ops), -1)

    titles = [f"{math.prod(shape):,} {way}" for shape in SHAPES for way in ("forward", "backward")]
    print(output_of("machine.py"))
    print(" " * 32 + "".join(f"{title:>19}" for title in titles))
    for op, row_times, row_ratios in zip(ops, times, ratios, strict=True):
        pairs = zip(row_times, row_ratios, strict=True)
        cells = ["" if math.isnan(t) else f"{t:.1f} {ratio:5.2f}×" for t, ratio in pairs]
        print(f"{op:32}" + "".join(f"{cell:>19}" for cell in cells))
    columns = [column[~np.isnan(column)] for column in ratios.T]
    means = [f"{statistics.geometric_mean(c):.2f}×" if c.size else "" for c in columns]
    print(f"{'geometric mean':32}" + "".join(f"{mean:>19}" for mean in means))


def main():
    sys.stdout.reconfigure(errors="replace")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="time only the ops that contain one of these")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each library takes")
    parser.add_argument("--seconds", type=float, default=0.05, help="for each op and size")
    parser.add_argument("--worker", choices=LIBRARIES, help=argparse.SUPPRESS)
    args = parser.parse_args()
    ops = [op.strip() for op in OPS.strip().replace("\n", ";").split(";")]
    ops = [op for op in ops if any(word in op for word in args.words or [""])]
    if not ops or args.rounds < 1:
        parser.error("nothing to time: no op contains those words, or --rounds is below 1")
    if args.worker:
        return work(args.worker, ops, args.seconds)
    if not importlib.util.find_spec("torch"):
        parser.error("this needs PyTorch. Install it with: python -m pip install torch")
    runs = [[in_own_process(library) for library in LIBRARIES] for _ in range(args.rounds)]
    report(ops, np.array(runs))


if __name__ == "__main__":
    main()
