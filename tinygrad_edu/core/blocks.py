"""Large arrays, a block at a time.

A formula of several steps passes over its arrays once per step. On a block that fits in the
cache, only the first pass waits for memory, and the blocks can go to different cores.
"""

import functools
import math
import os
from collections.abc import Callable

import numpy as np
from numpy import ndarray

from .arrays import Array, Value
from .threads import in_parallel

BLOCK = 1 << 16  # elements
TINY = 1 << 18  # multiplications, below which BLAS starts no threads of its own
WORTH_A_THREAD = 1 << 23  # multiplications
CORES = os.cpu_count() or 1

# glibc hands large freed arrays back to the system, and the next training step then pays a page
# fault for every 4 KB. Its idea of large follows the largest that it has freed, so free a large
# one now. The memory is never touched.
np.empty(31 << 20, np.uint8)


def spans(length: int, step: int) -> list[slice]:
    """`range(length)` as equal slices of at most `step`, or of 1."""
    count = -(-length // max(step, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def _flattened(arrays: list[Array]) -> list[Array] | None:
    """Flat views, if the arrays have one shape and lie in memory without gaps, in one order."""
    order = sorted(range(arrays[0].ndim), key=lambda axis: -arrays[0].strides[axis])
    if all(a.shape == arrays[0].shape and a.transpose(order).flags.c_contiguous for a in arrays):
        return [array.transpose(order).reshape(-1) for array in arrays]
    return None


def in_blocks(change: Callable[..., object], *arrays: Array) -> None:
    """`change(*arrays)`, for a pointwise function that works in place."""
    if arrays[0].size < 2 * BLOCK or (flat := _flattened(list(arrays))) is None:
        change(*arrays)
    else:
        in_parallel(lambda at: change(*[a[at] for a in flat]), spans(arrays[0].size, BLOCK))


def blockwise(formula: Callable[..., Value]) -> Callable[..., Value]:
    """Speed up a pointwise function whose result is like its first argument. The arrays come
    first and any settings last. Tensors and small arrays go straight through."""

    @functools.wraps(formula)
    def apply(x: Value, *rest: Value) -> Value:
        if type(x) is not ndarray or x.size < 2 * BLOCK:
            return formula(x, *rest)
        others = [value for value in rest if type(value) is ndarray]
        settings = rest[len(others) :]
        out = np.empty_like(x)
        in_blocks(lambda out, *xs: np.copyto(out, formula(*xs, *settings)), out, x, *others)
        return out

    return apply


def shared_product(a: Array, b: Array) -> Value:
    """`a @ b`, with a part of the result for each core."""
    if a.ndim == 1:
        return shared_product(a[None], b)[0]
    batch = (
        a.shape[:-2]
        if a.shape[:-2] == b.shape[:-2]
        else np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    )
    out = np.empty((*batch, a.shape[-2], b.shape[-1]), a.dtype)
    count = min(CORES, out.size * a.shape[-1] // WORTH_A_THREAD)
    jobs = [(a, b, out)]
    if count > 1 and batch and len(a) == len(b) > 1 and a.ndim == b.ndim:
        jobs = [(a[at], b[at], out[at]) for at in spans(len(out), math.ceil(len(out) / count))]
    elif count > 1 and a.shape[-2] >= b.shape[-1]:
        rows = spans(a.shape[-2], math.ceil(a.shape[-2] / count))
        jobs = [(a[..., at, :], b, out[..., at, :]) for at in rows]
    elif count > 1:
        columns = spans(b.shape[-1], math.ceil(b.shape[-1] / count))
        jobs = [(a, b[..., at], out[..., at]) for at in columns]
    multiply = np.multiply if a.shape[-1] == b.shape[-2] == 1 else np.matmul  # an outer product
    in_parallel(lambda job: multiply(*job), jobs)
    return out
