"""What a dtype can hold, and PyTorch's older constructors that name one, such as `LongTensor`."""

from typing import Any

import numpy as np

from ..core import dtypes
from .casts import TYPE_NAMES
from .tensor import Tensor

__all__ = [
    "BoolTensor", "ByteTensor", "DoubleTensor", "FloatTensor", "IntTensor", "LongTensor", "finfo",
    "iinfo",
]  # fmt: skip


def _of_kind(dtype: dtypes.dtype | None, kinds: str, need: str) -> dtypes.NumpyType:
    if (kind := dtypes.to_numpy(dtype)).kind not in kinds:
        raise TypeError(f"{need}, not {dtype}")
    return kind


class finfo:
    """The limits of a float dtype: `eps`, `tiny`, `min`, `max` and `bits`."""

    def __init__(self, type: dtypes.dtype | None = None) -> None:
        limits = np.finfo(_of_kind(type, "f", "finfo needs a float dtype"))
        self.eps, self.tiny = float(limits.eps), float(limits.tiny)
        self.min, self.max, self.bits = float(limits.min), float(limits.max), limits.bits
        self.smallest_normal, self.resolution = self.tiny, 10.0**-limits.precision


class iinfo:
    """The limits of an integer dtype: `min`, `max` and `bits`."""

    def __init__(self, type: dtypes.dtype) -> None:
        limits = np.iinfo(_of_kind(type, "iu", "iinfo needs an integer dtype"))
        self.min, self.max, self.bits = limits.min, limits.max, limits.bits


class TensorType:
    """Makes tensors of one dtype from data or sizes, and serves in `isinstance` and `x.type()`."""

    def __init__(self, dtype: dtypes.dtype) -> None:
        self.dtype = dtype

    def __call__(self, *data: Any) -> Tensor:
        return Tensor._wrap(Tensor._from_data_or_sizes(data, self.dtype.numpy))

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, Tensor) and instance.dtype is self.dtype

    def __repr__(self) -> str:
        return TYPE_NAMES[self.dtype]


FloatTensor, DoubleTensor = TensorType(dtypes.float32), TensorType(dtypes.float64)
LongTensor, IntTensor = TensorType(dtypes.int64), TensorType(dtypes.int32)
ByteTensor, BoolTensor = TensorType(dtypes.uint8), TensorType(dtypes.bool_)
