"""Pointwise ops that compare or choose. The gradient goes to whichever input was chosen."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op


@op
def piecewise_constant(function: Callable[..., Value], a: Value, b: Value = None) -> Value:
    """A NumPy function with no derivative, such as a comparison."""
    return function(a) if b is None else function(a, b)


@op
def keep(x: Array, mask: Array) -> Value:
    """x where the mask is true, else 0.

    `x * mask` would turn an inf that is masked out into NaN, and `np.where` is ten times slower.
    So multiply the bits of each float, as an integer, by 1 or 0.
    """
    bits = np.int32 if x.itemsize == 4 else np.int64
    out = (
        np.empty_like(x)
        if x.shape == mask.shape
        else np.empty(np.broadcast(x, mask).shape, x.dtype)
    )
    np.multiply(x.view(bits), mask, out=out.view(bits))
    return out


keep.rule("x", "g where kept, else 0", lambda g, mask: keep(g, mask))


@op
def where(condition: Array, a: Value, b: Value) -> Value:
    return np.where(condition, a, b)


where.rule("a", "g where the condition holds, else 0", lambda g, condition: keep(g, condition))
where.rule("b", "g where the condition fails, else 0", lambda g, condition: keep(g, ~condition))


def _share(g: Value, lost: Value, tied: Value) -> Value:
    return keep(where(tied, g / 2, g), ~lost)


@op
def maximum(a: Value, b: Value) -> Value:
    return np.maximum(a, b)


maximum.rule("a", "g where a > b, g/2 where a = b", lambda g, a, b: _share(g, a < b, a == b))
maximum.rule("b", "g where b > a, g/2 where a = b", lambda g, a, b: _share(g, b < a, a == b))


@op
def minimum(a: Value, b: Value) -> Value:
    return np.minimum(a, b)


minimum.rule("a", "g where a < b, g/2 where a = b", lambda g, a, b: _share(g, a > b, a == b))
minimum.rule("b", "g where b < a, g/2 where a = b", lambda g, a, b: _share(g, b > a, a == b))


@op
def clamp(x: Array, low: Value, high: Value) -> Value:
    return x.clip(low, high)


clamp.rule("x", "g where low ≤ x ≤ high", lambda g, x, low, high: keep(g, (x >= low) & (x <= high)))
clamp.rule("low", "g where x < low", lambda g, x, low, high: keep(g, (x < low) & (low < high)))
clamp.rule("high", "g where x > high", lambda g, x, low, high: keep(g, (x > high) | (low > high)))


@op
def staircase(x: Array, function: Callable[..., Value]) -> Value:
    """A function that is flat between its steps, such as floor. Its derivative is 0."""
    return function(x)


staircase.rule("x", "0", lambda g: keep(g, np.False_))


def signum(x: Array) -> Value:
    """-1, 0 or 1. Unlike NumPy's sign, it gives 0 for NaN."""
    return np.subtract(x > 0, x < 0, dtype=np.int8).astype(x.dtype)


@op
def abs(x: Array) -> Value:
    return np.abs(x)


abs.rule("x", "g · sign(x)", lambda g, x: g * staircase(x, signum))
