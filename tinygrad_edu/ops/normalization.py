"""The steps of batch norm and layer norm: centre, divide by the spread, then scale and shift.

`center` and `rescale` are handed a statistic of their input that the layer has computed. Their
one rule is the whole derivative, through that statistic too, so it gets no gradient from them.
"""

from ..core.arrays import Array, Axes, Shape, Value
from ..core.op import op
from ..core.summation import add_up
from .elementary import rsqrt
from .reductions import count, mean


@op
def center(x: Array, average: Array, axes: Axes) -> Value:
    """x - mean(x)"""
    return x - average


center.rule("x", "g - mean(g)", lambda g, axes: g - mean(g, axes, True))


@op
def mean_square(x: Array, axes: Axes) -> Value:
    return add_up(x * x, axes, True) / count(x.shape, axes)


def _mean_square_gradient(g: Value, x: Value, shape: Shape, axes: Axes) -> Value:
    return g * 2 / count(shape, axes) * x


mean_square.rule("x", "g · 2x / n", _mean_square_gradient)


@op
def rescale(x: Array, variance: Array, eps: float, axes: Axes) -> Value:
    """x / √(mean(x²) + eps)"""
    return x * rsqrt(variance + eps)


rescale.rule(
    "x",
    "(g - out · mean(g · out)) / √(variance + eps)",
    lambda g, out, variance, eps, axes: (
        (g - out * mean(g * out, axes, True)) * rsqrt(variance + eps)
    ),
)


@op
def scale_shift(x: Array, weight: Array, bias: Array) -> Value:
    """x · weight + bias"""
    out = x * weight
    out += bias
    return out


scale_shift.rule("x", "g · weight", lambda g, weight: g * weight)
scale_shift.rule("weight", "g · x", lambda g, x: g * x)
scale_shift.rule("bias", "g", lambda g: g)
