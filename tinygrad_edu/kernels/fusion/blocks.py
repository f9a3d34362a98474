"""Runs a program with NumPy, a block at a time.

NumPy passes over its arrays once for each step. On a block that fits in the cache, only the first
pass waits for memory, and the steps' results need only a few small buffers.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..storage import empty
from .operations import copy, fold, operation
from .program import FOLDS, Program, Shape, innermost_run

BLOCK = 1 << 17  # elements
SHORT = 32  # NumPy is slow on rows with fewer elements than this

Block: TypeAlias = tuple[slice, ...]


def longest_fold(program: Program, shape: Shape, order: list[int]) -> int:
    """How many terms a fold can have, if a block is to hold them all and lie close in memory."""
    columns = innermost_run(shape, order, set(order) - set(program.axes))
    return max(1, _block_size(program) // min(columns, 4 * SHORT))


def _block_size(program: Program) -> int:
    """A single step has nothing to keep in the cache for the next."""
    return BLOCK * 2 if len(program.steps) <= program.input_count + 1 else BLOCK


class Blocks:
    def __init__(
        self, program: Program, shape: Shape, strides: Sequence[Shape], order: list[int]
    ) -> None:
        folded = [axis for axis in order if axis in program.axes]
        kept = [axis for axis in order if axis not in program.axes]
        terms = math.prod(shape[axis] for axis in folded)

        # A block has all of the folded axes, and as much of the innermost others as fits.
        sizes, room = list(shape), _block_size(program) // terms
        for axis in reversed(kept):
            pieces = -(-shape[axis] // max(room, 1))
            sizes[axis] = -(-shape[axis] // pieces)
            room //= sizes[axis]

        # If the innermost axes are short, the buffers have the longer kind of axis last.
        longest_run = max(innermost_run(shape, order, kind) for kind in (folded, kept))
        self.order = order
        if folded and longest_run < SHORT:
            self.order = kept + folded if terms**2 > math.prod(sizes) else folded + kept
        self.sizes = [sizes[axis] for axis in self.order]

        # An input that lies otherwise is copied to a buffer first, so that only one step is slow.
        reordered: tuple[int, ...] = ()
        if [a for a in self.order if sizes[a] > 1] != [a for a in order if sizes[a] > 1]:
            inputs = program.steps[: program.input_count]
            reordered = tuple(i for i, step in enumerate(inputs) if not step.is_flat)
        axes = tuple(place for place, axis in enumerate(self.order) if axis in folded)
        self.script = _script(program, axes, reordered)
        self.spans = [[span[axis] for axis in self.order] for _, span in self.script.buffers]
        self.slices = [
            [
                slice(start, min(start + sizes[a], shape[a]))
                for start in range(0, shape[a], sizes[a])
            ]
            for a in self.order
        ]

    def __call__(self, operands: tuple[Any, ...]) -> None:
        ndim = len(self.order)
        arrays = {
            i: x[(None,) * (ndim - x.ndim)].transpose(self.order)
            for i, x in enumerate(operands)
            if type(x) is np.ndarray and (x.ndim or i >= self.script.input_count)
        }
        memory = [
            empty((math.prod(itertools.compress(self.sizes, span)),), dtype)
            for (dtype, _), span in zip(self.script.buffers, self.spans, strict=True)
        ]
        slots, sizes_before = list(operands), None
        for block in itertools.product(*self.slices):
            sizes = [piece.stop - piece.start for piece in block]
            if sizes != sizes_before:
                slots[len(operands) :] = map(_shaped, memory, self.spans, itertools.repeat(sizes))
                sizes_before = sizes
            for i, x in arrays.items():
                slots[i] = x[block if 1 not in x.shape else _where_spanned(block, x.shape)]
            for function, pick in self.script.lines:
                function(*pick(slots))


def _shaped(memory: Any, span: list[bool], sizes: list[int]) -> Any:
    shape = [size if is_spanned else 1 for size, is_spanned in zip(sizes, span, strict=True)]
    return memory[: math.prod(shape)].reshape(shape)


def _where_spanned(block: Block, shape: Shape) -> Block:
    return tuple([at if size > 1 else slice(1) for at, size in zip(block, shape, strict=True)])


class Script:
    """A program's NumPy calls on one block. They work on a list of slots, which holds the blocks of
    the inputs, those of the outputs, and then the buffers."""

    def __init__(self, program: Program, axes: Shape, reordered: tuple[int, ...]) -> None:
        self.program, self.input_count = program, program.input_count
        self.lines: list[tuple[Callable[..., object], Callable[[list[Any]], Any]]] = []
        self.buffers: list[tuple[Any, tuple[bool, ...]]] = []  # dtypes and spans
        self.free: list[int] = []
        self.first_buffer = self.input_count + len(program.outputs)

        steps, waiting = program.steps, dict(enumerate(program.outputs, self.input_count))
        last_use = {j: i for i, step in enumerate(steps) for j in step.operands}
        last_use.update((output.step, len(steps)) for output in program.outputs)
        slot_of = {i: i for i in range(self.input_count)}
        replaced = {output.replaces for output in program.outputs}
        for i in {*reordered, *replaced.intersection(output.step for output in program.outputs)}:
            assert i is not None
            slot_of[i] = self._buffer(i)
            self._write(copy, i, slot_of[i])

        for i in range(self.input_count, len(steps)):
            if steps[i].op in FOLDS:
                function: Any = functools.partial(fold, steps[i].op, axes)
            else:
                function = operation(steps, i)
            operands = [slot_of[j] for j in steps[i].operands]
            spent = {slot_of[j] for j in steps[i].operands if last_use[j] == i}
            spent = {slot for slot in spent if slot >= self.first_buffer}
            if works_in_place := isinstance(function, np.ufunc):
                self.free += spent
            # Write straight to an output, unless that would destroy what is still needed.
            for slot, (step, is_argument, replaces) in waiting.items():
                is_needed = replaces is not None and last_use[replaces] > i
                is_safe = not is_argument or (works_in_place and not is_needed)
                if step == i and is_safe and not reordered:
                    slot_of[i] = slot
                    del waiting[slot]
                    break
            else:
                slot_of[i] = self._buffer(i)
            self._write(function, *operands, slot_of[i])
            if not works_in_place:
                self.free += spent
        for slot, output in waiting.items():
            self._write(copy, slot_of[output.step], slot)

    def _write(self, function: Callable[..., object], *slots: int) -> None:
        self.lines.append((function, operator.itemgetter(*slots)))

    def _buffer(self, step: int) -> int:
        """A slot for the result of this step. The one freed last is most likely in the cache."""
        kind = self.program.steps[step].dtype, self.program.spans[step]
        for slot in reversed(self.free):
            if self.buffers[slot - self.first_buffer] == kind:
                self.free.remove(slot)
                return slot
        self.buffers.append(kind)
        return self.first_buffer + len(self.buffers) - 1


_script = functools.lru_cache(256)(Script)
make_job = Blocks
