"""Backpropagation: one loop over the graph, from the newest node to the oldest.

A node is always newer than its inputs. So by the time that the loop reaches it, everything that
used it has been visited, and its gradient is complete.
"""

from collections.abc import Collection
from heapq import heappop, heappush

import numpy as np

from .arrays import Value
from .node import Node
from .paths import leading_to
from .shares import Sparse, fit, plus, run_hooks, whole, with_history
from .tracked import Tracked


@np.errstate(all="ignore")
def backpropagate(
    totals: dict[Node, Value], targets: Collection[Node] | None, retain_graph: bool
) -> dict[Node, Value]:
    """From the first gradients in `totals`, find those of `targets`, or else of every leaf."""
    paths = None if targets is None else leading_to(targets, totals)
    waiting = sorted([(-node.time, node) for node in totals])  # a heap, with the newest on top
    found = {}
    while waiting:
        _, node = heappop(waiting)
        g = totals.pop(node)
        if isinstance(g, Sparse):  # the shares came from indexing
            g = g.for_rules_of(node)
        if node.hooks:
            g = run_hooks(node, whole(g))
        is_wanted = node.owner if targets is None else node in targets
        if is_wanted:
            found[node] = g = whole(g)
        edges = node.checked(node.edges if paths is None else paths.get(node, ()))
        for parent, rule, saved in edges:
            if isinstance(g, Tracked):  # create_graph: the rule is to be recorded as well
                saved = with_history(saved, rule, node, g)
            share = rule.derivative(g, *saved)  # the chain rule
            if share is None:  # a user's Function may give none
                continue
            if parent in totals:  # a value that was used twice gets the sum of both shares
                totals[parent] = plus(totals[parent], fit(share, parent))
            else:
                totals[parent] = fit(share, parent)
                heappush(waiting, (-parent.time, parent))
        if not retain_graph:
            node.release(edges)
    return found
