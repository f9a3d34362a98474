"""Large arrays, a block at a time.

A formula of several steps passes over its arrays once per step. On a block that fits in the
cache, only the first pass waits for memory, and the blocks can go to different cores.
"""

import functools
import operator
from collections.abc import Callable

import numpy as np
from numpy import ndarray

from ..arrays import Array, Value
from .threads import in_parallel

BLOCK = 1 << 17  # elements


def spans(length: int, step: int) -> list[slice]:
    """`range(length)` as equal slices of at most `step`, or of 1. Two threads get as many each."""
    count = -(-length // max(step, 1))
    count += count % 2 if 1 < count < length else 0
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def in_blocks(change: Callable[..., object], out: Array, *rest: Value) -> Array:
    """`change(out, *rest)`, for a function that works in place and treats each row on its own.
    Arguments with a row for each of `out`'s are cut up with it. The others broadcast."""
    if out.size < 2 * BLOCK:
        change(out, *rest)
        return out
    is_cut = [type(x) is ndarray and x.ndim == out.ndim and len(x) == len(out) for x in rest]

    if len(out) > 8:  # NumPy is slow to repeat a short run, so spell out one whole row
        rest = tuple(x if cut else _as_row(x, out) for x, cut in zip(rest, is_cut, strict=True))

    def change_rows(rows: slice) -> None:
        change(out[rows], *[x[rows] if cut else x for x, cut in zip(rest, is_cut, strict=True)])

    in_parallel(change_rows, spans(len(out), BLOCK * len(out) // out.size))
    return out


def _as_row(x: Value, like: Array) -> Value:
    if type(x) is not ndarray or x.size == 1:
        return x
    row = np.empty_like(like[:1], x.dtype)
    row[...] = x
    return row


def blockwise(formula: Callable[..., Value], ufunc: np.ufunc | None = None) -> Callable[..., Value]:
    """Speed up a pointwise formula whose result is like its first argument. Tensors and small
    arrays go straight through. A `ufunc` that does the same can write its result in place."""

    def fill(part: Array, *args: Value) -> None:
        if ufunc:
            ufunc(*args, part)
        else:
            part[...] = formula(*args)

    @functools.wraps(formula)
    def apply(x: Value, *rest: Value) -> Value:
        is_large = type(x) is ndarray and x.size >= 2 * BLOCK
        if not is_large or x.strides[0] < max(x.strides) or 0 in x.strides:
            return formula(x, *rest)
        return in_blocks(fill, np.empty_like(x), x, *rest)

    return apply


minus, times = blockwise(operator.sub, np.subtract), blockwise(operator.mul, np.multiply)


def rowwise(formula: Callable[..., Value]) -> Callable[..., Value]:
    """`blockwise`, for a formula that works along the axes that are its last argument."""
    in_rows = blockwise(formula)

    @functools.wraps(formula)
    def apply(x: Value, *rest: Value) -> Value:
        can_cut = 0 not in rest[-1] and type(x) is ndarray and x.flags.c_contiguous
        return (in_rows if can_cut else formula)(x, *rest)

    return apply
