"""The two ends of a backward pass: the first gradient, and adding the results to `.grad`.

The walk between them is `backpropagate`, in core/backward.py.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Value, constant, quiet
from ..core.backward import Wrap, backpropagate
from ..core.grad_mode import mode, set_grad_enabled
from ..core.memory import note_write, tick
from ..core.node import Node
from ..core.shares import fit
from ..core.tracked import Tracked
from ..core.tuning.threads import finish_background

if TYPE_CHECKING:
    from .gradients import Differentiable
    from .tensor import Tensor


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
            continue
        old = owner.grad
        if create_graph or old.requires_grad or not old._array.flags.writeable:
            with set_grad_enabled(create_graph):
                owner._grad = old + g
            continue
        # If an optimiser has stepped on `old` and nobody zeroed it, keep the mark that it warns by.
        is_stale = owner._spent and old._array.any()
        quiet().run(np.add, old._array, g, out=old._array)
        note_write(old._array)
        if is_stale:
            stepped_on, _ = owner._spent
            owner._spent = stepped_on, tick()
        else:
            owner._spent = None


def differentiate(
    starts: Iterable[tuple[Differentiable, Tensor | None]],
    targets: Collection[Node] | None,
    retain_graph: bool | None,
    create_graph: bool,
) -> dict[Node, Value]:
    """Start a backward pass at each output, from the gradient given for it or else from 1."""
    totals: dict[Node, Value] = {}
    before = mode.enabled, mode.is_in_backward
    try:
        mode.enabled, mode.is_in_backward = create_graph, True
        for output, gradient in starts:
            node = output._tracked_node("backward")
            g = _first_gradient(node, gradient, output._wrap if create_graph else None)
            totals[node] = totals[node] + g if node in totals else g
        retain = create_graph if retain_graph is None else retain_graph
        return backpropagate(totals, targets, retain, create_graph, output._wrap)
    finally:
        mode.enabled, mode.is_in_backward = before
        finish_background()  # even after an error, no other core is left at work


def _first_gradient(node: Node, given: Tensor | None, wrap: Wrap | None) -> Value:
    """An array, or a Tensor if there is a `wrap` to make one with."""
    if given is None and not node.shape and not wrap:  # the usual loss: a NumPy scalar is fastest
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
