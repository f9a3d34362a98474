"""ReLU's relatives, which let something through below 0."""

import math

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from ..core.tuning.blocks import blockwise, times
from .activations import sigmoid, tanh
from .approximations import error_function
from .elementary import exp
from .selection import keep, where


@op
@blockwise
def leaky_relu(x: Array, slope: float) -> Value:
    return where(x > 0, x, x * slope)


leaky_relu.rule(
    "x",
    "g where x > 0, else g · slope",
    blockwise(lambda g, x, slope: where(x > 0, g, g * slope)),
)


@op
@blockwise
def elu(x: Array, alpha: float) -> Value:
    return where(x > 0, x, alpha * np.expm1(x))


elu.rule(
    "x",
    "g where x > 0, else g · alpha · eˣ",
    blockwise(lambda g, x, alpha: where(x > 0, g, g * alpha * exp(keep(x, ~(x > 0))))),
)


@op
@blockwise
def softplus(x: Array, beta: float, threshold: float) -> Value:
    """ln(1 + exp(beta · x)) / beta, which is x itself once beta · x passes the threshold."""
    z = beta * x
    return np.where(z > threshold, x, (np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))) / beta)


softplus.rule(
    "x",
    "g · sigmoid(beta · x)",
    blockwise(lambda g, x, beta, threshold: where(beta * x > threshold, g, g * sigmoid(beta * x))),
)

# GELU is x · Φ(x), where Φ is the normal distribution's cdf or an approximation of it by tanh.
SLOPE, CUBIC = math.sqrt(2 / math.pi), 0.044715


@op
@blockwise
def normal_cdf(x: Array, by_tanh: bool) -> Value:
    out = _tanh_form(x) if by_tanh else error_function(x, math.sqrt(0.5))
    out *= 0.5
    out += 0.5
    return out


def _tanh_form(x: Value) -> Value:
    return tanh(x * (SLOPE + SLOPE * CUBIC * x * x))


def _density(x: Value, cdf: Value, by_tanh: bool) -> Value:
    if by_tanh:
        return (cdf - cdf * cdf) * (2 * SLOPE + 6 * SLOPE * CUBIC * x * x)
    return exp(-0.5 * x * x) * (SLOPE / 2)


normal_cdf.rule("x", "g · Φ'(x)", lambda g, x, out, by_tanh: g * _density(x, out, by_tanh))


@op
def gelu(x: Array, cdf: Array, by_tanh: bool) -> Value:
    """x · Φ(x), given Φ(x). The rule is the whole derivative, so `cdf` gets no gradient here."""
    return times(x, cdf)


gelu.rule(
    "x",
    "g · (Φ(x) + x · Φ'(x))",
    blockwise(lambda g, x, cdf, by_tanh: g * (cdf + x * _density(x, cdf, by_tanh))),
)
