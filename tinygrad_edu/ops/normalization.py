"""Batch norm and layer norm. They differ only in the axes that the statistics run over."""

import numpy as np

from ..core.arrays import Array, Axes, Value
from ..core.op import op
from ..kernels import fused


def _standardized(x: Value, eps: float, axes: Axes) -> tuple[Value, Value]:
    """x̂ = (x - mean) / σ, and 1 / σ, where σ = √(variance + eps)."""
    centered = x - x.mean(axes, keepdims=True)
    scale = 1 / np.sqrt((centered**2).mean(axes, keepdims=True) + eps)
    return centered * scale, scale


@op
@fused
def standardize(x: Array, weight: Value, bias: Value, eps: float, axes: Axes) -> Value:
    """x̂ · weight + bias, where x̂ has mean 0 and variance 1."""
    return _standardized(x, eps, axes)[0] * weight + bias


@fused
def _standardize_share(g: Value, x: Value, weight: Value, eps: float, axes: Axes) -> Value:
    """Shifting or stretching x leaves x̂ as it is. So of u, the gradient of x̂, the parts that lie
    along a constant and along x̂ are dropped."""
    x_hat, scale = _standardized(x, eps, axes)
    u = g * weight
    along_constant = u.mean(axes, keepdims=True)
    along_x_hat = (u * x_hat).mean(axes, keepdims=True)
    return (u - along_constant - x_hat * along_x_hat) * scale


standardize.rule(
    "x",
    "(u - mean(u) - z · mean(u · z)) / s, with u = g · weight, z = (x - mean(x)) / s, "
    "s = √(var(x) + eps)",
    _standardize_share,
)
standardize.rule(
    "weight",
    "g · (x - mean(x)) / √(var(x) + eps)",
    fused(lambda g, x, eps, axes: g * _standardized(x, eps, axes)[0]),
)
standardize.rule("bias", "g", lambda g: g)


@op
@fused
def shift_and_scale(x: Array, mean: Array, scale: Array, bias: Value) -> Value:
    """(x - mean) · scale + bias, for statistics that are given."""
    return (x - mean) * scale + bias


shift_and_scale.rule("x", "g · scale", fused(lambda g, scale: g * scale))
shift_and_scale.rule("mean", "-g · scale", fused(lambda g, scale: -g * scale))
shift_and_scale.rule("scale", "g · (x - mean)", fused(lambda g, x, mean: g * (x - mean)))
shift_and_scale.rule("bias", "g", lambda g: g)
