"""A product that reads both arrays where they lie, with lanes along one axis that is dense.

That axis is a column of the result, as in `g @ W` or along the lines of an image. Or it is summed,
as in `x @ W.T` or the gradient of a filter: then each sum's lanes are added up at the end.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..axes import Axis, Groups, count
from . import cpu, ir, moves
from .ir import Type, Value, Variable, loop, when
from .jit import build
from .tiles import LAST_ROWS, ROWS, WIDEST, Tile, tiles_down
from .walks import LANE, OUT, A, B, Group, Room, Walk, ceil_div

# How many numbers apart the lanes may be in a, b and the result.
STEPS = {(0, 1, 1), (0, 2, 1), (0, 1, 2), (1, 1, 1), (1, 1, 0), (2, 1, 0), (0, 1, 0)}
DEPTH = 256  # steps of the sum in one block


class _Form(NamedTuple):
    """All that the code depends on."""

    a: int
    b: int
    out: int
    vector: Type
    rows: int  # of a tile
    is_ragged: bool  # the axis ends in the middle of a vector


def lane_axes(groups: Groups, itemsize: int) -> list[Axis]:
    """The axes along which the lanes could run."""
    axes = [axis for axis in groups.batch + groups.columns if axis.out] + groups.inner
    return [axis for axis in axes if tuple(stride / itemsize for stride in axis[1:]) in STEPS]


class Direct:
    """How to compute a product with lanes `along` one of its axes, and what that costs."""

    def __init__(
        self, groups: Groups, itemsize: int, add: bool, tied: Sequence[Axis], along: Axis
    ) -> None:
        a, b, out = (stride // itemsize for stride in along[1:])
        vector = moves.vector_of(itemsize)
        lanes = vector.lanes
        rows = ROWS[WIDEST] if groups.rows and not (a and out) else 1
        self.form = _Form(a, b, out, vector, rows, is_ragged=along.size % lanes > 0)
        self.add, self.length = add, along.size

        batch, columns, inner = (
            [tuple(axis) for axis in axes if axis is not along]
            for axes in (groups.batch, groups.columns, groups.inner)
        )
        self.loading = _cycles_to_load(a, A, groups, along), _cycles_to_load(b, B, groups, along)
        self.writing = out * (2 if add else 1) if out else 6
        if add and out and columns and abs(columns[-1][OUT]) < out * cpu.VECTOR_BYTES:
            self.writing += 12  # a load must wait for a store that it partly overlaps
        self.slowdown = 1.0 if out or rows == 1 else 1.5
        if max(a, b) == 2 or (
            out and inner and abs(inner[-1][B]) > 512 and count(groups.rows) > 24
        ):
            self.slowdown *= 1.25  # b does not stay in the nearest cache
        # The axis is now walked a vector at a time. Its LANE stride tells where it ends.
        vectors = (ceil_div(along.size, lanes), *(lanes * stride for stride in along[1:]), lanes)
        if self.form.is_ragged:
            self.slowdown *= 1.1 if cpu.HAS_MASKS else 1.1 + 2 / vectors[0]
        (columns if out else inner).append(vectors)
        never_cut = [*tied, vectors] if along in tied else tied
        self.groups = [
            Group.of(columns, never_cut, unit=WIDEST, block=64 * WIDEST),
            Group.of(groups.rows, never_cut, unit=rows, block=32 * rows),
            Group.of(batch, never_cut, unit=1, block=256),
            Group.of(inner, [], unit=1, block=DEPTH),
        ]

    def cycles(self, columns: int, rows: int, batch: int, inner: int) -> float:
        """A rough estimate for a part of this size."""

        def tile(height: int) -> float:
            lefts = height * (WIDEST if self.form.a and self.form.out else 1)
            loading = lefts * self.loading[0] + WIDEST * self.loading[1]
            step = max(loading, height * WIDEST / 2, 4) + loading / 8
            finish = self.writing * height * WIDEST + 20
            return inner * step * self.slowdown + ceil_div(inner, DEPTH) * finish

        tall = self.form.rows
        short = min(tall, LAST_ROWS[WIDEST])
        down = rows // tall * tile(tall) + ceil_div(rows % tall, short) * tile(short)
        return batch * ceil_div(columns, WIDEST) * down

    def compile(self) -> tuple[int, list[int]]:
        """The kernel, and its settings."""
        return _kernel(self.form), [self.length, self.add]


def _cycles_to_load(step: int, array: int, groups: Groups, along: Axis) -> float:
    """A vector that straddles two lines of the cache takes twice as long."""
    strides = [axis[array] for axis in groups.kept + groups.inner if axis is not along]
    is_aligned = all(stride % cpu.VECTOR_BYTES == 0 for stride in strides)
    return step * (0.5 if is_aligned else 1) if step else 0.5


@functools.cache
def _kernel(form: _Form) -> int:
    return build(functools.partial(_Kernel, form), 4)


class _Kernel:
    """Making one writes the code."""

    def __init__(self, form: _Form, plan: Value, arrays: Value, task: Value, scratch: Value):
        room, digits = Room(scratch), Variable(task)
        self.form, self.spare = form, room.take(moves.SQUARE_BYTES)
        self.a_has_columns = bool(form.a and form.out)
        for_columns = [B, OUT] + [LANE] * bool(form.out) + [A] * self.a_has_columns
        for_inner = [A, B] + [LANE] * (not form.out)
        self.columns, self.rows, batch, self.inner = (
            Walk(plan + plan[i], digits, tables, room)
            for i, tables in enumerate([for_columns, [A, OUT], [A, B, OUT], for_inner])
        )
        out_bytes, self.length, add = plan[4], plan[5], plan[6]
        with (
            self.columns.blocks() as self.width,
            self.rows.blocks() as self.height,
            self.inner.blocks() as self.depth,
            batch.blocks() as matrices,
            loop(0, matrices) as i,
        ):
            a, b, out = (ir.array_data(arrays, x - A) + batch[x][i] for x in (A, B, OUT))
            out += self.inner.part * out_bytes
            self.adds = (add > 0) | ~self.inner.is_first
            with loop(0, self.width, WIDEST) as left:
                (self._along_columns if form.out else self._along_sum)(a, b, out, left)

    def _masks(self, counts: Sequence[Value]) -> Iterator[Sequence[Value | None]]:
        """For vectors with so many lanes to use. Where masks are slow, whole ones get a branch."""
        lanes = self.form.vector.lanes
        whole, masks = [None] * len(counts), [ir.first_lanes(count, lanes) for count in counts]
        if not self.form.is_ragged or cpu.HAS_MASKS:
            yield masks if self.form.is_ragged else whole
            return
        is_whole = functools.reduce(Value.at_most, counts) >= lanes
        with when(is_whole):
            yield whole
        with when(~is_whole):
            yield masks

    def _along_columns(self, a: Value, b: Value, out: Value, left: Value) -> None:
        form, columns = self.form, [left + j for j in range(WIDEST)]
        for masks in self._masks([self.length - self.columns[LANE][j] for j in columns]):
            for tile in tiles_down(form.vector, self.height, WIDEST, form.rows):
                lines, b_starts = self._starts(tile, a, b, columns)
                with loop(0, self.depth) as k:
                    self._step(tile, lines, b_starts, k, masks, columns)
                for adds in (False, True):
                    with when(self.adds.equals(adds)):
                        self._store(tile, out, columns, masks, adds)

    def _store(
        self, tile: Tile, out: Value, columns: list[Value], masks: Sequence[Value | None], add: bool
    ) -> None:
        """A tile may hang over the end of the block. Those columns go to spare memory."""
        starts = [out + self.columns[OUT][j] for j in columns]
        for row, sums in zip(tile.rows, tile.sums, strict=True):
            with when(row < self.height):
                offset = self.rows[OUT][row]
                for total, j, start, mask in zip(sums, columns, starts, masks, strict=True):
                    place = ir.select(j < self.width, start + offset, self.spare)
                    moves.store_lanes(total.get(), place, self.form.out, mask, add)

    def _along_sum(self, a: Value, b: Value, out: Value, left: Value) -> None:
        vector, columns = self.form.vector, [left + j for j in range(WIDEST)]
        number, size = Type(vector.scalar), vector.bits // 8
        for tile in tiles_down(vector, self.height, WIDEST, self.form.rows):
            lines, b_starts = self._starts(tile, a, b, columns)
            with loop(0, self.depth) as k:
                for (mask,) in self._masks([self.length - self.inner[LANE][k]]):
                    self._step(tile, lines, b_starts, k, [mask] * WIDEST, columns)
            sums = [total.get() for row in tile.sums for total in row]
            for n, totals in enumerate(_sums_of_lanes(sums)):
                ir.store(totals, self.spare + n * cpu.VECTOR_BYTES)
            top = tile.rows[0]
            with (
                loop(0, (self.height - top).at_most(len(tile.rows))) as i,
                loop(0, (self.width - left).at_most(WIDEST)) as j,
            ):
                total = Variable(ir.load(number, self.spare + (i * WIDEST + j) * size))
                place = out + self.rows[OUT][top + i] + self.columns[OUT][left + j]
                with when(self.adds):
                    total.set(total.get() + ir.load(number, place))
                ir.store(total.get(), place)

    def _starts(
        self, tile: Tile, a: Value, b: Value, columns: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        return [a + self.rows[A][i] for i in tile.rows], [b + self.columns[B][j] for j in columns]

    def _step(
        self, tile: Tile, lines: list[Value], b_starts: list[Value], k: Value,
        masks: Sequence[Value | None], columns: list[Value],
    ) -> None:  # fmt: skip
        form, a_step, b_step = self.form, self.inner[A][k], self.inner[B][k]
        load = functools.partial(moves.load_lanes, form.vector)
        rights = [load(at + b_step, form.b, mask) for at, mask in zip(b_starts, masks, strict=True)]
        for i, line in enumerate(lines):
            if self.a_has_columns:
                starts = [line + self.columns[A][j] for j in columns]
                lefts = [load(at + a_step, 1, mask) for at, mask in zip(starts, masks, strict=True)]
            else:
                lefts = [load(line + a_step, form.a, None if form.out else masks[0])] * WIDEST
            tile.add_products(i, lefts, rights)


def _sums_of_lanes(vectors: list[Value]) -> list[Value]:
    """The sum of each vector's lanes, side by side. Each round halves the lanes that a sum has."""
    lanes = vectors[0].type.lanes
    evens, odds = range(0, 2 * lanes, 2), range(1, 2 * lanes, 2)
    for _ in range(lanes.bit_length() - 1):
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [ir.shuffle(x, y, evens) + ir.shuffle(x, y, odds) for x, y in pairs]
    return vectors
