"""The losses that are ops of their own. The others are composed in nn/functional."""

import numpy as np

from ..core.arrays import Array, Axes, Value
from ..core.op import op
from ..kernels import fused
from .indexing import Key, Patches


@op
def mse_loss(y: Array, target: Array, n: int) -> Value:
    """Σ (y - target)² / n"""
    return _squared_error(y, target, tuple(range(y.ndim))).reshape(()) / n


@fused
def _squared_error(y: Array, target: Array, axes: Axes) -> Value:
    return ((y - target) ** 2).sum(axes, keepdims=True)


mse_loss.rule(
    "y", "g · 2 · (y - target) / n", fused(lambda g, y, target, n: (y - target) * (g * 2 / n))
)
mse_loss.rule(
    "target", "g · 2 · (target - y) / n", fused(lambda g, y, target, n: (target - y) * (g * 2 / n))
)


def _true_class(labels: Value) -> Key:
    return np.arange(len(labels)), labels


@op
def nll_loss(log_p: Array, labels: Array, weights: Array, is_mean: bool) -> Value:
    """-Σ weight · log_p[true class] / n over the rows. For a mean, n is the sum of the weights."""
    terms = np.where(weights == 0, 0, weights * log_p[_true_class(labels)])  # 0 · ln 0 is 0
    return -terms.sum() / (weights.sum() if is_mean else 1)


def _nll_share(g: Value, labels: Value, weights: Value, is_mean: bool, shape: Value) -> Patches:
    if is_mean:
        n = weights.sum()
        g = g / np.where(n == 0, 1, n)  # if every sample is ignored
    return Patches(shape, (weights * -g, _true_class(labels)))


nll_loss.rule(
    "log_p",
    "-g · weights / n at the labels, else 0 (n is Σ weights for a mean, 1 for a sum)",
    _nll_share,
)


def _floored(log_p: Value) -> Value:
    return np.maximum(log_p, -100)  # so that a sure, wrong answer costs 100 and not inf


@op
def binary_cross_entropy(p: Array, target: Array) -> Value:
    for name, x in (("input", p), ("target", target)):
        if not ((x >= 0) & (x <= 1)).all():
            raise RuntimeError(
                f"binary_cross_entropy needs its {name} between 0 and 1. For raw scores, use "
                "BCEWithLogitsLoss"
            )
    return _surprise(p, target)


@fused
def _surprise(p: Array, target: Array) -> Value:
    return (target - 1) * _floored(np.log1p(-p)) - target * _floored(np.log(p))


binary_cross_entropy.rule(
    "p",
    "g · (p - target) / (p · (1 - p))",
    fused(lambda g, p, target: g * (p - target) / np.maximum(p * (1 - p), 1e-12)),
)
binary_cross_entropy.rule(
    "target",
    "g · ln((1 - p) / p)",
    fused(lambda g, p: g * (_floored(np.log1p(-p)) - _floored(np.log(p)))),
)
