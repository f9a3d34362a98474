"""Copying a block of a matrix between an array with any strides and a dense buffer.

The block is given by two tables of offsets: of its lines, and of the places along a line. Places
that lie side by side in memory are moved as one vector.
"""

import ctypes
import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from . import cpu, ir, pool
from .ir import Type, Value, Variable, as_long_as, loop, when
from .jit import build
from .walks import LONGEST_BLOCK, OVERHANG, ceil_div

Action: TypeAlias = Literal["read", "write", "add"]  # what is done to the array


def vector_of(itemsize: int) -> Type:
    return Type(ir.FLOATS[itemsize], cpu.VECTOR_BYTES // itemsize)


def load_lanes(vector: Type, address: Value, step: int, mask: Value | None = None) -> Value:
    """Numbers that are `step` apart, where that is 0, 1 or 2."""
    if step == 0:
        x = ir.splat(ir.load(Type(vector.scalar), address), vector.lanes)
        return ir.select(mask, x, 0) if mask else x
    if step == 1:
        return ir.load(vector, address, mask)
    both = ir.load(Type(vector.scalar, 2 * vector.lanes), address, _every_other(vector, mask))
    return ir.shuffle(both, both, range(0, 2 * vector.lanes, 2))


def store_lanes(x: Value, address: Value, step: int, mask: Value | None, add: bool) -> None:
    if step == 2:
        mask = _every_other(x.type, mask)
        x = ir.shuffle(x, x, [i // 2 for i in range(2 * x.type.lanes)])
    ir.store(ir.load(x.type, address, mask) + x if add else x, address, mask)


def _every_other(vector: Type, mask: Value | None) -> Value:
    lanes = vector.lanes
    yes, no = (ir.as_value(truth, Type("i1", lanes)) for truth in (True, False))
    return ir.shuffle(mask or yes, no, [lanes if i % 2 else i // 2 for i in range(2 * lanes)])


@functools.cache
def dense_rows(pitch: int) -> int:
    """The address of the table for a buffer whose rows are `pitch` bytes apart."""
    table = np.arange(LONGEST_BLOCK + OVERHANG, dtype=np.int64) * pitch
    return int(ctypes.memmove(pool.lasting_memory(table.nbytes), table.ctypes.data, table.nbytes))


class Move(NamedTuple):
    """The array's lines are the buffer's rows, or if it is `turned`, its columns. Along a line,
    neighbours are mostly `step` numbers apart."""

    itemsize: int
    action: Action
    turned: bool
    step: int


def best_move(
    itemsize: int, action: Action, rows: Sequence[tuple[int, ...]],
    columns: Sequence[tuple[int, ...]], array: int,
) -> tuple[float, Move]:  # fmt: skip
    """The quicker way to move a matrix with these axes, and its cycles for each vector."""
    lanes = cpu.VECTOR_BYTES // itemsize
    options = []
    for turned, along in ((False, columns), (True, rows)):
        stride, run, total = along[-1][array] if along else itemsize, 1, 1
        for axis in reversed(along):
            run *= axis[0] if run == total and axis[array] == run * stride else 1
            total *= axis[0]
        step = 2 if stride == 2 * itemsize else 1
        run = run if stride == step * itemsize else 1
        pieces = 1 if run == total or run % lanes == 0 else lanes / run + (lanes % run > 0)
        pieces = min(pieces, total)
        cycles = pieces * step * (6 if action == "add" else 4) + 2 * turned
        if turned:
            cycles *= ceil_div(total, lanes) * lanes / total
        options.append((cycles, Move(itemsize, action, turned, step)))
    return min(options)


@functools.cache
def mover(move: Move) -> int:
    """Compile the function that moves a block of `height` rows and `width` columns."""
    vector, size = vector_of(move.itemsize), move.itemsize
    lanes, is_reading = vector.lanes, move.action == "read"
    transpose = _transposer(vector) if move.turned else 0
    square_rows = ir.as_value(dense_rows(cpu.VECTOR_BYTES))

    def body(
        array: Value, rows: Value, height: Value, columns: Value, width: Value,
        buffer: Value, buffer_rows: Value, square: Value,
    ) -> None:  # fmt: skip
        sides = [(rows, height), (columns, width)]
        (lines, line_count), (places, place_count) = sides[::-1] if move.turned else sides
        with loop(0, line_count, lanes) as line, loop(0, place_count, lanes) as place:
            strip = _Strip(move, array, lines + line * 8, (line_count - line).at_most(lanes))
            strip.look_at(places + place * 8, place_count - place)
            if not move.turned:
                strip.move(buffer + place * size, buffer_rows + line * 8)
                return

            def turn(*there: Value) -> None:
                here = (buffer + line * size, buffer_rows + place * 8)
                ir.call(transpose, *(there + here if is_reading else here + there))

            # A whole square is transposed in one go. Others go by way of a dense one.
            is_direct = strip.is_whole & strip.count.equals(lanes) & (move.action != "add")
            with when(is_direct):
                turn(array + strip.places[0], strip.lines)
            with when(~is_direct):
                if not is_reading:
                    turn(square, square_rows)
                strip.move(square, square_rows)
                if is_reading:
                    turn(square, square_rows)

    return build(body, 8)


class _Strip:
    """One vector's worth of places, in each of several lines."""

    def __init__(self, move: Move, array: Value, lines: Value, count: Value) -> None:
        self.how, self.array, self.lines, self.count = move, array, lines, count
        self.vector = vector_of(move.itemsize)

    def look_at(self, places: Value, count: Value) -> None:
        lanes, self.places = self.vector.lanes, places
        # Lanes can move together if they agree on where the vector would begin.
        ramp = ir.integers(range(lanes), "i64") * (self.how.step * self.how.itemsize)
        self.origins = ir.load(ramp.type, places) - ramp
        self.wanted = ir.first_lanes(count, lanes)
        together = self.wanted & self.origins.equals(ir.splat(places[0], lanes))
        self.is_whole = _as_bits(together).equals(-1) & (self.how.step == 1)

    def move(self, buffer: Value, buffer_rows: Value) -> None:
        with when(self.is_whole):
            self._move_piece(buffer, buffer_rows, self.places[0], None, None)
        left = Variable(self.wanted)
        with when(~self.is_whole), as_long_as(lambda: _as_bits(left.get()).differs(0)):
            bits = _as_bits(left.get())
            first = ir.call(f"cttz.{bits.type}", bits, ir.as_value(1, ir.BOOL), returns=bits.type)
            first = ir.convert("zext", first, ir.INT)
            origin = self.places[first] - first * (self.how.step * self.how.itemsize)
            piece = left.get() & self.origins.equals(ir.splat(origin, self.vector.lanes))
            self._move_piece(buffer, buffer_rows, origin, piece, self.wanted & ~left.get())
            left.set(left.get() & ~piece)

    def _move_piece(
        self, buffer: Value, rows: Value, origin: Value, mask: Value | None, done: Value | None
    ) -> None:
        start, step = self.array + origin, self.how.step
        with loop(0, self.count) as i:
            there, here = start + self.lines[i], buffer + rows[i]
            if self.how.action == "read":
                x = load_lanes(self.vector, there, step, mask)
                ir.store(ir.select(done, ir.load(self.vector, here), x) if done else x, here)
            else:
                store_lanes(ir.load(self.vector, here), there, step, mask, self.how.action == "add")


def _as_bits(mask: Value) -> Value:
    return ir.convert("bitcast", mask, Type(f"i{mask.type.lanes}"))


@functools.cache
def _transposer(vector: Type) -> int:
    """Interleaving the first half of the rows with the second, log₂(lanes) times, transposes."""
    lanes, half = vector.lanes, vector.lanes // 2
    low = [j // 2 + j % 2 * lanes for j in range(lanes)]
    high = [pick + half for pick in low]

    def body(source: Value, source_rows: Value, target: Value, target_rows: Value) -> None:
        rows = [ir.load(vector, source + source_rows[i]) for i in range(lanes)]
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [ir.shuffle(a, b, picks) for a, b in pairs for picks in (low, high)]
        for i, row in enumerate(rows):
            ir.store(row, target + target_rows[i])

    return build(body, 4)
