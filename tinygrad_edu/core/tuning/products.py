"""Matrix products, with a part of the result for each core."""

import itertools
import os

import numpy as np

from ..arrays import Array, Value
from .threads import in_parallel

CORES = os.cpu_count() or 1
# Counted in multiplications:
TINY = 1 << 18  # below this, BLAS starts no threads of its own
WORTH_A_THREAD = 5 << 20
HEAD_START = 4 << 20  # what the calling thread gets through while the others wake up


def shared_product(a: Array, b: Array) -> Value:
    """`a @ b`"""
    batch = a.shape[:-2]
    if batch != b.shape[:-2]:
        batch = np.broadcast_shapes(batch, b.shape[:-2])
    out = np.empty((*batch, a.shape[-2], b.shape[-1]), a.dtype)

    work = out.size * a.shape[-1]
    if work < 2 * WORTH_A_THREAD:
        jobs = [(a, b, out)]
    elif batch and a.ndim == b.ndim and len(a) == len(b) > 1:
        jobs = [(a[at], b[at], out[at]) for at in _parts(len(out), work)]
    elif a.shape[-2] >= b.shape[-1]:
        jobs = [(a[..., at, :], b, out[..., at, :]) for at in _parts(a.shape[-2], work)]
    else:
        jobs = [(a, b[..., at], out[..., at]) for at in _parts(b.shape[-1], work)]
    multiply = np.multiply if a.shape[-1] == b.shape[-2] == 1 else np.matmul  # an outer product
    in_parallel(lambda job: multiply(*job), jobs)
    return out


def _parts(length: int, work: int) -> list[slice]:
    """The first part is the caller's. It is larger, so that the caller need not wait at the end."""
    count = min(CORES, length, work // WORTH_A_THREAD)
    each = (work - HEAD_START) // count
    ends = [length - length * each * later // work for later in reversed(range(count))]
    return list(itertools.starmap(slice, itertools.pairwise([0, *ends])))
