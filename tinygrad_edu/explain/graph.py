"""The computation graph as a picture. Graphviz lays it out."""

import html
import math
import os
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from ..core.extras import needs_extras
from .folding import Boxes, ancestry, fold
from .text import Report, numbers, text_table
from .values import Snapshot, Vertex

FILLS = {"op": "#ffffff", "parameter": "#d6e9f8", "input": "#eeeeee", "folded": "#fdf0d5"}
GRADIENT_COLOUR = "#c1121f"
FONT = "Helvetica,Arial,sans-serif"


class Graph(Report):
    """Data flows down. Parameters are blue, other inputs grey, and gradients are written in red."""

    def __init__(self, vertices: Sequence[Vertex], max_nodes: int) -> None:
        if max_nodes < 4:
            raise ValueError(f"max_nodes must be at least 4, not {max_nodes}")
        self._boxes: Boxes = fold(ancestry(vertices), max_nodes)
        box_of = {vertex: key for key, members in self._boxes.items() for vertex in members}
        self._sources = {}  # for each box, those that feed it, and by how many arrows
        for key, members in self._boxes.items():
            feeding = [box_of[source] for vertex in members for source in vertex.inputs.values()]
            self._sources[key] = Counter(box for box in feeding if box != key)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture. The ending of the name chooses .svg, .png or .dot."""
        kind = Path(path).suffix.lower()
        if kind not in (".svg", ".png", ".dot"):
            raise ValueError(f"a graph is saved as .svg, .png or .dot, not as {kind or path!r}")
        Path(path).write_bytes(self._drawn(kind[1:]))

    def _repr_html_(self) -> str:
        svg = self._drawn("svg").decode()
        svg = svg[svg.index("<svg") :]  # without the XML header
        return svg.replace("<svg", '<svg style="max-width:100%;height:auto"', 1)

    def _text(self) -> str:
        rows = [["Name", "What", "From", "Value", "Gradient"]]
        for key, members in self._boxes.items():
            sources = ", ".join(map(_title, self._sources[key]))
            if isinstance(key, Vertex):
                rows.append([key.name, _what(key), sources, _cell(key.value), _cell(key.grad)])
            else:
                rows.append([_title(key), "; ".join(_contents(members)), sources, "", ""])
        return text_table(rows, "<<<<<")

    def _drawn(self, kind: str) -> bytes:
        with needs_extras("Drawing a graph"):
            import pygraphviz
        picture = pygraphviz.AGraph(directed=True, strict=False, fontname=FONT, ranksep=0.3)
        picture.node_attr.update(shape="box", style="rounded,filled", fontname=FONT, fontsize=11)
        picture.edge_attr.update(color="#666666", arrowsize=0.7)
        groups = {(): picture}
        ids = {key: f"n{i}" for i, key in enumerate(self._boxes)}
        for key, members in self._boxes.items():
            group = _group(groups, _modules_around(key))
            fill = FILLS[key.kind if isinstance(key, Vertex) else "folded"]
            group.add_node(ids[key], label=_label(key, members), fillcolor=fill)
        for key, sources in self._sources.items():
            for source, arrows in sources.items():
                for _ in range(min(arrows, 2) if isinstance(key, Vertex) else 1):
                    picture.add_edge(ids[source], ids[key])
        if kind == "dot":
            return str(picture.to_string()).encode()
        picture.graph_attr["dpi"] = 110 if kind == "png" else 72
        return bytes(picture.draw(format=kind, prog="dot"))


def _modules_around(key: Hashable) -> tuple[str, ...]:
    if isinstance(key, Vertex):
        return key.modules
    return key[:-1] if isinstance(key, tuple) else ()


def _group(groups: dict[Any, Any], path: tuple[str, ...]) -> Any:
    if path not in groups:
        look = dict(style="rounded", color="#999999", fontsize=11, labeljust="l")
        parent, label = _group(groups, path[:-1]), f"<{_as_text(path[-1])}>"
        groups[path] = parent.add_subgraph(name=f"cluster_{len(groups)}", label=label, **look)
    return groups[path]


def _as_text(text: str) -> str:
    """Graphviz reads both markup and backslashes in a label."""
    return html.escape(text).replace("\\", "\\\\")


def _title(key: Hashable) -> str:
    if isinstance(key, Vertex):
        return key.name
    return key[-1] if isinstance(key, tuple) else "…"


def _cell(value: Snapshot | None) -> str:
    return str(value) if value and value.is_small else ""


def _what(vertex: Vertex) -> str:
    shape = f"shape {vertex.value.shape}" if vertex.value.shape else "scalar"
    return f"{vertex.op or vertex.kind}, {shape}"


def _contents(members: list[Vertex]) -> list[str]:
    """What a folded box holds."""
    lines = []
    ops = Counter(v.op for v in members if v.op)
    if ops:
        listed = [f"{op} ×{count:,}" if count > 1 else op for op, count in ops.most_common(3)]
        if len(ops) > 3:
            listed.append(f"… ({ops.total():,} ops)")
        lines.append(", ".join(listed))
    parameters = sum(math.prod(v.value.shape) for v in members if v.kind == "parameter")
    if parameters:
        lines.append(f"{parameters:,} parameters")
    if members[-1].op:
        lines.append(f"last shape {members[-1].value.shape}")
    return lines


def _label(key: Hashable, members: list[Vertex]) -> str:
    lines = [f"<b>{_as_text(_title(key))}</b>"]
    if not isinstance(key, Vertex):
        lines += map(_as_text, _contents(members))
    elif key.name != str(key.value):  # a plain number needs no more
        lines.append(_as_text(_what(key)))
        lines += _rows(key.value)
        lines += [f'<font color="{GRADIENT_COLOUR}">grad {row}</font>' for row in _rows(key.grad)]
    return f"<{'<br/>'.join(lines)}>"


def _rows(value: Snapshot | None) -> list[str]:
    if value is None or value.tensor is None or not value.is_small:
        return []
    array = value.tensor._array
    if array.ndim == 2 and array.shape[1] > 1 and array.size:
        return [numbers(row) for row in array]
    return [numbers(array)]
