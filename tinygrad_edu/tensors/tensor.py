"""Tensor: an array of numbers that remembers how it was computed.

Its shape is here. Each class that it extends brings one other group of its methods.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any, Self, overload

import numpy as np

from .. import ops
from ..core import dtypes, sharing
from ..core.arrays import Array
from ..core.dtypes import NumpyType
from ..core.node import Node
from . import indexing, mutation, pointwise, printing, views
from .as_a_value import AsAValue
from .casts import Casts
from .conversion import to_array
from .dims import OutOfRangeError, Size, Sizes, axis_of, shape_of
from .gradients import Differentiable
from .in_place import InPlace
from .methods import Methods
from .operands import Operand, array_of
from .operators import Operators


class Tensor(Methods, Operators, InPlace, Casts, AsAValue, Differentiable):
    """An array of numbers. If it requires grad, ops on it are recorded for `backward`.

    Make one with `tensor(data)`. `Tensor(data)` and `Tensor(2, 3)` always hold floats.
    """

    __slots__ = ("_base_node",)

    _base_node: Node | None  # for a view: its base's node when the view took its history
    __array_priority__ = 1000  # so that NumPy leaves `array * tensor` to us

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
    def _from_data_or_sizes(data: Sequence[Any], kind: NumpyType) -> Array:
        if len(data) == 1 and not isinstance(data[0], (int, float, np.number, Size)):
            return to_array(data[0], kind)
        return np.zeros(shape_of(data or [0]), kind)

    def _history(self) -> Node | None:
        return self._node if self._base is None else mutation.history(self)

    def __repr__(self) -> str:
        return printing.describe(self._array, self._history())

    __hash__ = object.__hash__  # by identity, since == compares elements

    # Shape

    @property
    def shape(self) -> Size:
        """The size of each dimension."""
        return Size(self._array.shape)

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return self._array.ndim

    @overload
    def size(self) -> Size: ...
    @overload
    def size(self, dim: int) -> int: ...

    def size(self, dim: int | None = None) -> Size | int:
        """The shape, or the size of one dimension."""
        if dim is None:
            return self.shape
        if not self.ndim:
            raise OutOfRangeError(f"dimension {dim} was asked for, but a 0-d tensor has none")
        return int(self._array.shape[axis_of(dim, self.ndim)])

    def dim(self) -> int:
        """The number of dimensions."""
        return self._array.ndim

    def numel(self) -> int:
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

    def split(self, split_size: Sizes, dim: int = 0) -> tuple[Tensor, ...]:
        """Pieces along `dim`: of one size, or of the sizes listed."""
        return views.split(self, split_size, dim)

    def where(self, condition: Tensor, other: Operand) -> Tensor:
        """This tensor where the condition holds, else `other`."""
        result: Tensor = pointwise.where(condition, self, other)
        return result

    def is_contiguous(self) -> bool:
        """Whether the elements lie in memory row after row."""
        return self._array.flags.c_contiguous

    def contiguous(self) -> Tensor:
        """This tensor, or a copy if its elements do not lie in memory row after row."""
        return self if self.is_contiguous() else ops.copy(self, self._array.dtype, "C")

    def clone(self) -> Tensor:
        """A copy that keeps the history."""
        return ops.copy(self, array_of(self).dtype, "K")

    # New tensors of the same dtype. `factories` needs this class, so they import it when called.

    def new_tensor(self, data: Any, **options: Any) -> Tensor:
        """`tensor` with this tensor's dtype."""
        from .factories import tensor

        options["dtype"] = options.get("dtype") or self.dtype
        return tensor(data, **options)

    def new_full(self, size: Sizes, fill_value: float, **options: Any) -> Tensor:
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

    # As a sequence of its rows

    def __len__(self) -> int:
        if not self._array.ndim:
            raise TypeError("a 0-d tensor has no length. Use .item() for its value")
        return len(self._array)

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __reversed__(self) -> Tensor:
        return self.flip(0)

    def __contains__(self, element: Operand) -> bool:
        return bool(self.eq(element).any())

    __getitem__ = indexing.get
    __setitem__ = indexing.put

    # Pickling and copying

    def __getstate__(self) -> dict[str, Any]:
        """Values and the user's own attributes. A history is never copied."""
        state = {name: value for name, value in vars(self).items() if name != "_leaf"}
        return state | {"_array": self._array, "requires_grad": self.requires_grad}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._node = self._base = self._grad = None
        for name, value in state.items():
            setattr(self, name, value)
        if type(self._array) is not np.ndarray:  # such as a file that joblib maps into memory
            sharing.borrow(self._array)
            self._array = self._array.view(np.ndarray)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if not self.is_leaf:
            raise RuntimeError("deepcopy cannot copy a history. Copy x.detach(), or use clone()")
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        if type(self) is Tensor:  # the copy of a Parameter starts without a gradient
            twin._grad = copy.deepcopy(self._grad, memo)
        return twin
