"""Ops that combine the elements along some axes."""

import math

import numpy as np

from ..core.arrays import Array, Axes, Shape, Value, reduced_shape
from ..core.op import op
from ..core.tuning.summation import add_up
from .arithmetic import copy, power
from .elementary import exp
from .selection import abs, keep, signum, staircase, where
from .shape import cat, expand, flip, reshape


def _unreduce(x: Value, shape: Shape, axes: Axes) -> Value:
    """A reduction's result, with each reduced axis back at size 1 so that it broadcasts."""
    return reshape(x, reduced_shape(shape, axes))


@op
def sum(x: Array, axes: Axes, keepdim: bool) -> Value:
    return add_up(x, axes, keepdim)


sum.rule("x", "g, for every term", lambda g, shape, axes: expand(_unreduce(g, shape, axes), shape))


def count(shape: Shape, axes: Axes) -> int:
    return math.prod([shape[axis] for axis in axes])


@op
def mean(x: Array, axes: Axes, keepdim: bool) -> Value:
    return add_up(x, axes, keepdim) / count(x.shape, axes)


mean.rule(
    "x",
    "g / n, for each of the n terms",
    lambda g, shape, axes: expand(_unreduce(g / count(shape, axes), shape, axes), shape),
)


@op
def prod(x: Array) -> Value:
    """The product along the last axis."""
    return np.multiply.reduce(x, -1, x.dtype)


def product_of_earlier(x: Value) -> Value:
    """The product of the elements before each one in its row. Each round doubles the span."""

    def shift(x: Value, by: int) -> Value:
        return cat(x.ndim - 1, where(np.True_, 1, x[..., :by]), x[..., :-by])

    x, span = shift(x, 1), 1
    while span < x.shape[-1]:
        x, span = x * shift(x, span), 2 * span
    return x


def _prod_gradient(g: Value, x: Value, out: Value) -> Value:
    if (out != 0).all():
        return (g * out)[..., None] / x
    last = (x.ndim - 1,)  # a factor may be 0, so do without dividing
    return g[..., None] * product_of_earlier(x) * flip(product_of_earlier(flip(x, last)), last)


prod.rule("x", "g · the product of the other factors", _prod_gradient)


def _without_short_rows(x: Array, axes: Axes) -> Array:
    """NumPy reduces one row at a time, so many short rows go faster when stored as columns."""
    is_slow = x.size > 512 and x.shape[-1] <= 32 and axes == (x.ndim - 1,) and x.flags.c_contiguous
    return x.reshape(-1, x.shape[-1]).copy("F").reshape(x.shape) if is_slow else x


def largest(x: Array, axes: Axes) -> Value:
    """The largest floats along the axes, which stay at size 1. It is -inf where there are none."""
    return np.maximum.reduce(_without_short_rows(x, axes), axes, keepdims=True, initial=-np.inf)


@op
def extreme(x: Array, axes: Axes, keepdim: bool, choose: np.ufunc) -> Value:
    """The largest or the smallest element: `choose` is np.maximum or np.minimum."""
    return np.asarray(
        choose.reduce(_without_short_rows(x, axes), axes, keepdims=keepdim), order="C"
    )


def _extreme_gradient(g: Value, x: Value, out: Value, shape: Shape, axes: Axes) -> Value:
    chosen = (x == _unreduce(out, shape, axes)) | (x != x)  # a NaN always wins
    ties = sum(copy(chosen, np.float32, "K"), axes, True)
    return keep(_unreduce(g, shape, axes) / ties, chosen)


extreme.rule("x", "g, shared among the elements that equal out", _extreme_gradient)


@op
def norm(x: Array, p: float, axes: Axes, keepdim: bool) -> Value:
    """(Σ |x|ᵖ)^(1/p)"""
    return add_up(x * x if p == 2 else np.abs(x) ** p, axes, keepdim) ** (1 / p)


def _norm_gradient(g: Value, x: Value, out: Value, p: float, shape: Shape, axes: Axes) -> Value:
    g, out = _unreduce(g, shape, axes), _unreduce(out, shape, axes)
    ratio = x / where(out == 0, math.inf, out)  # so that the gradient at the origin is 0
    if p == 2:
        return g * ratio
    size = where(x == 0, 1, abs(ratio)) if p < 2 else abs(ratio)
    return g * staircase(x, signum) * power(size, p - 1)


norm.rule("x", "g · sign(x) · |x / out|ᵖ⁻¹", _norm_gradient)


@op
def logsumexp(x: Array, axes: Axes, keepdim: bool) -> Value:
    """ln Σ eˣ = m + ln Σ eˣ⁻ᵐ. With m the largest x, nothing overflows."""
    top = largest(x, axes)
    top = np.where(np.isinf(top), 0, top)
    out = np.log(add_up(np.exp(x - top), axes, True)) + top
    return np.asarray(out if keepdim else out.squeeze(axes), order="C")


logsumexp.rule(
    "x",
    "g · exp(x - out)",
    lambda g, x, out, shape, axes: _unreduce(g, shape, axes) * exp(x - _unreduce(out, shape, axes)),
)


@op
def cumsum(x: Array, axis: int) -> Value:
    exact = np.float64 if x.dtype.kind == "f" else x.dtype  # a running sum gathers rounding error
    return x.cumsum(axis, exact).astype(x.dtype, "C", copy=False)


cumsum.rule(
    "x",
    "the sum of g from here to the end",
    lambda g, axis: flip(cumsum(flip(g, (axis,)), axis), (axis,)),
)
