"""Finds the kernels that a call in the log comes to, by making the call again on ghosts.

A ghost has an array's shape and strides, but no numbers. Asked for a view, it gives another ghost.
Asked for a formula or a product, it notes the kernel that would compute it. Anything else raises,
and then that call stays in Python.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..core.arrays import Array, bytes_of, quiet
from ..core.memory import block_of
from ..kernels import erf, switch
from ..kernels.axes import letter_sizes, split_spec
from ..kernels.compiler import products
from ..kernels.compiler.formula_plans import CompiledJob
from ..kernels.compiler.sequences import MOST_OPERANDS
from ..kernels.contraction import FLOATS
from ..kernels.fusion.calls import Calls
from ..kernels.fusion.jobs import ByExponents
from ..kernels.fusion.tracing import Untraceable
from ..ops import overwrite
from .log import View, leaves, swapped, view_on
from .memory import Memory, Place

_VIEWS = {np.broadcast_to, np.flip, np.moveaxis, np.swapaxes, np.transpose, np.expand_dims}
_BASIC_KEYS = (int, slice, type(None), type(...))


class Kernel(NamedTuple):
    address: int
    plan: Array
    tasks: int
    operands: list[Place | float]
    numbers: list[int]  # the positions of those places that hold a float, and no array
    outputs: int  # how many of the operands it writes. They come last.


def _require(condition: object) -> None:
    if not condition:
        raise Untraceable


@functools.cache
def _pointwise(function: Callable[..., Any], is_in_place: bool = False) -> Calls:
    if is_in_place:
        return Calls(lambda target, *args: overwrite(target, function(*args)))
    return Calls(lambda *args: function(*args))


_FOLDS = {
    "sum": Calls(lambda x, axes: x.sum(axes, keepdims=True)),
    "mean": Calls(lambda x, axes: x.mean(axes, keepdims=True)),
    "max": Calls(lambda x, axes: x.max(axes, keepdims=True)),
    "min": Calls(lambda x, axes: x.min(axes, keepdims=True)),
}


def _fold(name: str) -> Callable[..., Ghost]:
    def method(self: Ghost, axis: Any = None, *, keepdims: bool = False) -> Ghost:
        axes = tuple(range(self.ndim)) if axis is None else axis
        result: Ghost = self.seance.formula(_FOLDS[name], (self, axes))
        return result if keepdims else result.squeeze(axes)

    return method


def _view(name: str) -> Callable[..., Ghost]:
    return lambda self, *args: Ghost(self.seance, getattr(self.body, name)(*args))


class Ghost(NDArrayOperatorsMixin):
    def __init__(self, seance: Seance, body: Array) -> None:
        _require(type(body) is np.ndarray)  # a scalar would be a copy of no real number
        self.seance, self.body = seance, body  # an array on memory that is never filled
        self.shape, self.strides, self.ndim, self.size = (
            body.shape,
            body.strides,
            body.ndim,
            body.size,
        )
        self.dtype, self.itemsize, self.flags = body.dtype, body.itemsize, body.flags

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise Untraceable

    __bool__ = __array__ = __hash__ = __iter__ = _refuse
    sum, mean, max, min = map(_fold, _FOLDS)
    squeeze, swapaxes, transpose = map(_view, ("squeeze", "swapaxes", "transpose"))
    T = property(transpose)

    def __len__(self) -> int:
        return len(self.body)

    def __getitem__(self, key: Any) -> Ghost:
        key = key if type(key) is tuple else (key,)
        _require(all(type(part) in _BASIC_KEYS for part in key))
        return Ghost(self.seance, self.body[key if ... in key else (*key, ...)])

    def __setitem__(self, key: Any, values: Any) -> None:
        self.seance.formula(_OVERWRITE, (self[key], values))

    def reshape(self, *shape: Any) -> Ghost:
        body = self.body.reshape(*shape)
        if block_of(body) is block_of(self.body):
            return Ghost(self.seance, body)
        return self.astype(self.dtype, "C").reshape(*shape)

    def astype(self, dtype: Any, order: Any = "K", copy: bool = True) -> Ghost:
        if not copy and dtype == self.dtype and (order == "K" or self.flags.c_contiguous):
            return self
        result = self.seance.new(np.empty_like(self.body, dtype, order))
        result[...] = self
        return result

    def item(self) -> GhostNumber:
        _require(self.dtype.kind == "f")
        return GhostNumber(self.reshape(()).astype(np.float64))

    def erf(self) -> Any:
        return self.seance.formula(_pointwise(erf), (self,))

    def __fused__(self, calls: Calls, args: tuple[Any, ...]) -> Any:
        return self.seance.formula(calls, args, otherwise=calls.formula)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, out: Any = ()) -> Any:
        _require(method == "__call__")
        result = self.seance.formula(_pointwise(ufunc, bool(out)), (*out, *args))
        return out[0] if out else result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.where:
            return self.seance.formula(_pointwise(np.where), args)
        if function is np.einsum:
            return self.seance.product(*args, **options)
        _require(function in (*_VIEWS, np.empty, np.empty_like, np.zeros_like, np.concatenate))
        body = function(*_bodies(args), **options)
        if function in _VIEWS:
            return Ghost(self.seance, body)
        result = self.seance.new(body)
        if function is np.zeros_like:
            result[...] = 0
        if function is np.concatenate:
            parts, axis = args[0], options.get("axis", args[1] if args[1:] else 0)
            rest = result.swapaxes(axis, 0)
            for part in [part.swapaxes(axis, 0) for part in parts]:
                rest[: len(part)], rest = part, rest[len(part) :]
        return result


def _on_numbers(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: GhostNumber, other: Any) -> GhostNumber:
        _require(type(other) in (int, float, GhostNumber))
        pair = self.ghost, getattr(other, "ghost", other)
        return GhostNumber(function(*(reversed(pair) if is_reflected else pair)))

    return method


class GhostNumber:
    """A Python float that comes from an array, such as Adam's count of steps."""

    def __init__(self, ghost: Ghost) -> None:
        self.ghost = ghost

    def __rpow__(self, base: float) -> GhostNumber:
        return GhostNumber(np.exp(self.ghost * math.log(base)))

    __bool__ = __eq__ = __hash__ = Ghost._refuse
    __add__ = __radd__ = _on_numbers(operator.add)
    __mul__ = __rmul__ = _on_numbers(operator.mul)
    __sub__, __rsub__ = _on_numbers(operator.sub), _on_numbers(operator.sub, True)
    __truediv__, __rtruediv__ = _on_numbers(operator.truediv), _on_numbers(operator.truediv, True)


