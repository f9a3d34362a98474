"""Pointwise ops that compare or choose. The gradient goes to whichever input was chosen."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from ..kernels import fused


def zero(g: Value) -> Value:
    """The rule of a flat function. `0 * g` would turn an inf into NaN."""
    return np.where(np.False_, g, 0)


@op
@fused
def where(condition: Array, a: Value, b: Value) -> Value:
    return np.where(condition, a, b)


where.constant("condition")
where.rule("a", "g where condition, else 0", fused(lambda g, condition: np.where(condition, g, 0)))
where.rule("b", "0 where condition, else g", fused(lambda g, condition: np.where(condition, 0, g)))


@op
@fused
def dropout(x: Array, kept: Array, scale: float) -> Value:
    return x * kept * scale


dropout.rule("x", "g · kept · scale", fused(lambda g, kept, scale: g * kept * scale))


def _contested(g: Value, lost: Value, tied: Value) -> Value:
    return np.where(lost, 0, np.where(tied, g / 2, g))


@op
@fused
def maximum(a: Value, b: Value) -> Value:
    return np.maximum(a, b)


maximum.rule(
    "a",
    "g where a > b, g/2 where a = b, else 0",
    fused(lambda g, a, b: _contested(g, a < b, a == b)),
)
maximum.rule(
    "b",
    "g where b > a, g/2 where a = b, else 0",
    fused(lambda g, a, b: _contested(g, b < a, a == b)),
)


@op
@fused
def minimum(a: Value, b: Value) -> Value:
    return np.minimum(a, b)


minimum.rule(
    "a",
    "g where a < b, g/2 where a = b, else 0",
    fused(lambda g, a, b: _contested(g, a > b, a == b)),
)
minimum.rule(
    "b",
    "g where b < a, g/2 where a = b, else 0",
    fused(lambda g, a, b: _contested(g, b > a, a == b)),
)


@op
@fused
def clamp(x: Array, low: Value, high: Value) -> Value:
    return np.minimum(np.maximum(x, low), high)


clamp.rule(
    "x",
    "g where low ≤ x ≤ high, else 0",
    fused(lambda g, x, low, high: np.where((x >= low) & (x <= high), g, 0)),
)
clamp.rule(
    "low",
    "g where x < low < high, else 0",
    fused(lambda g, x, low, high: np.where((x < low) & (low < high), g, 0)),
)
clamp.rule(
    "high",
    "g where x > high or low > high, else 0",
    fused(lambda g, x, low, high: np.where((x > high) | (low > high), g, 0)),
)


@op
def staircase(x: Array, function: Callable[..., Value]) -> Value:
    """A function that is flat between its steps, such as floor."""
    return function(x)


staircase.rule("x", "0", zero)


def signum(x: Array) -> Value:
    """-1, 0 or 1. Unlike NumPy's sign, it gives 0 for NaN."""
    return np.subtract(x > 0, x < 0, dtype=np.int8).astype(x.dtype)


@op
@fused
def abs(x: Array) -> Value:
    return np.abs(x)


abs.rule("x", "g · sign(x)", fused(lambda g, x: np.where(x > 0, g, np.where(x < 0, -g, 0))))
