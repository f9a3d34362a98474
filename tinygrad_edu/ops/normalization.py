"""The steps of batch norm and layer norm: centre, divide by the spread, then scale and shift.

`center` and `rescale` are handed a statistic of their input that the layer has computed. Their
one rule is the whole derivative, through that statistic too, so it gets no gradient from them.
"""

from ..core.arrays import Array, Axes, Value
from ..core.op import op
from ..core.tuning.blocks import blockwise, minus, times
from .elementary import rsqrt
from .reductions import count, mean


@op
def center(x: Array, average: Array, axes: Axes) -> Value:
    """x - mean(x)"""
    return minus(x, average)


center.rule("x", "g - mean(g)", lambda g, axes: minus(g, mean(g, axes, True)))


@op
def mean_square(x: Array, axes: Axes) -> Value:
    return mean(times(x, x), axes, True)


mean_square.rule("x", "g · 2x / n", lambda g, x, shape, axes: g * 2 / count(shape, axes) * x)


@op
def rescale(x: Array, variance: Array, eps: float, axes: Axes) -> Value:
    """x / √(mean(x²) + eps)"""
    return times(x, rsqrt(variance + eps))


def _rescale_gradient(g: Value, out: Value, variance: Value, eps: float, axes: Axes) -> Value:
    return _across(g, out, mean(times(g, out), axes, True), rsqrt(variance + eps))


@blockwise
def _across(g: Value, out: Value, along: Value, scale: Value) -> Value:
    """Stretching x leaves out as it is, so the part of g that lies along out is dropped."""
    return (g - out * along) * scale


rescale.rule("x", "(g - out · mean(g · out)) / √(variance + eps)", _rescale_gradient)


@op
@blockwise
def scale_shift(x: Array, weight: Array, bias: Array) -> Value:
    """x · weight + bias"""
    out = x * weight
    out += bias
    return out


scale_shift.rule("x", "g · weight", lambda g, weight: times(g, weight))
scale_shift.rule("weight", "g · x", lambda g, x: times(g, x))
scale_shift.rule("bias", "g", lambda g: g)
