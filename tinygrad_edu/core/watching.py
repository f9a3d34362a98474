"""Hooks for tools that watch the engine. Unused, they cost one look at an empty list."""

import contextlib
import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from .arrays import Array, Value
from .node import Node
from .rule import Rule
from .shares import fit, whole
from .tracked import Tracked

# Called after each op, with the Op, its arguments and its result.
Watcher: TypeAlias = Callable[[Any, Sequence[Value], Any], None]
# Called after each rule, with the rule, the values that it read, g, and the input's share of g.
RuleWatcher: TypeAlias = Callable[[Rule, Sequence[Value], Array | None, Array | None], None]

watchers: list[Watcher] = []


def notify(op: Any, args: Sequence[Value], result: Any) -> None:
    for watcher in tuple(watchers):
        watcher(op, args, result)


@contextlib.contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Report this thread's ops to `watcher`."""
    thread = threading.get_ident()

    def in_this_thread(*event: Any) -> None:
        if threading.get_ident() == thread:
            watcher(*event)

    watchers.append(in_this_thread)
    try:
        yield
    finally:
        watchers.remove(in_this_thread)


def watch_rules(node: Node, watcher: RuleWatcher) -> None:
    """Report what this node's rules do whenever backward runs them.

    A user's Function spans several nodes, joined by bundles of gradients. There `g` and the shares
    come in separate reports, each with None for the other.
    """
    nodes = [node]
    parent, rule, _ = (node.edges or ())[0]
    if parent.dtype == object and rule.position == 0:
        nodes += [spread for spread, _, _ in parent.edges or ()]
    for each in nodes:
        each.edges = [(p, _watched(r, p, watcher), saved) for p, r, saved in each.edges or ()]


def _watched(rule: Rule, parent: Node, watcher: RuleWatcher) -> Rule:
    def derivative(g: Value, *saved: Value) -> Value:
        share = whole(rule.derivative(g, *saved))
        seen = as_array(share)
        watcher(rule, saved, as_array(g), None if seen is None else np.asarray(fit(seen, parent)))
        return share

    twin = copy.copy(rule)
    twin.derivative = derivative
    return twin


def as_array(value: Value) -> Array | None:
    """The numbers in a tensor, an array or a number. None for anything else."""
    if isinstance(value, Tracked):
        return value._array
    return np.asarray(value) if isinstance(value, (np.ndarray, np.generic, float, int)) else None
