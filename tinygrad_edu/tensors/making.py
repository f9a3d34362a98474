"""The arguments that every factory takes, and the factories that are methods, as `new_zeros` is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypedDict, Unpack, cast

import numpy as np

from ..core import dtypes
from ..core.arrays import Array, Shape
from ..core.dtypes import NumpyType
from .base import T, TensorBase
from .casts import to
from .conversion import to_array
from .devices import Device, require_cpu
from .dims import Sizes, shape_of
from .operands import array_of


class Options(TypedDict, total=False):
    """The keywords that every function here takes."""

    dtype: dtypes.dtype | None
    device: Device
    requires_grad: bool
    pin_memory: bool


def kind_of(options: Options, otherwise: NumpyType | None = None) -> NumpyType:
    return dtypes.to_numpy(options.get("dtype"), otherwise)


def with_options(result: T, options: Options) -> T:
    if not options:
        return result
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"the argument {min(unknown)!r} is not supported")
    require_cpu(options.get("device"))
    return result.requires_grad_(options.get("requires_grad", False))


def checked_shape(sizes: Sequence[Any], size: Sequence[int] | None = None) -> Shape:
    shape = shape_of(sizes, size)
    if min(shape, default=0) < 0:
        raise RuntimeError(f"a size cannot be negative, but got {shape}")
    return shape


def options_like(input: TensorBase, options: Options) -> Options:
    return {**options, "dtype": options.get("dtype") or dtypes.BY_NUMPY[array_of(input).dtype]}


def plain_number(value: Any) -> Any:
    if isinstance(value, TensorBase) and value.requires_grad:
        raise TypeError("expected a number, not a tensor whose gradient would be lost. Use .item()")
    return value.item() if isinstance(value, (TensorBase, np.generic)) else value


def laid_out_like(input: T, options: Options) -> T:
    """A copy. Random values land in the order of memory, so its layout decides where each goes."""
    return to(input.detach(), options_like(input, options)["dtype"], copy=True)


def from_data(data: Any, wrap: Callable[[Array], T], options: Options) -> T:
    if isinstance(data, TensorBase):
        return with_options(laid_out_like(cast(T, data), options), options)
    array = to_array(data, kind_of(options) if options.get("dtype") else None)
    return with_options(wrap(array), options)


def filled(size: Sizes, fill_value: float, options: Options) -> Array:
    value = plain_number(fill_value)
    filler = to_array(value, kind_of(options, dtypes.number_type(value)))
    return np.full(checked_shape([size]), filler)


def new_tensor(input: T, data: Any, **options: Unpack[Options]) -> T:
    """`tensor` with this tensor's dtype."""
    return from_data(data, input._wrap, options_like(input, options))


def new_full(input: T, size: Sizes, fill_value: float, **options: Unpack[Options]) -> T:
    """`full` with this tensor's dtype."""
    return with_options(
        input._wrap(filled(size, fill_value, options_like(input, options))), options
    )


def new_zeros(input: T, *sizes: Sizes, size: Any = None, **options: Unpack[Options]) -> T:
    """`zeros` with this tensor's dtype."""
    return new_full(input, shape_of(sizes, size), False, **options)


def new_ones(input: T, *sizes: Sizes, size: Any = None, **options: Unpack[Options]) -> T:
    """`ones` with this tensor's dtype."""
    return new_full(input, shape_of(sizes, size), True, **options)
