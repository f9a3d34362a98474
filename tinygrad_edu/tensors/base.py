"""What a tensor holds: its array, its place in the graph and its gradient.

The functions in this folder need no more than that. So they come before `Tensor`, which takes
them as its methods, and they write `T` for "a tensor".
"""

from __future__ import annotations

import weakref
from typing import Any, Self, TypeVar, overload

import numpy as np

from .. import ops
from ..core import dtypes, sharing
from ..core.arrays import Array, Value
from ..core.grad_mode import mode
from ..core.mistakes import warn
from ..core.node import Node
from ..core.tracked import Tracked
from .devices import CPU
from .dims import OutOfRangeError, Size, axis_of

T = TypeVar("T", bound="TensorBase")


class TensorBase(Tracked):
    __slots__ = ("__dict__", "__weakref__", "_base", "_base_node", "_grad")

    _base: Any  # the tensor that this one is a view of, or None
    _base_node: Node | None  # for a view: its base's node when the view took its history
    _grad: Any  # a Tensor, or None
    _leaf: Node | None = None  # a leaf keeps its node, and so its hooks, while it is frozen

    @classmethod
    def _wrap(cls, array: Array, node: Node | None = None) -> Self:
        raise NotImplementedError

    # Gradients

    @property
    def requires_grad(self) -> bool:
        """Whether backward computes a gradient for this tensor."""
        return self._history() is not None

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if not self.is_leaf:
            if not wanted:
                raise RuntimeError("only a leaf can stop requiring grad. Use x = x.detach()")
        elif not wanted:
            self._node = None
        elif self._array.dtype.kind != "f":
            raise RuntimeError(
                f"only floats can require grad, not {self._array.dtype}. Write 3.0 for 3, or "
                "convert with .float()"
            )
        else:
            if self._leaf is None:
                self._leaf = Node(None, self._array.shape, self._array.dtype)
                self._leaf.owner = weakref.ref(self)
            self._node, self._base = self._leaf, None

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad`, and return this tensor."""
        self.requires_grad = requires_grad
        return self

    @property
    def grad_fn(self) -> Node | None:
        """The node of the op that made this tensor, or None for a leaf."""
        node = self._history()
        return None if node is None or node.op is None else node

    @property
    def is_leaf(self) -> bool:
        """Whether no recorded op made this tensor. Backward fills the `.grad` of leaves."""
        return self.grad_fn is None

    @property
    def grad(self) -> Self | None:
        """The sum of the gradients from every backward since this was last cleared."""
        grad: Self | None = self._grad
        if grad is None and (node := self.grad_fn) and not node.owner:
            warn(
                f"this tensor was made by `{node.op}`, so it is not a leaf and its .grad stays "
                "None. Call its retain_grad() before backward, or read the leaf's .grad."
            )
        return grad

    @grad.setter
    def grad(self, grad: TensorBase | None) -> None:
        own = self._array
        if grad is not None and not (
            isinstance(grad, Tracked)
            and (grad._array.shape, grad._array.dtype) == (own.shape, own.dtype)
        ):
            raise RuntimeError(f".grad takes None, or a {own.dtype} tensor of shape {own.shape}")
        self._grad = grad

    @property
    def data(self) -> Self:
        """The same memory without the history. Assigning to it swaps the values unrecorded."""
        return self.detach()

    @data.setter
    def data(self, values: TensorBase) -> None:
        if not isinstance(values, Tracked):
            raise TypeError(f".data takes a Tensor, not {type(values).__name__}")
        new, old = values._array, self._array
        if new is old:  # as in `x.data -= y`, after which a view is still a view
            return
        self._history()  # a view catches up with its base before it leaves it
        if (new.shape, new.dtype) != (old.shape, old.dtype):
            if not self.is_leaf or (self._node and new.dtype.kind != "f"):
                raise RuntimeError(
                    f"cannot put {new.dtype} of shape {new.shape} in the .data of a tensor that "
                    f"is tracked as {old.dtype} of shape {old.shape}"
                )
            self._refit_leaf(new)
        self._array, self._base = new, None

    def _refit_leaf(self, new: Array) -> None:
        """A node has one shape and dtype, so take a new one. Graphs on the old one will raise."""
        if (grad := self.grad) is not None:
            self._grad = (
                ops.copy(grad.detach(), new.dtype, "K") if grad.shape == new.shape else None
            )
        if (old := self._leaf) is not None:
            self._leaf = Node(None, new.shape, new.dtype)
            self._leaf.owner, self._leaf.hooks = old.owner, old.hooks
            old.hooks = {None: _refuse_outdated}
            if self._node is not None:
                self._node = self._leaf

    def detach(self) -> Self:
        """A tensor on the same memory, with no history. Gradients stop there."""
        return ops.detach(self)

    def detach_(self) -> Self:
        """Drop this tensor's own history."""
        self._node = self._base = None
        return self

    def retain_grad(self) -> None:
        """Have backward fill `.grad`, though this is not a leaf."""
        self._tracked_node("retain_grad").owner = weakref.ref(self)

    def _tracked_node(self, use: str) -> Node:
        if (node := self._history()) is None:
            raise RuntimeError(
                f"{use} needs a tensor that requires grad, and this one has no history. Its graph "
                "may have been cut by no_grad, detach(), .data, .item(), tensor(...) or a step "
                "with no derivative, such as argmax; or no input had requires_grad=True."
            )
        return node

    # Shape and layout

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

    ndimension = dim

    def __len__(self) -> int:
        if not self._array.ndim:
            raise TypeError("a 0-d tensor has no length. Use .item() for its value")
        return len(self._array)

    def is_contiguous(self) -> bool:
        """Whether the elements lie in memory row after row."""
        return self._array.flags.c_contiguous

    def contiguous(self) -> Self:
        """This tensor, or a copy if its elements do not lie in memory row after row."""
        return self if self.is_contiguous() else ops.copy(self, self._array.dtype, "C")

    # Type and device

    device = CPU
    is_cuda = False

    @property
    def dtype(self) -> dtypes.dtype:
        """The type of the elements."""
        return dtypes.BY_NUMPY[self._array.dtype]

    def is_floating_point(self) -> bool:
        """Whether the elements are floats."""
        return self.dtype.is_floating_point

    def element_size(self) -> int:
        """The bytes that one element takes."""
        return self._array.itemsize

    # As a Python number or a NumPy array

    def item(self) -> Any:
        """The one element, as a Python number."""
        return self._number(RuntimeError)

    def _number(self, error: type[Exception]) -> Any:
        if self._array.size != 1:
            raise error(f"a tensor of shape {self._array.shape} is not a single number")
        return self._array.item()

    def tolist(self) -> Any:
        """The elements as nested lists."""
        return self._array.tolist()

    def numpy(self, *, force: bool = False) -> Array:
        """A NumPy array on the same memory."""
        if self.requires_grad and mode.enabled and not force:
            raise RuntimeError(
                "NumPy would lose this tensor's gradient. Use this library's function in place of "
                "NumPy's, or, if no gradient is needed, x.detach().numpy()"
            )
        return sharing.lend(self._array)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __array_wrap__(self, array: Array, context: Any = None, scalar: Any = False) -> Any:
        return self._wrap(np.asarray(array)) if array.dtype in dtypes.BY_NUMPY else array

    def __bool__(self) -> bool:
        if self._array.size != 1:
            raise RuntimeError(
                f"a tensor of shape {self._array.shape} is neither true nor false. "
                "Use .any() or .all()"
            )
        return bool(self._array.item())

    def __float__(self) -> float:
        return float(self._number(ValueError))

    def __int__(self) -> int:
        return int(self._number(ValueError))

    def __index__(self) -> int:
        if self._array.dtype.kind == "f" or self._array.size != 1:
            raise TypeError("only a tensor of one integer can serve as an index")
        return int(self.item())

    def __format__(self, style: str) -> str:
        is_number = not self._array.ndim or (style and self._array.size == 1)
        return format(self.item(), style) if is_number else object.__format__(self, style)


def _refuse_outdated(grad: Value) -> None:
    raise RuntimeError("a leaf changed its shape or dtype after the forward pass. Run that again")
