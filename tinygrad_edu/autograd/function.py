"""An op of your own, with one `backward` for all of its outputs and inputs.

The engine knows only nodes with one result and a rule for each input, so a call is several nodes:
each output -> `gather`, which runs `backward` -> `spread`, which hands out its results -> inputs.
"""

from __future__ import annotations

import weakref
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array, Value
from ..core.grad_mode import mode, no_grad
from ..core.memory import owner
from ..core.node import Node
from ..core.rule import Rule
from ..core.shares import copy_of
from ..core.tuning.threads import finish_background
from ..core.watching import notify
from ..tensors.layout import settle
from ..tensors.mutation import update
from ..tensors.tensor import Tensor

FORMULA = "its own backward()"


class _Bundle(dict[int, Value]):
    """Gradients by position, which the walk carries as if they were one."""

    shape, dtype, base = (), np.dtype(object), None

    def __add__(self, other: _Bundle) -> _Bundle:
        added = {i: self[i] + g for i, g in other.items() if i in self}
        return _Bundle(self | other | added)


class FunctionCtx:
    """What `forward` leaves for `backward`. Any attribute may be set on it."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.saved_tensors: tuple[Any, ...] = ()
        self._constant: tuple[Tensor, ...] = ()
        self._dirty: tuple[Tensor, ...] = ()
        self._materialize = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `ctx.saved_tensors`. Backward refuses them if they were changed."""
        if not all(x is None or isinstance(x, Tensor) for x in tensors):
            raise TypeError("save_for_backward takes tensors. Keep anything else as ctx.name = ...")
        self.saved_tensors = tensors

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        """Say that these outputs have no gradient."""
        self._constant = outputs

    def mark_dirty(self, *inputs: Tensor) -> None:
        """Say that `forward` changed these inputs in place, and returns them."""
        self._dirty = inputs

    def set_materialize_grads(self, value: bool) -> None:
        """With False, an output that was not used gets None for its gradient, and not zeros."""
        self._materialize = value


