"""Turns a formula into a program, by calling it on stand-ins that note what is done to them.

Each stand-in carries a sample: an array with at most two elements along each axis. Doing every
step on the samples too lets NumPy itself say what dtype, shape and layout the step's result has.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .program import FOLDS, Array, Output, Program, Step

# An int that names an axis is part of the program. Other numbers may change from call to call.
AXIS_NAMES = ("axes", "axis")
SAMPLE_NUMBERS = {bool: True, int: 3, float: 0.75}


class Untraceable(Exception):
    """The formula does something that is neither a pointwise step nor a fold."""


def _require(condition: object) -> None:
    if not condition:
        raise Untraceable


class StandIn:
    sample: Any

    def __init__(self, trace: Trace, place: int, sample: Any) -> None:
        self.trace, self.place, self.sample = trace, place, sample

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise Untraceable

    __bool__ = __array__ = __hash__ = __repr__ = _refuse  # these would need its numbers

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *operands: Any, out: tuple[Term] | None = None
    ) -> Any:
        is_pointwise = method == "__call__" and ufunc.signature is None and ufunc.nout == 1
        _require(is_pointwise and ufunc is getattr(np, ufunc.__name__) and ufunc is not np.ldexp)
        result = self.trace.apply(ufunc.__name__, ufunc, operands)
        if out is None:
            return result
        _require(np.can_cast(result.dtype, out[0].dtype, "same_kind"))
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        _require(function is np.where and len(args) == 3)
        return self.trace.apply("where", np.where, args)


class Number(StandIn):
    """Stands for `values[place]`, a number. Python does its arithmetic, at every call."""


def _on_numbers(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Number, *others: Any) -> Any:
        if any(isinstance(other, Term) for other in others):
            return NotImplemented
        operands = (*others, self) if is_reflected else (self, *others)
        return self.trace.calculate(getattr(operator, name), operands)

    return method


for _name in ("add", "sub", "mul", "truediv", "pow"):
    setattr(Number, f"__r{_name}__", _on_numbers(_name, is_reflected=True))
    setattr(Number, f"__{_name}__", _on_numbers(_name))
for _name in ("neg", "abs", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Number, f"__{_name}__", _on_numbers(_name))


def _fold(name: str) -> Callable[..., Term]:
    def method(self: Term, axis: Any = None, *, keepdims: bool = False) -> Term:
        _require(keepdims)
        return self.trace.fold(name, self, axis)

    return method


class Term(StandIn, NDArrayOperatorsMixin):
    """Stands for an array, whose value is at present that of `steps[place]`."""

    writes = 0
    sum, mean, max, min = _fold("sum"), _fold("mean"), _fold("max"), _fold("min")

    @property
    def dtype(self) -> Any:
        return self.sample.dtype

    def erf(self) -> Term:
        _require(self.dtype.kind == "f")
        return self.trace.note("erf", [self], np.positive(self.sample))

    def astype(self, dtype: Any) -> Term:
        return self.trace.note("cast", [self], self.sample.astype(dtype))

    def __setitem__(self, key: Any, x: Any) -> None:
        _require(key is ...)
        source = self.trace.as_term(x, self.dtype)
        _require(np.broadcast(source.sample, self.sample).shape == self.sample.shape)
        is_alike = isinstance(source.sample, np.ndarray) and source.dtype == self.dtype
        if not (is_alike and source.sample.shape == self.sample.shape):
            source = self.trace.note("cast", [source], self.sample)
        self.place = source.place
        self.writes += 1


class Trace:
    """What a formula does to arguments like these.

    A call fills a list of `values`: the arguments, then `constants`, whose gaps `arithmetic` fills,
    and then new arrays that are laid out like `fresh`. The program's inputs and outputs are at the
    places `operands` in that list, and what the formula returns is at `results`.
    """

    def __init__(self, formula: Callable[..., Any], samples: Sequence[Any]) -> None:
        self.argument_count = len(samples)
        self.constants: list[Any] = []
        self.arithmetic: list[tuple[int, Callable[..., Any], list[int]]] = []
        self.steps: list[Step] = []
        self.samples: list[Any] = []  # of the steps
        self.sources: dict[int, int] = {}  # for each input step, its place in `values`
        self.axes: set[tuple[int, ...]] = set()

        names = dict(enumerate(formula.__code__.co_varnames[: formula.__code__.co_argcount]))
        arguments = list(samples)
        for place, x in enumerate(samples):
            if isinstance(x, np.ndarray):
                arguments[place] = self._input(place, x)
            elif is_number(x) and names.get(place) not in AXIS_NAMES:
                arguments[place] = Number(self, place, x)
        with np.errstate(all="ignore"):
            returned = formula(*arguments)
        self._finish(arguments, returned)

    def apply(self, op: str, function: Callable[..., Any], operands: Sequence[Any]) -> Any:
        if not any(isinstance(x, Term) for x in operands):
            _require(op != "where")
            return self.calculate(function, operands)
        samples = [x.sample if isinstance(x, StandIn) else x for x in operands]
        sample = np.asarray(function(*samples))
        is_test = sample.dtype == bool and op != "where"
        works_in = np.result_type(*samples) if is_test else sample.dtype
        return self.note(op, [self.as_term(x, works_in) for x in operands], sample, works_in)

    def fold(self, op: str, x: Term, axis: Any) -> Term:
        sample = np.asarray(getattr(x.sample, op)(axis, keepdims=True))
        if sample.shape == x.sample.shape:  # a fold of one term each
            return self.note("cast", [x], sample)
        self.axes.add(tuple(np.flatnonzero(np.not_equal(sample.shape, x.sample.shape)).tolist()))
        return self.note(op, [x if x.dtype == sample.dtype else x.astype(sample.dtype)], sample)

    def note(self, op: str, operands: Sequence[Term], sample: Any, works_in: Any = None) -> Term:
        dtype = sample.dtype if isinstance(sample, np.ndarray) else None
        _require(dtype is None or (dtype.char in "fd?bBhHiIlLqQ" and dtype.isnative))
        places = tuple(x.place for x in operands)
        self.steps.append(Step(op, places, dtype, sample.dtype if works_in is None else works_in))
        self.samples.append(sample)
        return Term(self, len(self.steps) - 1, sample)

    def calculate(self, function: Callable[..., Any], operands: Sequence[Any]) -> Number:
        numbers = [self._as_number(x) for x in operands]
        samples = [number.sample for number in numbers]
        # The type of int ** int depends on the values.
        _require(function is not operator.pow or not all(type(x) is int for x in samples))
        sample = function(*[SAMPLE_NUMBERS.get(type(x), x) for x in samples])
        result = self._add_constant(None, sample)
        self.arithmetic.append((result.place, function, [number.place for number in numbers]))
        return result

    def as_term(self, x: Any, works_in: np.dtype[Any]) -> Term:
        if isinstance(x, Term):
            return x
        if type(x) is int and works_in.kind in "fb":
            x = float(x)
        number = self._as_number(x)
        if type(number.sample) is int and works_in.kind in "fb":
            number = self.calculate(float, [number])
        elif type(number.sample) not in (int, float):  # it has a dtype, as an array does
            number = self.calculate(np.asarray, [number])
        return self._input(number.place, number.sample, works_in)

    def _as_number(self, x: Any) -> Number:
        if isinstance(x, Number):
            return x
        if type(x) is np.ndarray and x.ndim == 0:  # as NumPy's scalars arrive in a comparison
            x = x[()]
        _require(is_number(x) or type(x) is bool)
        return self._add_constant(x, x)

    def _add_constant(self, x: Any, sample: Any) -> Number:
        self.constants.append(x)
        return Number(self, self.argument_count + len(self.constants) - 1, sample)

    def _input(self, place: int, sample: Any, works_in: Any = None) -> Term:
        self.sources[len(self.steps)] = place
        return self.note("input", [], sample, getattr(sample, "dtype", works_in))

    def _finish(self, arguments: list[Any], returned: Any) -> None:
        self.returns = type(returned)
        results = returned if self.returns in (tuple, list) else [returned]
        results = [] if returned is None else results
        _require(all(isinstance(x, Term) for x in results) and len(self.axes) <= 1)

        places = {id(x): place for place, x in enumerate(arguments) if isinstance(x, Term)}
        input_at = {place: step for step, place in self.sources.items()}
        self.written = [place for place in places.values() if arguments[place].writes]
        outputs = [Output(arguments[place].place, True, input_at[place]) for place in self.written]
        targets = list(self.written)
        self.fresh: list[Array] = []
        for x in results:
            if id(x) not in places:
                _require(x.sample.ndim)
                places[id(x)] = self.argument_count + len(self.constants) + len(self.fresh)
                self.fresh.append(x.sample)
                outputs.append(Output(x.place))
                targets.append(places[id(x)])
        self.results = [places[id(x)] for x in results]

        used = {i for step in self.steps for i in step.operands}
        used.update([output.step for output in outputs], [input_at[i] for i in self.written])
        self.shaping = [place for step, place in self.sources.items() if step in used]
        full = np.broadcast_shapes(*[np.shape(self.samples[i]) for i in used])
        shapes = [(1,) * (len(full) - np.ndim(x)) + np.shape(x) for x in self.samples]
        spans = tuple(tuple(size > 1 for size in shape) for shape in shapes)
        (axes,) = self.axes or [()]
        self.program, inputs = Program(tuple(self.steps), (), spans, axes).part(outputs)
        self.operands = [self.sources[i] for i in inputs] + targets

        # Each element of a fold's operand, and of an output, must be met exactly once.
        folded = [step.operands[0] for step in self.steps if step.op in FOLDS]
        flat = tuple(1 if axis in self.program.axes else size for axis, size in enumerate(full))
        _require(full and outputs and all(self.samples[i].shape == full for i in folded))
        _require(all(shapes[output.step] in (full, flat) for output in outputs))
        # After one write and nothing else, no step could see that the target has a second name.
        writes = sum(arguments[place].writes for place in self.written)
        self.allows_alias = writes == len(outputs) == 1 and not folded


def is_number(x: Any) -> bool:
    return type(x) in (int, float) or isinstance(x, np.number | np.bool)
