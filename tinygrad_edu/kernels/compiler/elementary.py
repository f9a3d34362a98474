"""exp, log, tanh and erf on vectors, each to a few units in the last place.

A CPU has no instruction for them. So each moves its argument to where a short series converges,
with the help of a float's own form: x = m · 2ⁿ, where m and n are fields of its bits.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .ir import Operand, Type, Value, as_value, convert, intrinsic, select


class Format(NamedTuple):
    digits: int  # bits after the point. The exponent is above them.
    bias: int  # what is added to the exponent
    exp_terms: int
    log_terms: int
    erf_terms: int
    erf_limit: float  # where erf has rounded to 1


FORMATS = {"float": Format(23, 127, 7, 4, 9, 4), "double": Format(52, 1023, 13, 10, 25, 6)}

# ln 2 in two parts. The first has so few digits that its product with an exponent is exact.
LN2_HIGH, LN2_LOW = 0.693145751953125, 1.4286068203094173e-06
SATURATED = 40.0  # beyond this, eˣ ± 1 rounds to eˣ


def absolute(x: Value) -> Value:
    return intrinsic("fabs", x)


def copysign(x: Value, sign: Value) -> Value:
    return intrinsic("copysign", x, sign)


def _at_most(x: Value, limit: float) -> Value:
    """NaN stays NaN."""
    return select(x > limit, as_value(limit, x.type), x)


def _multiply_add(a: Value, b: Operand, c: Operand) -> Value:
    return intrinsic("fmuladd", a, b, c)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """c₀ + c₁x + c₂x² + …, by Horner's scheme."""
    total = as_value(coefficients[-1], x.type)
    for coefficient in reversed(coefficients[:-1]):
        total = _multiply_add(total, x, coefficient)
    return total


def _bits(x: Value) -> Value:
    return convert("bitcast", x, Type(f"i{x.type.bits}", x.type.lanes))


def _power_of_two(n: Value, type: Type) -> Value:
    form = FORMATS[type.scalar]
    return convert("bitcast", (n + form.bias) << form.digits, type)


def _split_exp(x: Value) -> tuple[Value, Value]:
    """n and p with eˣ = 2ⁿ · (1 + p). That is, x = n · ln 2 + r with r small, and p = eʳ - 1."""
    form = FORMATS[x.type.scalar]
    # A float of this size has no room for a fraction. So adding it rounds to a whole number,
    # which is then in the lowest bits.
    shifter = as_value(1.5 * 2**form.digits, x.type)
    shifted = _multiply_add(x, 1 / math.log(2), shifter)
    n = shifted - shifter
    r = _multiply_add(n, -LN2_LOW, _multiply_add(n, -LN2_HIGH, x))
    series = _polynomial(r, [1 / math.factorial(k) for k in range(2, form.exp_terms + 1)])
    return _bits(shifted) - _bits(shifter), _multiply_add(r * r, series, r)


def _scale(x: Value, n: Value) -> Value:
    """x · 2ⁿ, in two halves, since 2ⁿ alone may be out of range."""
    half = n >> 1
    return x * _power_of_two(half, x.type) * _power_of_two(n - half, x.type)


def exp(x: Value) -> Value:
    form, zero = FORMATS[x.type.scalar], as_value(0, x.type)
    # Some CPUs are very slow to underflow, and a masked softmax would do so in every row.
    vanishes = x < -(form.bias + form.digits) * math.log(2)
    n, p = _split_exp(select(vanishes, zero, _at_most(x, form.bias)))
    return select(vanishes, zero, _scale(p + 1, n))


def _join_expm1(n: Value, p: Value) -> Value:
    power = _power_of_two(n, p.type)
    return _multiply_add(power, p, power - 1)


def expm1(x: Value) -> Value:
    x = select(x < -SATURATED, as_value(-SATURATED, x.type), x)
    n, p = _split_exp(_at_most(x, FORMATS[x.type.scalar].bias))
    return select(x > SATURATED, _scale(p + 1, n), copysign(_join_expm1(n, p), x))


def tanh(x: Value) -> Value:
    """(e²ˣ - 1) / (e²ˣ + 1)"""
    grown = _join_expm1(*_split_exp(_at_most(absolute(x) * 2, SATURATED)))
    return copysign(grown / (grown + 2), x)


def log(x: Value, correction: Operand = 0) -> Value:
    """With x = 2ⁿ · (1 + f) and s = f / (2 + f), log x = n · ln 2 + 2 · (s + s³/3 + s⁵/5 + …)."""
    form, constant = FORMATS[x.type.scalar], functools.partial(as_value, type=x.type)
    is_subnormal = x < 2.0 ** (1 - form.bias)
    bits = _bits(select(is_subnormal, x * 2.0**form.digits, x))
    whole = (bits - _bits(constant(math.sqrt(0.5)))) >> form.digits  # so that √½ ≤ 1 + f < √2
    f = convert("bitcast", bits - (whole << form.digits), x.type) - 1
    n = convert("sitofp", whole, x.type) - select(is_subnormal, constant(form.digits), 0)
    s = f / (f + 2)
    square = s * s
    rest = square * _polynomial(square, [2 / (2 * k + 3) for k in range(form.log_terms)])
    small = _multiply_add(s, rest - f, _multiply_add(n, LN2_LOW, correction))  # as 2s = f - s·f
    result = select(x < math.inf, _multiply_add(n, LN2_HIGH, f + small), x)
    return select(x <= 0, select(x < 0, constant(math.nan), -math.inf), result)


def log1p(x: Value) -> Value:
    """What 1 + x loses to rounding is put back, times the slope of the logarithm."""
    rounded = x + 1
    return copysign(log(rounded, (x - (rounded - 1)) / rounded), x)


def erf(x: Value) -> Value:
    """1 - e^(-x · g(x)), where g is so smooth that one polynomial does for all x."""
    form = FORMATS[x.type.scalar]
    size = _at_most(absolute(x), form.erf_limit)
    g = _polynomial(size, _fit_for_erf(form))
    return copysign(_join_expm1(*_split_exp(size * g * -1)), x)


@functools.cache
def _fit_for_erf(form: Format) -> list[float]:
    """g(x) = -log(1 - erf x) / x by least squares, weighted by how much an error would show."""
    x = form.erf_limit * np.sin(np.linspace(1e-4, math.pi / 2, 1000)) ** 2  # denser at the ends
    exact, rest = (np.array([function(at) for at in x]) for function in (math.erf, math.erfc))
    g = np.log1p(exact / rest) / x
    weight = x * rest / exact + 10 * 2.0**-form.digits
    at_zero = 2 / math.sqrt(math.pi)
    powers = x[:, None] ** np.arange(1, form.erf_terms) * weight[:, None]
    scale = np.linalg.norm(powers, axis=0)
    fit = np.linalg.lstsq(powers / scale, (g - at_zero) * weight, rcond=1e-18)[0]
    return [at_zero, *(fit / scale).tolist()]
