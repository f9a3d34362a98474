"""Matrix products, with a part of the result for each core."""

import functools
import itertools
import math
import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array, Shape, Value
from .blas import has_direct_kernel
from .threads import in_parallel

Part: TypeAlias = tuple[Array, Array, Array]  # a, b, and where a @ b goes

CORES = os.cpu_count() or 1
NARROW = 64  # rows or columns
# Counted in multiplications:
TINY = 1 << 18  # below this, BLAS starts no threads of its own,
LONG_DOT = 10_000  # unless it is one dot product of more than this
DIRECT = 10**6  # up to this, its direct kernel is used
WORTH_A_THREAD = 5 << 20
HEAD_START = 4 << 20  # what the calling thread gets through while the others wake up


def shared_product(a: Array, b: Array) -> Value:
    """`a @ b`"""
    out, parts = parts_of_product(a, b)
    in_parallel(multiply_part, parts)
    return out


def parts_of_product(a: Array, b: Array) -> tuple[Array, list[Part]]:
    """Room for `a @ b`, and the smaller products that fill it."""
    shape, keys = _plan(a.shape, b.shape)
    out = np.empty(shape, a.dtype)
    return out, [(a[i], b[j], out[k]) for i, j, k in keys] if keys else [(a, b, out)]


@functools.lru_cache(maxsize=256)
def _plan(a: Shape, b: Shape) -> tuple[Shape, Sequence[tuple[Any, Any, Any]]]:
    """The result's shape, and for each core an index into a, b and the result. None of those if
    the work is too little to share."""
    shape = (*np.broadcast_shapes(a[:-2], b[:-2]), a[-2], b[-1])
    work = math.prod(shape) * a[-1]
    if work < 2 * WORTH_A_THREAD:
        return shape, []
    if len(a) == len(b) > 2 and a[0] == b[0] > 1:
        return shape, [(at, at, at) for at in _parts(a[0], work)]
    if a[-2] >= b[-1]:
        return shape, [(np.s_[..., at, :], ..., np.s_[..., at, :]) for at in _parts(a[-2], work)]
    return shape, [(..., np.s_[..., at], np.s_[..., at]) for at in _parts(b[-1], work)]


def _parts(length: int, work: int) -> list[slice]:
    """The first part is the caller's. It is larger, so that the caller need not wait at the end."""
    count = min(CORES, length, work // WORTH_A_THREAD)
    each = (work - HEAD_START) // count
    ends = [length - length * each * later // work for later in reversed(range(count))]
    return list(itertools.starmap(slice, itertools.pairwise([0, *ends])))


def multiply_part(part: Part) -> None:
    """`out[...] = a @ b`, in this thread.

    BLAS first copies both matrices into a layout of its own. If the result is narrow, that takes
    nearly as long as multiplying, so it is cut into strips small enough to be spared the copy.
    """
    a, b, out = part
    rows, columns = out.shape[-2:]
    if a.shape[-1] == b.shape[-2] == 1:
        np.multiply(a, b, out)  # an outer product
        return
    if rows <= NARROW < columns:
        a, b, out, rows, columns = b.mT, a.mT, out.mT, columns, rows
    are_dots = a.strides[-1] == b.strides[-2]
    if not (height := _strip_height(rows, a.shape[-1], columns, are_dots)):
        np.matmul(a, b, out)
        return
    if rest := rows % height:
        np.matmul(a[..., -rest:, :], b, out[..., -rest:, :])
        a, out = a[..., :-rest, :], out[..., :-rest, :]
    np.matmul(_strips(a, height), b[..., None, :, :], _strips(out, height))


@functools.lru_cache(maxsize=256)
def _strip_height(rows: int, inner: int, columns: int, are_dots: bool) -> int:
    """A power of 2, or 0 if strips would not help."""
    if not (1 < columns <= NARROW and inner and has_direct_kernel()):
        return 0
    most = DIRECT // (inner * columns)
    if are_dots:  # both run along the inner size in memory. That kernel takes only small results.
        most = min(most, 1200 // columns) if inner >= 256 else 0
    return 1 << (most.bit_length() - 1) if 8 <= most < rows else 0


def _strips(x: Array, height: int) -> Array:
    return x.reshape(*x.shape[:-2], x.shape[-2] // height, height, x.shape[-1])
