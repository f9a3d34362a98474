"""The functions that go between layers."""

import numpy as np

from ..core.arrays import Array, Axes, Value
from ..core.op import op
from ..core.tuning.blocks import in_blocks, rowwise
from ..core.tuning.summation import add_up
from .elementary import exp
from .reductions import largest, sum
from .selection import keep
from .shape import layout_of

# NumPy takes longer to convert a Python 1 than to add it.
ZERO, ONE, INF = (np.array(number, np.float32) for number in (0, 1, np.inf))


@op
def sigmoid(x: Array) -> Value:
    denominator = np.exp(-x)  # where this overflows, 1 / inf is the right 0
    denominator += ONE
    return ONE / denominator


sigmoid.rule("x", "g · (out - out²)", lambda g, out: g * (out - out * out))


@op
def tanh(x: Array) -> Value:
    return np.tanh(x)


tanh.rule("x", "g · (1 - out²)", lambda g, out: g * (ONE - out * out))


@op
def relu(x: Array) -> Value:
    if x.dtype.kind != "f":
        return np.maximum(x, 0)
    # For floats, clip is four times faster than maximum.
    return in_blocks(lambda out, x: x.clip(ZERO, INF, out), np.empty_like(x, order=layout_of(x)), x)


relu.rule("x", "g where x > 0, else 0", lambda g, out: keep(g, out))


def _below_top(x: Array, axes: Axes) -> Value:
    """x minus its largest element. Softmax is unchanged, and exp can no longer overflow."""
    return np.subtract(x, largest(x, axes), order="C")


@op
@rowwise
def softmax(x: Array, axes: Axes) -> Value:
    # Finding each row's top is slow. It is needless if no row can overflow or vanish as it is:
    # if no element is large, and no row's first element is tiny.
    is_tame = x.size and axes and x.max() < 40 and x.take(0, axes[0]).min() > -40
    out = np.exp(x if is_tame else _below_top(x, axes), order="C")
    out /= add_up(out, axes, True)
    return out


softmax.rule(
    "x",
    "out · (g - Σ g · out)",
    rowwise(lambda g, out, axes: out * (g - sum(g * out, axes, True))),
)


@op
@rowwise
def log_softmax(x: Array, axes: Axes) -> Value:
    out = _below_top(x, axes)
    out -= np.log(add_up(np.exp(out), axes, True))
    return out


log_softmax.rule(
    "x", "g - exp(out) · Σ g", rowwise(lambda g, out, axes: g - exp(out) * sum(g, axes, True))
)
