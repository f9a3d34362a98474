"""One formula's calls on large arrays. What depends on shapes and strides is worked out once."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from .. import switch
from ..storage import empty
from .constants import watch_constants
from .jobs import is_worth_a_job, make_job
from .program import Array, Job, Layout, Shape, layout_of
from .tracing import AXIS_NAMES, SAMPLE_NUMBERS, Trace, is_number

MOST_PLANS = 256  # for each formula
MOST_AXES = 10  # a sample has 2 ** axes elements


class Calls:
    def __init__(self, formula: Callable[..., Any]) -> None:
        self.formula = formula
        names = formula.__code__.co_varnames[: formula.__code__.co_argcount]
        self.axis_places = [place for place, name in enumerate(names) if name in AXIS_NAMES]
        self.plans: dict[tuple[Any, ...], Plan | None] = {}
        self.trace = functools.lru_cache(MOST_PLANS)(self._trace)
        self.constants: list[tuple[Callable[[], Any], Any]] = []

    def run(self, args: tuple[Any, ...]) -> Any:
        key: list[Any] = [switch.mode]
        for x in args:
            kind = type(x)
            if kind is ndarray:
                key += x.shape, x.strides, x.dtype
            elif kind is float or kind is int:
                key.append(kind)
            elif (setting := _describe_setting(x)) is not None:
                key.append(setting)
            elif hasattr(kind, "__fused__"):  # a stand-in that takes a formula whole
                return x.__fused__(self, args)
            else:  # such as a stand-in that does its own steps
                return self.formula(*args)
        for place in self.axis_places:
            key.append(args[place : place + 1])
        if self.constants:
            self.check_constants()
        try:
            plan = self.plans[tuple(key)]
        except KeyError:
            if len(self.plans) >= MOST_PLANS:
                self.plans.clear()
            plan = self.plans[tuple(key)] = self.plan(args)
        except TypeError:  # the axes are an array
            plan = None
        if plan is None or (plan.written and not plan.may_write(args)):
            return self.formula(*args)
        return plan.run(args, plan.job)

    def check_constants(self) -> None:
        """Forget all plans if an outer variable of the formula has changed."""
        for look_up, value in self.constants:
            if look_up() is not value:
                self.plans.clear()
                self.trace.cache_clear()
                self.constants = []

    def plan(self, args: tuple[Any, ...], however_small: bool = False) -> "Plan | None":
        """None if the formula should simply be called, which also gives its own errors."""
        kinds = []
        for place, x in enumerate(args):
            if type(x) is ndarray:
                if x.size == 0 or x.ndim > MOST_AXES:
                    return None
                kinds.append(_describe_array(x))
            elif is_number(x) and place not in self.axis_places:
                kinds.append((type(x), None))
            elif (setting := _describe_setting(x)) is not None:
                kinds.append((setting, x))
            else:
                return None
        if (trace := self.trace(tuple(kinds))) is None:
            return None
        layouts = [layout_of(x) for x in (*args, *trace.constants)]
        try:
            shape = np.broadcast_shapes(*{layouts[place][0] for place in trace.shaping})
        except ValueError:
            return None
        if not (however_small or is_worth_a_job(trace.program, math.prod(shape))):
            return None
        if any(_may_repeat(args[place]) for place in trace.written):
            return None
        return Plan(trace, shape, layouts)

    def _trace(self, kinds: tuple[Any, ...]) -> Trace | None:
        try:
            self.constants = watch_constants(self.formula)
            return Trace(self.formula, [_sample(*kind) for kind in kinds])
        except Exception:
            return None


def _describe_setting(x: Any) -> Any:
    """What a trace may depend on, which for a NumPy scalar is its type. None if x is no setting."""
    kind = type(x)
    if kind is tuple:
        return x if all(type(item) is int for item in x) else _describe_items(x)
    if x is None or kind is bool or kind is str or isinstance(x, np.dtype):
        return kind, x
    return kind if is_number(x) else None


def _describe_items(items: tuple[Any, ...]) -> str | None:
    """As text, since Python holds 1 equal to 1.0 and True, and 0.0 equal to -0.0."""
    return repr(items) if all(_describe_setting(item) is not None for item in items) else None


def _describe_array(x: Array) -> tuple[Any, ...]:
    """The dtype, shape and strides of x's sample. Only the order of the strides matters."""
    sizes = sorted({0, *map(abs, x.strides)})
    strides = tuple([x.itemsize * sizes.index(abs(stride)) for stride in x.strides])
    return ndarray, (x.dtype, tuple([min(size, 2) for size in x.shape]), strides)


