"""A recording, compiled: from the tensors that a call finds to those that it leaves behind."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import memory
from ..core.arrays import Array
from ..core.node import Node
from ..kernels.compiler.interrupts import ctrl_c_waits
from ..tensors.tensor import Tensor
from .arguments import Arguments
from .log import ATOMS, View, leaves
from .reasons import CannotReplay
from .recording import Given, Made, Recording, rebuilt
from .watcher import LIVE_STEP

FIRST_AUDIT = 1000  # after this many replays, and then ten times as many, a call is watched again


def _owner(array: Array) -> int:
    return id(memory.block_of(array))


class Replayer:
    def __init__(self, recording: Recording, arguments: Arguments) -> None:
        from .program import Program  # which needs llvmlite

        self.recording, self.count, self.next_audit = recording, 0, FIRST_AUDIT
        self.program = Program(recording.log, len(recording.positions), recording.outputs)
        steps = self.program.steps
        self.written = self._written_by(steps)
        self._sort_inputs(arguments)

        # A call in Python may fail on bad data, and then what was written so far must be put back.
        # Nor may Ctrl-C, which takes effect in Python only, part one write from another.
        in_python = [i for i, step in enumerate(steps) if not step.kernel]
        risky = [i for i in in_python if any(leaves(steps[i].call.result, View))]
        if any(step.call.name == LIVE_STEP for step in steps[: max(risky, default=0)]):
            raise CannotReplay(
                "its optimiser's settings keep changing, and more follows the update"
            )
        self.has_python = bool(in_python)
        self.to_restore = self._written_by(steps[: max(risky, default=-1) + 1])
        self.is_in_parts = bool(self._written_by(steps[: max(in_python, default=-1) + 1]))

    def _written_by(self, steps: Sequence[Any]) -> set[int]:
        """The given blocks that these steps change."""
        slots = {self.program.slots.get(each) for step in steps for each in step.written}
        return {block for block in self.recording.changed if block in slots}

    def _sort_inputs(self, arguments: Arguments) -> None:
        """The arrays in reach are the same at each call. The arguments' and gradients' vary."""
        recording = self.recording
        arrays = [x._array for x in [*arguments.tensors, *recording.reached]]
        used = {self.program.slots[each] for each in self.program.used if each.kind == "given"}
        first_grad = len(arrays)
        self.steady: list[Any] = [None] * len(recording.positions)  # by block
        self.arguments, self.grads = [], []
        for block in sorted(used):
            if (position := recording.positions[block]) < len(arguments.tensors):
                self.arguments.append((block, position))
            elif position >= first_grad:
                layout = recording.log.blocks[block].whole[2:]
                self.grads.append((block, recording.with_grads[position - first_grad], layout))
            else:
                self.steady[block] = arrays[position]
        self.varying = [x[0] for x in self.arguments] + [x[0] for x in self.grads]
        self.varying_written = self.written.intersection(self.varying)
        self.touches_grads = bool(self.grads or recording.grads)

        # A kernel assumes that what it writes lies apart from what it reads.
        steady = {block: self.steady[block] for block in used.difference(self.varying)}
        self.owners = set(map(_owner, steady.values()))
        self.written_owners = {_owner(steady[block]) for block in self.written & steady.keys()}
        if len(self.owners) < len(steady):
            for a, b in itertools.product(self.written & steady.keys(), steady):
                if a != b and np.may_share_memory(steady[a], steady[b]):
                    raise CannotReplay("it writes to a tensor whose memory another one shares")

    def _inputs(self, arguments: Arguments) -> list[Any]:
        given, tensors = self.steady.copy(), arguments.tensors
        for block, position in self.arguments:
            given[block] = tensors[position]._array
        for block, tensor, layout in self.grads:
            array = given[block] = tensor._grad._array
            found = array.shape, array.strides, array.dtype, array.flags.writeable
            if found != layout or tensor._grad.requires_grad:
                raise CannotReplay("the gradients that it finds keep changing their form")
        if twins := self.recording.twins:
            arrays = self.recording.given(arguments)
            if any(arrays[i] is not arrays[j] for i, j in twins):
                raise CannotReplay("an argument is at times a tensor that it also reaches by name")
        owners = [_owner(given[block]) for block in self.varying]
        is_apart = self.written_owners.isdisjoint(owners)
        for block in self.varying_written:
            owner = _owner(given[block])
            is_apart &= owners.count(owner) == 1 and owner not in self.owners
        if not is_apart:
            raise CannotReplay("it writes to a tensor whose memory an argument shares")
        return given

    def run(self, arguments: Arguments) -> Any:
        """The step's result. Raises CannotReplay, with nothing changed, if it must run eagerly."""
        given = self._inputs(arguments)
        if self.written:
            memory.note_writes(self.written_owners)
            for block in self.varying_written:
                memory.note_write(given[block])
        arrays = self._run_or_restore(given) if self.has_python else self.program.run(given)
        self.count += 1
        made = list(map(Tensor._wrap, arrays))
        for output, op in self.recording.graphs:
            node = made[output]._node = Node(op, arrays[output].shape, arrays[output].dtype)
            node.edges = None
        for tensor, x in self.recording.grads:
            tensor._grad = made[x.output] if type(x) is Made else self._filled(x, made, arguments)
        return self._filled(self.recording.result, made, arguments)

    def _filled(self, x: Any, made: list[Tensor], arguments: Arguments) -> Any:
        if type(x) is Made:
            return made[x.output]
        if type(x) is Given:
            return [*arguments.tensors, *self.recording.reached][x.position]
        if isinstance(x, ATOMS):
            return x
        return rebuilt(x, lambda item: self._filled(item, made, arguments))

    def _run_or_restore(self, given: list[Any]) -> list[Array]:
        copies = [(given[block], given[block].copy()) for block in self.to_restore]
        states = [(x, x._twister.get_state(), x._spare) for x in self.recording.streams]
        with ctrl_c_waits() if self.is_in_parts else contextlib.nullcontext():
            try:
                return self.program.run(given)
            except CannotReplay:
                for array, before in copies:
                    array[...] = before
                for stream, state, spare in states:
                    stream._twister.set_state(state)
                    stream._spare = spare
                raise
