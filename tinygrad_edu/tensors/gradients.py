"""The part of Tensor that deals with gradients: `backward`, `.grad`, `detach` and hooks."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..core.arrays import Array, Value, constant, quiet
from ..core.backward import Wrap, backpropagate
from ..core.grad_mode import mode, set_grad_enabled
from ..core.memory import note_write, tick
from ..core.mistakes import warn
from ..core.node import Node
from ..core.shares import fit
from ..core.tracked import Tracked
from .layout import settle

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
    __slots__ = ()

    _leaf: Node | None = None  # a leaf keeps its node, and so its hooks, while it is frozen
    _spent: tuple[Callable[[], Any], int] | None = None  # the last gradient stepped on, and when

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
        grad: Any = self._grad
        if grad is not None and not isinstance(grad, Tracked):
            # Backward leaves a bare array, because an optimiser needs no more than that.
            grad = self._grad = self._wrap(np.asarray(grad, order="C"))
        if grad is None and (node := self.grad_fn) and not node.owner:
            warn(
                f"this tensor was made by `{node.op}`, so it is not a leaf and its .grad stays "
                "None. Call its retain_grad() before backward, or read the leaf's .grad."
            )
        return grad  # type: ignore[no-any-return]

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
        new, old = values.detach()._array, self._array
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
        if (grad := self.grad) is not None:
            self._grad = grad._array.astype(new.dtype) if grad.shape == new.shape else None
        if (old := self._leaf) is not None:
            self._leaf = Node(None, new.shape, new.dtype)
            self._leaf.owner, self._leaf.hooks = old.owner, old.hooks
            old.hooks = {None: _refuse_outdated}
            self._node = self._node and self._leaf

    def detach(self) -> Tensor:
        """A tensor on the same memory, with no history. Gradients stop there."""
        return self._wrap(settle(self))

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
        return RemovableHandle(node.hooks, hook)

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


def differentiate(
    starts: Iterable[tuple[Differentiable, Tensor | None]],
    targets: Collection[Node] | None,
    retain_graph: bool | None,
    create_graph: bool,
) -> dict[Node, Value]:
    """Start a backward pass at each output, from the gradient given for it or else from 1."""
    totals: dict[Node, Value] = {}
    was_enabled, mode.enabled = mode.enabled, create_graph
    try:
        for output, gradient in starts:
            node = output._tracked_node("backward")
            g = _first_gradient(node, gradient, output._wrap if create_graph else None)
            totals[node] = totals[node] + g if node in totals else g
        retain = create_graph if retain_graph is None else retain_graph
        return backpropagate(totals, targets, retain, create_graph, output._wrap)
    finally:
        mode.enabled = was_enabled


def _first_gradient(node: Node, given: Tensor | None, wrap: Wrap | None) -> Value:
    if given is None and not node.shape and not wrap:
        return constant(1, node.dtype)[()]
    if given is None:
        if math.prod(node.shape) != 1:
            raise RuntimeError(
                f"backward needs a single number, but this tensor has shape {node.shape}. "
                "Reduce it with .sum() or .mean(), or pass a gradient of that shape"
            )
        one = np.ones(node.shape, node.dtype)
        return wrap(one) if wrap else one
    if not isinstance(given, Tracked) or given.shape != node.shape:
        raise RuntimeError(f"the gradient must be a tensor of the output's shape, {node.shape}")
    return fit(given.clone() if wrap else given._array.copy(), node)


def accumulate(
    starts: Iterable[tuple[Differentiable, Tensor | None]],
    retain_graph: bool | None,
    create_graph: bool,
    inputs: Tensor | Sequence[Tensor] | None,
) -> None:
    """Differentiate, and only then add to each `.grad`: a backward that fails changes none."""
    targets = None
    if inputs is not None:
        tensors = [inputs] if isinstance(inputs, Tracked) else list(inputs)
        for tensor in tensors:
            tensor.retain_grad()
        targets = {tensor._tracked_node("backward") for tensor in tensors}
    found = differentiate(starts, targets, retain_graph, create_graph)
    for node, g in found.items():
        owner = node.owner and node.owner()
        if owner is None or owner._node is None:  # freed or frozen since the forward pass
            continue
        if owner._grad is None:
            owner._grad = g if node.shape or create_graph else np.asarray(g)  # NumPy gives a scalar
        elif (old := owner.grad).requires_grad or create_graph or not old._array.flags.writeable:
            with set_grad_enabled(create_graph):
                owner._grad = old + g
        else:
            is_stale = owner._spent and old._array.any()
            quiet().run(np.add, old._array, g, out=old._array)
            note_write(old._array)
            owner._spent = (owner._spent[0], tick()) if is_stale else None


def clear_grads(tensors: Iterable[Tensor], set_to_none: bool) -> None:
    for tensor in tensors:
        if set_to_none:
            tensor._grad = None
        elif (grad := tensor.grad) is not None:
            grad.detach_().zero_()
