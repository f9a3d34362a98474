"""Numbers and tables as text, for a terminal and for a notebook."""

import html
import sys
import unicodedata
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array

BARS = " ▁▂▃▄▅▆▇█"
_IN_ASCII = str.maketrans(
    dict(zip(BARS + "·×∂…", " ..::||##*xd~", strict=True))
    | {"²": "^2", "³": "^3", "ᵀ": "^T", "ⁿ": "^n", "ᵇ": "^b", "ᵖ": "^p", "ˣ": "^x", "⁻": "-"}
    | {"¹": "1", "Σ": "sum", "√": "sqrt", "≤": "<=", "π": "pi", "Φ": "Phi", "→": "->"}
)


class Report:
    """A result that prints as text and renders in a notebook."""

    def _text(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        text, encoding = self._text(), getattr(sys.stdout, "encoding", None) or "utf-8"
        if not encoding.lower().startswith("utf"):
            text = text.translate(_IN_ASCII)
        return text.encode(encoding, "backslashreplace").decode(encoding)


def printable(name: str) -> str:
    """A user's name for something, with any control character spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def numbers(array: Array) -> str:
    """Every element, on one line."""
    if array.ndim:
        return f"[{', '.join(numbers(np.asarray(part)) for part in array)}]"
    value = array.item()
    return f"{value + 0.0:.5g}" if isinstance(value, float) else str(value)  # no -0


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def text_table(rows: Sequence[Sequence[str]], align: str) -> str:
    """The first row is the heading. `align` has "<" or ">" for each column."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        cells = []
        for cell, width, side in zip(row, widths, align, strict=True):
            gap = " " * (width - _width(cell))
            cells.append(cell + gap if side == "<" else gap + cell)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def escape(text: str) -> str:
    """For HTML. A notebook would read text between two dollar signs as mathematics."""
    return html.escape(text).replace("$", "<span>$</span>")


def html_table(rows: Sequence[Sequence[str]], align: str) -> str:
    look = "font-family:monospace;white-space:pre-wrap;vertical-align:top;text-align:"
    styles = [look + ("left" if a == "<" else "right") for a in align]
    lines = []
    for i, row in enumerate(rows):
        tag = "td" if i else "th"
        cells = zip(styles, map(escape, row), strict=True)
        lines.append("".join(f'<{tag} style="{style}">{cell}</{tag}>' for style, cell in cells))
    return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>"
