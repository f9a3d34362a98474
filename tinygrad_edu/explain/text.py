"""Numbers and tables as text, for a terminal and for a notebook."""

import html
import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from ..core.arrays import Array

BARS = " ▁▂▃▄▅▆▇█"
_IN_ASCII = str.maketrans(
    dict(zip(BARS + "·×∂…−", " ..::||##*xd~-", strict=True))
    | {"Σ": "sum", "√": "sqrt", "π": "pi", "Φ": "Phi", "ε": "eps", "→": "->"}
    | {"≤": "<=", "≥": ">=", "≈": "~", "±": "+/-"}
)
_RAISED = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵃᵇᵈⁱʲᵏᵐⁿᵖᵗˣʸᵀ]+")
Kind = TypeVar("Kind", bound=type)


def for_console(text: str) -> str:
    """The text in characters that the console has. Unless it speaks Unicode, xⁿ⁻¹ is x^(n-1)."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = re.sub(r"√(\w+)", r"√(\1)", _RAISED.sub(_as_power, text)).translate(_IN_ASCII)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _as_power(raised: re.Match[str]) -> str:
    exponent = unicodedata.normalize("NFKC", raised[0])
    return f"^{exponent}" if len(exponent) == 1 else f"^({exponent})"


def prints_anywhere(kind: Kind) -> Kind:
    """Pass a class's generated `repr` through `for_console`."""
    generated: Any = kind.__repr__
    kind.__repr__ = lambda self: for_console(generated(self))  # type: ignore[method-assign, assignment, misc]
    return kind


class Report:
    """A result that prints as text and renders in a notebook."""

    def _text(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return for_console(self._text())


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
