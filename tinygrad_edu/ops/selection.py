"""Pointwise ops that compare or choose. The gradient goes to whichever input was chosen."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, Value
from ..core.dtypes import NumpyType
from ..core.op import op
from ..core.tuning.blocks import in_blocks
from .shape import layout_of

_INTEGERS = {1: np.int8, 2: np.int16, 4: np.int32, 8: np.int64}  # by their size in bytes


@op
def piecewise_constant(function: Callable[..., Value], a: Value, b: Value = None) -> Value:
    """A NumPy function with no derivative, such as a comparison."""
    return function(a) if b is None else function(a, b)


def _bits(x: Array) -> Array:
    return x.view(_INTEGERS[x.itemsize])


def _empty_for(kind: NumpyType, *arrays: Array) -> Array:
    """Room for the result of broadcasting these, laid out like the first that is as large."""
    shape = np.broadcast(*arrays).shape
    for x in arrays:
        if x.shape == shape:
            return np.empty_like(x, kind, layout_of(x))
    return np.empty(shape, kind)


@op
def keep(x: Array, mask: Array) -> Value:
    """x where the mask is not 0, else 0.

    `x * mask` would turn an inf that is masked out into NaN, and `np.where` is ten times slower.
    So multiply the bits of each float, as an integer, by 1 or 0.
    """
    out = _empty_for(x.dtype, mask, x)  # a gradient takes on the layout of the saved value
    in_blocks(_keep_bits, _bits(out), _bits(x), mask)
    return out


def _keep_bits(out: Array, bits: Array, mask: Array) -> None:
    np.multiply(bits, mask if mask.dtype == bool else mask != 0, out)


keep.rule("x", "g where kept, else 0", lambda g, mask: keep(g, mask))


@op
def where(condition: Array, a: Value, b: Value) -> Value:
    """`np.where`, on bits as in `keep`: flip the bits of b that differ from a's, or none."""
    kind = np.result_type(a, b)
    a, b = np.asarray(a, kind), np.asarray(b, kind)
    out = _empty_for(kind, np.asarray(condition), a, b)
    bits = np.bitwise_xor(_bits(a), _bits(b), out=_bits(out))
    bits *= condition
    bits ^= _bits(b)
    return out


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
