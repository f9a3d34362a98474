"""How a rule, which is written in NumPy, comes to be differentiated itself.

With `create_graph=True`, backward hands the rules `Recorded` values in place of arrays. To a rule
they look the same. But NumPy passes each of its calls on to them, and they answer with an op.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..core.arrays import Array, Axes, Shape, Value
from ..core.dtypes import NumpyType
from ..core.node import Node
from ..core.op import without_gradient
from ..core.tracked import Tracked
from . import activations, arithmetic, elementary, products, reductions, selection, shape
from .indexing import index


class Recorded(np.lib.mixins.NDArrayOperatorsMixin, Tracked):
    """An array with a history, and with NumPy's methods."""

    __slots__ = ()

    @staticmethod
    def _wrap(array: Array, node: Node | None = None) -> Recorded:
        value = Recorded()
        value._array, value._node = array, node
        return value

    def __array_ufunc__(self, function: Any, method: str, *args: Value, **options: Any) -> Value:
        # `x += y` passes x for `out`. It gets a new value, since a history may still need the old.
        if method != "__call__" or options.keys() - {"out"}:
            raise TypeError(_cannot_record(f"{function.__name__}.{method} with {list(options)}"))
        return _op_for(function)(*args)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Value:
        return _op_for(function)(*args, **options)

    def __getitem__(self, key: Any) -> Recorded:
        return index(self, *(key if isinstance(key, tuple) else (key,)))

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(_cannot_record(f"ndarray.{name}"))

    def __len__(self) -> int:
        return len(self._array)

    def __bool__(self) -> bool:
        return bool(self._array)

    @property
    def shape(self) -> Shape:
        return tuple(self._array.shape)

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        return self._array.size

    @property
    def dtype(self) -> NumpyType:
        return self._array.dtype

    @property
    def T(self) -> Recorded:
        return self.transpose()

    def transpose(self, *order: Any) -> Recorded:
        order = order or tuple(reversed(range(self.ndim)))
        return shape.permute(self, self._axes(order[0] if len(order) == 1 else order))

    def reshape(self, *size: Any) -> Recorded:
        return shape.reshape(self, size[0] if len(size) == 1 else size)

    def astype(self, dtype: NumpyType) -> Recorded:
        has_slope = np.dtype(dtype).kind == "f"
        return shape.copy(self if has_slope else shape.detach(self), dtype, "K")

    def copy(self) -> Recorded:
        return shape.copy(self, self.dtype, "C")

    def erf(self) -> Recorded:
        return elementary.erf(self)

    def sum(self, axis: Any = None, keepdims: bool = False) -> Recorded:
        terms = self.astype(np.dtype(np.int64)) if self.dtype == bool else self
        return reductions.sum(terms, self._axes(axis), keepdims)

    def mean(self, axis: Any = None, keepdims: bool = False) -> Recorded:
        terms = self if self.dtype.kind == "f" else self.astype(np.dtype(np.float64))
        return reductions.mean(terms, self._axes(axis), keepdims)

    def max(self, axis: Any = None, keepdims: bool = False) -> Recorded:
        return reductions.amax(self, self._axes(axis), keepdims)

    def min(self, axis: Any = None, keepdims: bool = False) -> Recorded:
        return reductions.amin(self, self._axes(axis), keepdims)

    def _axes(self, axis: Any) -> Axes:
        return tuple(range(self.ndim)) if axis is None else normalize_axis_tuple(axis, self.ndim)


def _power(base: Value, exponent: Value) -> Value:
    if isinstance(exponent, (int, float)):
        return arithmetic.power(base, exponent)
    if isinstance(base, (int, float)):
        base = np.asarray(base, np.result_type(base, exponent.dtype))
    dtype = np.promote_types(base.dtype, exponent.dtype)
    return arithmetic.pow(base.astype(dtype), exponent.astype(dtype))


def _matmul(a: Value, b: Value) -> Value:
    """A vector counts as a row on the left, and as a column on the right."""
    out = products.matmul(a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
    return out[..., 0 if a.ndim == 1 else slice(None), 0 if b.ndim == 1 else slice(None)]


def _concatenate(parts: Sequence[Value], axis: int = 0) -> Value:
    return shape.cat(normalize_axis_index(axis, parts[0].ndim), *parts)


_OPS: dict[Any, Callable[..., Value]] = {
    np.add: arithmetic.add,
    np.subtract: arithmetic.sub,
    np.multiply: arithmetic.mul,
    np.divide: arithmetic.div,
    np.floor_divide: arithmetic.floor_divide,
    np.remainder: arithmetic.remainder,
    np.negative: arithmetic.neg,
    np.positive: Recorded.copy,
    np.power: _power,
    np.square: lambda x: arithmetic.power(x, 2),
    np.matmul: _matmul,
    np.einsum: products.einsum,
    np.sqrt: elementary.sqrt,
    np.exp: elementary.exp,
    np.expm1: elementary.expm1,
    np.log: elementary.log,
    np.log1p: elementary.log1p,
    np.sin: elementary.sin,
    np.cos: elementary.cos,
    np.tan: elementary.tan,
    np.arctan: elementary.atan,
    np.sinh: elementary.sinh,
    np.cosh: elementary.cosh,
    np.tanh: activations.tanh,
    np.absolute: selection.abs,
    np.maximum: selection.maximum,
    np.minimum: selection.minimum,
    np.where: selection.where,
    np.broadcast_to: shape.expand,
    np.concatenate: _concatenate,
    np.zeros_like: lambda x: np.zeros(x.shape, x.dtype),
}
_FLAT = (
    *(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal),
    *(np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert),
    *(np.isnan, np.isinf, np.isfinite, np.sign, np.floor, np.ceil),
)
_OPS |= {function: without_gradient(function) for function in _FLAT}


def _op_for(function: Any) -> Callable[..., Value]:
    if function not in _OPS:
        raise TypeError(_cannot_record(function.__name__))
    return _OPS[function]


def _cannot_record(name: str) -> str:
    return (
        f"a rule calls np.{name}, which has no derivative here, so create_graph=True cannot go "
        "through it. Make that step an op of its own, with a rule"
    )
