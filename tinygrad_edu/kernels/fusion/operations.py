"""Each step as a NumPy call that writes to a given array, going round NumPy's slow spots."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..special import erf
from .program import FOLDS, Array, Step

RUN = 256  # terms that are added one after another. Rounding error grows with their number.
ROW = 16 * RUN  # along a row, BLAS keeps at least 16 sums side by side


def operation(steps: Sequence[Step], i: int) -> Callable[..., object]:
    """A function of a pointwise step's operands and then its result. Unless it is a ufunc, the
    result must have memory of its own."""
    step = steps[i]
    has_number = any(steps[j].dtype is None for j in step.operands)
    if step.op == "cast":
        return copy
    if step.op == "erf":
        return lambda x, out: copy(erf(x), out)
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
    """`np.power` is quick for a few exponents. With others, negative bases are very slow."""
    if exponent in (3, 4, -2):
        base = np.reciprocal(x, out) if exponent < 0 else np.square(x, out)
        np.multiply(base, x if exponent == 3 else base, out)
    else:
        np.power(x, exponent, out)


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
    else:
        np.bitwise_xor(a, b, bits)
        bits *= condition
        bits ^= b


def fold(op: str, is_along_rows: bool, x: Array, out: Array) -> None:
    """Fold x into `out`, which is contiguous. The folded axes are x's last ones, or its first."""
    x = x.reshape(out.size, -1) if is_along_rows else x.reshape(-1, out.size)
    out, terms = out.reshape(-1), x.size // out.size
    if FOLDS[op] is not np.add or x.dtype.kind != "f":
        FOLDS[op].reduce(x, int(is_along_rows), out.dtype, out=out)
        return
    if terms <= (ROW if is_along_rows and x.flags.c_contiguous else RUN):
        np.matmul(x if is_along_rows else x.T, _ones(x.dtype)[:terms], out)  # BLAS is quick
    else:  # NumPy adds in pairs, which is accurate, but only along rows
        np.add.reduce(np.ascontiguousarray(x if is_along_rows else x.T), 1, out=out)
    if op == "mean":
        out /= terms


@functools.cache
def _ones(dtype: np.dtype[Any]) -> Array:
    return np.ones(ROW, dtype)
