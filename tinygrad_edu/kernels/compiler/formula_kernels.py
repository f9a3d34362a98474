"""Writes the loops of a formula. For a softmax along the rows, they amount to this:

    for row in this task's rows:
        for vector in row: largest = max(largest, x)           # stage 0
        for vector in row: total += (out := exp(x - largest))  # stage 1
        for vector in row: out /= total                        # stage 2

If vectors run across the rows instead, their loop is outside the stages, and each lane has folds
of its own. Sizes and strides are read from the plan, so one kernel serves many shapes.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from ..fusion.program import FOLDS, Step, needed_for
from . import cpu, ir
from .ir import Type, Value, Variable, as_value, convert, select, shuffle, splat
from .jit import build
from .steps import SCALARS, cast, write_step
from .totals import RUN, Total


class Form(NamedTuple):
    """All that a kernel knows of its arrays."""

    lanes: int
    spacings: tuple[int | None, ...]  # of each operand's lanes, in elements; None for any stride
    kept_loops: int  # besides the inner loop, which fills the vectors
    folded_loops: int
    inner_is_folded: bool
    always_masks: bool  # since rows are so short that most vectors are their last
    parking: tuple[int, int] | None  # a costly step, and an output that can hold it between stages


class Range(NamedTuple):
    start: Value
    stop: Value
    strides: list[Value]


class Place(NamedTuple):
    """Where the loops have got to."""

    addresses: list[Value]  # of each operand's first lane
    left: Value | None  # how many lanes hold true elements, once the inner loop has begun
    known: dict[int, Value]  # the steps that have been computed


@functools.cache
def build_kernel(steps: tuple[Step, ...], outputs: tuple[int, ...], form: Form) -> int:
    return build(Writer(steps, outputs, form).write, 4)


class Writer:
    def __init__(self, steps: tuple[Step, ...], outputs: tuple[int, ...], form: Form) -> None:
        self.steps, self.form = steps, form
        self.outputs = dict(enumerate(outputs, len(form.spacings) - len(outputs)))
        self.in_memory = {i: i for i, step in enumerate(steps) if step.op == "input"}  # the slots
        self.uniform: set[int] = set()  # the steps that are the same in every lane
        for i, step in enumerate(steps):
            if step.op == "input":
                is_uniform = form.spacings[i] == 0
            elif step.op in FOLDS:
                is_uniform = form.inner_is_folded
            else:
                is_uniform = self.uniform.issuperset(step.operands)
            if is_uniform:
                self.uniform.add(i)

    def write(self, plan: Value, arrays: Value, task: Value, scratch: Value) -> None:
        form, operands = self.form, range(len(self.form.spacings))
        table = (plan[i] for i in itertools.count())
        self.terms, ranges = next(table), []
        for _ in range(form.kept_loops + form.folded_loops + 1):
            size, tile, count = itertools.islice(table, 3)
            start, task = task % count * tile, task // count
            ranges.append(
                Range(start, (start + tile).at_most(size), [next(table) for _ in operands])
            )
        *outer, self.inner = reversed(ranges)
        self.folded = [loop._replace(start=as_value(0)) for loop in outer[form.kept_loops :]]

        place = Place([ir.array_data(arrays, i) for i in operands], None, {})
        for i, step in enumerate(self.steps):
            if step.dtype is None:  # a Python float has its value where an array has its address
                number = convert("bitcast", place.addresses[i], Type("double"))
                place.known[i] = splat(cast(number, SCALARS[step.works_in]), form.lanes)
        with self._loops(outer[: form.kept_loops], place) as row:
            if form.inner_is_folded:
                self._stages(row)
            else:
                steady = [i for i, step in enumerate(self.steps) if step.is_flat or not self.folded]
                with self._vectors(row, steady) as vector:
                    self._stages(vector)

    def _stages(self, row: Place) -> None:
        """Outputs wait for the last stage, since they may replace what earlier ones read."""
        steps = self.steps
        for stage in range(max(step.stage for step in steps) + 1):
            due = [i for i, step in enumerate(steps) if step.stage == stage]
            if folds := [i for i in due if steps[i].op in FOLDS]:
                self._fold(row, folds)
            self._compute(row, [i for i in due if steps[i].is_flat])
        flat = {slot: i for slot, i in self.outputs.items() if steps[i].is_flat}
        if full := {slot: i for slot, i in self.outputs.items() if slot not in flat}:
            with self._terms(row, full.values()) as place:
                self._store(place, full)
        self._store(row, flat)

    def _fold(self, row: Place, folds: list[int]) -> None:
        steps, lanes = self.steps, self.form.lanes
        totals = [Total(steps[i].op, Type(SCALARS[steps[i].dtype], lanes)) for i in folds]
        operands, taken = [steps[i].operands[0] for i in folds], Variable(0)
        with self._terms(row, operands) as place:

            def true_lanes(left: Value | None) -> list[Value]:
                terms = [place.known[i] for i in operands]
                if not (self.form.inner_is_folded and (mask := _mask(left, range(lanes)))):
                    return terms
                return [select(mask, x, t.neutral) for x, t in zip(terms, totals, strict=True)]

            for total, term in zip(totals, self._masked(place, true_lanes), strict=True):
                total.take(term)
            taken.set(taken.get() + 1)
            with ir.when((taken.get() % RUN).equals(0)):
                for total in totals:
                    total.end_run()
        for i, total in zip(folds, totals, strict=True):
            result = total.result(self.form.inner_is_folded, self.terms)
            row.known[i] = splat(ir.lane(result, 0), lanes) if i in self.uniform else result

    # Loops

    @contextmanager
    def _loops(self, ranges: Sequence[Range], place: Place) -> Iterator[Place]:
        if not ranges:
            yield place._replace(known=dict(place.known))
            return
        with ir.loop(ranges[0].start, ranges[0].stop) as i:
            moved = [
                a + i * step for a, step in zip(place.addresses, ranges[0].strides, strict=True)
            ]
            with self._loops(ranges[1:], place._replace(addresses=moved)) as inside:
                yield inside

    @contextmanager
    def _vectors(self, place: Place, steady: Iterable[int]) -> Iterator[Place]:
        """The inner loop. Those of the `steady` steps that it cannot change are computed first."""
        self._compute(place, self.uniform.intersection(steady))
        with ir.loop(self.inner.start, self.inner.stop, self.form.lanes) as i:
            moved = [a + i * self._stride(slot) for slot, a in enumerate(place.addresses)]
            yield Place(moved, (self.inner.stop - i).at_most(self.form.lanes), dict(place.known))

    @contextmanager
    def _terms(self, row: Place, wanted: Iterable[int]) -> Iterator[Place]:
        """Go over all that a fold takes in, and compute the wanted steps there."""
        needed = needed_for(self.steps, wanted, {*row.known, *self.in_memory})
        with self._loops(self.folded, row) as run:
            inner = self._vectors(run, needed) if self.form.inner_is_folded else nullcontext(run)
            with inner as place:
                self._compute(place, needed)
                self._park(place)
                yield place

    # Steps and memory

    def _compute(self, place: Place, wanted: Iterable[int]) -> None:
        known, steps = place.known, self.steps
        due = [i for i in needed_for(steps, wanted, {*known, *self.in_memory}) if i not in known]
        slots = {i: self.in_memory[i] for i in due if i in self.in_memory}
        loaded = self._masked(
            place, lambda left: [self._load(s, place, left) for s in slots.values()]
        )
        known.update(zip(slots, loaded, strict=True))
        for i in due:
            if i not in slots:
                known[i] = write_step(steps[i], [known[j] for j in steps[i].operands])

    def _park(self, place: Place) -> None:
        if self.form.parking:
            step, slot = self.form.parking
            if step in place.known and step not in {*self.in_memory, *self.uniform}:
                self._store(place, {slot: step})
                self.in_memory[step] = slot

    def _masked(self, place: Place, access: Callable[[Value | None], list[Value]]) -> list[Value]:
        """The last vector of a row needs masks. The others are quicker without."""
        if place.left is None or self.form.always_masks:
            return access(place.left)
        is_whole = place.left >= self.form.lanes
        return ir.either(is_whole, lambda: access(None), lambda: access(place.left))

    def _load(self, slot: int, place: Place, left: Value | None) -> Value:
        address, spacing, lanes = place.addresses[slot], self.form.spacings[slot], self.form.lanes
        scalar = SCALARS[self._dtype(slot)].replace("i1", "i8")  # a bool takes a byte
        if spacing == 0:
            x = splat(ir.load(Type(scalar), address), lanes)
        elif spacing == 1:
            x = ir.load(Type(scalar, lanes), address, _mask(left, range(lanes)))
        elif spacing == 2:  # two loads that overlap by one, so as to end at the last lane
            half, step = lanes // 2, self._stride(slot)
            masks = [
                _mask(left, [(first + i + 1) // 2 for i in range(lanes)])
                for first in (0, lanes - 1)
            ]
            low = ir.load(Type(scalar, lanes), address, masks[0])
            high = ir.load(low.type, address + step * half - self._item_size(slot), masks[1])
            x = shuffle(low, high, [2 * i + (i >= half) for i in range(lanes)])
        else:
            x = ir.from_lanes([ir.load(Type(scalar), a) for a in self._each(slot, address, left)])
        return x.differs(0) if scalar == "i8" else x

    def _store(self, place: Place, outputs: dict[int, int]) -> None:
        def store_all(left: Value | None) -> list[Value]:
            for slot, i in outputs.items():
                self._store_one(place.known[i], slot, place.addresses[slot], left)
            return []

        self._masked(place, store_all)

    def _store_one(self, x: Value, slot: int, address: Value, left: Value | None) -> None:
        spacing, lanes = self.form.spacings[slot], self.form.lanes
        if not x.type.is_float:
            x = convert("zext", x, Type("i8", lanes))
        if spacing == 0:
            ir.store(ir.lane(x, 0), address)
        elif spacing == 1:
            ir.store(x, address, _mask(left, range(lanes)))
        elif spacing == 2 and cpu.HAS_MASKS:
            owners = [lanes if i % 2 else i // 2 for i in range(2 * lanes)]  # the gaps have none
            doubled = shuffle(x, x, [i // 2 for i in range(2 * lanes)])
            ir.store(doubled, address, _mask(left or as_value(lanes), owners))
        else:  # backwards, so that the last true lane overwrites the spare ones
            for i, each in reversed(list(enumerate(self._each(slot, address, left)))):
                ir.store(ir.lane(x, i), each)

    def _each(self, slot: int, address: Value, left: Value | None) -> list[Value]:
        """The address of each lane. Spare lanes repeat the last true one."""
        lanes = [(left - 1).at_most(i) if left else i for i in range(self.form.lanes)]
        return [address + self._stride(slot) * i for i in lanes]

    def _stride(self, slot: int) -> Value:
        if (spacing := self.form.spacings[slot]) is None:
            return self.inner.strides[slot]
        return as_value(spacing * self._item_size(slot))

    def _item_size(self, slot: int) -> int:
        return getattr(self._dtype(slot), "itemsize", 0)

    def _dtype(self, slot: int) -> Any:
        return self.steps[self.outputs.get(slot, slot)].dtype


def _mask(left: Value | None, owners: Sequence[int]) -> Value | None:
    """True for each element in memory whose owner, a lane, is among the first `left`."""
    return left and ir.integers(owners) < splat(convert("trunc", left, ir.INT32), len(owners))
