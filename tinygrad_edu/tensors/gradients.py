"""The two ends of a backward pass: the first gradient, and adding the results to `.grad`.

The walk between them is `backpropagate`, in core/backward.py. Its gradients are bare arrays, or,
with `create_graph`, `Recorded` values, which have a history. A hook sees them as Tensors.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from .. import ops
from ..core import sharing
from ..core.arrays import Value, quiet
from ..core.backward import backpropagate
from ..core.grad_mode import mode, set_grad_enabled
from ..core.memory import block_of, note_write
from ..core.node import Node
from ..core.shares import cast, fit, plus
from ..core.tracked import Tracked
from ..ops.recorded import Recorded
from .base import T, TensorBase
from .in_place import zero_

Wrap: TypeAlias = Callable[..., T]  # makes a Tensor of an array and a node
adding_to_grads = threading.RLock()  # several threads may call backward on one model


def accumulate(
    starts: Iterable[tuple[TensorBase, TensorBase | None]],
    retain_graph: bool | None,
    create_graph: bool,
    inputs: TensorBase | Sequence[TensorBase] | None,
) -> None:
    """Differentiate, and only then add to each `.grad`: a backward that fails changes none."""
    targets = None
    if inputs is not None:
        tensors = [inputs] if isinstance(inputs, Tracked) else list(inputs)
        for x in tensors:
            x.retain_grad()
        targets = {x._tracked_node("backward") for x in tensors}
    found = differentiate(starts, targets, retain_graph, create_graph)
    with adding_to_grads:
        for node, g in found.items():
            tensor = node.owner and node.owner()
            if tensor is None or tensor._node is None:  # freed or frozen since the forward pass
                continue
            tensor._grad = g if tensor._grad is None else _added(tensor._grad, g, create_graph)


def _added(grad: T, g: TensorBase, create_graph: bool) -> T:
    if create_graph or grad.requires_grad or not grad._array.flags.writeable:
        with set_grad_enabled(create_graph):
            return ops.add(grad, g)
    note_write(grad._array, is_addition=bool(grad._array.any()))  # to zeros, it is a fresh start
    quiet().run(ops.add_into, grad._array, g._array)
    return grad


def clear_grads(tensors: Iterable[TensorBase], set_to_none: bool) -> None:
    for tensor in tensors:
        if set_to_none:
            tensor._grad = None
        elif (grad := tensor.grad) is not None:
            zero_(grad.detach_())


def differentiate(
    starts: Iterable[tuple[T, T | None]],
    targets: Collection[Node] | None,
    retain_graph: bool | None,
    create_graph: bool,
) -> dict[Node, T]:
    """Start a backward pass at each output, from the gradient given for it or else from 1."""
    totals: dict[Node, Value] = {}
    sharing.unchanged.clear()
    was_enabled = mode.enabled
    try:
        mode.enabled = create_graph
        for output, given in starts:
            node = output._tracked_node("backward")
            g = _first_gradient(node, given)
            totals[node] = plus(totals[node], g) if node in totals else g
        found = backpropagate(
            totals, targets, create_graph if retain_graph is None else retain_graph
        )
        return _as_tensors(found, output._wrap)
    finally:
        mode.enabled = was_enabled


def _first_gradient(node: Node, given: TensorBase | None) -> Value:
    if given is not None:
        if not isinstance(given, Tracked) or given.shape != node.shape:
            raise RuntimeError(f"the gradient must be a tensor of the output's shape, {node.shape}")
        return fit(copy_for_walk(given), node)
    if math.prod(node.shape) != 1:
        raise RuntimeError(
            f"backward needs a single number, but this tensor has shape {node.shape}. "
            "Reduce it with .sum() or .mean(), or pass a gradient of that shape"
        )
    one = np.array(1, node.dtype, ndmin=len(node.shape))
    return Recorded._wrap(one) if mode.enabled else one


def _as_tensors(found: dict[Node, Value], wrap: Wrap[T]) -> dict[Node, T]:
    """Each gradient with memory of its own. It is copied if it is part of a larger array, is not
    writable or contiguous, or is another's too: the rule of a + b gives both the same array."""
    tensors, taken = {}, set()
    for node, g in found.items():
        is_ordinary = isinstance(g, np.ndarray) and g.flags.writeable and g.flags.c_contiguous
        if is_ordinary and (block := block_of(g)).size == g.size and id(block) not in taken:
            taken.add(id(block))
            tensors[node] = wrap(g)
        else:
            tensors[node] = copy_for_user(g, wrap)
    return tensors


def copy_for_user(g: Value, wrap: Wrap[T]) -> T:
    """A gradient of the walk's, as a Tensor that the user's code may keep or change."""
    if isinstance(g, Recorded):
        g = g.copy()
        return wrap(g._array, g._node)
    return wrap(ops.copy(g, g.dtype, "C"))


def copy_for_walk(g: TensorBase) -> Value:
    """The reverse, for a gradient that the user's code gives."""
    if mode.enabled:
        return Recorded._wrap(g._array, g._history()).copy()
    return ops.copy(g._array, g._array.dtype, "C")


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


def on_arrays(hook: Callable[[T], T | None], wrap: Wrap[T]) -> Callable[[Value], Value]:
    """A user's hook, as the walk calls it."""

    def call(g: Value) -> Value:
        given = copy_for_user(g, wrap)
        result = hook(given)
        if result is None:
            result = given
        if not isinstance(result, Tracked) or result.shape != g.shape:
            raise RuntimeError(f"a hook must return None or a tensor of shape {g.shape}")
        new = copy_for_walk(result)
        return new if new.dtype == g.dtype else cast(new, g.dtype)

    return call
