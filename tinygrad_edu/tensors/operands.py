"""From what users pass to what ops take: tensors and numbers of one dtype."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, overload

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array, Value, quiet
from ..core.dtypes import NumpyType
from ..core.tracked import Tracked
from .base import T, TensorBase

Plain: TypeAlias = Array | np.number[Any] | float
Operand: TypeAlias = TensorBase | Plain
OPERAND_TYPES: Any = (Tracked, float, int, np.ndarray, np.number, np.bool_)


def array_of(input: TensorBase) -> Array:
    """The tensor's array. Also called just for its error, to check that `input` is a tensor."""
    try:
        return input._array
    except AttributeError:
        given: Value = input
        is_pair = type(given) is tuple and len(given) == 2
        fix = (
            "A recurrent layer returns (output, state)" if is_pair else "Make one with tensor(...)"
        )
        raise TypeError(f"expected a Tensor, not {type(input).__name__}. {fix}") from None


def listed(arguments: Iterable[T | Sequence[T]]) -> list[T]:
    """Tensors given as `f(a, b)` or as `f([a, b])`."""
    tensors: list[T] = []
    for argument in arguments:
        tensors += argument if isinstance(argument, Sequence) else [argument]
    return tensors


def supported(array: Array) -> Array:
    if array.dtype not in dtypes.BY_NUMPY:
        raise TypeError(
            f"a tensor cannot hold NumPy's {array.dtype}. It holds float32, float64, int64, int32, "
            "int16, int8, uint8 or bool: convert first, as in array.astype('float32')"
        )
    return array


def cast(input: T, kind: NumpyType) -> T:
    """`input` with elements of this type. Only a float result keeps the history."""
    if array_of(input).dtype == kind:
        return input
    return ops.copy(input if kind.kind == "f" else input.detach(), kind, "K")


def floating(input: T) -> T:
    """For functions such as exp, which turn integers into the default float."""
    return input if array_of(input).dtype.kind == "f" else cast(input, dtypes.to_numpy(None))


def require_float(input: T, name: str) -> T:
    if array_of(input).dtype.kind != "f":
        raise RuntimeError(f"{name} needs floats, but got {input.dtype}. Convert with .float()")
    return input


@overload
def pair(a: T, b: Operand) -> tuple[T, Value]: ...
@overload
def pair(a: Plain, b: T) -> tuple[T, Value]: ...


def pair(a: Value, b: Value) -> tuple[Value, Value]:
    """`promote(a, b)`, at once in the usual cases."""
    if isinstance(a, Tracked):
        kind = a._array.dtype
        if isinstance(b, Tracked):
            if b._array.dtype is kind:
                return a, b
        elif type(b) in (float, int) and kind.kind == "f":
            return a, b
    elif type(a) in (float, int) and isinstance(b, Tracked) and b._array.dtype.kind == "f":
        return a, b
    first, second = promote(a, b)
    return first, second


def holds_floats(operand: Value) -> bool:
    """After `pair`, a plain number is left only beside floats."""
    return type(operand) in (int, float) or operand._array.dtype.kind == "f"


def promote(
    first: T | Plain, *others: Operand, like: T | None = None, floats: bool = False
) -> list[T]:
    """The operands as tensors of their common dtype, which `floats` makes a float."""
    operands: list[Value] = [first, *others]
    if like is None:
        like = next((x for x in operands if not _is_number(x)), None)
    if like is None:
        raise TypeError("at least one operand must be a Tensor. Make one with tensor(...)")
    values = [_tensor_or_number(x, like) for x in operands]
    kind = dtypes.result_type(*[x._array if isinstance(x, Tracked) else x for x in values])
    if floats and kind.kind != "f":
        kind = dtypes.to_numpy(None)
    return [
        like._wrap(quiet().run(np.array(x).astype, kind)) if _is_number(x) else cast(x, kind)
        for x in values
    ]


def promote_exactly(first: T | Plain, *others: Operand, like: T | None = None) -> list[T]:
    """`promote` may wrap a number around: beside uint8, 260 becomes 4. A sum or a product wraps
    in the same way, so it comes out right. Any other function needs this, which refuses."""
    results = promote(first, *others, like=like)
    for operand, result in zip((first, *others), results, strict=True):
        require_fit(operand, result)
    return results


def require_fit(given: Value, result: TensorBase) -> None:
    """Raise if `result` is the number or 0-d tensor `given`, in integers too small for it."""
    if result is not given and not result.ndim and result._array.dtype.kind in "iu":
        converted(given if isinstance(given, (int, float)) else given.item(), result)


def converted(value: Operand, like: T) -> T:
    """A value that is to be stored in `like`, in that tensor's dtype."""
    kind = array_of(like).dtype
    x: T = _tensor_or_number(value, like)
    if not _is_number(x):
        return cast(x, kind)
    try:
        return like._wrap(quiet().run(np.array, x, kind))
    except (OverflowError, ValueError):
        raise RuntimeError(f"{x} does not fit in a tensor of {like.dtype}") from None


def one_value(value: Operand, like: T, name: str) -> T:
    if (result := converted(value, like)).ndim:
        raise RuntimeError(f"{name} takes one value, not {result.shape}. Use copy_ or where")
    require_fit(value, result)
    return result


def _is_number(value: Value) -> bool:
    return not isinstance(value, Tracked)


def _tensor_or_number(value: Value, like: TensorBase) -> Value:
    if isinstance(value, np.ndarray):
        return like._wrap(supported(np.array(value)))  # a copy: NumPy's writes cannot be seen
    if not isinstance(value, OPERAND_TYPES):
        raise TypeError(
            f"expected a Tensor or a number, not {type(value).__name__}. Make one with tensor(...)"
        )
    return value.item() if isinstance(value, np.generic) else value
