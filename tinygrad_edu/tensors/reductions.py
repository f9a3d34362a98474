"""Functions that combine or accumulate elements along dimensions."""

from __future__ import annotations

import builtins
import math
from typing import Any

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array, Axes, reduced_shape
from ..core.op import Op, without_gradient
from ..core.tracked import Tracked
from . import pointwise
from .base import T, TensorBase
from .casts import clone, double, type_as
from .comparison import ne
from .dims import Dims, OutOfRangeError, axes_of, axis_of, numpy_names
from .indexing import int64_array
from .making import new_zeros
from .operands import array_of, cast, floating, require_float
from .sorting import picked
from .views import movedim, numel, reshape

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum",
    "log_softmax", "logsumexp", "max", "mean", "min", "norm", "prod", "softmax", "std", "sum",
    "var",
]  # fmt: skip


def _widened(input: T, dtype: dtypes.dtype | None) -> T:
    """Integers and bools are added up as int64, unless a dtype is asked for."""
    kind = array_of(input).dtype
    if dtype is None and kind.kind == "f":
        return input
    return cast(input, dtypes.to_numpy(dtype, dtypes.int64.numpy))


def _as_float(input: T, dtype: dtypes.dtype | None, name: str) -> T:
    return require_float(input if dtype is None else cast(input, dtypes.to_numpy(dtype)), name)


