"""Ops that combine the elements along some axes."""

import math

import numpy as np

from ..core.arrays import Array, Axes, Shape, Value, reduced_shape
from ..core.op import op
from ..core.shares import total
from ..kernels import fused
from .arithmetic import div, mul
from .shape import flip


def count(shape: Shape, axes: Axes) -> int:
    return math.prod([shape[axis] for axis in axes])


def _result(reduced: Value, axes: Axes, keepdim: bool) -> Value:
    """The formulas leave each reduced axis at size 1. Drop those, unless they are to be kept."""
    return (reduced if keepdim else reduced.squeeze(axes)).astype(reduced.dtype, "C", copy=False)


def _unreduce(x: Value, shape: Shape, axes: Axes) -> Value:
    """A reduction's result, with each reduced axis back at size 1 so that it broadcasts."""
    return x.reshape(reduced_shape(shape, axes))


def _spread(g: Value, shape: Shape, axes: Axes) -> Value:
    return np.broadcast_to(_unreduce(g, shape, axes), shape)


@op
def sum(x: Array, axes: Axes, keepdim: bool) -> Value:
    return _result(total(x, axes), axes, keepdim).astype(x.dtype, copy=False)


sum.rule("x", "g, for every term", _spread)


@op
def mean(x: Array, axes: Axes, keepdim: bool) -> Value:
    return sum(x, axes, keepdim) / count(x.shape, axes)


mean.rule(
    "x",
    "g / n, for each of the n terms",
    lambda g, shape, axes: _spread(g / count(shape, axes), shape, axes),
)


@op
def prod(x: Array) -> Value:
    """The product along the last axis."""
    return np.multiply.reduce(x, -1, x.dtype)


def _product_of_earlier(x: Value) -> Value:
    """The product of the elements before each one in its row."""
    one = np.ones((*x.shape[:-1], 1), x.dtype)
    return cumprod(np.concatenate([one, x], -1))[..., :-1]


def _prod_share(g: Value, x: Value) -> Value:
    last = (x.ndim - 1,)  # out / x would fail where a factor is 0
    return g[..., None] * _product_of_earlier(x) * flip(_product_of_earlier(flip(x, last)), last)


prod.rule("x", "g · the product of the other factors in x", _prod_share)


@op
def cumprod(x: Array) -> Value:
    """The running product along the last axis."""
    return np.multiply.accumulate(x, -1, x.dtype)


def _cumprod_share(g: Value, x: Value) -> Value:
    """The share is (the product before k) · s[k], where s[k] = g[k] + x[k+1] · s[k+1]. Each round
    doubles the number of terms in every s, and nothing is divided by a factor that may be 0."""

    def later(values: Value, by: int) -> Value:
        return np.concatenate([values[..., by:], np.zeros_like(values[..., :by])], -1)

    factor, span = later(x, 1), 1
    while span < x.shape[-1]:
        g, factor, span = g + factor * later(g, span), factor * later(factor, span), 2 * span
    return _product_of_earlier(x) * g


cumprod.rule(
    "x",
    "the sum of (g · the product of the other factors in x) from here to the end",
    _cumprod_share,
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

_largest = fused(lambda x, axes: x.max(axes, keepdims=True))
_smallest = fused(lambda x, axes: x.min(axes, keepdims=True))


@op
def amax(x: Array, axes: Axes, keepdim: bool) -> Value:
    return _result(_largest(x, axes), axes, keepdim)


@op
def amin(x: Array, axes: Axes, keepdim: bool) -> Value:
    return _result(_smallest(x, axes), axes, keepdim)


def _extreme_share(g: Value, x: Value, out: Value, shape: Shape, axes: Axes) -> Value:
    return _split_evenly(_unreduce(g, shape, axes), x, _unreduce(out, shape, axes), axes)


@fused
def _split_evenly(g: Value, x: Value, extreme: Value, axes: Axes) -> Value:
    chosen = (x == extreme) | np.isnan(x)  # a NaN always wins
    return np.where(chosen, g / chosen.astype(x.dtype).sum(axes, keepdims=True), 0)


amax.rule("x", "g, split evenly among the elements of x that equal out", _extreme_share)
amin.rule("x", "g, split evenly among the elements of x that equal out", _extreme_share)


@op
def norm(x: Array, p: float, axes: Axes, keepdim: bool) -> Value:
    """(Σ |x|ᵖ)^(1/p)"""
    return _result(_sum_of_powers(x, p, axes) ** (1 / p), axes, keepdim)


@fused
def _sum_of_powers(x: Array, p: float, axes: Axes) -> Value:
    return (abs(x) ** p).sum(axes, keepdims=True)


def _norm_share(g: Value, x: Value, out: Value, p: float, shape: Shape, axes: Axes) -> Value:
    g, out = _unreduce(g, shape, axes), _unreduce(out, shape, axes)
    ratio = div(x, np.where(out == 0, np.inf, out))  # so that the gradient at the origin is 0
    if p == 2:
        return mul(g, ratio)
    size = np.where(x == 0, 1, abs(ratio)) if p < 2 else abs(ratio)
    return g * np.where(np.isnan(x), 0, np.sign(x)) * size ** (p - 1)


norm.rule("x", "g · sign(x) · |x / out|^(p - 1)", _norm_share)


@op
def logsumexp(x: Array, axes: Axes, keepdim: bool) -> Value:
    return _result(_log_of_sum(x, axes), axes, keepdim)


@fused
def _log_of_sum(x: Array, axes: Axes) -> Value:
    """ln Σ eˣ = m + ln Σ eˣ⁻ᵐ. With m the largest x, nothing overflows."""
    top = x.max(axes, keepdims=True)
    top = np.where(np.isinf(top), 0, top)
    return top + np.log(np.exp(x - top).sum(axes, keepdims=True))


def _logsumexp_share(g: Value, x: Value, out: Value, shape: Shape, axes: Axes) -> Value:
    return _by_weight(_unreduce(g, shape, axes), x, _unreduce(out, shape, axes))


_by_weight = fused(lambda g, x, out: g * np.exp(x - out))


logsumexp.rule("x", "g · exp(x - out)", _logsumexp_share)
