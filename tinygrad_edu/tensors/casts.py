"""Copies of a tensor, and conversions to another dtype or device."""

from __future__ import annotations

import builtins
from typing import Any

from .. import ops
from ..core import dtypes
from . import devices
from .base import T, TensorBase
from .operands import array_of, cast

__all__ = ["clone"]

TYPE_NAMES = {
    dtypes.float32: "torch.FloatTensor",
    dtypes.float64: "torch.DoubleTensor",
    dtypes.int64: "torch.LongTensor",
    dtypes.int32: "torch.IntTensor",
    dtypes.int16: "torch.ShortTensor",
    dtypes.int8: "torch.CharTensor",
    dtypes.uint8: "torch.ByteTensor",
    dtypes.bool_: "torch.BoolTensor",
}


def clone(input: T) -> T:
    """A copy that keeps the history."""
    return ops.copy(input, array_of(input).dtype, "K")


def to(
    input: T,
    *targets: Any,
    device: devices.Device = None,
    dtype: dtypes.dtype | None = None,
    non_blocking: builtins.bool = False,
    copy: builtins.bool = False,
) -> T:
    """This tensor with another dtype, or another tensor's. A device must be the CPU."""
    kind: dtypes.dtype | type | None = dtype
    for target in (*targets, device):
        if isinstance(target, TensorBase):
            kind = target.dtype
        elif isinstance(target, (dtypes.dtype, type)):
            kind = target
        elif not isinstance(target, builtins.bool):
            devices.require_cpu(target)
    flags = [flag for flag in targets if isinstance(flag, builtins.bool)]  # non_blocking, copy
    copy = copy or any(flags[1:])
    result = cast(input, dtypes.to_numpy(kind, input._array.dtype))
    return clone(input) if copy and result is input else result


def type_as(input: T, other: TensorBase) -> T:
    """This tensor with the dtype of `other`."""
    return cast(input, array_of(other).dtype)


def cpu(input: T) -> T:
    """This tensor: there is no other device."""
    return input


def cuda(input: T, *args: Any, **kwargs: Any) -> T:
    """Raises: there is no GPU."""
    return to(input, "cuda")


def float(input: T) -> T:
    """This tensor as float32."""
    return cast(input, dtypes.float32.numpy)


def double(input: T) -> T:
    """This tensor as float64."""
    return cast(input, dtypes.float64.numpy)


def long(input: T) -> T:
    """This tensor as int64."""
    return cast(input, dtypes.int64.numpy)


def int(input: T) -> T:
    """This tensor as int32."""
    return cast(input, dtypes.int32.numpy)


def short(input: T) -> T:
    """This tensor as int16."""
    return cast(input, dtypes.int16.numpy)


def byte(input: T) -> T:
    """This tensor as uint8."""
    return cast(input, dtypes.uint8.numpy)


def bool(input: T) -> T:
    """This tensor as bool."""
    return cast(input, dtypes.bool_.numpy)
