"""The functions that go between layers."""

import numpy as np

from ..core.arrays import Array, Axes, Value
from ..core.op import op
from ..kernels import fused


@op
@fused
def sigmoid(x: Array) -> Value:
    return 1 / (1 + np.exp(-x))  # where exp overflows, 1 / inf is the right 0


sigmoid.rule("x", "g · out · (1 - out)", fused(lambda g, out: g * out * (1 - out)))


@op
@fused
def tanh(x: Array) -> Value:
    return np.tanh(x)


tanh.rule("x", "g · (1 - out²)", fused(lambda g, out: g * (1 - out * out)))


@op
@fused
def relu(x: Array) -> Value:
    return np.maximum(x, 0)


relu.rule("x", "g where out > 0, else 0", fused(lambda g, out: np.where(out <= 0, 0, g)))


@op
@fused
def softmax(x: Array, axes: Axes) -> Value:
    e = np.exp(x - x.max(axes, keepdims=True))  # the shift cancels, and exp cannot overflow
    return e / e.sum(axes, keepdims=True)


@fused
def _softmax_share(g: Value, out: Value, axes: Axes) -> Value:
    return out * (g - (g * out).sum(axes, keepdims=True))


softmax.rule("x", "out · (g - Σ(g · out))", _softmax_share)


@op
@fused
def log_softmax(x: Array, axes: Axes) -> Value:
    shifted = x - x.max(axes, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axes, keepdims=True))


log_softmax.rule(
    "x",
    "g - exp(out) · Σ g",
    fused(lambda g, out, axes: g - np.exp(out) * g.sum(axes, keepdims=True)),
)


@op
@fused
def masked_softmax(x: Array, scale: float, penalty: Value, axes: Axes) -> Value:
    """softmax(x · scale + penalty). Where the penalty is -inf the result is 0, whatever x is, and
    even if that leaves a row with nothing but 0s."""
    scores = np.where(penalty == -np.inf, -np.inf, x * scale + penalty)
    top = scores.max(axes, keepdims=True)
    e = np.exp(scores - np.where(top == -np.inf, 0, top))
    total = e.sum(axes, keepdims=True)
    return e / np.where(total == 0, 1, total)


masked_softmax.rule(
    "x",
    "scale · out · (g - Σ(g · out))",
    fused(lambda g, out, scale, axes: scale * _softmax_share(g, out, axes)),
)
masked_softmax.rule("penalty", "out · (g - Σ(g · out))", _softmax_share)
