"""`contract`, compiled: choose a kernel by estimating its cycles, and cut the work into tasks.

The choice depends on shapes and strides alone. They reach the kernel as a table, the plan, so a
few kernels serve every shape.
"""

import functools
import math
import string
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from ..axes import Axis, Groups, Layout, count, overlapping, sort_axes
from ..gathering import as_gathering
from ..storage import Array, empty
from . import pool
from .direct import Direct, lane_axes
from .packed import Packed
from .walks import INNER, Group, ceil_div, write_plan

# In cycles:
STARTING = 500  # a task
SUMMING = 30_000  # to start adding up partial sums
WORTH_CUTTING = 12_000
LONG_TASK = 300_000

MOST_TASKS = 64

Method: TypeAlias = Packed | Direct


class _Plan(NamedTuple):
    kernel: int
    table: Array
    address: int  # of the table
    tasks: int
    swaps: bool  # a and b
    partial_sums: int
    is_better_gathered: bool


def _run(plan: _Plan, arrays: tuple[Array, ...]) -> None:
    pool.run(plan.kernel, plan.address, arrays, plan.tasks)


def multiply(
    spec: str, a: Array, b: Array, out: Array, add: bool, run: Callable[..., None] = _run
) -> Array:
    """Write the product to `out`, or add it. If there is a sum to write, `out` is row-major."""
    plan = _plan(
        spec, (a.shape, a.strides), (b.shape, b.strides), (out.shape, out.strides), a.itemsize, add
    )
    if plan.is_better_gathered and (gathering := as_gathering(spec, a, b, out, _copy)):
        multiply(*gathering, True)
        return out
    target = out if plan.partial_sums == 1 else empty((plan.partial_sums, out.size), out.dtype)
    arrays = (b, a, target) if plan.swaps else (a, b, target)
    run(plan, arrays)
    if target is not out:
        multiply("pi,->i", target, np.array(1, out.dtype), out.reshape(-1), False, run)
    return out


def _copy(target: Array, source: Array) -> None:
    letters = string.ascii_letters[: source.ndim]
    multiply(f"{letters},->{letters}", source, np.array(1, source.dtype), target, False)


@functools.lru_cache(maxsize=1024)
def _plan(spec: str, a: Layout, b: Layout, out: Layout, itemsize: int, add: bool) -> _Plan:
    groups = sort_axes(spec, a, b, out)
    out_bytes = math.prod(out[0]) * itemsize
    method, swaps = _best(list(_methods(groups, itemsize, add)), out_bytes, may_cut_sums=not add)
    longest = _longest_task(method, method.groups)
    kernel, walked, settings = method.compile()
    table = write_plan(walked, [out_bytes, *settings])
    parts = [group.parts for group in walked]
    tasks = math.prod(parts)
    # Adding to windows is slow if it is most of the work, or leaves the threads nothing to share.
    is_slow = add and (count(groups.inner) < 4 or (tasks == 1 and longest > LONG_TASK))
    return _Plan(kernel, table, table.ctypes.data, tasks, swaps, parts[INNER], is_slow)


def _methods(groups: Groups, itemsize: int, add: bool) -> Iterator[tuple[Method, bool]]:
    for swaps, sides in ((False, groups), (True, groups.swapped())):
        tied = overlapping(sides.kept, itemsize) if add else []
        _spread_overlaps(sides, tied)
        yield Packed(sides, itemsize, add, tied), swaps
        for axis in lane_axes(sides, itemsize):
            yield Direct(sides, itemsize, add, tied, axis), swaps


def _spread_overlaps(groups: Groups, tied: list[Axis]) -> None:
    """Adding to a place just after its neighbour is slow. So a window's own axes go outermost."""
    sides = groups.rows, groups.columns
    side = min(sides, key=lambda axes: count(axis for axis in axes if axis in tied))
    side.sort(key=lambda axis: axis not in tied)


def _longest_task(method: Method, groups: list[Group]) -> float:
    return STARTING + method.cycles(*[group.longest_part for group in groups])


def _tolerated_waste(tasks: int, longest: float) -> float:
    """Tasks repeat some of each other's copying. Every machine has two cores, and few have 16."""
    return 0.6 if tasks == 2 else 0.1 if tasks <= 8 and longest > LONG_TASK else 0.03


def _best(
    options: list[tuple[Method, bool]], out_bytes: int, may_cut_sums: bool
) -> tuple[Method, bool]:
    """The quickest on two cores. Its tasks are then halved for as long as that wastes little."""

    def cycles(method: Method, groups: list[Group]) -> float:
        """Of one task. Parts of the sum have a result each, which must then be added up."""
        sums, tasks = groups[INNER].parts, math.prod([group.parts for group in groups])
        summing = SUMMING + sums * out_bytes / 6 if sums > 1 else 0
        return _longest_task(method, groups) + summing / tasks

    def halved(method: Method) -> tuple[float, list[Group]]:
        groups = method.groups
        cuts = [
            [*groups[:i], group._replace(parts=2 * group.parts), *groups[i + 1 :]]
            for i, group in enumerate(groups if may_cut_sums else groups[:INNER])
            if 2 * group.parts <= ceil_div(group.size, group.unit)
        ]
        return min([(cycles(method, cut), cut) for cut in cuts or [groups]], key=itemgetter(0))

    alone = [cycles(method, method.groups) for method, _ in options]
    close = [option for option, time in zip(options, alone, strict=True) if time < 1.3 * min(alone)]
    method, swaps = min(close, key=lambda option: halved(option[0])[0]) if close[1:] else close[0]

    tasks = 1
    whole = longest = alone[options.index((method, swaps))]
    while longest > WORTH_CUTTING and (tasks := 2 * tasks) <= MOST_TASKS:
        shorter, groups = halved(method)
        if shorter * tasks > whole * (1 + _tolerated_waste(tasks, longest)):
            break
        method.groups, longest = groups, shorter
    return method, swaps
