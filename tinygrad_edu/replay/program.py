"""A log as something to run: rows of kernels, and between them the calls that stay in Python.

A run keeps its arrays in a list, the `bases`. Every operand is a position in it and an offset.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, quiet
from ..kernels import empty
from ..kernels.compiler.sequences import ARRAY, STORED_NUMBER, Launch, Launches, Operand
from .ghosts import Kernel, Seance
from .log import Call, Log, View, leaves, swapped, view_on
from .memory import Memory, Place, share_arena
from .reasons import CannotReplay

Bases = list[Any]
NUMPY_VALUES = np.ndarray, np.generic


class Step(NamedTuple):
    call: Call
    kernel: Kernel | None  # one of those that the call comes to. None if it stays in Python.
    used: list[Memory]
    written: list[Memory]


class Program:
    def __init__(self, log: Log, given: int, outputs: Sequence[View]) -> None:
        """The log's first blocks are `given` at each run. `outputs` must outlive the run."""
        self.log = log
        self.places: dict[int, Place] = {}  # of each block
        self.wholes: dict[Memory, View] = {}  # the base's own shape, if it is more than bytes
        self.steps = [step for call in log.calls for step in self._steps_of(call)]
        self.slots = {self._locate(log.blocks[i].whole).memory: i for i in range(given)}
        self.written = {memory for step in self.steps for memory in step.written}
        self.used = {memory for step in self.steps for memory in step.used}
        self._lay_out(outputs)
        self.outputs = [self._finder(view) for view in outputs]
        self.stages = list(self._stages(outputs))

    # From calls to steps

    def _locate(self, view: View) -> Place:
        if view.block not in self.places:
            origin, whole, start, stop, contents = self.log.blocks[view.block]
            kinds: Any = {"result": "returned", "empty": "temporary"}
            memory = Memory(kinds.get(origin, origin), stop - start, start, contents)
            self.places[view.block] = Place(memory, 0)
            if memory.kind in ("given", "returned"):
                self.wholes[memory] = whole
        memory, offset = self.places[view.block]
        return Place(memory, offset + view.offset)

    def _steps_of(self, call: Call) -> list[Step]:
        kernels = None if call.needs_python else self._kernels_of(call)
        if kernels is None:
            used = [self._locate(view).memory for view in leaves((call.args, call.result), View)]
            written = [self._locate(self.log.blocks[i].whole).memory for i in call.written]
            return [Step(call, None, used + written, written)]
        steps = []
        for kernel in kernels:
            used = [x.memory for x in kernel.operands if isinstance(x, Place)]
            steps.append(Step(call, kernel, used, used[-kernel.outputs :]))
        return steps

    def _kernels_of(self, call: Call) -> list[Kernel] | None:
        seance = Seance()
        given = {self._locate(view).memory for view in leaves(call.args, View)}
        try:
            found = seance.call(call.function, call.args, self._locate)
        except Exception:  # whatever a ghost cannot do
            return None
        # Later calls expect each result to lie as it did in the eager run.
        views, new = list(leaves(call.result, View)), {}
        if len(views) != len(found):
            return None
        for view, (place, body) in zip(views, found, strict=True):
            if _layout(view) != _layout(body):
                return None
            if view.block in self.places:
                if place != self._locate(view):
                    return None
            elif place.memory in given:
                return None
            else:
                new[view.block] = Place(place.memory, place.offset - view.offset)
        self.places |= new
        return seance.kernels

    # Where everything lies

    def _lay_out(self, outputs: Sequence[View]) -> None:
        """After the given arrays, the bases have the `fixed` ones, and then those made anew."""
        kept = {}
        for view in outputs:
            memory, offset = self._locate(view)
            kept[memory] = view
            if memory.kind == "temporary" and offset == 0 and _fills(view, memory):
                self.wholes[memory] = view
        memories = list(dict.fromkeys([*[m for step in self.steps for m in step.used], *kept]))
        in_arena = {m for m in memories if m.kind == "temporary" and m not in kept}
        self.starts, size = share_arena([[m for m in s.used if m in in_arena] for s in self.steps])

        self.fixed: list[Array | None] = []
        makers: dict[Any, Callable[[], Array]] = {"arena": _maker((size,), np.dtype(np.uint8))}
        for memory in [m for m in memories if m not in self.slots and m not in in_arena]:
            contents = np.frombuffer(memory.contents, np.uint8).copy()
            if memory.kind == "temporary":
                whole = self.wholes.get(memory)
                layout = (whole.shape, whole.dtype) if whole else ((memory.size,), contents.dtype)
                makers[memory] = _maker(*layout)
            elif memory.kind == "constant" and (memory in self.written or memory in kept):
                makers[memory] = contents.copy
            else:
                self.slots[memory] = len(self.slots)
                self.fixed.append(contents if memory.kind == "constant" else None)
        arena = len(self.slots)
        self.slots |= {memory: slot for slot, memory in enumerate(makers, arena) if slot > arena}
        self.slots |= dict.fromkeys(in_arena, arena)
        self.makers, self.arena_size = list(makers.values()), size

    def _operand(self, place: Place) -> tuple[int, int]:
        """The position of the base, and the offset from its first element."""
        memory, offset = place
        first = 0 if memory in self.wholes else memory.start
        return self.slots[memory], self.starts.get(memory, 0) + offset - first

    def _finder(self, view: View) -> Callable[[Bases], Array]:
        """A function that gives the array which `view` stands for."""
        place = self._locate(view)
        (slot, offset), whole = self._operand(place), self.wholes.get(place.memory)
        if whole and offset == 0 and view[2:] == whole[2:]:
            return itemgetter(slot)
        start, view = place.memory.start if whole else 0, view._replace(offset=offset)
        return lambda bases: view_on(bases[slot], start, view)

    # Running

    def _stages(self, outputs: Sequence[View]) -> Any:
        last_use = {memory: id(step) for step in self.steps for memory in step.used}
        last_use |= {self._locate(view).memory: 0 for view in outputs}
        for is_native, group in itertools.groupby(self.steps, lambda step: bool(step.kernel)):
            for steps in [list(group)] if is_native else [[step] for step in group]:
                spent = {m for step in steps for m in step.used if last_use[m] == id(step)}
                run = self._native(steps) if is_native else self._in_python(steps[0].call)
                yield run, [self.slots[memory] for memory in spent if memory.kind == "returned"]

    def _native(self, steps: list[Step]) -> Callable[[Bases], None]:
        positions: dict[int, int] = {}  # of the slots, among those that these kernels use

        def launch(kernel: Kernel) -> Launch:
            operands = []
            for i, x in enumerate(kernel.operands):
                if isinstance(x, Place):
                    kind, (slot, offset) = (
                        STORED_NUMBER if i in kernel.numbers else ARRAY,
                        self._operand(x),
                    )
                    operands.append(
                        Operand(kind, positions.setdefault(slot, len(positions)), offset)
                    )
                else:
                    operands.append(Operand.number(x))
            return Launch(kernel.address, kernel.plan, kernel.tasks, operands)

        launches = Launches([launch(step.kernel) for step in steps if step.kernel])
        pick = itemgetter(*positions, 0)  # with one more, it always gives a tuple
        return lambda bases: launches(pick(bases))

    def _in_python(self, call: Call) -> Callable[[Bases], None]:
        finders = [
            (i, self._tree_finder(x)) for i, x in enumerate(call.args) if any(leaves(x, View))
        ]
        given = {view.block for view in leaves(call.args, View)}
        expected = []
        for view in leaves(call.result, View):
            is_new = view.block not in given and view == self.log.blocks[view.block].whole
            expected.append((view[2:5], self.slots[self._locate(view).memory] if is_new else None))

        def run(bases: Bases) -> None:
            args = list(call.args)
            for i, find in finders:
                args[i] = find(bases)
            try:
                result = quiet().run(call.function, *args)
            except Exception as error:
                if not expected:  # an update, which has no bad data to fail on
                    raise
                raise CannotReplay(f"`{call.name}` keeps failing on its data") from error
            found = [result] if type(result) is np.ndarray else leaves(result, NUMPY_VALUES)
            for (layout, slot), x in zip(expected, found, strict=False):
                if (x.shape, x.strides, x.dtype) != layout:
                    raise CannotReplay(f"the shape that `{call.name}` gives depends on the data")
                if slot is not None:
                    bases[slot] = np.asarray(x)

        return run

    def _tree_finder(self, tree: Any) -> Callable[[Bases], Any]:
        if isinstance(tree, View):
            return self._finder(tree)
        finders = {view: self._finder(view) for view in leaves(tree, View)}
        return lambda bases: swapped(tree, View, lambda view: finders[view](bases))

    def run(self, given: Sequence[Array | None]) -> list[Array]:
        bases = [*given, *self.fixed, *[make() for make in self.makers]]
        for run, spent in self.stages:
            run(bases)
            for slot in spent:
                bases[slot] = None
        return [find(bases) for find in self.outputs]


def _layout(x: Any) -> Any:
    strides = [stride for size, stride in zip(x.shape, x.strides, strict=True) if size > 1]
    return x.shape, strides, x.dtype


def _fills(view: View, memory: Memory) -> bool:
    """Whether the view is all of the memory, as a new row-major array would be."""
    size = math.prod(view.shape) * view.dtype.itemsize
    is_plain = view.is_writable and view.strides == np.empty(view.shape, view.dtype).strides
    return size == memory.size and is_plain


def _maker(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Callable[[], Array]:
    is_large = math.prod(shape) * dtype.itemsize >= 128 << 10  # below that, malloc recycles too
    return functools.partial(empty if is_large else np.empty, shape, dtype)
