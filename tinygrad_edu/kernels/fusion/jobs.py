"""Chooses how a program runs on arrays of given shapes and strides."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

from .. import switch
from . import blocks
from .passes import InPasses
from .program import (
    FOLDS,
    SIMPLE_EXPONENTS,
    Job,
    Layout,
    Program,
    Shape,
    memory_order,
    strides_in,
)

WORTH_A_JOB = 1 << 16  # additions, or as much other work
SLOW_IN_NUMPY = {"where", "power", *FOLDS}


def is_worth_a_job(program: Program, size: int) -> bool:
    """Or would plain NumPy be as quick?"""
    if size * program.cost < WORTH_A_JOB:
        return switch.mode == "always"
    has_slow_step = any(step.op in SLOW_IN_NUMPY for step in program.steps)
    return switch.compiler_is_on() or has_slow_step or size >= WORTH_A_JOB


def make_job(program: Program, shape: Shape, layouts: Sequence[Layout]) -> Job:
    if program.powers:
        return ByExponents(program, shape, tuple(layouts))
    return _job(program, shape, tuple(layouts))


def _job(program: Program, shape: Shape, layouts: tuple[Layout, ...], may_cut: bool = True) -> Job:
    strides = [strides_in(shape, layout) for layout in layouts]
    order = memory_order(shape, strides)
    route: Any = blocks
    if switch.compiler_is_on():
        from ..compiler import formula_plans

        route = formula_plans if formula_plans.accepts(program) else blocks
    if program.axes and may_cut:
        longest = route.longest_fold(program, shape, order)
        if math.prod(shape[axis] for axis in program.axes) > longest:
            folded = [axis for axis in order if axis in program.axes]
            return InPasses(program, shape, folded, longest, functools.partial(_job, may_cut=False))
    job: Job = route.make_job(program, shape, strides, order)
    return job


class ByExponents:
    """x ** 3 is two products, and far quicker than a general power. So look before each call."""

    def __init__(self, program: Program, shape: Shape, layouts: tuple[Layout, ...]) -> None:
        self.places = [program.steps[i].operands[1] for i in program.powers]
        self.make = functools.cache(lambda e: _job(_with_exponents(program, e), shape, layouts))

    def job_for(self, operands: tuple[Any, ...]) -> Job:
        exponents = [operands[i] for i in self.places]
        return self.make(tuple([n if n in SIMPLE_EXPONENTS else None for n in exponents]))

    def __call__(self, operands: tuple[Any, ...]) -> None:
        self.job_for(operands)(operands)


@functools.lru_cache(256)
def _with_exponents(program: Program, exponents: tuple[Any, ...]) -> Program:
    steps = list(program.steps)
    for i, exponent in zip(program.powers, exponents, strict=True):
        steps[i] = steps[i]._replace(exponent=exponent)
    return dataclasses.replace(program, steps=tuple(steps))