@numpy_names
def sum(
    input: T, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> T:
    """The sum of all elements, or along `dim`.

    >>> tg.tensor([[1, 2], [3, 4]]).sum(dim=0)
    tensor([4, 6])
    """
    return ops.sum(_widened(input, dtype), axes_of(dim, input._array), keepdim)


@numpy_names
def mean(
    input: T, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> T:
    """The average of all elements, or along `dim`."""
    return ops.mean(_as_float(input, dtype, "mean"), axes_of(dim, input._array), keepdim)


@numpy_names
def prod(
    input: T,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> T:
    """The product of all elements, or along `dim`."""
    x = _widened(input, dtype)
    rows = reshape(x, -1) if dim is None or not x.ndim else movedim(x, dim, -1)
    axes = axes_of(dim, x._array)
    result = ops.prod(rows)
    if keepdim:
        result = ops.reshape(result, reduced_shape(x._array.shape, axes))
    return result.contiguous()


def _deviations(
    input: T, dim: Dims, unbiased: bool | None, correction: float | None
) -> tuple[T, Axes, float]:
    """input - mean, its axes, and the degrees of freedom. In float64, where squares are safe."""
    if isinstance(dim, bool):  # var(False) means unbiased=False
        dim, unbiased = None, dim
    if correction is None:
        correction = 0 if unbiased is False else 1
    x = double(require_float(input, "var or std"))
    axes = axes_of(dim, x._array)
    freedom = builtins.max(ops.count(x._array.shape, axes) - correction, 0)
    return ops.sub(x, ops.mean(x, axes, True)), axes, freedom


@numpy_names
def var(
    input: T,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> T:
    """Σ (x - mean)² / (n - correction). The correction is 1, or 0 with `unbiased=False`."""
    deviations, axes, freedom = _deviations(input, dim, unbiased, correction)
    squares = ops.sum(ops.power(deviations, 2), axes, keepdim)
    return cast(pointwise.div(squares, freedom), input._array.dtype)


@numpy_names
def std(
    input: T,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> T:
    """The square root of `var`. The gradient is 0 where all elements are equal."""
    deviations, axes, freedom = _deviations(input, dim, unbiased, correction)
    length = ops.norm(deviations, 2, axes, keepdim)
    return cast(pointwise.div(length, math.sqrt(freedom)), input._array.dtype)


@numpy_names
def norm(
    input: T,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> T:
    """(Σ |x|ᵖ)^(1/p), by default with p = 2. The gradient at the origin is 0."""
    x = _as_float(input, dtype, "norm")
    axes = axes_of(dim, x._array)
    if p is None or p == "fro":
        p = 2
    if isinstance(p, str):
        raise NotImplementedError(f'norm supports a number or "fro" for p, not {p!r}')
    if math.isinf(p):
        extreme = amax if p > 0 else amin
        return extreme(ops.abs(x), axes, keepdim)
    if p == 0:  # A count. As in PyTorch it has a history, but one that does not lead to x.
        count = ops.sum(type_as(ne(x, 0), x), axes, keepdim)
        return ops.add(count, new_zeros(x, (), requires_grad=x.requires_grad))
    return ops.norm(x, p, axes, keepdim)


@numpy_names
def logsumexp(input: T, dim: Dims, keepdim: bool = False) -> T:
    """ln Σ eˣ along `dim`, without overflow."""
    x = floating(input)
    axes = axes_of(dim, x._array)
    return ops.logsumexp(x, axes, keepdim) if numel(x) else ops.log(ops.sum(x, axes, keepdim))


def _over_rows(function: Op, input: T, dim: int, dtype: dtypes.dtype | None) -> T:
    axes, x = axes_of([dim], array_of(input)), _as_float(input, dtype, function.name)
    return function(x.contiguous(), axes) if x._array.size else clone(x)


@numpy_names
def softmax(input: T, dim: int, dtype: dtypes.dtype | None = None) -> T:
    """eˣ / Σ eˣ along `dim`: scores as probabilities."""
    return _over_rows(ops.softmax, input, dim, dtype)


@numpy_names
def log_softmax(input: T, dim: int, dtype: dtypes.dtype | None = None) -> T:
    """x - ln Σ eˣ along `dim`. It stays finite where log(softmax(x)) would not."""
    return _over_rows(ops.log_softmax, input, dim, dtype)


@numpy_names
def cumsum(input: T, dim: int, *, dtype: dtypes.dtype | None = None) -> T:
    """The running sum along `dim`."""
    x = _widened(input, dtype)
    axis = axis_of(dim, x.ndim)
    return ops.cumsum(x, axis) if x.ndim else clone(x)


@numpy_names
def cumprod(input: T, dim: int, *, dtype: dtypes.dtype | None = None) -> T:
    """The running product along `dim`."""
    x = _widened(input, dtype)
    rows = movedim(x, dim, -1)
    result = ops.cumprod(rows) if x.ndim else clone(x)
    return movedim(result, -1, dim).contiguous()


@numpy_names
def count_nonzero(input: T, dim: Dims = None) -> T:
    """How many elements are not 0."""
    return sum(cast(input, dtypes.bool_.numpy), dim)


def _nonempty_axes(dim: Dims, array: Array) -> Axes:
    axes = axes_of(dim, array)
    if not ops.count(array.shape, axes):
        raise OutOfRangeError(f"an empty tensor, of shape {array.shape}, has no max or min")
    return axes


@numpy_names
def amax(input: T, dim: Dims = (), keepdim: bool = False) -> T:
    """The largest value along `dim`. Ties share the gradient."""
    return ops.amax(input, _nonempty_axes(dim, array_of(input)), keepdim)


@numpy_names
def amin(input: T, dim: Dims = (), keepdim: bool = False) -> T:
    """The smallest value along `dim`. Ties share the gradient."""
    return ops.amin(input, _nonempty_axes(dim, array_of(input)), keepdim)


def _position(find: Op, input: T, dim: int | None, keepdim: bool) -> T:
    axes = _nonempty_axes(dim, array_of(input))
    axis = axes[0] if axes and dim is not None else None
    return find(input, axis, keepdim)


@without_gradient
def _argmax(x: Array, axis: Any, keepdim: bool) -> Array:
    return int64_array(x.argmax(axis, keepdims=keepdim))


@without_gradient
def _argmin(x: Array, axis: Any, keepdim: bool) -> Array:
    return int64_array(x.argmin(axis, keepdims=keepdim))


@numpy_names
def argmax(input: T, dim: int | None = None, keepdim: bool = False) -> T:
    """The index of the first largest element."""
    return _position(_argmax, input, dim, keepdim)


@numpy_names
def argmin(input: T, dim: int | None = None, keepdim: bool = False) -> T:
    """The index of the first smallest element."""
    return _position(_argmin, input, dim, keepdim)


@numpy_names
def max(input: TensorBase, dim: int | TensorBase | None = None, keepdim: bool = False) -> Any:
    """The largest element. With `dim`: the values and their indices. With a tensor: `maximum`."""
    if isinstance(dim, Tracked):
        return pointwise.maximum(input, dim)
    if dim is None:
        return amax(input)
    return picked(input, dim, argmax(input, dim, True), keepdim)


@numpy_names
def min(input: TensorBase, dim: int | TensorBase | None = None, keepdim: bool = False) -> Any:
    """The smallest element. With `dim`: the values and their indices. With a tensor: `minimum`."""
    if isinstance(dim, Tracked):
        return pointwise.minimum(input, dim)
    if dim is None:
        return amin(input)
    return picked(input, dim, argmin(input, dim, True), keepdim)


def _logical(combine: np.ufunc, input: T, dim: Dims, keepdim: bool) -> T:
    array = array_of(input)
    axes = () if dim in ((), []) else axes_of(dim, array)
    return _combined(input, combine, axes, keepdim)


@without_gradient
def _combined(x: Array, combine: np.ufunc, axes: Axes, keepdim: bool) -> Array:
    result = combine.reduce(x, axes, bool, keepdims=keepdim)
    return np.asarray(result, np.uint8 if x.dtype == np.uint8 else bool, "C")


@numpy_names
def any(input: T, dim: Dims = None, keepdim: bool = False) -> T:
    """Whether some element is nonzero."""
    return _logical(np.logical_or, input, dim, keepdim)


@numpy_names
def all(input: T, dim: Dims = None, keepdim: bool = False) -> T:
    """Whether every element is nonzero."""
    return _logical(np.logical_and, input, dim, keepdim)
