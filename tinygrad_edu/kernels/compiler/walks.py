"""How a compiled product walks over a group of axes, whatever their number and strides.

A group is counted through as one index. For a block of it at a time, the kernel fills a table
with each step's offset in bytes. After that, a transpose or a sliding window is like any matrix.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..storage import Array
from . import cpu, ir
from .ir import Value, Variable, as_long_as, loop, when
from .jit import build

A, B, OUT, LANE = 1, 2, 3, 4  # an axis is its size and then these strides. LANE is for direct.py.
AXIS_WORDS = 5
COLUMNS, ROWS, BATCH, INNER = range(4)  # the order of the groups

LONGEST_BLOCK = 1024
OVERHANG = 16  # a table goes on for this many more steps, which repeat its last
TABLE_BYTES = 8 * (LONGEST_BLOCK + 2 * OVERHANG)
FREE = 16 * TABLE_BYTES  # the thread's scratch memory begins with the tables


class Group(NamedTuple):
    """Axes, outermost first. Their index is cut into `parts` for the tasks, at multiples of
    `unit`, and each part is walked in blocks of `block` steps."""

    axes: Sequence[tuple[int, ...]]
    tables: Sequence[int]  # which of A, B, OUT and LANE the kernel reads
    size: int
    unit: int
    block: int
    parts: int = 1

    @staticmethod
    def of(
        axes: Sequence[Any], tables: Sequence[int], tied: Sequence[Any], unit: int, block: int
    ) -> "Group":
        """No cut may cross a `tied` axis, or two threads would add to one place."""
        size = math.prod([axis[0] for axis in axes])
        whole = math.prod([axis[0] for axis in itertools.dropwhile(lambda x: x not in tied, axes)])
        return Group(axes, tables, size, whole * ceil_div(unit, whole), block)

    def part_sizes(self) -> list[int]:
        units = ceil_div(self.size, self.unit)
        cuts = [units * i // self.parts * self.unit for i in range(self.parts)]
        return [end - start for start, end in itertools.pairwise([*cuts, self.size])]

    @property
    def longest_part(self) -> int:
        return min(self.size, ceil_div(self.size, self.unit * self.parts) * self.unit)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def write_plan(groups: Sequence[Group], settings: Sequence[int]) -> Array:
    """The table that a kernel reads: where each group's record is, the settings, the records."""
    places, records = [], list(settings)
    for group in groups:
        places.append(8 * (len(groups) + len(records)))
        axes = [*reversed(group.axes), (1,), (1,)][: max(2, len(group.axes))]
        wanted = sum(1 << array for array in group.tables)
        records += [group.size, group.unit, group.block, group.parts, wanted, len(axes)]
        for axis in axes:
            records += [*axis, *[0] * (AXIS_WORDS - len(axis))]
    return np.array(places + records, np.int64)


def table(scratch: Value, group: int, array: Value | int) -> Value:
    """In a kernel, the offsets in that array of the group's current block."""
    return scratch + (array + (4 * group - A)) * TABLE_BYTES


class Walk:
    """In a kernel, one task's part of a group. `walk[A]` is the table of offsets in a."""

    def __init__(self, plan: Value, group: int, task: Variable, scratch: Value) -> None:
        self.group, self.scratch = group, scratch
        record = plan + plan[group]
        size, unit, self.block, parts, self.wanted = (record[i] for i in range(5))
        self.axes = record + 5 * 8
        self.part = task.get() % parts  # the task's number has a digit for each group
        task.set(task.get() // parts)
        units = (size + unit - 1) // unit
        self.start = units * self.part // parts * unit
        self.end = (units * (self.part + 1) // parts * unit).at_most(size)
        self.filled_from = Variable(-1)

    def __getitem__(self, array: Value | int) -> Value:
        return table(self.scratch, self.group, array)

    @contextmanager
    def blocks(self) -> Iterator[Value]:
        """A loop that fills the tables for each block, and gives its length."""
        with loop(self.start, self.end, self.block) as start:
            count = (self.end - start).at_most(self.block)
            with when(self.filled_from.get().differs(start)), loop(A, LANE + 1) as array:
                self.filled_from.set(start)
                with when((self.wanted >> array & 1) > 0):
                    ir.call(_FILL, self.axes, array, start, count, self[array])
            self.is_first = start.equals(self.start)
            yield count


def begin_task(plan: Value, task: Value, scratch: Value) -> list[Walk]:
    digits = Variable(task)
    return [Walk(plan, group, digits, scratch) for group in (COLUMNS, ROWS, BATCH, INNER)]


@contextmanager
def each_matrix(plan: Value, arrays: Value, batch: Walk, inner: Walk) -> Iterator[list[Value]]:
    """A loop over the batch, which gives the addresses of a, b and the result. If the sum was cut
    into parts, each has a result of its own. The first setting is how far apart those lie."""
    with batch.blocks() as count, loop(0, count) as i:
        a, b, out = (ir.array_data(arrays, x - A) + batch[x][i] for x in (A, B, OUT))
        yield [a, b, out + inner.part * plan[4]]


def _fill(axes: Value, array: Value, start: Value, count: Value, table: Value) -> None:
    """Division is slow, so the two innermost axes are counted through with loops."""

    def size_and_stride(axis: Value | int) -> tuple[Value, Value]:
        record = axes + 8 + axis * (8 * AXIS_WORDS)
        return record[0], record[array]

    (width, step), (height, line_step) = size_and_stride(0), size_and_stride(1)
    lanes = cpu.VECTOR_BYTES // 8
    ramp = ir.integers(range(lanes), "i64") * ir.splat(step, lanes)
    done, column, line = Variable(0), Variable(start % width), Variable(start // width)
    with as_long_as(lambda: done.get() < count):
        row, rest = Variable(line.get() % height), Variable(line.get() // height)
        offset = Variable(0)
        with loop(2, axes[0]) as axis:
            size, stride = size_and_stride(axis)
            offset.set(offset.get() + rest.get() % size * stride)
            rest.set(rest.get() // size)
        with as_long_as(lambda: (row.get() < height) & (done.get() < count)):
            first = offset.get() + row.get() * line_step + column.get() * step
            run = (width - column.get()).at_most(count - done.get())
            with loop(0, run, lanes) as i:
                ir.store(ir.splat(first + i * step, lanes) + ramp, table + (done.get() + i) * 8)
            done.set(done.get() + run)
            column.set(0)
            row.set(row.get() + 1)
            line.set(line.get() + 1)
    ir.store(ir.splat(table[count - 1], OVERHANG), table + count * 8)


_FILL = build(_fill, 5)
