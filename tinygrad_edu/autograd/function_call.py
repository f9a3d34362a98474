"""How one call of a user's `Function` is put into the graph.

The engine knows only nodes with one result and a rule for each input, so a call is several nodes:
each output -> `gather`, which runs `backward` -> `spread`, which hands out its results -> inputs.
"""

from __future__ import annotations

import weakref
from functools import partial
from typing import Any

import numpy as np

from ..core import sharing
from ..core.arrays import Array, Shape, Value
from ..core.dtypes import NumpyType
from ..core.memory import block_of
from ..core.node import Node
from ..core.op import Op
from ..core.rule import Rule
from ..core.watching import notify
from ..tensors.gradients import copy_for_user, copy_for_walk
from ..tensors.mutation import update
from ..tensors.tensor import Tensor
from .context import FunctionCtx

FORMULA = "its own backward()"


class _Bundle(dict[int, Value]):
    """Gradients by position, which the walk carries as if they were one."""

    shape, dtype = (), np.dtype(object)

    def __add__(self, other: _Bundle) -> _Bundle:
        added = {i: self[i] + g for i, g in other.items() if i in self}
        return _Bundle(self | other | added)


class FunctionCall:
    """One use of a Function. Its own nodes point to it, so it points to them only weakly."""

    def __init__(self, function: Any, ctx: FunctionCtx, inputs: list[Node | None]):
        self.function, self.name, self.ctx, self.inputs = function, function.__name__, ctx, inputs
        self.output_nodes: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()
        self.output_types: dict[int, tuple[Shape, NumpyType]] = {}  # of those that are tensors
        # The history of each saved tensor: an output's position, or any other tensor's node.
        self.saved_histories: list[int | Node | None] = []

    def record(self, args: tuple[Any, ...], outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        """The outputs, each with a history that leads through `run` to the inputs."""
        ctx = self.ctx
        saved, constant, dirty = ctx.saved_tensors, set(ctx._constant), set(ctx._dirty)
        ctx.saved_tensors = ctx._constant = ctx._dirty = ()  # they would form cycles
        self.is_tensor = [isinstance(x, Tensor) for x in args]
        self.output_count = len(outputs)
        positions: dict[Tensor, int] = {}  # of the outputs that have a gradient
        for i, y in enumerate(outputs):
            if isinstance(y, Tensor):
                self.output_types[i] = y._array.shape, y._array.dtype
                if y.is_floating_point() and y not in constant:
                    positions[y] = i

        arrays: list[Array | None] = []
        for x in saved:
            if x is None:
                self.saved_histories.append(None)
                arrays.append(None)
            else:
                self.saved_histories.append(positions.get(x, x._history()))
                arrays.append(x._array.copy() if x in dirty else sharing.safe_to_save(x._array))
        rules = [Rule(i, FORMULA, partial(_take, i)) for i in range(len(args)) if self.is_tensor[i]]
        as_op = Op(self.function.apply, self.name)  # for those who watch
        as_op.rules = {rule.position: rule for rule in rules}
        gather = self.gather_node(rules, arrays)
        self.gather = weakref.ref(gather)

        results = list(outputs)
        memory = {id(block_of(x._array)) for x in args if isinstance(x, Tensor)}
        for i in self.output_types:
            y = outputs[i]
            if y not in positions:
                results[i] = y.detach()
                continue
            # Shared memory is copied, or a write to one tensor would bypass the other.
            array = y._array.copy() if id(block_of(y._array)) in memory else y._array
            memory.add(id(block_of(y._array)))
            result = Tensor._wrap(array, self.output_node(positions[y]))
            notify(as_op, args, result)
            results[i] = update(y, result) if y in dirty else result
        return tuple(results)

    def gather_node(self, rules: list[Rule], saved: list[Array | None]) -> Node:
        """The node that runs `backward`, and behind it the one that spreads the results."""
        edges = []
        for rule in rules:
            if (parent := self.inputs[rule.position]) is not None:
                edges.append((parent, rule, ()))
        spread = Node(self.name, _Bundle.shape, _Bundle.dtype, edges)
        run = Rule(0, FORMULA, self.run)
        return Node(self.name, _Bundle.shape, _Bundle.dtype, [(spread, run, saved)])

    def output_node(self, i: int) -> Node:
        if (node := self.output_nodes.get(i)) is None:
            gather: Any = self.gather()
            shape, dtype = self.output_types[i]
            edge = (gather, Rule(i, FORMULA, lambda g: _Bundle({i: g})), ())
            node = self.output_nodes[i] = Node(self.name, shape, dtype, [edge])
        return node

    def run(self, bundle: _Bundle, *saved: Array | None) -> _Bundle:
        """From the gradients of the outputs to those of the inputs, by the user's `backward`."""
        gradients = [self.output_gradient(i, bundle) for i in range(self.output_count)]
        self.ctx.saved_tensors = tuple(map(self.saved_tensor, saved, self.saved_histories))
        try:
            results = self.function.backward(self.ctx, *gradients)
        finally:
            self.ctx.saved_tensors = ()
            sharing.unchanged.clear()
        return self.checked(results if isinstance(results, (tuple, list)) else (results,))

    def output_gradient(self, i: int, bundle: _Bundle) -> Tensor | None:
        if i in bundle:
            return copy_for_user(bundle[i], Tensor._wrap)
        if i in self.output_types and self.ctx._materialize:
            shape, dtype = self.output_types[i]
            return Tensor._wrap(np.zeros(shape, dtype))
        return None

    def saved_tensor(self, array: Array | None, history: int | Node | None) -> Tensor | None:
        if array is None:
            return None
        node = self.output_node(history) if isinstance(history, int) else history
        return Tensor._wrap(array, node)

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
            if not _broadcasts_to(node.shape, g.shape):
                raise RuntimeError(
                    f"{self.name}.backward returned a gradient of shape {tuple(g.shape)} for input "
                    f"{i}, which has shape {node.shape}"
                )
            bundle[i] = copy_for_walk(g)
        return bundle


def _take(position: int, bundle: _Bundle) -> Value:
    return bundle.get(position)


def _broadcasts_to(small: Shape, large: Shape) -> bool:
    sizes = zip(reversed(small), reversed(large), strict=False)
    return len(small) <= len(large) and all(own in (1, other) for own, other in sizes)
