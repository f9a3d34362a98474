"""Why a network does not learn, in plain words."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Array
from ..nn import Module
from ..tensors.tensor import Tensor
from .examination import Signal, examine
from .findings import Finding, find
from .plots import BLUE, RED, new_figure
from .text import BARS, Report, escape, html_table, text_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PLOTTED = 12  # layers
ALIGN = "<><<><<"  # of the table's columns


class Diagnosis(Report):
    """The `findings`, worst first, and the `layers` with their `values` and `gradient`."""

    def __init__(self, layers: list[Signal], findings: list[Finding]) -> None:
        self.layers, self.findings = layers, findings

    @property
    def will_learn(self) -> bool:
        """Whether nothing was found that stops learning."""
        return not any(finding.is_fatal for finding in self.findings)

    def verdict(self) -> str:
        """The findings alone, as text."""
        paragraphs = [f"{lead} {sentence}" for lead, sentence in self._lines()]
        return "\n".join(textwrap.fill(text, 100, subsequent_indent="  ") for text in paragraphs)

    def plot(self) -> Figure:
        """Histograms of the outputs and gradients of up to 12 layers, spread through the model."""
        picks = np.unique(np.linspace(0, len(self.layers) - 1, MOST_PLOTTED).round().astype(int))
        layers = [self.layers[i] for i in picks] if self.layers else []
        rows = max(len(layers), 1)
        figure, panels = new_figure("Inside the model, on one batch", 8, 0.5 + 1.2 * rows, rows, 2)
        fonts = _fonts()
        for signal, left, right in zip(layers, panels[::2], panels[1::2], strict=False):
            sides = [
                (left, "output", signal.values, BLUE),
                (right, "gradient", signal.gradient, RED),
            ]
            for axes, what, values, colour in sides:
                counts, edges = _histogram(values, 40)
                axes.stairs(counts, edges, fill=True, color=colour)
                axes.set_title(f"{signal.name}: {what}", size=9, family=fonts, parse_math=False)
                axes.set_yticks([])
                axes.locator_params("x", nbins=5)
        return figure

    def _lines(self) -> list[tuple[str, str]]:
        lines = []
        for finding in self.findings:
            level = "This network will not learn." if finding.is_fatal else "It could learn faster."
            lines += [(level, finding.problem), ("  Fix:", finding.fix)]
        return lines or [("No problem found", "on this batch.")]

    def _rows(self) -> list[list[str]]:
        rows = [["Layer", "Output: min", "histogram", "max", "Gradient: min", "histogram", "max"]]
        return rows + [[s.name, *_cells(s.values), *_cells(s.gradient)] for s in self.layers]

    def _text(self) -> str:
        return f"{text_table(self._rows(), ALIGN)}\n\n{self.verdict()}"

    def _repr_html_(self) -> str:
        verdict = [f"<p><b>{lead}</b> {escape(sentence)}</p>" for lead, sentence in self._lines()]
        return html_table(self._rows(), ALIGN) + "".join(verdict)


def _fonts() -> list[str]:
    """matplotlib's own font has no Japanese, so any installed font that has comes after it."""
    from matplotlib.font_manager import fontManager

    japanese = re.compile("CJK JP|IPA.*Gothic|Hiragino Sans|Yu Gothic|MS Gothic")
    return ["sans-serif", *sorted({f.name for f in fontManager.ttflist if japanese.search(f.name)})]


def _histogram(values: Array | None, bins: int) -> tuple[Array, Array]:
    finite = np.empty(0) if values is None else values[np.isfinite(values)].astype(np.float64)
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    # Values that are all alike get some room around them, or the bins would have no width.
    margin = 0 if high - low > 1e-9 * abs(high) else max(abs(high), 1) / 2
    return np.histogram(finite, bins, (low - margin, high + margin))


def _cells(values: Array | None) -> list[str]:
    if values is None:
        return ["", "none", ""]
    counts = _histogram(values, 12)[0]
    heights = np.ceil(counts / max(counts.max(), 1) * (len(BARS) - 1)).astype(int)
    low, high = values.min() + 0, values.max() + 0  # adding 0 turns -0 into 0
    return [f"{low:.3g}", "".join(BARS[i] for i in heights), f"{high:.3g}"]


def diagnose(model: Module, loss_fn: Callable[..., Tensor], x: Any, y: Any) -> Diagnosis:
    """Run `loss_fn(model(x), y)` and its backward, and say what will stop the model from learning.
    Use a batch of 16 or more. The model, its gradients and the random state are left as they were.

    >>> model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
    >>> report = tg.explain.diagnose(model, nn.MSELoss(), 1e4 * tg.rand(32, 4), tg.rand(32, 1))
    >>> report.will_learn, report.findings[0].kind
    (False, 'unscaled inputs')
    """
    seen = examine(model, loss_fn, x, y)
    with np.errstate(all="ignore"):
        return Diagnosis(seen.layers, find(seen))
