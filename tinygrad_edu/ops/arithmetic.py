"""+, -, ·, / and powers. One operand of a pair may be a plain number."""

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from ..kernels import fused
from .selection import zero


@op
@fused
def add(a: Value, b: Value) -> Value:
    return a + b


add.rule("a", "g", lambda g: g)
add.rule("b", "g", lambda g: g)


@fused
def add_into(target: Array, values: Value) -> None:
    target += values


@op
@fused
def sub(a: Value, b: Value) -> Value:
    return a - b


sub.rule("a", "g", lambda g: g)
sub.rule("b", "-g", fused(lambda g: -g))


@op
@fused
def neg(x: Array) -> Value:
    return -x


neg.rule("x", "-g", fused(lambda g: -g))


@op
@fused
def mul(a: Value, b: Value) -> Value:
    return a * b


mul.rule("a", "g · b", fused(lambda g, b: g * b))
mul.rule("b", "g · a", fused(lambda g, a: g * a))


@op
@fused
def div(a: Value, b: Value) -> Value:
    return a / b


div.rule("a", "g / b", fused(lambda g, b: g / b))
div.rule("b", "-g · a / b²", fused(lambda g, a, b: -(a / b / b * g)))


@op
def floor_divide(a: Value, b: Value) -> Value:
    return a // _divisor(a, b)


floor_divide.rule("a", "0", zero)
floor_divide.rule("b", "0", zero)


@op
def trunc_divide(a: Array, b: Array) -> Value:
    return np.trunc(a / b) if a.dtype.kind == "f" else (a - np.fmod(a, _divisor(a, b))) // b


trunc_divide.rule("a", "0", zero)
trunc_divide.rule("b", "0", zero)


@op
def remainder(a: Value, b: Value) -> Value:
    return a % _divisor(a, b)


remainder.rule("a", "g", lambda g: g)
remainder.rule("b", "-g · floor(a / b)", lambda g, a, b: -g * (a // b))


def _divisor(a: Value, b: Value) -> Value:
    if np.result_type(a, b).kind != "f" and np.size(a) and not np.all(b):
        raise RuntimeError("ZeroDivisionError: an integer tensor was divided by 0")
    return b


@op
def power(x: Array, n: float) -> Value:
    """x to the power of a plain number."""
    return 1 / np.sqrt(x) if n == -0.5 else _raised(x, n)  # they differ at -0 and -inf


@fused
def _raised(x: Array, n: float) -> Value:
    return x**n


def _power_share(g: Value, x: Value, n: float) -> Value:
    if n == 0:  # the formula would give 0 · inf at x = 0
        return zero(g)
    return mul(g, mul(n, power(x, n - 1)))


power.rule("x", "g · n · xⁿ⁻¹", _power_share)


@op
def pow(a: Array, b: Array) -> Value:
    if b.dtype.kind == "i":  # a whole number to a negative power is 0, unless it is ±1
        return np.where(b < 0, a ** (b % 2) * (abs(a) == 1), a ** np.maximum(b, 0))
    if b.size == 1:  # for a lone 0.5 NumPy takes a square root, which differs at -inf
        b = b + np.zeros_like(a)
    return (a**b).astype(a.dtype, copy=False)  # NumPy gives int8 for bools


def _pow_base_share(g: Value, a: Value, b: Value) -> Value:
    flat = ((a == 0) | np.isnan(a)) & (b == 0)  # the formula would give 0 · inf or 0 · NaN
    return g * (b * pow(np.where(flat, 1, a), b - 1))


@fused
def _pow_exponent_share(g: Value, a: Value, b: Value, out: Value) -> Value:
    flat = (a == 0) & (b >= 0)  # the formula would give 0 · -inf
    return g * (out * np.log(np.where(flat, 1, a)))


pow.rule("a", "g · b · aᵇ⁻¹", _pow_base_share)
pow.rule("b", "g · out · ln a", _pow_exponent_share)
