"""Deep graphs, wide graphs, long loops and long training, with the garbage collector off.

Each runs at a tenth of its size and then in full. If time and memory are linear, both grow
tenfold; training's memory should not grow at all. Memory is counted in Python's own blocks.
"""

import argparse
import gc
import sys
import time

import tinygrad_edu as tg
from tinygrad_edu import nn


def deep(size):
    y = tg.ones(1, requires_grad=True)
    for _ in range(size):
        y = y + 1
    return y


def wide(size):
    x = tg.ones(1, requires_grad=True)
    return tg.stack([x * i for i in range(size)]).sum()


def read_rows(size):
    return sum(row.sum() for row in tg.ones(size, 16, requires_grad=True))


def assign_rows(size):
    x, y = tg.ones(16, requires_grad=True), tg.zeros(size, 16)
    for i in range(size):
        y[i] = y[i - 1] + x
    return y.sum()


def add_to_rows(size):
    x, y = tg.ones(16, requires_grad=True), tg.zeros(size, 16)
    for i in range(size):
        y[i] += x
    return y.sum()


def train(steps):
    model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(inplace=True), nn.Linear(16, 4))
    optimizer = tg.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    x, labels = tg.randn(4, 8), tg.arange(4)
    for _ in range(steps):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), labels).backward()
        optimizer.step()
    return model(x).sum()


def measure(build, size):
    """Seconds to build, run backward and free, then the blocks that were held and are left."""
    start, blocks = time.process_time(), sys.getallocatedblocks()
    result = build(size)
    built, held = time.process_time(), sys.getallocatedblocks() - blocks
    result.backward()
    walked = time.process_time()
    del result
    seconds = built - start, walked - built, time.process_time() - walked
    return seconds, (held, sys.getallocatedblocks() - blocks)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    gc.disable()
    columns = "size", "build s", "backward s", "free s", "blocks held", "blocks left"
    print(" " * 12 + "".join(f"{name:>13}" for name in columns))
    for build in (deep, wide, read_rows, assign_rows, add_to_rows, train):
        full = 1_000_000 if build is deep else 100_000
        for size in (full // 10, full):
            seconds, blocks = measure(build, size)
            cells = [f"{size:13,}", *(f"{s:13.2f}" for s in seconds), *(f"{n:13,}" for n in blocks)]
            print(f"{build.__name__:12}" + "".join(cells), flush=True)


if __name__ == "__main__":
    main()
