"""The element types, and PyTorch's rule for the type of a mixed operation."""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import numpy as np

from .arrays import Array

NumpyType: TypeAlias = np.dtype[Any]


class dtype:
    """The type of a tensor's elements, such as `float32` or `int64`."""

    def __init__(self, name: str) -> None:
        self.numpy: NumpyType = np.dtype(name)
        self.is_floating_point = self.numpy.kind == "f"
        self.itemsize = self.numpy.itemsize
        BY_NUMPY[self.numpy] = self

    def __repr__(self) -> str:
        return f"torch.{self.numpy.name}"

    def __reduce__(self) -> str:
        return "bool_" if self is bool_ else self.numpy.name  # copies are the same object


BY_NUMPY: dict[NumpyType, dtype] = {}
float32, float64 = dtype("float32"), dtype("float64")
int8, int16, int32, int64 = dtype("int8"), dtype("int16"), dtype("int32"), dtype("int64")
uint8, uint16, bool_ = dtype("uint8"), dtype("uint16"), dtype("bool")

_default = float32


def get_default_dtype() -> dtype:
    """The type that Python floats and new layers get: float32 unless it was changed."""
    return _default


def set_default_dtype(d: dtype) -> None:
    """Make float32 or float64 the type that Python floats and new layers get."""
    global _default
    if d not in (float32, float64):
        raise TypeError(f"the default dtype must be float32 or float64, not {d!r}")
    _default = d


def to_numpy(kind: dtype | type | None, otherwise: NumpyType | None = None) -> NumpyType:
    """The NumPy type for a user's `dtype=` argument. `otherwise` defaults to the default float."""
    if isinstance(kind, dtype):
        return kind.numpy
    if kind is None:
        return _default.numpy if otherwise is None else otherwise
    if kind not in (float, int, bool):
        raise TypeError(f"dtype must be one of this library's, such as float32, not {kind!r}")
    return {float: float64, int: int64, bool: bool_}[kind].numpy


def category(kind: NumpyType) -> int:
    """0 for bool, 1 for integers, 2 for floats."""
    return {"b": 0, "u": 1, "i": 1, "f": 2}[kind.kind]


def number_type(number: float) -> NumpyType:
    if isinstance(number, bool):
        return bool_.numpy
    return int64.numpy if isinstance(number, int) else _default.numpy


def result_type(*operands: Array | float) -> NumpyType:
    """The highest category wins. Within it, arrays outrank 0-d arrays, which outrank numbers.

    So int64 with float32 is float32, where NumPy would give float64.
    """
    ranked = []
    for operand in operands:
        if isinstance(operand, np.ndarray):
            kind, rank = operand.dtype, 2 if operand.ndim else 1
        else:
            kind, rank = number_type(operand), 0
        ranked.append(((category(kind), rank), kind))
    best = max(rank for rank, _ in ranked)
    return functools.reduce(np.promote_types, [kind for rank, kind in ranked if rank == best])
