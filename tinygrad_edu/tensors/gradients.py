"""The part of Tensor that deals with gradients: `backward`, `.grad`, `detach` and hooks."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

from .. import ops
from ..core.arrays import Array
from ..core.mistakes import warn
from ..core.node import Node
from ..core.tracked import Tracked
from .backward import accumulate, on_arrays

if TYPE_CHECKING:
    from .tensor import Tensor


class RemovableHandle:
    """Puts a hook in a dict of hooks. `remove()`, or the end of a `with` block, takes it out."""

    def __init__(self, hooks: dict[Any, Any], hook: Any) -> None:
        self.hooks, self.key = hooks, object()
        hooks[self.key] = hook

    def remove(self) -> None:
        self.hooks.pop(self.key, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


class Differentiable(Tracked):
    __slots__ = ("__dict__", "__weakref__", "_base", "_grad")

    _base: Any  # the tensor that this one is a view of, or None
    _grad: Any  # a Tensor, or None
    _leaf: Node | None = None  # a leaf keeps its node, and so its hooks, while it is frozen

    @staticmethod
    def _wrap(array: Array, node: Node | None = None) -> Tensor:
        raise NotImplementedError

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
    def grad(self) -> Tensor | None:
        """The sum of the gradients from every backward since this was last cleared."""
        grad: Tensor | None = self._grad
        if grad is None and (node := self.grad_fn) and not node.owner:
            warn(
                f"this tensor was made by `{node.op}`, so it is not a leaf and its .grad stays "
                "None. Call its retain_grad() before backward, or read the leaf's .grad."
            )
        return grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        own = self._array
        if grad is not None and not (
            isinstance(grad, Tracked)
            and (grad._array.shape, grad._array.dtype) == (own.shape, own.dtype)
        ):
            raise RuntimeError(f".grad takes None, or a {own.dtype} tensor of shape {own.shape}")
        self._grad = grad

    @property
    def data(self) -> Tensor:
        """The same memory without the history. Assigning to it swaps the values unrecorded."""
        return self.detach()

    @data.setter
    def data(self, values: Tensor) -> None:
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

    def detach(self) -> Tensor:
        """A tensor on the same memory, with no history. Gradients stop there."""
        return cast("Tensor", ops.detach(self))

    def detach_(self) -> Self:
        """Drop this tensor's own history."""
        self._node = self._base = None
        return self

    def retain_grad(self) -> None:
        """Have backward fill `.grad`, though this is not a leaf."""
        self._tracked_node("retain_grad").owner = weakref.ref(self)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook(grad)` when this tensor's gradient is complete. It may return another."""
        node = self._tracked_node("register_hook")
        if node.hooks is None:
            node.hooks = {}
        return RemovableHandle(node.hooks, on_arrays(hook, self._wrap))

    def _tracked_node(self, use: str) -> Node:
        if (node := self._history()) is None:
            raise RuntimeError(
                f"{use} needs a tensor that requires grad, and this one has no history. Its graph "
                "may have been cut by no_grad, detach(), .data, .item(), tensor(...) or a step "
                "with no derivative, such as argmax; or no input had requires_grad=True."
            )
        return node

    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensor | Sequence[Tensor] | None = None,
    ) -> None:
        """Add this tensor's derivative with respect to each leaf to that leaf's `.grad`.

        >>> x = tg.tensor(3.0, requires_grad=True)
        >>> (x * x).backward()
        >>> x.grad
        tensor(6.)
        """
        accumulate([(self, gradient)], retain_graph, create_graph, inputs)


def _refuse_outdated(grad: Tensor) -> None:
    raise RuntimeError("a leaf changed its shape or dtype after the forward pass. Run that again")


def clear_grads(tensors: Iterable[Tensor], set_to_none: bool) -> None:
    for tensor in tensors:
        if set_to_none:
            tensor._grad = None
        elif (grad := tensor.grad) is not None:
            grad.detach_().zero_()