_OVERWRITE = Calls(overwrite.__wrapped__)  # type: ignore[attr-defined]


def _bodies(tree: Any) -> Any:
    return swapped(tree, Ghost, lambda ghost: ghost.body)


class Seance:
    """One call on ghosts, and the kernels that it has come to so far."""

    def __init__(self) -> None:
        self.kernels: list[Kernel] = []
        self.memories: dict[int, tuple[Array, Memory]] = {}  # by the id of a body's owner
        self.bodies: dict[Memory, Array] = {}

    def call(self, function: Callable[..., Any], args: Any, locate: Callable[[View], Place]) -> Any:
        """Returns the result's arrays, each as a Place and a body."""

        def ghost_of(view: View) -> Ghost:
            memory, offset = locate(view)
            if memory not in self.bodies:
                self._adopt(np.empty(memory.size, np.uint8), memory)
            return Ghost(
                self, view_on(self.bodies[memory], memory.start, view._replace(offset=offset))
            )

        switch.stand_ins.append(self)
        try:
            result = quiet().run(function, *swapped(args, View, ghost_of))
        finally:
            switch.stand_ins.remove(self)
        bodies = map(np.asarray, _bodies(list(leaves(result, (Ghost, np.ndarray, np.generic)))))
        return [(self._place(body), body) for body in bodies]

    def new(self, body: Array) -> Ghost:
        owner = block_of(body)
        self._adopt(owner, Memory("temporary", owner.nbytes))
        return Ghost(self, body)

    def _adopt(self, owner: Array, memory: Memory) -> None:
        self.memories[id(owner)], self.bodies[memory] = (owner, memory), owner

    def _place(self, body: Array) -> Place:
        owner = block_of(body)
        if id(owner) not in self.memories:  # a real array, which the call made from no ghost
            return Place(Memory.constant(bytes_of(np.array(body)).tobytes()), 0)
        _, memory = self.memories[id(owner)]
        return Place(memory, body.ctypes.data - owner.ctypes.data + memory.start)

    def _note(self, job: Any, arrays: tuple[Any, ...], outputs: int) -> None:
        _require(len(arrays) <= MOST_OPERANDS)
        numbers = [i for i, x in enumerate(arrays) if type(x) is GhostNumber]
        arrays = swapped(arrays, GhostNumber, lambda number: number.ghost.body)
        for array in arrays[-outputs:]:
            if id(block_of(array)) not in self.memories:
                self.new(array)
        for array in arrays:
            is_real = type(array) is not float and id(block_of(array)) not in self.memories
            _require(not is_real or array.flags.c_contiguous)
        operands = [x if type(x) is float else self._place(x) for x in arrays]
        self.kernels.append(Kernel(job.kernel, job.table, job.tasks, operands, numbers, outputs))

    def formula(self, calls: Calls, args: tuple[Any, ...], otherwise: Any = None) -> Any:
        bodies = _bodies(args)
        if are_numbers := not any(array.ndim for array in leaves(bodies, np.ndarray)):
            rows = {id(x): x[None] for x in leaves(bodies, np.ndarray)}  # a kernel needs an axis
            bodies = swapped(bodies, np.ndarray, lambda x: rows[id(x)])
        calls.check_constants()
        plan = calls.plan(swapped(bodies, GhostNumber, lambda _: 1.0), however_small=True)
        if plan is None:
            _require(otherwise)
            return otherwise(*args)
        _require(plan.may_write(bodies) and all(type(args[i]) is Ghost for i in plan.written))

        def note(operands: tuple[Any, ...]) -> None:
            job = plan.job.job_for(operands) if isinstance(plan.job, ByExponents) else plan.job
            _require(isinstance(job, CompiledJob))
            self._note(job, operands, len(plan.trace.program.outputs))

        result = plan.run(bodies, note)
        return swapped(result, np.ndarray, lambda x: Ghost(self, x[0, ...] if are_numbers else x))

    def product(self, spec: str, a: Any, b: Any) -> Ghost:
        a, b = _bodies((a, b))
        _require(a.dtype == b.dtype and a.dtype in FLOATS and a.size and b.size)
        sizes = letter_sizes(spec, a.shape, b.shape)
        result = self.new(np.empty([sizes[letter] for letter in split_spec(spec)[2]], a.dtype))
        products.multiply(spec, a, b, result.body, False, functools.partial(self._note, outputs=1))
        return result