def _sample(kind: Any, detail: Any) -> Any:
    if kind is ndarray:
        dtype, shape, strides = detail
        return ndarray(shape, dtype, np.ones(sum(strides) + 1, dtype), 0, strides)
    if detail is None and isinstance(kind, type):
        return SAMPLE_NUMBERS.get(kind) or kind(1)
    return detail


def _may_repeat(x: Array) -> bool:
    """Whether x might show one place in memory twice."""
    reach = x.itemsize
    for stride, size in sorted(zip(map(abs, x.strides), x.shape, strict=True)):
        if size > 1 and stride < reach:
            return True
        reach += stride * (size - 1)
    return False


class Plan:
    """A trace, with a job and the results' layouts for arguments of certain shapes and strides."""

    def __init__(self, trace: Trace, shape: Shape, layouts: list[Layout]) -> None:
        self.trace, self.written = trace, trace.written
        arrays = {place for place in trace.shaping if place < trace.argument_count}
        self.pairs = [
            (target, other)
            for target in trace.written
            for other in arrays
            if other < target or other not in trace.written
        ]
        self.pick_operands = operator.itemgetter(*trace.operands)
        self.fresh = []
        for sample in trace.fresh:
            sizes = zip(sample.shape, shape[-sample.ndim :], strict=True)
            own = tuple([size if sampled > 1 else 1 for sampled, size in sizes])
            layout, recipe = _lay_out(own, sample)
            layouts.append(layout)
            self.fresh.append(recipe)
        self.job = make_job(trace.program, shape, [layouts[i] for i in trace.operands])

    def may_write(self, args: tuple[Any, ...]) -> bool:
        """A job writes some elements before it reads others, so its targets must stand alone."""
        for place in self.written:
            if not args[place].flags.writeable:
                return False
        for i, j in self.pairs:
            is_allowed = args[i] is args[j] and self.trace.allows_alias
            if not is_allowed and np.may_share_memory(args[i], args[j]):
                return False
        return True

    def run(self, args: tuple[Any, ...], job: Job) -> Any:
        trace = self.trace
        values = [*args, *trace.constants]
        for place, function, operands in trace.arithmetic:
            values[place] = function(*[values[i] for i in operands])
        for shape, dtype, axes in self.fresh:
            values.append(empty(shape, dtype).transpose(axes) if axes else empty(shape, dtype))
        job(self.pick_operands(values))
        if trace.returns is tuple or trace.returns is list:
            return trace.returns([values[place] for place in trace.results])
        return values[trace.results[0]] if trace.results else None


def _lay_out(shape: Shape, sample: Array) -> tuple[Layout, tuple[Shape, Any, Sequence[int]]]:
    """The layout of a new array like the sample, and the shape, dtype and axes that make it."""
    order = list(range(len(shape)))
    if not sample.flags.c_contiguous:
        order.sort(key=lambda axis: (-sample.strides[axis], shape[axis] == 1))
    stored = tuple([shape[axis] for axis in order])
    axes = [order.index(axis) for axis in range(len(shape))]
    strides = tuple([sample.itemsize * math.prod(stored[place + 1 :]) for place in axes])
    return (shape, strides), (stored, sample.dtype, () if sample.flags.c_contiguous else axes)
