"""Functions that combine or accumulate elements along dimensions."""

from __future__ import annotations

import builtins
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array, Axes, reduced_shape
from ..core.op import Op, without_gradient
from ..core.tracked import Tracked
from .dims import Dims, OutOfRangeError, axes_of, axis_of, numpy_names
from .indexing import int64_array
from .operands import array_of, cast, floating, require_float
from .pointwise import maximum, minimum
from .sorting import ValuesAndIndices as ValuesAndIndices  # pickled results may look for it here
from .sorting import picked

if TYPE_CHECKING:
    from .tensor import Tensor


def _widened(input: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    """Integers and bools are added up as int64, unless a dtype is asked for."""
    kind = array_of(input).dtype
    if dtype is None and kind.kind == "f":
        return input
    return cast(input, dtypes.to_numpy(dtype, dtypes.int64.numpy))


def _as_float(input: Tensor, dtype: dtypes.dtype | None, name: str) -> Tensor:
    return require_float(input if dtype is None else cast(input, dtypes.to_numpy(dtype)), name)


@numpy_names
def sum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """The sum of all elements, or along `dim`.

    >>> tg.tensor([[1, 2], [3, 4]]).sum(dim=0)
    tensor([4, 6])
    """
    return ops.sum(_widened(input, dtype), axes_of(dim, input._array), keepdim)


@numpy_names
def mean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """The average of all elements, or along `dim`."""
    return ops.mean(_as_float(input, dtype, "mean"), axes_of(dim, input._array), keepdim)


@numpy_names
def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """The product of all elements, or along `dim`."""
    x = _widened(input, dtype)
    rows = x.reshape(-1) if dim is None or not x.ndim else x.movedim(dim, -1)
    axes = axes_of(dim, x._array)
    result = ops.prod(rows)
    if keepdim:
        result = ops.reshape(result, reduced_shape(x._array.shape, axes))
    return result.contiguous()


def _deviations(
    input: Tensor, dim: Dims, unbiased: bool | None, correction: float | None
) -> tuple[Tensor, Axes, float]:
    """input - mean, its axes, and the degrees of freedom. In float64, where squares are safe."""
    if isinstance(dim, bool):  # var(False) means unbiased=False
        dim, unbiased = None, dim
    if correction is None:
        correction = 0 if unbiased is False else 1
    x = require_float(input, "var or std").double()
    axes = axes_of(dim, x._array)
    freedom = builtins.max(ops.count(x._array.shape, axes) - correction, 0)
    return x - ops.mean(x, axes, True), axes, freedom


@numpy_names
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """Σ (x - mean)² / (n - correction). The correction is 1, or 0 with `unbiased=False`."""
    deviations, axes, freedom = _deviations(input, dim, unbiased, correction)
    return cast(ops.sum(deviations**2, axes, keepdim) / freedom, input._array.dtype)


@numpy_names
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The square root of `var`. The gradient is 0 where all elements are equal."""
    deviations, axes, freedom = _deviations(input, dim, unbiased, correction)
    return cast(ops.norm(deviations, 2, axes, keepdim) / math.sqrt(freedom), input._array.dtype)


@numpy_names
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """(Σ |x|ᵖ)^(1/p), by default with p = 2. The gradient at the origin is 0."""
    x = _as_float(input, dtype, "norm")
    axes = axes_of(dim, x._array)
    if p is None or p == "fro":
        p = 2
    if isinstance(p, str):
        raise NotImplementedError(f'norm supports a number or "fro" for p, not {p!r}')
    if math.isinf(p):
        extreme = amax if p > 0 else amin
        return extreme(x.abs(), axes, keepdim)
    if p == 0:  # A count. As in PyTorch it has a history, but one that does not lead to x.
        return ops.sum((x != 0).type_as(x), axes, keepdim) + x.new_zeros(
            (), requires_grad=x.requires_grad
        )
    return ops.norm(x, p, axes, keepdim)


@numpy_names
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """ln Σ eˣ along `dim`, without overflow."""
    x = floating(input)
    axes = axes_of(dim, x._array)
    return ops.logsumexp(x, axes, keepdim) if x.numel() else ops.sum(x, axes, keepdim).log()


def _over_rows(function: Op, input: Tensor, dim: int, dtype: dtypes.dtype | None) -> Tensor:
    axes, x = axes_of([dim], array_of(input)), _as_float(input, dtype, function.name)
    return function(x.contiguous(), axes) if x._array.size else x.clone()


@numpy_names
def softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """eˣ / Σ eˣ along `dim`: scores as probabilities."""
    return _over_rows(ops.softmax, input, dim, dtype)


@numpy_names
def log_softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """x - ln Σ eˣ along `dim`. It stays finite where log(softmax(x)) would not."""
    return _over_rows(ops.log_softmax, input, dim, dtype)


@numpy_names
def cumsum(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """The running sum along `dim`."""
    x = _widened(input, dtype)
    axis = axis_of(dim, x.ndim)
    return ops.cumsum(x, axis) if x.ndim else x.clone()


@numpy_names
def cumprod(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """The running product along `dim`."""
    x = _widened(input, dtype)
    rows = x.movedim(dim, -1)
    result = ops.cumprod(rows) if x.ndim else x.clone()
    return result.movedim(-1, dim).contiguous()


@numpy_names
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    """How many elements are not 0."""
    return sum(cast(input, dtypes.bool_.numpy), dim)


def _nonempty_axes(dim: Dims, array: Array) -> Axes:
    axes = axes_of(dim, array)
    if not ops.count(array.shape, axes):
        raise OutOfRangeError(f"an empty tensor, of shape {array.shape}, has no max or min")
    return axes


@numpy_names
def amax(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    """The largest value along `dim`. Ties share the gradient."""
    return ops.amax(input, _nonempty_axes(dim, array_of(input)), keepdim)


@numpy_names
def amin(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    """The smallest value along `dim`. Ties share the gradient."""
    return ops.amin(input, _nonempty_axes(dim, array_of(input)), keepdim)


def _position(find: Op, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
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
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The index of the first largest element."""
    return _position(_argmax, input, dim, keepdim)


@numpy_names
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The index of the first smallest element."""
    return _position(_argmin, input, dim, keepdim)


@numpy_names
def max(input: Tensor, dim: int | Tensor | None = None, keepdim: bool = False) -> Any:
    """The largest element. With `dim`: the values and their indices. With a tensor: `maximum`."""
    if isinstance(dim, Tracked):
        return maximum(input, dim)
    if dim is None:
        return amax(input)
    return picked(input, dim, argmax(input, dim, True), keepdim)


@numpy_names
def min(input: Tensor, dim: int | Tensor | None = None, keepdim: bool = False) -> Any:
    """The smallest element. With `dim`: the values and their indices. With a tensor: `minimum`."""
    if isinstance(dim, Tracked):
        return minimum(input, dim)
    if dim is None:
        return amin(input)
    return picked(input, dim, argmin(input, dim, True), keepdim)


def _logical(combine: np.ufunc, input: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    array = array_of(input)
    axes = () if dim in ((), []) else axes_of(dim, array)
    return _combined(input, combine, axes, keepdim)


@without_gradient
def _combined(x: Array, combine: np.ufunc, axes: Axes, keepdim: bool) -> Array:
    result = combine.reduce(x, axes, bool, keepdims=keepdim)
    return np.asarray(result, np.uint8 if x.dtype == np.uint8 else bool, "C")


@numpy_names
def any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Whether some element is nonzero."""
    return _logical(np.logical_or, input, dim, keepdim)


@numpy_names
def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Whether every element is nonzero."""
    return _logical(np.logical_and, input, dim, keepdim)
