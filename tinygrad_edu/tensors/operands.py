"""From what users pass to what ops take: tensors and numbers of one dtype."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array, Value, quiet
from ..core.dtypes import NumpyType
from ..core.tracked import Tracked

if TYPE_CHECKING:
    from .tensor import Tensor

Operand: TypeAlias = "Tensor | Array | np.number[Any] | float"
OPERAND_TYPES: Any = (Tracked, float, int, np.ndarray, np.number, np.bool_)


def array_of(input: Tensor) -> Array:
    """The tensor's array. Also called just for its error, to check that `input` is a tensor."""
    try:
        return input._array
    except AttributeError:
        is_pair = type(input) is tuple and len(input) == 2  # type: ignore[comparison-overlap]
        fix = (
            "A recurrent layer returns (output, state)" if is_pair else "Make one with tensor(...)"
        )
        raise TypeError(f"expected a Tensor, not {type(input).__name__}. {fix}") from None


def listed(arguments: Iterable[Tensor | Sequence[Tensor]]) -> list[Tensor]:
    """Tensors given as `f(a, b)` or as `f([a, b])`."""
    tensors: list[Tensor] = []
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


def cast(input: Tensor, kind: NumpyType) -> Tensor:
    """`input` with elements of this type. Only a float result keeps the history."""
    if array_of(input).dtype == kind:
        return input
    return ops.copy(input if kind.kind == "f" else input.detach(), kind, "K")


def floating(input: Tensor) -> Tensor:
    """For functions such as exp, which turn integers into the default float."""
    if isinstance(input, Tracked) and input._array.dtype.kind == "f":
        return input
    return cast(input, dtypes.to_numpy(None))


def require_float(input: Tensor, name: str) -> Tensor:
    if array_of(input).dtype.kind != "f":
        raise RuntimeError(f"{name} needs floats, but got {input.dtype}. Convert with .float()")
    return input


def pair(a: Operand, b: Operand) -> tuple[Tensor, Value]:
    """`promote(a, b)`, at once in the usual cases."""
    x: Value = a
    if isinstance(x, Tracked):
        kind = x._array.dtype
        if isinstance(b, Tracked):
            if b._array.dtype is kind:
                return a, b  # type: ignore[return-value]
        elif type(b) in (float, int) and kind.kind == "f":
            return a, b  # type: ignore[return-value]
    elif type(a) in (float, int) and isinstance(b, Tracked) and b._array.dtype.kind == "f":
        return x, b
    first, second = promote(a, b)
    return first, second


def holds_floats(operand: Value) -> bool:
    """After `pair`, a plain number is left only beside floats."""
    return type(operand) in (int, float) or operand._array.dtype.kind == "f"


def promote(*operands: Operand, like: Tensor | None = None, floats: bool = False) -> list[Tensor]:
    """The operands as tensors of their common dtype, which `floats` makes a float."""
    if like is None:
        like = next((x for x in operands if isinstance(x, Tracked)), None)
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


def promote_exactly(*operands: Operand, like: Tensor | None = None) -> list[Tensor]:
    """`promote` may wrap a number around: beside uint8, 260 becomes 4. A sum or a product wraps
    in the same way, so it comes out right. Any other function needs this, which refuses."""
    results = promote(*operands, like=like)
    for operand, result in zip(operands, results, strict=True):
        require_fit(operand, result)
    return results


def require_fit(given: Value, result: Tensor) -> None:
    """Raise if `result` is the number or 0-d tensor `given`, in integers too small for it."""
    if result is not given and not result.ndim and result._array.dtype.kind in "iu":
        converted(given if isinstance(given, (int, float)) else given.item(), result)


def converted(value: Operand, like: Tensor) -> Tensor:
    """A value that is to be stored in `like`, in that tensor's dtype."""
    kind = array_of(like).dtype
    x = _tensor_or_number(value, like)
    if not _is_number(x):
        return cast(x, kind)
    try:
        return like._wrap(quiet().run(np.array, x, kind))
    except (OverflowError, ValueError):
        raise RuntimeError(f"{x} does not fit in a tensor of {like.dtype}") from None


def one_value(value: Operand, like: Tensor, name: str) -> Tensor:
    if (result := converted(value, like)).ndim:
        raise RuntimeError(f"{name} takes one value, not {result.shape}. Use copy_ or where")
    require_fit(value, result)
    return result


def _is_number(value: Value) -> bool:
    return not isinstance(value, Tracked)


def _tensor_or_number(value: Value, like: Tensor) -> Value:
    if isinstance(value, np.ndarray):
        return like._wrap(supported(np.array(value)))  # a copy: NumPy's writes cannot be seen
    if not isinstance(value, OPERAND_TYPES):
        raise TypeError(
            f"expected a Tensor or a number, not {type(value).__name__}. Make one with tensor(...)"
        )
    return value.item() if isinstance(value, np.generic) else value
