"""The part of a graph that `autograd.grad` must walk."""

from collections.abc import Collection, Sequence

from .node import Edge, Node


def leading_to(
    targets: Collection[Node], roots: Collection[Node]
) -> dict[Node, Sequence[Edge] | None]:
    """The nodes with a path to one of `targets`, each with its edges that are on such a path."""
    oldest = min(target.time for target in targets)  # no older node can lead to one
    seen, stack = set(roots), list(roots)
    while stack:
        for parent, _, _ in stack.pop().edges or ():
            if parent not in seen and parent.time > oldest:
                seen.add(parent)
                stack.append(parent)

    useful: dict[Node, Sequence[Edge] | None] = {}
    for node in sorted(seen, key=lambda node: node.time):  # parents first
        if node.edges is None and node.time > oldest:
            useful[node] = None  # freed, and it may have led there
        elif edges := [e for e in node.edges or () if e[0] in useful or e[0] in targets]:
            useful[node] = edges
    return useful
