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
LONGEST_BLOCK = 1024
OVERHANG = 16  # a table goes on for this many more steps, which repeat its last
TABLE_BYTES = 8 * (LONGEST_BLOCK + 2 * OVERHANG)


class Group(NamedTuple):
    """Axes, outermost first. Their index is cut into `parts` for the tasks, at multiples of
    `unit`, and each part is walked in blocks of `block` steps."""

    axes: Sequence[tuple[int, ...]]
    size: int
    unit: int
    block: int
    parts: int = 1

    @staticmethod
    def of(axes: Sequence[Any], tied: Sequence[Any], unit: int, block: int) -> "Group":
        """No cut may cross a `tied` axis, or two threads would add to one place."""
        whole = math.prod(axis[0] for axis in itertools.dropwhile(lambda x: x not in tied, axes))
        return Group(
            axes, math.prod(axis[0] for axis in axes), whole * ceil_div(unit, whole), block
        )

    def cuts(self) -> list[int]:
        units = ceil_div(self.size, self.unit)
        return [min(self.size, units * i // self.parts * self.unit) for i in range(self.parts + 1)]

    @property
    def longest_part(self) -> int:
        return min(self.size, ceil_div(ceil_div(self.size, self.unit), self.parts) * self.unit)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def write_plan(groups: Sequence[Group], settings: Sequence[int]) -> Array:
    """The table that a kernel reads: where each group's record is, the settings, the records."""
    places, records = [], list(settings)
    for group in groups:
        places.append(8 * (len(groups) + len(records)))
        axes = [*reversed(group.axes), (1,), (1,)][: max(2, len(group.axes))]
        records += [group.size, group.unit, group.block, group.parts, len(axes)]
        for axis in axes:
            records += [*axis, *[0] * (AXIS_WORDS - len(axis))]
    return np.array(places + records, np.int64)


class Room:
    """Hands out the thread's scratch memory."""

    def __init__(self, scratch: Value) -> None:
        self.free = scratch

    def take(self, size: int) -> Value:
        address, self.free = self.free, self.free + size
        return address


class Walk:
    """In a kernel, one task's part of a group. `walk[A]` is the table of offsets in a."""

    def __init__(self, record: Value, task: Variable, arrays: Sequence[int], room: Room) -> None:
        size, unit, self.block, parts = (record[i] for i in range(4))
        self.axes = record + 4 * 8
        self.part = task.get() % parts  # the task's number has a digit for each group
        task.set(task.get() // parts)
        units = (size + unit - 1) // unit
        self.start = units * self.part // parts * unit
        self.end = (units * (self.part + 1) // parts * unit).at_most(size)
        self.tables = {array: room.take(TABLE_BYTES) for array in arrays}
        self.filled_from = Variable(-1)

    def __getitem__(self, array: int) -> Value:
        return self.tables[array]

    @contextmanager
    def blocks(self) -> Iterator[Value]:
        """A loop that fills the tables for each block, and gives its length."""
        with loop(self.start, self.end, self.block) as start:
            count = (self.end - start).at_most(self.block)
            with when(self.filled_from.get().differs(start)):
                self.filled_from.set(start)
                for array, table in self.tables.items():
                    ir.call(_FILL, self.axes, array, start, count, table)
            self.is_first, self.is_last = start.equals(self.start), start + count >= self.end
            yield count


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
        row, rest, offset = (
            Variable(line.get() % height),
            Variable(line.get() // height),
            Variable(0),
        )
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
