"""The part of Tensor that tells its dtype and its device, and converts to others."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any, Self

from ..core import dtypes
from ..core.tracked import Tracked
from . import devices
from .operands import array_of, cast

if TYPE_CHECKING:
    from .tensor import Tensor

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


class Casts(Tracked):
    __slots__ = ()

    device = devices.CPU
    is_cuda = False

    @property
    def dtype(self) -> dtypes.dtype:
        """The type of the elements."""
        return dtypes.BY_NUMPY[self._array.dtype]

    def is_floating_point(self) -> builtins.bool:
        """Whether the elements are floats."""
        return self.dtype.is_floating_point

    def element_size(self) -> builtins.int:
        """The bytes that one element takes."""
        return self._array.itemsize

    def to(
        self: Any,
        *targets: Any,
        device: devices.Device = None,
        dtype: dtypes.dtype | None = None,
        non_blocking: builtins.bool = False,
        copy: builtins.bool = False,
    ) -> Tensor:
        """This tensor with another dtype, or another tensor's. A device must be the CPU."""
        for target in (*targets, device):
            if isinstance(target, Casts):
                dtype = target.dtype
            elif isinstance(target, (dtypes.dtype, type)):
                dtype = target  # type: ignore[assignment]
            elif not isinstance(target, bool):  # a bool is `non_blocking`
                devices.require_cpu(target)
        result = cast(self, dtypes.to_numpy(dtype, self._array.dtype))
        return self.clone() if copy and result is self else result

    def type(self, dtype: Any = None, non_blocking: builtins.bool = False) -> Any:
        """The name of this tensor's type, or the tensor converted to a dtype or such a name."""
        from .tensor import Tensor

        if dtype is None:
            return TYPE_NAMES[self.dtype]
        if dtype is Tensor:
            return self.to(dtypes.get_default_dtype())
        by_name = {name: kind for kind, name in TYPE_NAMES.items()}
        if dtype in by_name:
            return self.to(by_name[dtype])
        return self.to(dtype=getattr(dtype, "dtype", dtype))  # `LongTensor` has a dtype

    def type_as(self: Any, other: Tensor) -> Tensor:
        """This tensor with the dtype of `other`."""
        return cast(self, array_of(other).dtype)

    def cpu(self) -> Self:
        """This tensor: there is no other device."""
        return self

    def cuda(self, *args: Any, **kwargs: Any) -> Tensor:
        """Raises: there is no GPU."""
        return self.to("cuda")

    def float(self: Any) -> Tensor:
        """This tensor as float32."""
        return cast(self, dtypes.float32.numpy)

    def double(self: Any) -> Tensor:
        """This tensor as float64."""
        return cast(self, dtypes.float64.numpy)

    def long(self: Any) -> Tensor:
        """This tensor as int64."""
        return cast(self, dtypes.int64.numpy)

    def int(self: Any) -> Tensor:
        """This tensor as int32."""
        return cast(self, dtypes.int32.numpy)

    def short(self: Any) -> Tensor:
        """This tensor as int16."""
        return cast(self, dtypes.int16.numpy)

    def byte(self: Any) -> Tensor:
        """This tensor as uint8."""
        return cast(self, dtypes.uint8.numpy)

    def bool(self: Any) -> Tensor:
        """This tensor as bool."""
        return cast(self, dtypes.bool_.numpy)
