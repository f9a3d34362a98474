"""Arguments that name dimensions and sizes."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, Self, SupportsIndex, TypeAlias, TypeVar, overload

from ..core.arrays import Array, Axes, Shape

__all__ = ["Size"]

Dims: TypeAlias = int | Sequence[int] | None
Sizes: TypeAlias = int | Sequence[int]
ALL = slice(None)  # the `:` of an index
P = ParamSpec("P")
R = TypeVar("R")


class OutOfRangeError(IndexError, RuntimeError):
    """A dimension or an index that a tensor lacks. PyTorch raises one or the other, by the op."""


class Size(tuple[int, ...]):
    """A tensor's shape: a tuple of sizes."""

    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)

    @overload
    def __getitem__(self, key: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, key: slice) -> Self: ...

    def __getitem__(self, key: Any) -> Any:
        item = tuple.__getitem__(self, key)
        return Size(item) if type(key) is slice else item

    def __add__(self, other: tuple[Any, ...]) -> "Size":
        return Size((*self, *other))

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


def axis_of(dim: int, ndim: int) -> int:
    """`dim` counted from 0. A 0-d tensor accepts 0 and -1, as if it had one dimension."""
    dim, count = operator.index(dim), ndim or 1
    if not -count <= dim < count:
        raise OutOfRangeError(
            f"dimension {dim} is out of range: expected {-count} to {count - 1} for this tensor"
        )
    return dim % count


def axes_of(dims: Dims, array: Array) -> Axes:
    """The axes that `dims` names. None, or an empty list, names them all."""
    if dims is None:
        return tuple(range(array.ndim))
    if isinstance(dims, (tuple, list)):
        axes = tuple([axis_of(dim, array.ndim) for dim in dims or range(array.ndim)])
        if len(set(axes)) < len(axes):
            raise RuntimeError(f"a dimension appears more than once in {dims}")
    else:
        axes = (axis_of(dims, array.ndim),)  # type: ignore[arg-type]
    return axes if array.ndim else ()


def shape_of(sizes: Sequence[Any], keyword: Iterable[int] | None = None) -> Shape:
    """Sizes given as `f(2, 3)`, as `f((2, 3))` or by keyword."""
    if keyword is not None:
        sizes = [*keyword]
    elif len(sizes) == 1 and isinstance(sizes[0], (tuple, list, range)):
        sizes = sizes[0]
    try:
        return tuple(map(operator.index, sizes))
    except TypeError:
        raise TypeError(f"sizes must be whole numbers, but got {tuple(sizes)}") from None


def numpy_names(function: Callable[P, R]) -> Callable[P, R]:
    """Accept `axis=` and `keepdims=` for `dim=` and `keepdim=`."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if "axis" in kwargs:
            kwargs["dim"] = kwargs.pop("axis")
        if "keepdims" in kwargs:
            kwargs["keepdim"] = kwargs.pop("keepdims")
        return function(*args, **kwargs)

    return call