class Function:
    """Subclass it with a static `forward(ctx, ...)` and `backward(ctx, ...)`, and call `apply`.

    >>> class Cube(tg.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x**3
    ...
    ...     @staticmethod
    ...     def backward(ctx, g):
    ...         (x,) = ctx.saved_tensors
    ...         return g * 3 * x**2
    >>> x = tg.tensor(2.0, requires_grad=True)
    >>> Cube.apply(x).backward()
    >>> x.grad
    tensor(12.)
    """

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the outputs. Nothing in here is recorded."""
        raise NotImplementedError("a Function needs a static forward(ctx, ...)")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """Define this to fill `ctx` apart from `forward`, which then takes no `ctx`."""

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """From a gradient for each output, return one for each input, or None if it needs none."""
        raise NotImplementedError("a Function needs a static backward(ctx, ...) for a gradient")

    def __call__(self, *args: Any) -> Any:
        raise RuntimeError(f"call a Function as {type(self).__name__}.apply(...)")

    @classmethod
    def apply(cls, *args: Any) -> Any:
        """Run `forward`, and record it as one op."""
        inputs = [x._history() if isinstance(x, Tensor) else None for x in args]
        ctx = FunctionCtx(tuple(node is not None for node in inputs))
        with no_grad():
            if cls.setup_context is Function.setup_context:
                result = cls.forward(ctx, *args)
            else:
                result = cls.forward(*args)
                cls.setup_context(ctx, args, result)
        outputs = result if isinstance(result, tuple) else (result,)
        if mode.enabled and any(inputs):
            outputs = _Call(cls, ctx, inputs).record(args, outputs)
        else:  # an input that comes back must not bring its history
            tracked = {y for y in outputs if isinstance(y, Tensor) and y.requires_grad}
            cut = {id(y): y.detach() for y in tracked - set(ctx._dirty)}
            outputs = tuple(cut.get(id(y), y) for y in outputs)
        return outputs if isinstance(result, tuple) else outputs[0]


class _Call:
    """One use of a Function. Its own nodes point to it, so it points to them only weakly."""

    def __init__(self, function: type[Function], ctx: FunctionCtx, inputs: list[Node | None]):
        self.function, self.name, self.ctx, self.inputs = function, function.__name__, ctx, inputs
        self.output_nodes: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()

    def record(self, args: tuple[Any, ...], outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        ctx, results = self.ctx, list(outputs)
        self.is_tensor = [isinstance(x, Tensor) for x in args]
        self.layouts = [
            (y.shape, y._array.dtype) if isinstance(y, Tensor) else None for y in outputs
        ]
        tracked = {
            id(y): i
            for i, y in enumerate(outputs)
            if isinstance(y, Tensor) and y.is_floating_point() and y not in set(ctx._constant)
        }
        saved, dirty = ctx.saved_tensors, set(ctx._dirty)
        ctx.saved_tensors = ctx._constant = ctx._dirty = ()
        # The history of each saved tensor: an output's position, or any other tensor's node.
        self.histories = [x if x is None else tracked.get(id(x), x._history()) for x in saved]
        arrays = [x if x is None else x._array.copy() if x in dirty else settle(x) for x in saved]

        self.rules = [
            Rule(i, FORMULA, partial(_take, i))
            for i, is_tensor in enumerate(self.is_tensor)
            if is_tensor
        ]
        edges = [(node, rule, ()) for rule in self.rules if (node := self.inputs[rule.position])]
        spread = Node(self.name, (), _Bundle.dtype, edges)
        run = Rule(0, FORMULA, self.run)
        run.holds_arrays = bool(arrays)
        gather = Node(self.name, (), _Bundle.dtype, [(spread, run, arrays)])
        self.gather = weakref.ref(gather)

        memory = {id(owner(x._array)) for x in args if isinstance(x, Tensor)}
        for i, y in enumerate(outputs):
            if id(y) in tracked:
                # Shared memory is copied, or a write to one tensor would bypass the other.
                array = y._array.copy() if id(owner(y._array)) in memory else settle(y)
                memory.add(id(owner(y._array)))
                results[i] = Tensor._wrap(array, self.output_node(tracked[id(y)]))
                notify(self.name, self.rules, args, results[i])
                if y in dirty:
                    results[i] = update(y, results[i])
            elif isinstance(y, Tensor):
                results[i] = y.detach()
        return tuple(results)

    def output_node(self, i: int) -> Node:
        if (node := self.output_nodes.get(i)) is None:
            gather: Any = self.gather()
            layout: Any = self.layouts[i]
            edge = (gather, Rule(i, FORMULA, lambda g: _Bundle({i: g})), ())
            node = self.output_nodes[i] = Node(self.name, tuple(layout[0]), layout[1], [edge])
        return node

    def run(self, bundle: _Bundle, *arrays: Array | None) -> _Bundle:
        finish_background()  # the user's code may change the arrays that a late share reads
        gradients: list[Tensor | None] = []
        for i, layout in enumerate(self.layouts):
            if i in bundle:  # a copy, which the user's code is free to change
                g = bundle[i]
                gradients.append(copy_of(g) if isinstance(g, Tensor) else Tensor._wrap(copy_of(g)))
            else:
                wanted = layout and self.ctx._materialize
                gradients.append(Tensor._wrap(np.zeros(*layout)) if layout and wanted else None)
        nodes = [self.output_node(h) if isinstance(h, int) else h for h in self.histories]
        self.ctx.saved_tensors = tuple(
            None if array is None else Tensor._wrap(array, node)
            for array, node in zip(arrays, nodes, strict=True)
        )
        try:
            results = self.function.backward(self.ctx, *gradients)
        finally:
            self.ctx.saved_tensors = ()
        return self.checked(results if isinstance(results, (tuple, list)) else (results,))

    def checked(self, results: Any) -> _Bundle:
        count = len(self.inputs)
        if len(results) < count or any(g is not None for g in results[count:]):
            raise RuntimeError(
                f"{self.name}.backward returned {len(results)} gradients, but forward took {count} "
                "inputs. Return one for each input, with None where it needs none"
            )
        bundle = _Bundle()
        for i, (g, node) in enumerate(zip(results, self.inputs, strict=False)):
            if g is not None and not self.is_tensor[i]:
                raise RuntimeError(
                    f"{self.name}.backward returned a gradient for input {i}, which is no tensor. "
                    "Return None for it, and keep the order of forward's inputs"
                )
            if g is None or node is None:
                continue
            if not isinstance(g, Tensor):
                raise TypeError(f"{self.name}.backward returned a {type(g).__name__} for input {i}")
            sizes = zip(node.shape[::-1], g.shape[::-1], strict=False)
            if g.ndim < len(node.shape) or any(own not in (1, got) for own, got in sizes):
                raise RuntimeError(
                    f"{self.name}.backward returned a gradient of shape {tuple(g.shape)} for input "
                    f"{i}, which has shape {node.shape}"
                )
            bundle[i] = g if mode.enabled else g._array.view()  # a view counts as borrowed
        return bundle


def _take(position: int, bundle: _Bundle) -> Value:
    return bundle.get(position)
