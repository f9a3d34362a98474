"""The backward pass, written out."""

from collections.abc import Sequence

from .text import Report, html_table
from .values import Share, Step

MOST_SHOWN = 60  # steps, and shares in one step
KEY = "g is the gradient that comes in to an op, and out is the op's result."


class Trace(Report):
    """The `steps` of backward. A long trace prints only its ends: slice it to see the rest."""

    def __init__(self, steps: Sequence[Step], numbers: range | None = None) -> None:
        self.steps = list(steps)
        self._numbers = range(1, len(steps) + 1) if numbers is None else numbers

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, part: slice | int) -> "Trace":
        if isinstance(part, int):
            return Trace([self.steps[part]], self._numbers[part:][:1])
        return Trace(self.steps[part], self._numbers[part])

    def _blocks(self) -> list[tuple[str, str, list[str]]]:
        """For each step shown: its number, its heading, and its lines."""
        numbered, half = list(zip(self._numbers, self.steps, strict=True)), MOST_SHOWN // 2
        shown = numbered if len(numbered) <= MOST_SHOWN else numbered[:half] + numbered[-half:]
        blocks = [(f"{number}.", _heading(step), _lines(step)) for number, step in shown]
        if len(shown) < len(numbered):
            note = f"{len(numbered) - MOST_SHOWN:,} more steps. Slice the trace to see them."
            blocks.insert(half, ("…", note, []))
        return blocks

    def _text(self) -> str:
        paragraphs = [KEY]
        for number, heading, lines in self._blocks():
            indented = [f"   {line}" for line in lines]
            paragraphs.append("\n".join([f"{number} {heading}", *indented]))
        return "\n\n".join(paragraphs)

    def _repr_html_(self) -> str:
        rows = [
            [number, heading.replace("  ", "\n"), "\n".join(lines)]
            for number, heading, lines in self._blocks()
        ]
        return f"<p>{KEY}</p>" + html_table([["", "Op", "Gradients"], *rows], "><<")


def _heading(step: Step) -> str:
    names = [source.name for source in step.at.inputs.values()]
    arguments = ", ".join(names if len(names) <= 6 else [*names[:5], "…"])
    place = f"  in {step.at.modules[-1]}" if step.at.modules else ""
    return f"{step.at.name} = {step.at.op}({arguments}){place}"


def _lines(step: Step) -> list[str]:
    lines = []
    if step.grad is not None:
        start = "  (backward starts here)" if step.is_first else ""
        lines.append(f"in    g = {step.grad}{start}")
    for share in step.shares[:MOST_SHOWN]:
        lines += _share_lines(share)
    if len(step.shares) > MOST_SHOWN:
        lines.append(f"…     {len(step.shares) - MOST_SHOWN:,} more inputs")
    return lines


def _share_lines(share: Share) -> list[str]:
    lines = [f"rule  for {share.to.name}: {share.formula}"]
    for name, value in share.reads.items():
        origin = share.origins[name].name if name in share.origins else name
        note = "" if origin in (name, str(value), "constant") else f"  (the value of {origin})"
        lines.append(f"      with {name} = {value}{note}")
    lines.append(f"gives {share.grad}")
    if share.earlier is not None:
        terms = f"{share.earlier} + {share.grad} = " if share.grad.is_small else "their sum has "
        lines.append(f"sum   paths meet at {share.to.name}: {terms}{share.total}")
    return lines
