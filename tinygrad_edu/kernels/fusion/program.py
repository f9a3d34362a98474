"""A formula as data: a list of steps, each of which reads earlier ones."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]
Layout: TypeAlias = tuple[Shape, Shape]  # an array's shape and strides; ((), ()) for a number
Job: TypeAlias = Callable[[tuple[Any, ...]], None]  # takes a program's inputs, then its outputs

FOLDS = {"sum": np.add, "mean": np.add, "max": np.maximum, "min": np.minimum}


class Step(NamedTuple):
    op: str  # "input", "cast", "where", "erf", one of FOLDS, or the name of a NumPy ufunc
    operands: tuple[int, ...]  # places in the list of steps
    dtype: np.dtype[Any] | None  # None for an input that is a Python number
    works_in: np.dtype[Any] | None = None  # what the operands are first converted to
    stage: int = 0  # how many folds must finish, one after another, before it is known
    is_flat: bool = False  # whether it has size 1 along all the folded axes


class Output(NamedTuple):
    step: int
    is_argument: bool = False  # so that its memory may be an input's too
    replaces: int | None = None  # the input that has its old value, if that is read


@dataclass(eq=False)
class Program:
    """All steps broadcast to one shape, and all folds (reductions) are over the same axes of it."""

    steps: tuple[Step, ...]  # the inputs come first
    outputs: tuple[Output, ...]
    spans: tuple[tuple[bool, ...], ...]  # for each step and axis, False where it has size 1
    axes: Shape  # () if there is no fold

    @property
    def input_count(self) -> int:
        return sum(step.op == "input" for step in self.steps)

    def needed_for(self, wanted: Iterable[int], known: Collection[int] = ()) -> list[int]:
        """The steps that the wanted ones rest on, in order, looking no further than known ones."""
        needed = set(wanted)
        for i in reversed(range(len(self.steps))):
            if i in needed and i not in known:
                needed.update(self.steps[i].operands)
        return sorted(needed)

    def part(
        self, outputs: Sequence[Output], known: Collection[int] = ()
    ) -> tuple[Program, list[int]]:
        """The program that computes only these outputs, and which of our steps are its inputs."""
        needed = self.needed_for([output.step for output in outputs], known)
        inputs = [i for i in needed if i in known or self.steps[i].op == "input"]
        order = inputs + [i for i in needed if i not in inputs]
        place: dict[Any, int] = {old: new for new, old in enumerate(order)}
        steps = [self.steps[i]._replace(op="input", operands=(), stage=0) for i in inputs]
        for i in order[len(inputs) :]:
            step = self.steps[i]
            operands = tuple(place[j] for j in step.operands)
            stage = max(steps[j].stage for j in operands) + (step.op in FOLDS)
            steps.append(step._replace(operands=operands, stage=stage))
        axes = self.axes if any(step.stage for step in steps) else ()
        spans = tuple(self.spans[i] for i in order)
        for i, span in enumerate(spans):
            steps[i] = steps[i]._replace(is_flat=bool(axes) and not any(span[a] for a in axes))
        renumbered = tuple(Output(place[i], kind, place.get(old)) for i, kind, old in outputs)
        return Program(tuple(steps), renumbered, spans, axes), inputs


def strides_in(shape: Shape, layout: Layout) -> Shape:
    """The strides of an array once it is broadcast to this shape."""
    own = [stride if size > 1 else 0 for size, stride in zip(*layout, strict=True)]
    return (0,) * (len(shape) - len(own)) + tuple(own)


def memory_order(shape: Shape, strides: Sequence[Shape]) -> list[int]:
    """The axes from outermost to innermost, in the last of the largest of these arrays."""
    leader = min(reversed(strides), key=lambda steps: steps.count(0))
    return sorted(range(len(shape)), key=lambda axis: -abs(leader[axis]) or -np.inf)
