"""A product that reads both arrays where they lie, with lanes along one axis that is dense.

That axis is a column of the result, as in `g @ W` or along the lines of an image. Or it is summed,
as in `x @ W.T` or the gradient of a filter: then each sum's lanes are added up at the end.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from ..axes import Axis, Groups, count
from . import cpu, ir, moves, walks
from .ir import Type, Value, loop, when
from .jit import build
from .tiles import HEIGHTS, LAST_HEIGHTS, WIDEST, Tile, tiles_down
from .walks import COLUMNS, INNER, LANE, OUT, ROWS, A, B, Group, ceil_div

# How many numbers apart the lanes may be in a, b and the result.
STEPS = {(0, 1, 1), (0, 2, 1), (0, 1, 2), (1, 1, 1), (1, 1, 0), (2, 1, 0), (0, 1, 0)}
DEPTH = 256  # steps of the sum in one block

Masks: TypeAlias = Sequence[Value | None]  # for each column of a tile


class _Form(NamedTuple):
    """All that the code depends on."""

    a: int
    b: int
    out: int
    vector: Type
    height: int  # of a tile
    is_ragged: bool  # the axis ends in the middle of a vector

    @property
    def a_has_columns(self) -> bool:
        """The lanes run along a batch axis, which then counts among the columns."""
        return bool(self.a and self.out)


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
        height = HEIGHTS[WIDEST] if groups.rows and not (a and out) else 1
        self.form = _Form(a, b, out, vector, height, is_ragged=along.size % lanes > 0)
        self.add, self.length = add, along.size

        # The axis is now walked a vector at a time. Its LANE stride tells where it ends.
        vectors = (ceil_div(along.size, lanes), *(lanes * stride for stride in along[1:]), lanes)
        batch, columns, inner = (
            [tuple(axis) for axis in axes if axis is not along]
            for axes in (groups.batch, groups.columns, groups.inner)
        )
        (columns if out else inner).append(vectors)
        never_cut = [*tied, vectors] if along in tied else tied
        ends = [LANE] * self.form.is_ragged
        for_columns = [B, OUT] + [A] * self.form.a_has_columns + ends * bool(out)
        self.groups = [
            Group.of(columns, for_columns, never_cut, unit=WIDEST, block=64 * WIDEST),
            Group.of(groups.rows, (A, OUT), never_cut, unit=height, block=32 * height),
            Group.of(batch, (A, B, OUT), never_cut, unit=1, block=256),
            Group.of(inner, [A, B] + ends * (not out), [], unit=1, block=DEPTH),
        ]
        self._estimate(groups, along)

    def _estimate(self, groups: Groups, along: Axis) -> None:
        """The cycles to load and to store a vector, and by what factor the loop runs slow."""
        form = self.form

        def loading(step: int, array: int) -> float:
            strides = [axis[array] for axis in groups.kept + groups.inner if axis is not along]
            is_aligned = all(stride % cpu.VECTOR_BYTES == 0 for stride in strides)
            return step * (0.5 if is_aligned else 1) if step else 0.5

        self.loading = (
            loading(form.a, A) * (WIDEST if form.a_has_columns else 1),
            loading(form.b, B),
        )
        self.storing = form.out * (2 if self.add else 1) if form.out else 6
        lines = [axis for axis in groups.columns if axis is not along]
        if self.add and lines and abs(lines[-1].out) < form.out * cpu.VECTOR_BYTES:
            self.storing += 12  # a load must wait for a store that it partly overlaps

        self.slowdown = 1.0 if form.out or form.height == 1 else 1.5
        is_far = form.out and groups.inner and abs(groups.inner[-1].b) > 512
        if max(form.a, form.b) == 2 or (is_far and count(groups.rows) > 24):
            self.slowdown *= 1.25  # what a tile reads does not stay in the nearest cache
        if form.is_ragged:
            self.slowdown *= (
                1.1 if cpu.HAS_MASKS else 1.1 + 2 / ceil_div(along.size, form.vector.lanes)
            )

    def cycles(self, columns: int, rows: int, batch: int, inner: int) -> float:
        """A rough estimate for a part of this size."""

        def tile(height: int) -> float:
            loading = height * self.loading[0] + WIDEST * self.loading[1]
            step = max(loading, height * WIDEST / 2, 4) + loading / 8
            finish = self.storing * height * WIDEST + 20
            return inner * step * self.slowdown + ceil_div(inner, DEPTH) * finish

        tall = self.form.height
        short = min(tall, LAST_HEIGHTS[WIDEST])
        down = rows // tall * tile(tall) + ceil_div(rows % tall, short) * tile(short)
        return batch * ceil_div(columns, WIDEST) * down

    def compile(self) -> tuple[int, list[Group], list[int]]:
        """The kernel, its groups and its settings. The sum's later blocks add to its first."""
        first = _multiplier(self.form, self.add)
        later = _multiplier(self.form, True) if self.groups[INNER].longest_part > DEPTH else 0
        return _kernel(), self.groups, [first, later, self.length]


@functools.cache
def _kernel() -> int:
    def body(plan: Value, arrays: Value, task: Value, scratch: Value) -> None:
        columns, rows, batch, inner = walks.begin_task(plan, task, scratch)
        first, later, length = (plan[i] for i in range(5, 8))
        with (
            columns.blocks() as width,
            rows.blocks() as height,
            inner.blocks() as depth,
            walks.each_matrix(plan, arrays, batch, inner) as matrices,
        ):
            multiply = ir.select(inner.is_first, first, later)
            ir.call(multiply, *matrices, width, height, depth, length, scratch)

    return build(body, 4)


