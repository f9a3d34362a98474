"""A formula as data: a list of steps, each of which reads earlier ones."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]
Layout: TypeAlias = tuple[Shape, Shape]  # an array's shape and strides; ((), ()) for a number
Job: TypeAlias = Callable[[tuple[Any, ...]], None]  # takes a program's inputs, then its outputs

FOLDS = {"sum": np.add, "mean": np.add, "max": np.maximum, "min": np.minimum}
SIMPLE_EXPONENTS = frozenset([-2, -1, -0.5, 0.5, 1, 2, 3, 4])

# Roughly what NumPy spends on a step, in additions.
COSTS = {"input": 0, "where": 12, "erf": 24} | dict.fromkeys(FOLDS, 8)
COSTS |= dict.fromkeys(["exp", "expm1", "log", "log1p", "tanh", "power"], 5)
COSTS |= {"maximum": 8, "minimum": 8}


class Step(NamedTuple):
    op: str  # "input", "cast", "where", "erf", one of FOLDS, or the name of a NumPy ufunc
    operands: tuple[int, ...]  # places in the list of steps
    dtype: np.dtype[Any] | None  # None for an input that is a Python number
    works_in: np.dtype[Any]  # what the operands, or a Python number, are first converted to
    stage: int = 0  # how many folds must finish, one after another, before it is known
    is_flat: bool = False  # whether it has size 1 along all the folded axes
    exponent: float | None = None  # of a power, if it is one of SIMPLE_EXPONENTS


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

    @cached_property
    def input_count(self) -> int:
        return sum(step.op == "input" for step in self.steps)

    @cached_property
    def item_sizes(self) -> Shape:
        """Of the inputs and then the outputs. A Python number has none."""
        places = [*range(self.input_count), *[output.step for output in self.outputs]]
        return tuple(getattr(self.steps[i].dtype, "itemsize", 0) for i in places)

    @cached_property
    def cost(self) -> int:
        return max(1, sum(COSTS.get(step.op, 1) for step in self.steps))

    @cached_property
    def powers(self) -> list[int]:
        """The steps that raise floats to a Python number."""
        steps = self.steps
        return [
            i
            for i, step in enumerate(steps)
            if step.op == "power" and step.works_in.kind == "f"
            if steps[step.operands[1]].dtype is None
        ]

    def part(
        self, outputs: Sequence[Output], known: Collection[int] = ()
    ) -> tuple[Program, list[int]]:
        """The program that computes only these outputs, and which of our steps are its inputs."""
        needed = needed_for(self.steps, [output.step for output in outputs], known)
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


def needed_for(
    steps: Sequence[Step], wanted: Iterable[int], known: Collection[int] = ()
) -> list[int]:
    """The steps that the wanted ones rest on, in order, looking no further than known ones."""
    needed = set(wanted)
    for i in reversed(range(len(steps))):
        if i in needed and i not in known:
            needed.update(steps[i].operands)
    return sorted(needed)


def layout_of(x: Any) -> Layout:
    return (x.shape, x.strides) if type(x) is np.ndarray else ((), ())


def strides_in(shape: Shape, layout: Layout) -> Shape:
    """The strides of an array once it is broadcast to this shape."""
    own = [stride if size > 1 else 0 for size, stride in zip(*layout, strict=True)]
    return (0,) * (len(shape) - len(own)) + tuple(own)


def memory_order(shape: Shape, strides: Sequence[Shape]) -> list[int]:
    """The axes from outermost to innermost, in the last of the largest of these arrays."""
    leader = min(reversed(strides), key=lambda steps: steps.count(0))
    return sorted(range(len(shape)), key=lambda axis: -abs(leader[axis]) or -math.inf)


def innermost_run(shape: Shape, order: list[int], among: Collection[int]) -> int:
    """How many elements the innermost axes have together, as long as they are among these."""
    inner = [axis for axis in reversed(order) if shape[axis] > 1]
    return math.prod(shape[axis] for axis in itertools.takewhile(among.__contains__, inner))
