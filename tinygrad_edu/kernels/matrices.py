"""`contract` on NumPy alone: `np.matmul`, on as much of the arrays at a time as fits the cache.

Sliding windows are no matrix until they are copied, and all of them would be many times the size
of the image. So the axes are cut into blocks, and each block is copied and multiplied by itself.
"""

import functools
import itertools
import math
import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .axes import Axis, Groups, Layout, count, overlapping, sort_axes, split_spec
from .gathering import as_gathering
from .storage import Array, empty
from .threads import in_parallel

BLOCK_BYTES = 2 << 20  # of one copy. With smaller ones, threads would queue for Python's lock.
LONGEST_SUM = 1 << 17  # in one block: beyond this BLAS loses digits
WORTH_A_THREAD = 5 << 20  # multiplications
COPYING = 32  # a number takes as long as this many multiplications

Block: TypeAlias = list[Any]  # a slice of every axis


def plain_product(spec: str) -> Callable[[Array, Array], Array] | None:
    """The one call of NumPy that the spec amounts to, if it multiplies matrices as they lie."""
    in_a, in_b, in_out = split_spec(spec)
    batch, row, column = in_out[:-2], in_out[-2:-1], in_out[-1:]
    if len(inner := set(in_a) - set(in_out)) != 1 or not row:
        return None
    k = inner.pop()
    left = {batch + row + k: False, batch + k + row: True}.get(in_a)
    right = {batch + k + column: False, batch + column + k: True}.get(in_b)
    if left is None or right is None:
        return None
    if batch:
        return lambda a, b: np.matmul(a.mT if left else a, b.mT if right else b, order="C")
    return lambda a, b: (a.T if left else a).dot(b.T if right else b)


def multiply(spec: str, a: Array, b: Array, out: Array, add: bool) -> Array:
    """Write the product to `out`, or add it."""
    layouts = [(x.shape, x.strides) for x in (a, b, out)]
    plan = _plan(spec, *layouts, a.itemsize, add)
    if plan.is_better_gathered and (gathering := as_gathering(spec, a, b, out, _copy)):
        multiply(*gathering, True)
        return out
    if plan.swaps:
        a, b = b, a
    views = [as_strided(x, *layout) for x, layout in zip((a, b, out), plan.layouts, strict=True)]

    def do_share(blocks: list[Block]) -> None:
        for block in blocks:
            plan.multiply_block(views, block)

    in_parallel(do_share, plan.shares())
    return out