@functools.cache
def _multiplier(form: _Form, add: bool) -> int:
    return build(lambda *parameters: _Block(form, add, *parameters).multiply(), 8)


class _Block(NamedTuple):
    """Writes the code that multiplies one block."""

    form: _Form
    add: bool
    a: Value
    b: Value
    out: Value
    width: Value
    height: Value
    depth: Value
    length: Value  # of the axis that the lanes run along
    scratch: Value

    def offset(self, group: int, array: int, index: Value) -> Value:
        return walks.table(self.scratch, group, array)[index]

    def multiply(self) -> None:
        with loop(0, self.width, WIDEST) as left:
            columns = [left + j for j in range(WIDEST)]
            if self.form.out:
                for masks in self._masks(COLUMNS, columns):
                    for tile in self._summed_tiles(columns, masks):
                        self._store(tile, columns, masks)
            else:
                for tile in self._summed_tiles(columns, None):
                    self._store_sums_of_lanes(tile, left)

    def _masks(self, group: int, indices: Sequence[Value]) -> Iterator[Masks]:
        """For the vectors at these steps. Where masks are slow, whole vectors get a branch."""
        lanes = self.form.vector.lanes
        if not self.form.is_ragged:
            yield [None] * WIDEST
            return
        counts = [self.length - self.offset(group, LANE, index) for index in indices]
        is_whole = ir.as_value(False, ir.BOOL)
        if not cpu.HAS_MASKS:
            is_whole = functools.reduce(Value.at_most, counts) >= lanes
            with when(is_whole):
                yield [None] * WIDEST
        with when(~is_whole):
            yield [ir.first_lanes(count, lanes) for count in counts] * (WIDEST // len(counts))

    def _summed_tiles(self, columns: list[Value], masks: Masks | None) -> Iterator[Tile]:
        for tile in tiles_down(self.form.vector, self.height, WIDEST, self.form.height):
            lines = [self.a + self.offset(ROWS, A, i) for i in tile.rows]
            starts = [self.b + self.offset(COLUMNS, B, j) for j in columns]
            with loop(0, self.depth) as k:
                for step_masks in [masks] if masks else self._masks(INNER, [k]):
                    self._step(tile, lines, starts, columns, k, step_masks)
            yield tile

    def _step(
        self,
        tile: Tile,
        lines: list[Value],
        starts: list[Value],
        columns: list[Value],
        k: Value,
        masks: Masks,
    ) -> None:
        form, a_step, b_step = self.form, self.offset(INNER, A, k), self.offset(INNER, B, k)
        load = functools.partial(moves.load_lanes, form.vector)
        rights = [load(at + b_step, form.b, mask) for at, mask in zip(starts, masks, strict=True)]
        for i, line in enumerate(lines):
            if form.a_has_columns:
                places = [line + self.offset(COLUMNS, A, j) + a_step for j in columns]
                lefts = [load(at, 1, mask) for at, mask in zip(places, masks, strict=True)]
            else:
                lefts = [load(line + a_step, form.a, None if form.out else masks[0])] * WIDEST
            tile.add_products(i, lefts, rights)

    def _store(self, tile: Tile, columns: list[Value], masks: Masks) -> None:
        """A tile may hang over the end of the block. Those columns go to spare memory."""
        starts = [self.out + self.offset(COLUMNS, OUT, j) for j in columns]
        are_inside, spare = [j < self.width for j in columns], self.scratch + walks.FREE
        for row, sums in zip(tile.rows, tile.sums, strict=True):
            with when(row < self.height):
                offset = self.offset(ROWS, OUT, row)
                for j, total in enumerate(sums):
                    place = ir.select(are_inside[j], starts[j] + offset, spare)
                    moves.store_lanes(total.get(), place, self.form.out, masks[j], self.add)

    def _store_sums_of_lanes(self, tile: Tile, left: Value) -> None:
        number, spare = Type(self.form.vector.scalar), self.scratch + walks.FREE
        sums = [total.get() for row in tile.sums for total in row]
        for n, totals in enumerate(_sums_of_lanes(sums)):
            ir.store(totals, spare + n * cpu.VECTOR_BYTES)
        top = tile.rows[0]
        with (
            loop(0, (self.height - top).at_most(len(tile.rows))) as i,
            loop(0, (self.width - left).at_most(WIDEST)) as j,
        ):
            total = ir.load(number, spare + (i * WIDEST + j) * (number.bits // 8))
            place = self.out + self.offset(ROWS, OUT, top + i) + self.offset(COLUMNS, OUT, left + j)
            moves.store_lanes(total, place, 1, None, self.add)


def _sums_of_lanes(vectors: list[Value]) -> list[Value]:
    """The sum of each vector's lanes, side by side. Each round halves the lanes that a sum has."""
    lanes = vectors[0].type.lanes
    evens, odds = range(0, 2 * lanes, 2), range(1, 2 * lanes, 2)
    for _ in range(lanes.bit_length() - 1):
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [ir.shuffle(x, y, evens) + ir.shuffle(x, y, odds) for x, y in pairs]
    return vectors
