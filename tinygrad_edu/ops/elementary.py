"""Exponentials, logarithms, roots and trigonometry."""

import math

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from .approximations import error_function
from .selection import where


@op
def exp(x: Array) -> Value:
    return np.exp(x)


exp.rule("x", "g · out", lambda g, out: g * out)


@op
def expm1(x: Array) -> Value:
    return np.expm1(x)


expm1.rule("x", "g · (out + 1)", lambda g, out: g * (out + 1))


@op
def log(x: Array) -> Value:
    return np.log(x)


log.rule("x", "g / x", lambda g, x: g / x)


@op
def log2(x: Array) -> Value:
    return np.log2(x)


log2.rule("x", "g / (x · ln 2)", lambda g, x: g / (x * math.log(2)))


@op
def log10(x: Array) -> Value:
    return np.log10(x)


log10.rule("x", "g / (x · ln 10)", lambda g, x: g / (x * math.log(10)))


@op
def log1p(x: Array) -> Value:
    return np.log1p(x)


log1p.rule("x", "g / (1 + x)", lambda g, x: g / (1 + x))


@op
def sqrt(x: Array) -> Value:
    return np.sqrt(x)


sqrt.rule("x", "g / (2 · out)", lambda g, out: g / (2 * out))


@op
def rsqrt(x: Array) -> Value:
    return 1 / np.sqrt(x)


rsqrt.rule("x", "-g · out³ / 2", lambda g, out: -0.5 * g * (out * out * out))


@op
def reciprocal(x: Array) -> Value:
    return 1 / x


reciprocal.rule("x", "-g · out²", lambda g, out: -g * (out * out))


@op
def sin(x: Array) -> Value:
    return np.sin(x)


@op
def cos(x: Array) -> Value:
    return np.cos(x)


sin.rule("x", "g · cos x", lambda g, x: g * cos(x))
cos.rule("x", "-g · sin x", lambda g, x: g * -sin(x))


@op
def tan(x: Array) -> Value:
    return np.tan(x)


tan.rule("x", "g · (1 + out²)", lambda g, out: g * (1 + out * out))


@op
def asin(x: Array) -> Value:
    return np.arcsin(x)


asin.rule("x", "g / √(1 - x²)", lambda g, x: g / sqrt(1 - x * x))


@op
def acos(x: Array) -> Value:
    return np.arccos(x)


acos.rule("x", "-g / √(1 - x²)", lambda g, x: -g / sqrt(1 - x * x))


@op
def atan(x: Array) -> Value:
    return np.arctan(x)


atan.rule("x", "g / (1 + x²)", lambda g, x: g / (1 + x * x))


@op
def sinh(x: Array) -> Value:
    return np.sinh(x)


@op
def cosh(x: Array) -> Value:
    return np.cosh(x)


sinh.rule("x", "g · cosh x", lambda g, x: g * cosh(x))
cosh.rule("x", "g · sinh x", lambda g, x: g * sinh(x))


@op
def erf(x: Array) -> Value:
    return error_function(x)


erf.rule("x", "g · 2/√π · exp(-x²)", lambda g, x: g * (2 / math.sqrt(math.pi) * exp(-x * x)))


@op
def atan2(y: Value, x: Value) -> Value:
    return np.arctan2(y, x)


def _squared_radius(y: Value, x: Value) -> Value:
    square = y * y + x * x
    return where(square == 0, math.inf, square)  # so that the gradient at the origin is 0


atan2.rule("y", "g · x / (x² + y²)", lambda g, y, x: g * x / _squared_radius(y, x))
atan2.rule("x", "-g · y / (x² + y²)", lambda g, y, x: -g * y / _squared_radius(y, x))