class _Plan:
    """Each array is seen as a stack of matrices, whose two sides may have several axes each."""

    def __init__(self, spec: str, a: Layout, b: Layout, out: Layout, itemsize: int, add: bool):
        groups = sort_axes(spec, a, b, out)
        self.swaps = _closest(groups.rows, "out") < _closest(groups.columns, "out")
        self.groups = groups = groups.swapped() if self.swaps else groups
        self.itemsize, self.add = itemsize, add
        self.axes = groups.kept + groups.inner

        # From here on an axis is known by its place in `self.axes`.
        places = itertools.count()
        self.batch, rows, columns, self.inner = ([next(places) for _ in group] for group in groups)
        self.sides = [(rows, self.inner), (self.inner, columns), (rows, columns)]
        # A copy is quickest if the axis whose numbers lie closest together comes last.
        self.is_turned = [
            _closest(groups.rows, "a") < _closest(groups.inner, "a"),
            _closest(groups.inner, "b") < _closest(groups.columns, "b"),
            False,
        ]
        self.sides = [
            pair[::-1] if turned else pair
            for pair, turned in zip(self.sides, self.is_turned, strict=True)
        ]
        self.places = [self.batch + first + second for first, second in self.sides]
        self.layouts = [
            ([self.axes[i].size for i in places], [self.axes[i][1 + array] for i in places])
            for array, places in enumerate(self.places)
        ]
        self.is_copied = [not self._is_matrix(array) for array in range(3)]
        self.is_copied[2] |= add
        self.looped = _looped_axes(groups, itemsize)
        # NumPy adds to a window several times more slowly than it copies one.
        copied = count(groups.inner) * count(self.axes[i] for i in self.looped)
        self.is_better_gathered = bool(self.looped) and copied <= 3 * min(
            count(groups.rows), count(groups.columns)
        )
        self.share_axis, self.share_count = self._sharing()
        self.steps = self._block_sizes()

    def _is_matrix(self, array: int) -> bool:
        """Whether BLAS can use it where it lies."""
        if any(len(side) > 1 for side in self.sides[array]):
            return False
        extent = self.itemsize
        for i in reversed(self.places[array][len(self.batch) :]):
            stride = self.axes[i][1 + array]
            if stride < extent or extent == self.itemsize < stride:
                return False
            extent = stride * self.axes[i].size
        return True

    def _sharing(self) -> tuple[int, int]:
        """An axis of the result to cut for the threads, and into how many shares."""
        groups = self.groups
        sizes = [math.prod(shape) for shape, _ in self.layouts]
        work = count(self.axes) + COPYING * sum(itertools.compress(sizes, self.is_copied))
        work = max(work, 4 * max(sizes))  # to read a matrix once takes longer than to multiply
        wanted = min(os.cpu_count() or 1, work // WORTH_A_THREAD)
        tied = overlapping(groups.kept, self.itemsize)
        # Cutting the rows makes every share read all of b, and cutting the columns all of a.
        sides = [groups.rows, groups.columns][:: 1 if sizes[0] >= sizes[1] else -1]
        free = [axis for axis in groups.batch + sides[0] + sides[1] if axis not in tied]
        if wanted < 2 or not free:
            return 0, 1
        axis = max(free, key=lambda axis: axis.size % wanted == 0 or axis.size > 4 * wanted)
        return self.axes.index(axis), min(wanted, axis.size)

    def _block_sizes(self) -> list[int]:
        """Halve the longer side of the largest copy, outermost axis first, until all are small."""
        steps = [axis.size for axis in self.axes]

        def size(places: list[int]) -> int:
            return math.prod(steps[i] for i in places)

        def halve(places: list[int]) -> None:
            i = next(i for i in places if steps[i] > 1)
            steps[i] = -(-steps[i] // 2)

        while size(self.inner) > LONGEST_SUM:
            halve(self.inner)
        while copies := [array for array in range(3) if self.is_copied[array]]:
            largest = max(copies, key=lambda array: size(self.places[array]))
            if size(self.places[largest]) * self.itemsize <= BLOCK_BYTES:
                break
            halve(self.batch + max(self.sides[largest], key=size))
        return steps

    def shares(self) -> list[list[Block]]:
        """The blocks of each thread."""
        shares = []
        for share in range(self.share_count):
            cuts = []
            for i, (axis, step) in enumerate(zip(self.axes, self.steps, strict=True)):
                start, end = 0, axis.size
                if i == self.share_axis:
                    start, end = (axis.size * n // self.share_count for n in (share, share + 1))
                cuts.append([slice(at, min(at + step, end)) for at in range(start, end, step)])
            shares.append([list(block) for block in itertools.product(*cuts)])
        return shares

    def multiply_block(self, views: list[Array], block: Block) -> None:
        a, b, out = (
            view[(*[block[i] for i in places], ...)]
            for view, places in zip(views, self.places, strict=True)
        )
        a, b = self._as_matrices(a, 0), self._as_matrices(b, 1)
        shape = (*a.shape[:-1], b.shape[-1])
        operation = np.multiply if a.shape[-1] == 1 else np.matmul
        add = self.add or any(block[i].start for i in self.inner)
        if not (add or self.is_copied[2]):
            operation(a, b, out.reshape(shape))
            return
        product = operation(a, b, empty(shape, a.dtype)).reshape(out.shape)
        if not add:
            _copy(out, product)
            return
        # `+=` would add only once to a place that it met twice.
        ranges: list[Any] = [[slice(None)]] * out.ndim
        for i in self.looped:
            ranges[i] = range(out.shape[i])
        for index in itertools.product(*ranges):
            part = out[(*index, ...)]
            part += product[index]

    def _as_matrices(self, x: Array, array: int) -> Array:
        if self.is_copied[array]:
            x, view = empty(x.shape, x.dtype), x
            _copy(x, view)
        start = len(self.batch)
        height = math.prod(x.shape[start : start + len(self.sides[array][0])])
        x = x.reshape(*x.shape[:start], height, -1)
        return x.mT if self.is_turned[array] else x


_plan = functools.lru_cache(maxsize=256)(_Plan)


def _copy(target: Array, source: Array) -> None:
    """NumPy is slow to begin each line. So a dense line is passed off as one large element."""
    if source.ndim > 1 and source.strides[-1] == target.strides[-1] == source.itemsize:
        line = np.dtype((np.void, source.shape[-1] * source.itemsize))
        target, source = target.view(line), source.view(line)
    target[...] = source


def _closest(axes: list[Axis], array: str) -> tuple[float, int]:
    """How far apart the numbers lie along the innermost axis. Of equals, the longer is better."""
    return (abs(getattr(axes[-1], array)), -axes[-1].size) if axes else (math.inf, 0)


def _looped_axes(groups: Groups, itemsize: int) -> list[int]:
    """Short axes of the result without which it does not overlap itself."""
    rest = dict(enumerate(groups.kept))
    while tied := overlapping(list(rest.values()), itemsize):
        del rest[min((i for i in rest if rest[i] in tied), key=lambda i: rest[i].size)]
    return [i for i in range(len(groups.kept)) if i not in rest]
