"""A product for arrays with any strides, with lanes along the columns.

a is read where it lies, a number at a time. b is first copied, a panel as wide as a tile at a time,
into a dense buffer that stays in the cache. The sums gather in another, and are then copied out.
"""

import functools
from collections.abc import Sequence

from ..axes import Axis, Groups, count
from . import cpu, ir, moves
from .ir import Type, Value, loop, when
from .jit import build
from .tiles import HEIGHTS, LAST_HEIGHTS, WIDEST, tiles_down
from .walks import (
    FREE,
    LONGEST_BLOCK,
    OUT,
    OVERHANG,
    A,
    B,
    Group,
    begin_task,
    ceil_div,
    each_matrix,
)

HEIGHT = 480  # rows that one copy of a panel serves
DEPTH = 256  # of the widest panel
BUFFER_BYTES = (LONGEST_BLOCK + OVERHANG) * WIDEST * cpu.VECTOR_BYTES


class Packed:
    """How to compute a product through panels, and what that costs."""

    def __init__(self, groups: Groups, itemsize: int, add: bool, tied: Sequence[Axis]) -> None:
        batch, rows, columns, inner = groups
        self.vector = moves.vector_of(itemsize)
        lanes = self.vector.lanes
        self.reading, self.read = moves.best_move(itemsize, "read", inner, columns, B)
        action: moves.Action = "add" if add else "write"
        self.writing, self.write = moves.best_move(itemsize, action, rows, columns, OUT)
        # Where the result's rows are dense, the sums can gather there.
        self.in_place = not add and [axis.out for axis in columns] == [itemsize]
        row_unit = lanes if self.write.turned else HEIGHTS[self._width(count(columns))]
        self.groups = [
            Group.of(columns, (B, OUT), tied, unit=lanes, block=0),  # which depends on the cuts
            Group.of(rows, (A, OUT), tied, unit=row_unit, block=HEIGHT),
            Group.of(batch, (A, B, OUT), tied, unit=1, block=LONGEST_BLOCK),
            Group.of(inner, (A, B), [], unit=lanes, block=0),
        ]

    def _width(self, columns: int) -> int:
        """Of a panel, in vectors, such that the last one is not much narrower."""
        vectors = ceil_div(columns, self.vector.lanes)
        return ceil_div(vectors, ceil_div(vectors, WIDEST))

    def cycles(self, columns: int, rows: int, batch: int, inner: int) -> float:
        """A rough estimate for a part of this size."""
        vectors, width = ceil_div(columns, self.vector.lanes), self._width(columns)
        panels = ceil_div(vectors, width)
        rows += -rows % LAST_HEIGHTS[width]
        step = rows * (vectors * 0.48 + panels * 0.25)
        step += self.reading * vectors * ceil_div(rows, HEIGHT)
        writing = 1 + (0 if self.in_place else self.writing)
        return batch * (inner * step + rows * vectors * writing + 100 * panels)

    def compile(self) -> tuple[int, list[Group], list[int]]:
        """The kernel, its groups and its settings. Only tiles that will be used are compiled."""
        columns, rows, batch, inner = self.groups
        lanes, width = self.vector.lanes, self._width(columns.longest_part)
        columns = columns._replace(block=width * lanes)
        inner = inner._replace(block=DEPTH * (WIDEST // width))
        parts = [ceil_div(size, lanes) for size in columns.part_sizes()]
        used = {min(part, width) for part in parts} | {part % width for part in parts}
        settings = [
            lanes,
            moves.dense_rows(width * cpu.VECTOR_BYTES),
            self.in_place,
            moves.mover(self.read),
            moves.mover(self.write),
            *[_multiplier(self.vector, n) if n in used else 0 for n in HEIGHTS],
        ]
        return _kernel(), [columns, rows, batch, inner], settings


@functools.cache
def _kernel() -> int:
    def body(plan: Value, arrays: Value, task: Value, scratch: Value) -> None:
        panel, sums, square = (scratch + (FREE + i * BUFFER_BYTES) for i in range(3))
        columns, rows, batch, inner = begin_task(plan, task, scratch)
        lanes, dense, in_place, read, write = (plan[i] for i in range(5, 10))
        with (
            each_matrix(plan, arrays, batch, inner) as (a, b, out),
            rows.blocks() as height,
            columns.blocks() as width,
        ):
            multiply = plan[10 + (width - 1) // lanes]
            is_copied = in_place.equals(0) | (width % lanes > 0)
            target = ir.select(is_copied, sums, out + columns[OUT][0])
            target_rows = ir.select(is_copied, dense, rows[OUT])
            with inner.blocks() as depth:
                ir.call(read, b, inner[B], depth, columns[B], width, panel, dense, square)
                adds = ir.convert("zext", ~inner.is_first, ir.INT)
                a_block = a, rows[A], height, inner[A], depth
                ir.call(multiply, *a_block, panel, dense[1], target, target_rows, adds)
            with when(is_copied):
                ir.call(write, out, rows[OUT], height, columns[OUT], width, sums, dense, square)

    return build(body, 4)


@functools.cache
def _multiplier(vector: Type, width: int) -> int:
    """Compile out = a @ panel, or out += a @ panel, for a panel of `width` vectors."""
    columns = range(0, width * cpu.VECTOR_BYTES, cpu.VECTOR_BYTES)

    def body(
        a: Value, a_rows: Value, height: Value, a_steps: Value, depth: Value,
        panel: Value, pitch: Value, out: Value, out_rows: Value, adds: Value,
    ) -> None:  # fmt: skip
        for tile in tiles_down(vector, height, width, HEIGHTS[width]):
            lines = [a + a_rows[row] for row in tile.rows]
            with loop(0, depth) as k:
                step, b_row = a_steps[k], panel + k * pitch
                rights = [ir.load(vector, b_row + column) for column in columns]
                for i, line in enumerate(lines):
                    tile.add_products(i, [moves.load_lanes(vector, line + step, 0)] * width, rights)

            starts = [out + out_rows[row] for row in tile.rows]
            cells = [
                (total, start, column)
                for sums, start in zip(tile.sums, starts, strict=True)
                for total, column in zip(sums, columns, strict=True)
            ]
            # Rows past the end repeat the last one. So all are read before any is written.
            with when(adds > 0):
                for total, start, column in cells:
                    total.set(total.get() + ir.load(vector, start + column))
            for total, start, column in cells:
                ir.store(total.get(), start + column)

    return build(body, 10)
