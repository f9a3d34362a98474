"""Losses that compare prediction and target element by element.

`reduction` is "mean", "sum", or "none" for the loss of each element.
"""

import math

import numpy as np

from ... import ops
from ...tensors.operands import array_of, pair, require_float
from ...tensors.tensor import Tensor
from .activations import logsigmoid


def check_reduction(reduction: str) -> None:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction must be "mean", "sum" or "none", not {reduction!r}')


def divisor(reduction: str, count: int) -> int:
    check_reduction(reduction)
    return count if reduction == "mean" else 1


def reduced(losses: Tensor, reduction: str) -> Tensor:
    return losses if reduction == "none" else losses.sum() / divisor(reduction, losses.numel())


def _matched(name: str, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Prediction and target with one dtype and one shape."""
    if array_of(input).dtype != array_of(target).dtype:
        input, target = pair(input, target)
    a, b = require_float(input, name)._array, target._array
    if a.shape == b.shape:
        return input, target
    try:
        shape = np.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        shape = None
    if shape is None or math.prod(shape) > max(a.size, b.size):
        fix = f"Use target.reshape{a.shape}" if a.size == b.size else "They must match"
        raise RuntimeError(
            f"{name} got a prediction of shape {a.shape} and a target of shape {b.shape}, "
            f"which do not pair up one to one. {fix}"
        )
    return input.expand(shape), target.expand(shape)


def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """(input - target)², by default averaged over the elements.

    >>> F.mse_loss(tg.tensor([1.0, 2.0]), tg.tensor([0.0, 0.0]))
    tensor(2.5000)
    """
    input, target = _matched("mse_loss", input, target)
    if reduction == "none":
        return (input - target) ** 2
    return ops.mse_loss(input, target, divisor(reduction, input._array.size))


def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """|input - target|"""
    input, target = _matched("l1_loss", input, target)
    return reduced((input - target).abs(), reduction)


def smooth_l1_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """For an error d: d² / 2β while |d| < β, and |d| - β/2 beyond."""
    if beta < 0:
        raise RuntimeError(f"beta cannot be negative, but is {beta}")
    input, target = _matched("smooth_l1_loss", input, target)
    error = input - target
    near = ~(error.abs() >= beta)  # with NaN, whose gradient the far side would hide
    inner = error.where(near, 0) ** 2 / (2 * beta or 1)
    return reduced(inner.where(near, error.abs() - beta / 2), reduction)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    """delta · smooth_l1_loss, with delta for its beta."""
    if delta <= 0:
        raise RuntimeError(f"delta must be above 0, but is {delta}")
    return delta * smooth_l1_loss(input, target, reduction=reduction, beta=delta)


def _weighted(losses: Tensor, weight: Tensor | None) -> Tensor:
    return losses if weight is None else losses * weight.expand_as(losses).type_as(losses)


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    """-target · ln p - (1 - target) · ln(1 - p), for an input of probabilities p."""
    input, target = _matched("binary_cross_entropy", input, target)
    return reduced(_weighted(ops.binary_cross_entropy(input, target), weight), reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of sigmoid(input), without its overflow. `pos_weight` multiplies the
    loss on positive targets."""
    input, target = _matched("binary_cross_entropy_with_logits", input, target)
    # 1 - sigmoid x = sigmoid(-x). Each term keeps its digits where the other is nearly 0.
    if_positive = _weighted(target * logsigmoid(input), pos_weight)
    losses = (target - 1) * logsigmoid(-input) - if_positive
    return reduced(_weighted(losses, weight), reduction)
