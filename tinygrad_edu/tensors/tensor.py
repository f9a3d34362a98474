"""Tensor: an array of numbers that remembers how it was computed."""

from __future__ import annotations

import builtins
import copy
from collections.abc import Iterator, Sequence
from typing import Any, Self, overload

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array
from ..core.dtypes import NumpyType
from ..core.grad_mode import mode
from ..core.node import Node
from . import devices, indexing, mutation, pointwise, printing, views
from .conversion import to_array
from .dims import OutOfRangeError, Size, Sizes, axis_of, shape_of
from .gradients import Differentiable
from .in_place import InPlace
from .layout import settle
from .methods import Methods
from .operands import Operand, array_of, cast
from .operators import Operators

_NAMES = {"Float": dtypes.float32, "Double": dtypes.float64, "Long": dtypes.int64}
_NAMES |= {"Int": dtypes.int32, "Short": dtypes.int16, "Char": dtypes.int8}
_NAMES |= {"Byte": dtypes.uint8, "Bool": dtypes.bool_}
TYPE_NAMES = {kind: f"torch.{name}Tensor" for name, kind in _NAMES.items()}


class Tensor(Methods, Operators, InPlace, Differentiable):
    """An array of numbers. If it requires grad, ops on it are recorded for `backward`.

    Make one with `tensor(data)`. `Tensor(data)` and `Tensor(2, 3)` always hold floats.
    """

    __slots__ = ("_base_node",)

    _base_node: Node | None  # for a view: its base's node when the view took its history
    __array_priority__ = 1000  # so that NumPy leaves `array * tensor` to us
    device = devices.CPU
    is_cuda = False

    def __init__(self, *data: Any) -> None:
        self._array = self._from_data_or_sizes(data, dtypes.to_numpy(None))
        self._node = self._base = self._grad = None
        if len(data) == 1 and isinstance(data[0], Tensor):  # an alias, with the history
            alias = data[0][...]
            self._array, self._node = alias._array, alias._node
            self._base, self._base_node = alias._base, alias._base_node

    @staticmethod
    def _wrap(array: Array, node: Node | None = None) -> Tensor:
        tensor = object.__new__(Tensor)
        tensor._array = array
        tensor._node = node
        tensor._base = tensor._grad = None
        return tensor

    @staticmethod
    def _wrap_indices(indices: Any) -> Tensor:
        return Tensor._wrap(np.asarray(indices, np.int64, "C"))

    @staticmethod
    def _from_data_or_sizes(data: Sequence[Any], kind: NumpyType) -> Array:
        if len(data) == 1 and not isinstance(data[0], (int, float, np.number, Size)):
            return to_array(data[0], kind)
        return np.zeros(shape_of(data or [0]), kind)

    def _history(self) -> Node | None:
        return self._node if self._base is None else mutation.history(self)

    # Shape

    @property
    def shape(self) -> Size:
        """The size of each dimension."""
        return Size(self._array.shape)

    @property
    def ndim(self) -> builtins.int:
        """The number of dimensions."""
        return self._array.ndim

    @overload
    def size(self) -> Size: ...
    @overload
    def size(self, dim: builtins.int) -> builtins.int: ...

    def size(self, dim: builtins.int | None = None) -> Size | builtins.int:
        """The shape, or the size of one dimension."""
        if dim is None:
            return self.shape
        if not self.ndim:
            raise OutOfRangeError(f"dimension {dim} was asked for, but a 0-d tensor has none")
        return builtins.int(self._array.shape[axis_of(dim, self.ndim)])

    def dim(self) -> builtins.int:
        """The number of dimensions."""
        return self._array.ndim

    def numel(self) -> builtins.int:
        """The number of elements."""
        return array_of(self).size

    ndimension, nelement = dim, numel

    @property
    def T(self) -> Tensor:
        """The dimensions in reverse order."""
        return views.permute(self, range(self.ndim)[::-1])

    @property
    def mT(self) -> Tensor:
        """Each matrix of a batch, transposed."""
        return views.transpose(self, -2, -1)

    def view_as(self, other: Tensor) -> Tensor:
        """`view` in the shape of `other`."""
        return self.view(other.shape)

    def reshape_as(self, other: Tensor) -> Tensor:
        """`reshape` to the shape of `other`."""
        return self.reshape(other.shape)

    def expand_as(self, other: Tensor) -> Tensor:
        """`expand` to the shape of `other`."""
        return self.expand(other.shape)

    def split(self, split_size: Sizes, dim: builtins.int = 0) -> tuple[Tensor, ...]:
        """Pieces along `dim`: of one size, or of the sizes listed."""
        return views.split(self, split_size, dim)

    def where(self, condition: Tensor, other: Operand) -> Tensor:
        """This tensor where the condition holds, else `other`."""
        result: Tensor = pointwise.where(condition, self, other)
        return result

    def is_contiguous(self) -> builtins.bool:
        """Whether the elements lie in memory row after row."""
        return settle(self).flags.c_contiguous

    def contiguous(self) -> Tensor:
        """This tensor, or a copy if its elements do not lie in memory row after row."""
        return self if self.is_contiguous() else ops.copy(self, self._array.dtype, "C")

    def clone(self) -> Tensor:
        """A copy that keeps the history."""
        return ops.copy(self, array_of(self).dtype, "K")

    # Type and device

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
        self,
        *targets: Any,
        device: devices.Device = None,
        dtype: dtypes.dtype | None = None,
        non_blocking: builtins.bool = False,
        copy: builtins.bool = False,
    ) -> Tensor:
        """This tensor with another dtype, or another tensor's. A device must be the CPU."""
        for target in (*targets, device):
            if isinstance(target, (Tensor, dtypes.dtype, type)):
                dtype = target.dtype if isinstance(target, Tensor) else target  # type: ignore[assignment]
            elif not isinstance(target, bool):
                devices.require_cpu(target)
        result = cast(self, dtypes.to_numpy(dtype, self._array.dtype))
        return self.clone() if copy and result is self else result

    def type(self, dtype: Any = None, non_blocking: builtins.bool = False) -> Any:
        """The name of this tensor's type, or the tensor converted to a dtype or such a name."""
        if dtype is None:
            return TYPE_NAMES[self.dtype]
        named: dict[Any, dtypes.dtype] = {name: kind for kind, name in TYPE_NAMES.items()}
        named[Tensor] = dtypes.get_default_dtype()
        return self.to(dtype=named.get(dtype) or getattr(dtype, "dtype", dtype))

    def type_as(self, other: Tensor) -> Tensor:
        """This tensor with the dtype of `other`."""
        return cast(self, array_of(other).dtype)

    def cpu(self) -> Self:
        """This tensor: there is no other device."""
        return self

    def cuda(self, *args: Any, **kwargs: Any) -> Tensor:
        """Raises: there is no GPU."""
        return self.to("cuda")

    def float(self) -> Tensor:
        """This tensor as float32."""
        return cast(self, dtypes.float32.numpy)

    def double(self) -> Tensor:
        """This tensor as float64."""
        return cast(self, dtypes.float64.numpy)

    def long(self) -> Tensor:
        """This tensor as int64."""
        return cast(self, dtypes.int64.numpy)

    def int(self) -> Tensor:
        """This tensor as int32."""
        return cast(self, dtypes.int32.numpy)

    def short(self) -> Tensor:
        """This tensor as int16."""
        return cast(self, dtypes.int16.numpy)

    def byte(self) -> Tensor:
        """This tensor as uint8."""
        return cast(self, dtypes.uint8.numpy)

    def bool(self) -> Tensor:
        """This tensor as bool."""
        return cast(self, dtypes.bool_.numpy)

    # New tensors of the same dtype. `factories` needs this class, so they import it when called.

    def new_tensor(self, data: Any, **options: Any) -> Tensor:
        """`tensor` with this tensor's dtype."""
        from .factories import tensor

        options["dtype"] = options.get("dtype") or self.dtype
        return tensor(data, **options)

    def new_full(self, size: Sizes, fill_value: builtins.float, **options: Any) -> Tensor:
        """`full` with this tensor's dtype."""
        from .factories import full

        options["dtype"] = options.get("dtype") or self.dtype
        return full(shape_of([size]), fill_value, **options)

    def new_zeros(self, *sizes: Sizes, size: Any = None, **options: Any) -> Tensor:
        """`zeros` with this tensor's dtype."""
        return self.new_full(shape_of(sizes, size), False, **options)

    def new_ones(self, *sizes: Sizes, size: Any = None, **options: Any) -> Tensor:
        """`ones` with this tensor's dtype."""
        return self.new_full(shape_of(sizes, size), True, **options)

    new_empty = new_zeros

    # As a Python or NumPy value

    def item(self) -> Any:
        """The one element, as a Python number."""
        return self._number(RuntimeError)

    def _number(self, error: builtins.type[Exception]) -> Any:
        if self._array.size != 1:
            raise error(f"a tensor of shape {self._array.shape} is not a single number")
        return self._array.item()

    def tolist(self) -> Any:
        """The elements as nested lists."""
        return self._array.tolist()

    def numpy(self, *, force: builtins.bool = False) -> Array:
        """A NumPy array on the same memory. Backward cannot see writes made through it."""
        if self.requires_grad and mode.enabled and not force:
            raise RuntimeError(
                "NumPy would lose this tensor's gradient. Use this library's function in place of "
                "NumPy's, or, if no gradient is needed, x.detach().numpy()"
            )
        return self.detach()._array.view()

    def __array__(self, dtype: Any = None, copy: builtins.bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __array_wrap__(self, array: Array, context: Any = None, scalar: Any = False) -> Any:
        return self._wrap(np.asarray(array)) if array.dtype in dtypes.BY_NUMPY else array

    def __bool__(self) -> builtins.bool:
        if self._array.size != 1:
            raise RuntimeError(
                f"a tensor of shape {self._array.shape} is neither true nor false. "
                "Use .any() or .all()"
            )
        return bool(self._array.item())

    def __float__(self) -> builtins.float:
        return float(self._number(ValueError))

    def __int__(self) -> builtins.int:
        return int(self._number(ValueError))

    def __index__(self) -> builtins.int:
        if self.is_floating_point() or self._array.size != 1:
            raise TypeError("only a tensor of one integer can serve as an index")
        return int(self.item())

    def __format__(self, style: str) -> str:
        is_number = not self.ndim or (style and self._array.size == 1)
        return format(self.item(), style) if is_number else object.__format__(self, style)

    def __repr__(self) -> str:
        return printing.describe(self._array, self._history())

    def __len__(self) -> builtins.int:
        if not self._array.ndim:
            raise TypeError("a 0-d tensor has no length. Use .item() for its value")
        return len(self._array)

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __reversed__(self) -> Tensor:
        return self.flip(0)

    def __contains__(self, element: Operand) -> builtins.bool:
        return bool(self.eq(element).any())

    __getitem__ = indexing.get
    __setitem__ = indexing.put
    __hash__ = object.__hash__

    def __getstate__(self) -> dict[str, Any]:
        """Values and the user's own attributes. A history is never copied."""
        state = {
            name: value
            for name, value in vars(self).items()
            if name not in ("_leaf", "_is_packed", "_spent")
        }
        return state | {"_array": self.detach()._array, "requires_grad": self.requires_grad}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._node = self._base = self._grad = None
        for name, value in state.items():
            setattr(self, name, value)

    def __deepcopy__(self, memo: dict[builtins.int, Any]) -> Self:
        if not self.is_leaf:
            raise RuntimeError("deepcopy cannot copy a history. Copy x.detach(), or use clone()")
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        if type(self) is Tensor:  # the copy of a Parameter starts without a gradient
            twin._grad = copy.deepcopy(self._grad, memo)
        return twin
