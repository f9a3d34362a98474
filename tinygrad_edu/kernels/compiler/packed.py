"""A product for arrays with any strides, with lanes along the columns.

a is read where it lies, a number at a time. b is first copied, a panel as wide as a tile at a time,
into a dense buffer that stays in the cache. The sums gather in another, and are then copied out.
"""

import functools
import itertools
from collections.abc import Sequence

from ..axes import Axis, Groups, count
from . import cpu, ir, moves
from .ir import Type, Value, Variable, loop, when
from .jit import build
from .tiles import LAST_ROWS, ROWS, WIDEST, tiles_down
from .walks import LONGEST_BLOCK, OUT, OVERHANG, A, B, Group, Room, Walk, ceil_div

HEIGHT = 480  # rows that one copy of a panel serves
DEPTH = 256  # of the widest panel
BUFFER_BYTES = (LONGEST_BLOCK + OVERHANG) * WIDEST * cpu.VECTOR_BYTES


class Packed:
    """How to compute a product through panels, and what that costs."""

    def __init__(self, groups: Groups, itemsize: int, add: bool, tied: Sequence[Axis]) -> None:
        batch, rows, columns, inner = groups
        self.vector = moves.vector_of(itemsize)
        lanes = self.vector.lanes
        vectors = ceil_div(count(columns), lanes)
        self.width = ceil_div(vectors, ceil_div(vectors, WIDEST))  # of a panel, in vectors
        panel = self.width * lanes

        self.reading, self.read = moves.best_move(itemsize, "read", inner, columns, B)
        action: moves.Action = "add" if add else "write"
        self.writing, self.write = moves.best_move(itemsize, action, rows, columns, OUT)
        # Where the result's rows are dense, the sums can gather there.
        is_dense = bool(columns) and columns[-1].out == itemsize
        self.in_place = (
            is_dense and not add and (len(columns) == 1 or columns[-1].size % panel == 0)
        )
        self.groups = [
            Group.of(columns, tied, unit=panel, block=panel),
            Group.of(
                rows, tied, unit=lanes if self.write.turned else ROWS[self.width], block=HEIGHT
            ),
            Group.of(batch, tied, unit=1, block=LONGEST_BLOCK),
            Group.of(inner, [], unit=lanes, block=DEPTH * (WIDEST // self.width)),
        ]

    def cycles(self, columns: int, rows: int, batch: int, inner: int) -> float:
        """A rough estimate for a part of this size."""
        vectors = ceil_div(columns, self.vector.lanes)
        panels = ceil_div(vectors, self.width)
        rows += -rows % LAST_ROWS[self.width]
        step = rows * max(vectors * 0.55, panels * 0.8)
        step += self.reading * vectors * ceil_div(rows, HEIGHT)
        writing = 1 + (0 if self.in_place else self.writing)
        return batch * (inner * step + rows * vectors * writing + 100 * panels)

    def compile(self) -> tuple[int, list[int]]:
        """The kernel, and its settings. Only the tiles that will be used are compiled."""
        columns, lanes = self.groups[0], self.vector.lanes
        parts = [end - start for start, end in itertools.pairwise(columns.cuts())]
        panels = {min(part, columns.block) for part in parts} | {
            part % columns.block for part in parts
        }
        widths = {ceil_div(panel, lanes) for panel in panels}
        return _kernel(), [
            lanes,
            moves.dense_rows(self.width * cpu.VECTOR_BYTES),
            self.in_place,
            moves.mover(self.read),
            moves.mover(self.write),
            *[_multiplier(self.vector, width) if width in widths else 0 for width in ROWS],
        ]


@functools.cache
def _kernel() -> int:
    def body(plan: Value, arrays: Value, task: Value, scratch: Value) -> None:
        room, digits = Room(scratch), Variable(task)
        panel, sums = room.take(BUFFER_BYTES), room.take(BUFFER_BYTES)
        square = room.take(moves.SQUARE_BYTES)
        columns, rows, batch, inner = (
            Walk(plan + plan[i], digits, tables, room)
            for i, tables in enumerate([(B, OUT), (A, OUT), (A, B, OUT), (A, B)])
        )
        out_bytes, lanes, dense, in_place, read, write = (plan[i] for i in range(4, 10))
        with batch.blocks() as matrices, loop(0, matrices) as i:
            a, b, out = (ir.array_data(arrays, x - A) + batch[x][i] for x in (A, B, OUT))
            out += inner.part * out_bytes
            with rows.blocks() as height, columns.blocks() as width:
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
        for tile in tiles_down(vector, height, width, ROWS[width]):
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
