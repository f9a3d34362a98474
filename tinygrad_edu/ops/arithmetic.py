"""+, -, ·, /, powers and copies. One operand of a pair may be a plain number."""

import numpy as np

from ..core.arrays import Array, Value
from ..core.dtypes import NumpyType
from ..core.op import op
from .elementary import log
from .selection import keep, where
from .shape import layout_of


@op
def add(a: Value, b: Value) -> Value:
    return a + b


add.rule("a", "g", lambda g: g)
add.rule("b", "g", lambda g: g)


@op
def sub(a: Value, b: Value) -> Value:
    return a - b


sub.rule("a", "g", lambda g: g)
sub.rule("b", "-g", lambda g: -g)


@op
def neg(x: Array) -> Value:
    return -x


neg.rule("x", "-g", lambda g: -g)


@op
def mul(a: Value, b: Value) -> Value:
    return a * b


mul.rule("a", "g · b", lambda g, b: g * b)
mul.rule("b", "g · a", lambda g, a: g * a)


@op
def div(a: Value, b: Value) -> Value:
    return a / b


div.rule("a", "g / b", lambda g, b: g / b)
div.rule("b", "-g · a / b²", lambda g, a, b: -(a / b / b * g))


@op
def floor_divide(a: Value, b: Value) -> Value:
    return a // b


floor_divide.rule("a", "0", lambda g: keep(g, np.False_))
floor_divide.rule("b", "0", lambda g: keep(g, np.False_))


@op
def trunc_divide(a: Array, b: Array) -> Value:
    return np.trunc(a / b) if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


trunc_divide.rule("a", "0", lambda g: keep(g, np.False_))
trunc_divide.rule("b", "0", lambda g: keep(g, np.False_))


@op
def remainder(a: Value, b: Value) -> Value:
    return a % b


remainder.rule("a", "g", lambda g: g)
remainder.rule("b", "-g · floor(a / b)", lambda g, a, b: -g * (a // b))


@op
def power(x: Array, n: float) -> Value:
    """x to the power of a plain number."""
    if n in (3, 4) and x.dtype.kind == "f":  # many times faster than the general routine
        square = x * x
        return square * (x if n == 3 else square)
    return 1 / np.sqrt(x) if n == -0.5 else x**n


def _power_gradient(g: Value, x: Value, n: float) -> Value:
    if n == 0:  # the formula would give 0 · inf at x = 0
        return keep(g, np.False_)
    return g * (n * (x if n == 2 and type(x) is np.ndarray else power(x, n - 1)))


power.rule("x", "g · n · xⁿ⁻¹", _power_gradient)


@op
def pow(a: Array, b: Array) -> Value:
    if b.dtype.kind == "i":  # a whole number to a negative power is 0, unless it is ±1
        return np.where(b < 0, a ** (b % 2) * (abs(a) == 1), a ** abs(b))
    if b.size == 1:  # for a lone 0.5 NumPy takes a square root, which differs at -inf
        b = b + np.zeros_like(a)
    return (a**b).astype(a.dtype, copy=False)  # NumPy gives int8 for bools


def _pow_base_gradient(g: Value, a: Value, b: Value) -> Value:
    flat = ((a == 0) | (a != a)) & (b == 0)  # the formula would give 0 · inf or 0 · NaN
    return g * (b * pow(where(flat, 1, a), b - 1))


def _pow_exponent_gradient(g: Value, a: Value, b: Value, out: Value) -> Value:
    flat = (a == 0) & (b >= 0)  # the formula would give 0 · -inf
    return g * (out * log(where(flat, 1, a)))


pow.rule("a", "g · b · aᵇ⁻¹", _pow_base_gradient)
pow.rule("b", "g · out · ln a", _pow_exponent_gradient)


@op
def copy(x: Array, dtype: NumpyType, order: str) -> Value:
    return x.astype(dtype, "C" if order == "C" else layout_of(x))


copy.rule("x", "g", lambda g: g)
