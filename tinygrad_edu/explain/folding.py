"""Deciding which vertices of a large graph to draw as one box."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

from .values import Vertex

Boxes: TypeAlias = dict[Hashable, list[Vertex]]  # the key is a vertex, a module's path or MIDDLE
MIDDLE = "middle"


def ancestry(vertices: Sequence[Vertex]) -> list[Vertex]:
    """The final results, and all that they were computed from."""
    wanted = {v for v in vertices if v.kind == "op" and (not v.is_used or v.grad is not None)}
    for vertex in reversed(vertices):
        if vertex in wanted:
            wanted.update(vertex.inputs.values())
    return [vertex for vertex in vertices if vertex in wanted]


def fold(vertices: Sequence[Vertex], most: int) -> Boxes:
    """Close the innermost modules first. If that is not enough, keep the two ends."""
    depth = max(len(vertex.modules) for vertex in vertices) + 1
    boxes = _closed_at(vertices, depth)
    while len(boxes) > most and depth > 1:
        depth -= 1
        closed = _closed_at(vertices, depth)
        if len(closed) < most // 4:  # that would show next to nothing
            break
        boxes = closed
    if len(boxes) <= most:
        return boxes
    items, end = list(boxes.items()), most // 4
    middle = [vertex for _, members in items[end:-end] for vertex in members]
    return dict([*items[:end], (MIDDLE, middle), *items[-end:]])


def _closed_at(vertices: Sequence[Vertex], depth: int) -> Boxes:
    boxes: Boxes = {}
    for vertex in vertices:
        key = vertex.modules[:depth] if len(vertex.modules) >= depth else vertex
        boxes.setdefault(key, []).append(vertex)
    return boxes
