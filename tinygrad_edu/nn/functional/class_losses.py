"""Losses for choosing one class of several. The classes run along dimension 1."""

import math

import numpy as np

from ... import ops
from ...core.arrays import Array
from ...core.dtypes import NumpyType
from ...core.grad_mode import is_grad_enabled
from ...core.mistakes import warn
from ...core.op import without_gradient
from ...tensors.operands import array_of, require_float
from ...tensors.tensor import Tensor
from .losses import check_reduction, reduced


def _class_axis(name: str, input: Tensor, weight: Tensor | None) -> int:
    scores = array_of(require_float(input, name))
    if not scores.ndim:
        raise RuntimeError(f"{name} needs a score for each class, but got a single number")
    axis = min(1, scores.ndim - 1)
    if weight is not None and array_of(weight).shape != (scores.shape[axis],):
        raise RuntimeError(f"{name} got {scores.shape[axis]} classes but weights of {weight.shape}")
    _warn_of_softmax(name, input)
    return axis


def _warn_of_softmax(name: str, input: Tensor) -> None:
    node = input._history()
    while node and node.op in ("reshape", "permute") and node.edges:
        node = node.edges[0][0]
    if node and node.op == "softmax":
        wanted = "the raw scores" if name == "cross_entropy" else "log_softmax of the scores"
        warn(f"{name} got the output of a softmax, which slows learning. Give it {wanted}.")


def _check_target(name: str, scores: Array, target: Tensor, axis: int) -> None:
    labels, classes = array_of(target), scores.shape[axis]
    shape = scores.shape[:axis] + scores.shape[axis + 1 :]
    if labels.shape != shape:
        fix = f". Use target.reshape({shape})" if labels.size == math.prod(shape) else ""
        raise RuntimeError(_problem(name, shape, classes, f"shape {labels.shape}{fix}"))
    if labels.dtype.kind not in "iu":
        raise RuntimeError(_problem(name, shape, classes, f"{target.dtype}. Convert with .long()"))


def _problem(name: str, shape: tuple[int, ...], classes: int, got: object) -> str:
    wanted = f"a target of shape {shape} that holds classes from 0 to {classes - 1}"
    return f"{name} needs {wanted}, but got {got}"


@without_gradient
def _labels(target: Array, ignored: int, classes: int, name: str) -> Array:
    """Each sample's class, in one row, with 0 standing in where it is ignored."""
    labels = np.where(target != ignored, target, 0).reshape(-1)
    if labels.size and (labels.min() < 0 or labels.max() >= classes):
        wrong = labels.min() if labels.min() < 0 else labels.max()
        raise IndexError(_problem(name, target.shape, classes, wrong))
    return labels.astype(np.intp, copy=False)


@without_gradient
def _counts(target: Array, ignored: int, dtype: NumpyType) -> Array:
    """1 for each sample that counts, and 0 for each that is ignored."""
    return np.asarray(target != ignored, dtype).reshape(-1)


def _class_loss(
    name: str,
    log_p: Tensor,
    target: Tensor,
    axis: int,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float = 0,
) -> Tensor:
    _check_target(name, log_p._array, target, axis)
    classes = log_p._array.shape[axis]
    if log_p.ndim != 2:  # a row for each sample
        log_p = log_p.movedim(axis, -1).reshape(target.numel(), classes)
    labels = _labels(target, ignore_index, classes, name)
    weights = counts = _counts(target, ignore_index, log_p._array.dtype)
    if weight is not None:
        if weight.requires_grad and is_grad_enabled():
            raise RuntimeError(f"{name} has no gradient for class weights. Use weight.detach()")
        weights = ops.index(weight.type_as(log_p), labels).where(counts != 0, 0)

    if reduction == "none":
        own = ops.index(log_p, np.arange(len(labels)), labels)
        loss = -own.where(counts != 0, 0) * weights
    else:
        check_reduction(reduction)
        loss = ops.nll_loss(log_p, labels, weights, reduction == "mean")
    if smoothing:  # which moves that share of each target to an even spread over the classes
        spread = -_by_class_weight(log_p, weight, 1).mean(1).where(counts != 0, 0)
        if reduction != "none":
            spread = spread.sum() / (weights.sum() if reduction == "mean" else 1)
        loss = (1 - smoothing) * loss + smoothing * spread
    return ops.reshape(loss, target._array.shape) if reduction == "none" else loss


def _by_class_weight(log_p: Tensor, weight: Tensor | None, axis: int) -> Tensor:
    if weight is None:
        return log_p
    return log_p * weight.type_as(log_p).reshape(-1, *[1] * (log_p.ndim - axis - 1))


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """-input[target], for an input of log-probabilities."""
    axis = _class_axis("nll_loss", input, weight)
    return _class_loss("nll_loss", input, target, axis, weight, ignore_index, reduction)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """-log_softmax(input)[target], for raw scores. A float target with the input's shape holds a
    probability for each class.

    >>> F.cross_entropy(tg.zeros(1, 2), tg.tensor([1]))
    tensor(0.6931)
    """
    name = "cross_entropy"
    axis = _class_axis(name, input, weight)
    if not 0 <= label_smoothing <= 1:
        raise RuntimeError(f"label_smoothing must be between 0 and 1, not {label_smoothing}")
    log_p = ops.log_softmax(input, (axis,))
    if array_of(target).shape != input._array.shape or not target.is_floating_point():
        return _class_loss(
            name, log_p, target, axis, weight, ignore_index, reduction, label_smoothing
        )
    if ignore_index >= 0:
        raise RuntimeError("ignore_index needs class indices for its target, not probabilities")
    if label_smoothing:
        target = target * (1 - label_smoothing) + label_smoothing / input.size(axis)
    log_p = log_p.where((target != 0) | log_p.isfinite(), 0)  # 0 · ln 0 is 0
    return reduced(-(target * _by_class_weight(log_p, weight, axis)).sum(axis), reduction)
