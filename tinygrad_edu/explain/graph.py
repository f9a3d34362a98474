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
        box_of = {v: key for key, members in self._boxes.items() for v in members}
        self._sources = {  # for each box, those that feed it, and by how many arrows
            key: Counter(box_of[s] for v in members for s in v.inputs.values() if box_of[s] != key)
            for key, members in self._boxes.items()
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture. The ending of the name chooses .svg, .png or .dot."""
        kind = Path(path).suffix.lower()
        if kind not in (".svg", ".png", ".dot"):
            raise ValueError(f"a graph is saved as .svg, .png or .dot, not as {kind or path!r}")
        Path(path).write_bytes(self._drawn(kind[1:]))

    def _repr_html_(self) -> str:
        svg = self._drawn("svg").decode()
        return svg[svg.index("<svg") :].replace(
            "<svg", '<svg style="max-width:100%;height:auto"', 1
        )

    def _text(self) -> str:
        rows = [["Name", "What", "From", "Value", "Gradient"]]
        for key, members in self._boxes.items():
            sources = [_title(s, self._boxes[s]) for s in self._sources[key]]
            row = [_title(key, members), "; ".join(_contents(members)), ", ".join(sources), "", ""]
            if isinstance(key, Vertex):
                row[1] = _what(key)
                row[3:] = [str(x) if x and x.is_small else "" for x in (key.value, key.grad)]
            rows.append(row)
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
            is_single = isinstance(key, Vertex)
            path = members[0].modules if is_single else key[:-1] if isinstance(key, tuple) else ()
            fill = FILLS[members[0].kind if is_single else "folded"]
            _group(groups, path).add_node(ids[key], label=_label(key, members), fillcolor=fill)
        for key, sources in self._sources.items():
            for source, arrows in sources.items():
                for _ in range(min(arrows, 2) if isinstance(key, Vertex) else 1):
                    picture.add_edge(ids[source], ids[key])
        if kind == "dot":
            return str(picture.to_string()).encode()
        picture.graph_attr["dpi"] = 110 if kind == "png" else 72
        return bytes(picture.draw(format=kind, prog="dot"))


def _group(groups: dict[Any, Any], path: tuple[str, ...]) -> Any:
    if path not in groups:
        look = dict(style="rounded", color="#999999", fontsize=11, labeljust="l")
        parent, label = _group(groups, path[:-1]), f"<{_as_text(path[-1])}>"
        groups[path] = parent.add_subgraph(name=f"cluster_{len(groups)}", label=label, **look)
    return groups[path]


def _as_text(text: str) -> str:
    """Graphviz reads both markup and backslashes in a label."""
    return html.escape(text).replace("\\", "\\\\")


def _title(key: Hashable, members: list[Vertex]) -> str:
    return key.name if isinstance(key, Vertex) else key[-1] if isinstance(key, tuple) else "…"


def _what(vertex: Vertex) -> str:
    shape = f"shape {vertex.value.shape}" if vertex.value.shape else "scalar"
    return f"{vertex.op or vertex.kind}, {shape}"


def _contents(members: list[Vertex]) -> list[str]:
    """What a folded box holds."""
    ops = Counter(v.op for v in members if v.op)
    lines = [f"{op} ×{count:,}" if count > 1 else op for op, count in ops.most_common(3)]
    lines = [", ".join(lines) + f", … ({ops.total():,} ops)" * (len(ops) > 3)] * bool(ops)
    if count := sum(math.prod(v.value.shape) for v in members if v.kind == "parameter"):
        lines.append(f"{count:,} parameters")
    return lines + [f"last shape {v.value.shape}" for v in members[-1:] if v.op]


def _label(key: Hashable, members: list[Vertex]) -> str:
    lines = [f"<b>{_as_text(_title(key, members))}</b>"]
    if not isinstance(key, Vertex):
        lines += map(_as_text, _contents(members))
    elif key.name != str(key.value):  # a plain number needs no more
        lines.append(_as_text(_what(key)))
        lines += _rows(key.value, "")
        lines += [
            f'<font color="{GRADIENT_COLOUR}">{row}</font>' for row in _rows(key.grad, "grad ")
        ]
    return f"<{'<br/>'.join(lines)}>"


def _rows(value: Snapshot | None, prefix: str) -> list[str]:
    if value is None or value.tensor is None or not value.is_small:
        return []
    array = value.tensor._array
    rows = [numbers(row) for row in array] if array.ndim == 2 and array.shape[1] > 1 else []
    return [prefix + row for row in rows or [numbers(array)]]
