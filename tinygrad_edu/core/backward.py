"""Backpropagation: one loop over the graph, from the newest node to the oldest.

A node is always newer than its inputs. So by the time that the loop reaches it, everything that
used it has been visited, and its gradient is complete.

Gradients are bare arrays, for speed. With `create_graph` they are Tensors instead: the same rules
then record a graph of their own, which can be differentiated again.
"""

from collections.abc import Callable, Collection, Sequence
from heapq import heappop, heappush
from typing import Any, TypeAlias

import numpy as np

from . import memory
from .arrays import Value
from .node import Edge, Node
from .paths import leading_to
from .rule import OUT, Rule
from .shares import copy_of, fit, zeros_for
from .tracked import Tracked
from .tuning.late import Late, ready
from .tuning.threads import finish_background

Wrap: TypeAlias = Callable[..., Any]  # makes a Tensor of an array and a node


@np.errstate(all="ignore")
def backpropagate(
    totals: dict[Node, Value],
    targets: Collection[Node] | None,
    retain_graph: bool,
    create_graph: bool,
    wrap: Wrap,
) -> dict[Node, Value]:
    """Walk back from the gradients in `totals`, which then gathers each node's gradient so far.

    Return those of the leaves, and of other nodes that are `targets` or retain their gradient.
    Given `targets`, follow only the edges that lead to them.
    """
    useful = None
    if targets is not None:
        useful = leading_to(targets, totals)
        totals = {node: g for node, g in totals.items() if node in useful or node in targets}
    queue: list[tuple[int, Node]] = []  # a heap, newest first. Leaves just wait in `totals`.
    for node in totals:
        if node.op is not None:
            heappush(queue, (-node.time, node))
    private: set[Node] = set()  # whose total is known to share its memory with nothing
    retained = {}

    while queue:
        node = heappop(queue)[1]
        g = totals.pop(node)
        if type(g) is Late:  # another core was computing it
            g = ready(g)
        if node.hooks:
            g = _call_hooks(node, g, wrap)
        is_wanted = node.owner if targets is None else node in targets
        if is_wanted:
            retained[node] = copy_of(g)
        edges = node.edges if useful is None else useful.get(node, ())
        if edges is None:
            raise RuntimeError(_USED_GRAPH.format(op=node.op))
        if memory.latest_write > node.time:
            _check_unchanged(node, edges)

        for parent, rule, saved in edges:
            if rule.holds_arrays and not retain_graph:
                node.edges = None  # frees what the rules saved, once this loop is done with it
            if create_graph:
                saved = _with_history(node, rule, saved, wrap)
            if rule.edits:
                if parent not in totals and parent.op is not None:
                    heappush(queue, (-parent.time, parent))
                _add_share_in_place(rule, g, saved, node, parent, totals, private)
                continue

            share = rule.derivative(g, *saved)  # the chain rule: this input's share of g
            if share is None:  # a user's Function may give none
                continue
            if share.shape != parent.shape or share.dtype is not parent.dtype:
                share = fit(share, parent)

            if parent in totals:
                _add_share(share, parent, totals, private)
            elif parent.op is not None:
                totals[parent] = share
                heappush(queue, (-parent.time, parent))
            elif create_graph or share is g or share.base is not None:
                totals[parent] = copy_of(share)  # it will be a `.grad`, which owns its memory
            else:
                totals[parent] = share
        if node.edges is None:
            node.inputs = ()

    for leaf, g in totals.items():
        if type(g) is Late:
            totals[leaf] = g = ready(g)
        if leaf.hooks:
            totals[leaf] = _call_hooks(leaf, g, wrap)
    return totals | retained if retained else totals


def _add_share(share: Value, parent: Node, totals: dict[Node, Value], private: set[Node]) -> None:
    """A value that was used twice gets the sum of both shares."""
    if parent in private and not isinstance(share, Tracked):
        totals[parent] += share
    else:
        totals[parent] = totals[parent] + share
        private.add(parent)


def _add_share_in_place(
    rule: Rule,
    g: Value,
    saved: Sequence[Value],
    node: Node,
    parent: Node,
    totals: dict[Node, Value],
    private: set[Node],
) -> None:
    """The same for a rule that edits g or the parent's total: see `Rule`."""
    if rule.edits == "g":
        share = rule.derivative(_editable(g, node in private), *saved)
    elif parent in totals:
        share = rule.derivative(g, _editable(ready(totals.pop(parent)), parent in private), *saved)
    else:
        share = rule.derivative(g, zeros_for(parent, g), *saved)
    if share.shape != parent.shape or share.dtype is not parent.dtype:
        share = fit(share, parent)
    if parent in totals:
        _add_share(share, parent, totals, private)
    else:
        totals[parent] = share
        private.add(parent)


def _editable(g: Value, is_private: bool) -> Value:
    return g if is_private and g.ndim else copy_of(g)  # a 0-d sum is a NumPy scalar


def _check_unchanged(node: Node, edges: Sequence[Edge]) -> None:
    for _, _, saved in edges:
        for value in saved:
            if type(value) is np.ndarray and memory.written_since(value, node.time):
                raise RuntimeError(_CHANGED_VALUE.format(op=node.op, shape=value.shape))


def _with_history(node: Node, rule: Rule, saved: Sequence[Value], wrap: Wrap) -> list[Value]:
    """The saved arrays as the Tensors that they were, so that the rule is recorded too."""
    values = list(saved)
    for i, position in enumerate(rule.reads):
        if type(values[i]) is np.ndarray:
            values[i] = wrap(values[i], node if position == OUT else node.inputs[position])
    return values


def _call_hooks(node: Node, g: Value, wrap: Wrap) -> Value:
    """A hook may keep or change what it gets and what it returns, so both are copies."""
    finish_background()  # a hook may change the arrays that a late share reads
    is_tensor: bool = isinstance(g, Tracked)
    tensor = copy_of(g) if is_tensor else wrap(copy_of(g))
    for hook in list((node.hooks or {}).values()):
        if (result := hook(tensor)) is not None:
            if not isinstance(result, Tracked) or result._array.shape != node.shape:
                raise RuntimeError(f"a hook must return None or a tensor of shape {node.shape}")
            tensor = result
    return copy_of(fit(tensor if is_tensor else tensor._array, node))


_USED_GRAPH = (
    "backward reached a `{op}` that an earlier backward has already used and freed. If a tensor "
    "is carried from one step to the next, such as a hidden state or a running total, cut its "
    "history with `state = state.detach()`. To go through one graph twice, pass "
    "retain_graph=True to the first backward."
)
_CHANGED_VALUE = (
    "backward through `{op}` needs a value of shape {shape} that was since modified by an "
    "inplace operation. Write `x = x + y` for `x += y`, or change a `clone()`. If an optimiser "
    "changed it, call backward() before step()."
)
