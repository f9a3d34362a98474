"""ReLU's relatives, which let something through below 0."""

import math

import numpy as np

from .. import kernels
from ..core.arrays import Array, Value
from ..core.op import op
from ..kernels import fused
from .activations import sigmoid


@op
@fused
def leaky_relu(x: Array, slope: float) -> Value:
    return np.where(x > 0, x, x * slope)


leaky_relu.rule(
    "x", "g where x > 0, else g · slope", fused(lambda g, x, slope: np.where(x > 0, g, g * slope))
)


@op
@fused
def elu(x: Array, alpha: float) -> Value:
    return np.where(x > 0, x, alpha * np.expm1(x))


@fused
def _elu_share(g: Value, x: Value, alpha: float) -> Value:
    negative_part = np.where(x > 0, 0, x)  # so that the branch not taken cannot overflow
    return np.where(x > 0, g, g * alpha * np.exp(negative_part))


elu.rule("x", "g where x > 0, else g · alpha · eˣ", _elu_share)


@op
@fused
def softplus(x: Array, beta: float, threshold: float) -> Value:
    """ln(1 + exp(beta · x)) / beta, which is x itself once beta · x passes the threshold."""
    z = beta * x
    return np.where(z > threshold, x, (np.maximum(z, 0) + np.log1p(np.exp(-abs(z)))) / beta)


softplus.rule(
    "x",
    "g where beta · x > threshold, else g · sigmoid(beta · x)",
    fused(lambda g, x, beta, threshold: np.where(beta * x > threshold, g, g * sigmoid(beta * x))),
)

# GELU is x · Φ(x), where Φ is the normal distribution's cdf or an approximation of it by tanh.
SLOPE, CUBIC = math.sqrt(2 / math.pi), 0.044715


def _cdf(x: Value, by_tanh: bool) -> Value:
    odd_part = (
        np.tanh(SLOPE * (x + CUBIC * x * x * x)) if by_tanh else kernels.erf(x * math.sqrt(0.5))
    )
    return 0.5 + 0.5 * odd_part


@op
@fused
def gelu(x: Array, by_tanh: bool) -> Value:
    return x * _cdf(x, by_tanh)


@fused
def _gelu_share(g: Value, x: Value, by_tanh: bool) -> Value:
    cdf = _cdf(x, by_tanh)
    if by_tanh:
        density = cdf * (1 - cdf) * (2 * SLOPE + 6 * SLOPE * CUBIC * x * x)
    else:
        density = np.exp(-0.5 * x * x) * (SLOPE / 2)
    return g * (cdf + x * density)


gelu.rule("x", "g · (Φ(x) + x · Φ'(x))", _gelu_share)
