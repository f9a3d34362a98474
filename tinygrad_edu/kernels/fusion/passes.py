"""A job whose folds are too long for one block, or for one thread.

Each stage is a pass over the arrays. One folded axis is cut into chunks, which are folded on their
own, and then with each other. A last pass writes the outputs.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .operations import operation
from .program import FOLDS, Array, Job, Output, Program, Shape, layout_of


class InPasses:
    def __init__(
        self,
        program: Program,
        shape: Shape,
        folded: list[int],
        longest: int,
        make_job: Callable[..., Job],
    ) -> None:
        self.make_job = functools.lru_cache(32)(make_job)
        self.program, self.shape, self.count = program, shape, math.prod(shape[a] for a in folded)
        self.inside, terms = list(folded), self.count
        while terms > longest:
            self.axis = self.inside.pop(0)
            terms //= shape[self.axis]
        chunks = -(-shape[self.axis] // (longest // terms))
        self.chunk = -(-shape[self.axis] // chunks)

    def __call__(self, operands: tuple[Any, ...]) -> None:
        program, steps = self.program, self.program.steps
        known = dict(enumerate(operands[: program.input_count]))
        outputs = list(zip(program.outputs, operands[len(known) :], strict=True))
        for stage in range(max(step.stage for step in steps) + 1):
            due = [i for i, step in enumerate(steps) if step.stage == stage and step.is_flat]
            if folds := tuple(i for i in due if steps[i].op in FOLDS):
                known.update(zip(folds, self._fold(folds, known), strict=True))
            for i in due:
                if i not in known:
                    out = np.empty(self._shape_of(i), steps[i].dtype)
                    operation(steps, i)(*[known[j] for j in steps[i].operands], out)
                    known[i] = out
        if full := {output: x for output, x in outputs if not steps[output.step].is_flat}:
            part, inputs = _part(program, tuple(full), frozenset(known))
            targets = [x for output, x in outputs if output in full]
            self._run(part, self.shape, [known[i] for i in inputs] + targets)
        flat = [(x, known[output.step].copy()) for output, x in outputs if output not in full]
        for x, value in flat:
            x[...] = value

    def _run(self, part: Program, shape: Shape, operands: list[Any]) -> None:
        self.make_job(part, shape, tuple(map(layout_of, operands)))(tuple(operands))

    def _shape_of(self, step: int) -> Shape:
        spans = zip(self.shape, self.program.spans[step], strict=True)
        return tuple(size if is_spanned else 1 for size, is_spanned in spans)

    def _fold(self, folds: Shape, known: dict[int, Any]) -> list[Array]:
        axis, shape, chunk = self.axis, self.shape, self.chunk
        part, inputs = _chunked(self.program, folds, frozenset(known), axis, tuple(self.inside))
        whole, rest = divmod(shape[axis], chunk)
        cut = (*shape[:axis], whole + bool(rest), chunk, *shape[axis + 1 :])
        flat = [1 if a in part.axes else size for a, size in enumerate(cut)]
        partials = [np.empty(flat, self.program.steps[i].dtype) for i in folds]
        for first, count, size in [(0, whole, chunk), (whole, 1, rest)][: 1 + bool(rest)]:
            arrays = [self._in_chunks(known[i], first * chunk, count, size) for i in inputs]
            arrays += [x[(slice(None),) * axis + (slice(first, first + count),)] for x in partials]
            self._run(part, (*shape[:axis], count, size, *shape[axis + 1 :]), arrays)

        totals = []
        for i, x in zip(folds, partials, strict=True):
            op, is_float = self.program.steps[i].op, x.dtype.kind == "f"
            wide = np.float64 if is_float else x.dtype
            total = FOLDS[op].reduce(x.squeeze(axis + 1), self.program.axes, wide, keepdims=True)
            totals.append((total / self.count if op == "mean" else total).astype(x.dtype))
        return totals

    def _in_chunks(self, x: Any, start: int, count: int, size: int) -> Any:
        if np.ndim(x) == 0:
            return x
        x, axis = x[(None,) * (len(self.shape) - x.ndim)], self.axis
        if x.shape[axis] == 1:
            return np.expand_dims(x, axis)
        x = x[(slice(None),) * axis + (slice(start, start + count * size),)]
        return x.reshape(*x.shape[:axis], count, size, *x.shape[axis + 1 :])


_part = functools.lru_cache(256)(Program.part)


@functools.lru_cache(256)
def _chunked(
    program: Program, folds: Shape, known: frozenset[int], axis: int, inside: Shape
) -> tuple[Program, list[int]]:
    """The program that folds each chunk. It has two axes in place of the one that is cut."""
    axes = tuple(sorted([axis + 1] + [a + (a > axis) for a in inside]))
    spans = [(*span[: axis + 1], *span[axis:]) for span in program.spans]
    for i in folds:
        whole = spans[program.steps[i].operands[0]]
        spans[i] = tuple(is_spanned and a not in axes for a, is_spanned in enumerate(whole))
    steps = tuple(step._replace(op="sum") if step.op == "mean" else step for step in program.steps)
    return Program(steps, (), tuple(spans), axes).part([Output(i) for i in folds], known)
