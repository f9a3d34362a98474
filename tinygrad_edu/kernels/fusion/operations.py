"""Each step as a NumPy call that writes to a given array, going round NumPy's slow spots."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..special import write_erf
from .program import FOLDS, Array, Shape, Step

RUN = 128  # terms that are added one after another. Rounding error grows with their number.
ROW = 4096  # along a row, BLAS keeps many sums side by side


def operation(steps: Sequence[Step], i: int) -> Callable[..., object]:
    """A function of a pointwise step's operands and then its result. Unless it is a ufunc, the
    result must have memory of its own."""
    step = steps[i]
    has_number = any(steps[j].dtype is None for j in step.operands)
    if step.op == "cast":
        return copy
    if step.op == "erf":
        return write_erf
    if step.exponent is not None:
        return functools.partial(_power, step.exponent)
    if step.op == "where":
        return _where
    if step.op in ("maximum", "minimum"):
        ufunc = getattr(np, step.op)
        return functools.partial(_with_number, ufunc) if has_number else _writing(ufunc)
    function: np.ufunc = getattr(np, step.op)
    return function


def copy(x: Any, out: Array) -> None:
    out[...] = x


def _writing(ufunc: np.ufunc) -> Callable[..., object]:
    return lambda a, b, out: ufunc(a, b, out=out)


def _with_number(ufunc: np.ufunc, a: Any, b: Any, out: Array) -> None:
    """`np.maximum(x, 0)` is five times slower than with an array of zeros."""
    if type(a) is np.ndarray:
        out[...] = b
        ufunc(a, out, out=out)
    else:
        out[...] = a
        ufunc(out, b, out=out)


def _power(exponent: float, x: Array, _: float, out: Array) -> None:
    """`np.power` is slow, and on negative numbers very slow."""
    if exponent == 0.5:
        np.sqrt(x, out)
    elif exponent == -0.5:
        np.power(x, exponent, out)
    elif exponent == 1:
        copy(x, out)
    else:
        first = np.reciprocal(x, out) if exponent < 0 else np.square(x, out)
        if exponent not in (-1, 2):
            np.multiply(first, x if exponent == 3 else first, out)


def _where(condition: Any, a: Any, b: Any, out: Array) -> None:
    """`np.where` branches on each element, which is slow. On the bits, b ^ (a ^ b) · condition is
    the same, and unlike a product of floats it keeps a NaN on its own side."""
    if out.dtype.kind != "f":
        return copy(np.where(condition, a, b), out)
    bits = out.view(f"i{out.itemsize}")
    a, b = np.asarray(a, out.dtype).view(bits.dtype), np.asarray(b, out.dtype).view(bits.dtype)
    condition = np.asarray(condition, bool)
    if b.ndim == 0 and not b:
        np.multiply(a, condition, bits)
    elif a.ndim == 0 and not a:
        np.multiply(b, ~condition, bits)
    else:
        np.bitwise_xor(a, b, bits)
        bits *= condition
        bits ^= b


def fold(op: str, axes: Shape, x: Array, out: Array) -> None:
    """`out[...] = x.op(axes, keepdims=True)`."""
    if FOLDS[op] is not np.add or x.dtype.kind != "f":
        FOLDS[op].reduce(x, axes, out.dtype, out=out, keepdims=True)
        return
    end = start = axes[-1] + 1
    while start - 1 in axes:
        start -= 1
    sums = _sum_between(x, start, end).reshape(x.shape[:start] + out.shape[start:])
    if start > axes[0]:
        sums = np.add.reduce(sums, axes, np.float64, keepdims=True)
    if op == "mean":
        np.divide(sums, x.size // out.size, out)
    else:
        out[...] = sums


def _sum_between(x: Array, start: int, end: int) -> Any:
    """The sum over neighbouring axes, as a product with ones, which BLAS does quickly."""
    terms, columns = math.prod(x.shape[start:end]), math.prod(x.shape[end:])
    outer = (-1,) if x.flags.c_contiguous else x.shape[:start]
    x, ones = x.reshape(*outer, terms, columns), _ones(x.dtype)
    if columns == 1:
        rows = x[..., 0] if x.strides[-2] == x.itemsize else x[..., 0].copy()
        return rows @ ones[:terms] if terms <= ROW else rows.sum(-1)  # NumPy adds rows in pairs
    runs = [x[..., first : first + RUN, :] for first in range(0, terms, RUN)]
    return functools.reduce(np.add, [ones[: run.shape[-2]] @ run for run in runs])


@functools.cache
def _ones(dtype: np.dtype[Any]) -> Array:
    return np.ones(ROW, dtype)
