"""Arranges a formula's axes as loops: their order, which one fills the vectors, and the tasks."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..fusion.program import FOLDS, Program, Shape, innermost_run, needed_for
from . import cpu, pool
from .formula_kernels import Form, build_kernel
from .steps import can_write

TASK_WORK = 1 << 17  # at least, in steps on one element. With less, a thread is not worth asking.
MOST_TASKS = 64
WORTH_PASSES = 1 << 20  # elements
GATHERED_TILE = 64  # elements along the lanes, whose lines of the cache the next rows will need too


class Loop(NamedTuple):
    size: int
    strides: Shape  # of each operand
    is_folded: bool


def accepts(program: Program) -> bool:
    return all(map(can_write, program.steps))


def longest_fold(program: Program, shape: Shape, order: list[int]) -> int:
    """A fold is one thread's work. It must be cut if there are too few to share, or if it goes so
    far down a column that the rows leave the cache before the next column needs them."""
    size, terms = math.prod(shape), math.prod(shape[axis] for axis in program.axes)
    columns = innermost_run(shape, order, set(order) - set(program.axes))
    if size < WORTH_PASSES or (columns == 1 and size // terms >= 8):
        return terms
    return max((1 << 16) // columns, 256)


class CompiledJob:
    def __init__(
        self, program: Program, shape: Shape, strides: Sequence[Shape], order: list[int]
    ) -> None:
        sizes = program.item_sizes
        has_doubles = any(step.works_in.itemsize == 8 for step in program.steps)
        lanes = cpu.VECTOR_BYTES // (8 if has_doubles else 4)
        loops = _merged_loops(shape, strides, order, program.axes)
        terms = math.prod(loop.size for loop in loops if loop.is_folded)

        inner = min(reversed(loops), key=lambda loop: _cost_as_inner(loop, sizes, lanes, terms))
        loops = [loop for loop in loops if loop is not inner]
        spacings = tuple(map(_spacing, inner.strides, sizes))
        widest = inner.size
        if None in spacings:  # as in a transposition: go next along that operand's own rows
            gathered = spacings.index(None)
            loops.sort(key=lambda loop: -abs(loop.strides[gathered]))
            if any(
                0 < abs(loop.strides[gathered]) < abs(inner.strides[gathered]) for loop in loops
            ):
                widest = GATHERED_TILE
        elif inner.size >= 4 * lanes:
            # With two registers to a vector, one is worked on while the other waits for a result.
            # A fold down columns takes four, so as to use several lines of the cache from each row.
            lanes *= 4 if _only_folds(program) and not inner.is_folded else 2
        kept = [loop for loop in loops if not loop.is_folded]
        folded = [loop for loop in loops if loop.is_folded]

        # A task is a box: a tile of each loop, and the whole of those that are folded.
        elements = max(TASK_WORK // (program.cost + len(sizes)), math.prod(shape) // MOST_TASKS)
        room, self.tasks, table = elements // terms, 1, [terms]
        for loop in reversed([*kept, *folded, inner]):
            tile = loop.size
            if not loop.is_folded:
                tile = _even_tile(loop.size, min(room, widest) if loop is inner else room)
                tile += -tile % lanes if loop is inner else 0
                room //= tile
            count = -(-loop.size // tile)
            self.tasks *= count
            table += [loop.size, tile, count, *loop.strides]

        always_masks = cpu.HAS_MASKS and inner.size < 2 * lanes and None not in spacings
        form = Form(
            lanes,
            spacings,
            len(kept),
            len(folded),
            inner.is_folded,
            always_masks,
            _parking(program),
        )
        self.kernel = build_kernel(program.steps, tuple(o.step for o in program.outputs), form)
        self.table = np.array(table, np.int64)
        self.address = self.table.ctypes.data

    def __call__(self, operands: tuple[Any, ...]) -> None:
        pool.run(self.kernel, self.address, operands, self.tasks)


def _only_folds(program: Program) -> bool:
    return program.cost < 12 and all(program.steps[o.step].is_flat for o in program.outputs)


@functools.lru_cache(256)
def _parking(program: Program) -> tuple[int, int] | None:
    """An exp that a fold needs, and a new result too, need not be computed twice."""
    steps = program.steps
    folded = needed_for(steps, [step.operands[0] for step in steps if step.op in FOLDS])
    for slot, output in enumerate(program.outputs, program.input_count):
        result = steps[output.step]
        if output.is_argument or result.is_flat:
            continue
        for i in needed_for(steps, [output.step], [i for i, s in enumerate(steps) if s.is_flat]):
            is_alike = steps[i].dtype == result.dtype and not steps[i].is_flat
            if steps[i].op == "exp" and is_alike and i in folded:
                return i, slot
    return None


def _merged_loops(
    shape: Shape, strides: Sequence[Shape], order: list[int], folded: Shape
) -> list[Loop]:
    """A loop for each axis, outermost first. Two become one if every operand runs on evenly."""
    loops: list[Loop] = []
    by_axis = list(zip(*strides, strict=True))
    for axis in sorted(order, key=lambda axis: axis in folded):
        loop = Loop(shape[axis], by_axis[axis], axis in folded)
        if loop.size == 1:
            continue
        whole = tuple([loop.size * stride for stride in loop.strides])
        if loops and loops[-1].strides == whole and loops[-1].is_folded == loop.is_folded:
            loop = loop._replace(size=loops.pop().size * loop.size)
        loops.append(loop)
    return loops or [Loop(1, by_axis[0], False)]


def _spacing(stride: int, item_size: int) -> int | None:
    """How many elements apart the lanes are, if a plain load or two can fetch them."""
    return {2 * item_size: 2, item_size: 1, 0: 0}.get(stride)


def _cost_as_inner(loop: Loop, item_sizes: Shape, lanes: int, terms: int) -> float:
    """Roughly the cycles for one element, if vectors run along this loop."""
    by_spacing = {0: 0, 1: 1, 2: 2, None: 2 * lanes}
    costs = [by_spacing[_spacing(*pair)] for pair in zip(loop.strides, item_sizes, strict=True)]
    vectors = -(-loop.size // lanes)
    folding_lanes = 20 / terms if loop.is_folded else 0
    return (vectors * (2 + sum(costs)) + 2) / loop.size + folding_lanes


def _even_tile(size: int, most: int) -> int:
    """Two threads should get as many tiles each."""
    count = -(-size // max(most, 1))
    return -(-size // (count + count % 2 * (count > 1)))


make_job = CompiledJob
