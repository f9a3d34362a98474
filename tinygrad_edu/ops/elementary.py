"""Exponentials, logarithms, roots and trigonometry."""

import math

import numpy as np

from .. import kernels
from ..core.arrays import Array, Value
from ..core.op import op
from ..kernels import fused


@op
@fused
def exp(x: Array) -> Value:
    return np.exp(x)


exp.rule("x", "g · out", fused(lambda g, out: g * out))


@op
@fused
def expm1(x: Array) -> Value:
    return np.expm1(x)


expm1.rule("x", "g · (out + 1)", fused(lambda g, out: g * (out + 1)))


@op
@fused
def log(x: Array) -> Value:
    return np.log(x)


log.rule("x", "g / x", fused(lambda g, x: g / x))


@op
@fused
def log2(x: Array) -> Value:
    return np.log2(x)


log2.rule("x", "g / (x · ln 2)", fused(lambda g, x: g / (x * math.log(2))))


@op
@fused
def log10(x: Array) -> Value:
    return np.log10(x)


log10.rule("x", "g / (x · ln 10)", fused(lambda g, x: g / (x * math.log(10))))


@op
@fused
def log1p(x: Array) -> Value:
    return np.log1p(x)


log1p.rule("x", "g / (1 + x)", fused(lambda g, x: g / (1 + x)))


@op
@fused
def sqrt(x: Array) -> Value:
    return np.sqrt(x)


sqrt.rule("x", "g / (2 · out)", fused(lambda g, out: g / (2 * out)))


@op
@fused
def rsqrt(x: Array) -> Value:
    return 1 / np.sqrt(x)


rsqrt.rule("x", "-g · out³ / 2", fused(lambda g, out: -0.5 * g * (out * out * out)))


@op
@fused
def reciprocal(x: Array) -> Value:
    return 1 / x


reciprocal.rule("x", "-g · out²", fused(lambda g, out: -g * (out * out)))


@op
@fused
def sin(x: Array) -> Value:
    return np.sin(x)


@op
@fused
def cos(x: Array) -> Value:
    return np.cos(x)


sin.rule("x", "g · cos x", fused(lambda g, x: g * np.cos(x)))
cos.rule("x", "-g · sin x", fused(lambda g, x: g * -np.sin(x)))


@op
@fused
def tan(x: Array) -> Value:
    return np.tan(x)


tan.rule("x", "g · (1 + out²)", fused(lambda g, out: g * (1 + out * out)))


@op
@fused
def asin(x: Array) -> Value:
    return np.arcsin(x)


asin.rule("x", "g / √(1 - x²)", fused(lambda g, x: g / np.sqrt(1 - x * x)))


@op
@fused
def acos(x: Array) -> Value:
    return np.arccos(x)


acos.rule("x", "-g / √(1 - x²)", fused(lambda g, x: -g / np.sqrt(1 - x * x)))


@op
@fused
def atan(x: Array) -> Value:
    return np.arctan(x)


atan.rule("x", "g / (1 + x²)", fused(lambda g, x: g / (1 + x * x)))


@op
@fused
def sinh(x: Array) -> Value:
    return np.sinh(x)


@op
@fused
def cosh(x: Array) -> Value:
    return np.cosh(x)


sinh.rule("x", "g · cosh x", fused(lambda g, x: g * np.cosh(x)))
cosh.rule("x", "g · sinh x", fused(lambda g, x: g * np.sinh(x)))


@op
@fused
def erf(x: Array) -> Value:
    return kernels.erf(x)


erf.rule(
    "x", "g · 2/√π · exp(-x²)", fused(lambda g, x: g * (2 / math.sqrt(math.pi) * np.exp(-x * x)))
)


@op
@fused
def atan2(y: Value, x: Value) -> Value:
    return np.arctan2(y, x)


def _squared_radius(y: Value, x: Value) -> Value:
    square = y * y + x * x
    return np.where(square == 0, math.inf, square)  # so that the gradient at the origin is 0


atan2.rule("y", "g · x / (x² + y²)", fused(lambda g, y, x: g * x / _squared_radius(y, x)))
atan2.rule("x", "-g · y / (x² + y²)", fused(lambda g, y, x: -g * y / _squared_radius(y, x)))
