"""Losses that are one op, because they end almost every training step."""

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from ..core.tuning.summation import SMALL, add_up
from .elementary import log
from .indexing import Key, add_at
from .selection import clamp


@op
def mse_loss(y: Array, target: Array, n: int) -> Value:
    """Σ (y - target)² / n"""
    error = (y - target).ravel()
    return (error.dot(error) if error.size < SMALL else add_up(error * error, (0,))) / n


mse_loss.rule(
    "y", "g · 2 (y - target) / n", lambda g, y, target, n: (y - target) * (g * (2 / (n or 1)))
)
mse_loss.rule(
    "target", "g · 2 (target - y) / n", lambda g, y, target, n: (target - y) * (g * (2 / (n or 1)))
)


@op
def nll_loss(log_p: Array, key: Key, weights: Array, n: float) -> Value:
    """-Σ weights · log_p[key] / n, where `key` picks each sample's true class."""
    return np.add.reduce(log_p[key] * weights, None, where=weights != 0) / -n


nll_loss.rule(
    "log_p",
    "-g · weight / n at each true class, else 0",
    lambda g, total, key, weights, n: add_at.in_place(total, key, g / -(n or 1) * weights),
    edits="total",
)


def _floored_log(p: Value) -> Value:
    return clamp(log(p), -100, 0)  # so that a sure, wrong answer costs 100 and not inf


@op
def binary_cross_entropy(p: Array, target: Array) -> Value:
    return (target - 1) * np.maximum(np.log1p(-p), -100) - target * _floored_log(p)


binary_cross_entropy.rule(
    "p",
    "g · (p - target) / (p · (1 - p))",
    lambda g, p, target: g * (p - target) / clamp(p * (1 - p), 1e-12, 1),
)
binary_cross_entropy.rule(
    "target", "g · ln((1 - p) / p)", lambda g, p: g * (_floored_log(1 - p) - _floored_log(p))
)
