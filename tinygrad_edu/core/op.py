"""An op: a function of arrays with a derivative rule for each input. Calling it records a node."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TypeVar, overload

import numpy as np

from .arrays import Array, Value, quiet
from .grad_mode import mode
from .memory import note_write
from .node import Node
from .rule import Rule
from .tracked import Tracked
from .watching import notify, watchers

T = TypeVar("T", bound=Tracked)


class ShapeError(RuntimeError):
    """An op cannot work on arguments of these shapes or types."""


class Op:
    """A function of arrays, extended to tensors. Every op of a program comes through here."""

    def __init__(self, forward: Callable[..., Value], name: str | None = None) -> None:
        self.forward = forward
        self.name = name or forward.__name__
        self.rules: dict[int, Rule | None] = {}  # by the input's position. None for a constant.
        self.has_gradient = True

    def rule(self, wrt: str, formula: str, derivative: Callable[..., Value]) -> None:
        """Give the derivative for the input named `wrt`. See `Rule`."""
        rule = Rule(self._position(wrt), formula, derivative)
        rule.read_by_name(self._argument_names())
        self.rules[rule.position] = rule

    def constant(self, *names: str) -> None:
        """Say that these inputs get no gradient, even if they require one."""
        for name in names:
            self.rules[self._position(name)] = None

    @overload
    def __call__(self, x: T, /, *args: Value) -> T: ...
    @overload
    def __call__(self, *args: Value) -> Value: ...

    def __call__(self, *args: Value) -> Value:
        tensor = None
        values = list(args)  # with each tensor replaced by its array
        parents = {}  # the node of each input that needs a gradient
        for position, arg in enumerate(args):
            if isinstance(arg, Tracked):
                tensor, values[position] = arg, arg._array
                if self.has_gradient and (parent := arg._history()):
                    parents[position] = parent
        if tensor is None:
            return self.forward(*args)

        try:
            out = np.asarray(quiet().run(self.forward, *values))
        except (ValueError, TypeError) as error:
            raise ShapeError(self._explain(values, error)) from None

        node = None
        if parents and mode.enabled:
            node = self._record(parents, values, out)
        result = tensor._wrap(out, node)
        if watchers:
            notify(self, args, result)
        return result

    def _record(self, parents: dict[int, Node], values: list[Value], out: Array) -> Node | None:
        edges = []
        for position, parent in parents.items():
            if position not in self.rules:
                raise RuntimeError(self._explain_missing_rule(position))
            if rule := self.rules[position]:
                edges.append((parent, rule, rule.save(values, out)))
        return Node(self.name, out.shape, out.dtype, edges) if edges else None

    def _argument_names(self) -> list[str]:
        return list(inspect.signature(self.forward).parameters)

    def _position(self, name: str) -> int:
        if name not in (names := self._argument_names()):
            raise TypeError(f"`{self.name}` has no input {name!r}. Its inputs are {names}")
        return names.index(name)

    def _explain_missing_rule(self, position: int) -> str:
        name = self._argument_names()[: position + 1][-1]
        return (
            f"`{self.name}` has no rule for its input {name!r}, which requires grad. Give one with "
            f'{self.name}.rule("{name}", ...), or say {self.name}.constant("{name}")'
        )

    def _explain(self, values: list[Value], error: Exception) -> str:
        arrays = [value for value in values if isinstance(value, np.ndarray)]
        given = " and ".join(f"{array.dtype} of shape {array.shape}" for array in arrays[:4])
        cause = str(error).strip()
        if "broadcast" in cause:
            cause = "the shapes do not broadcast. From the right, sizes must be equal or 1"
        return f"{self.name} got {given}: {cause}"

    def __repr__(self) -> str:
        return f"<op {self.name}>"


def op(forward: Callable[..., Value]) -> Op:
    """Turn a pure function of arrays into an op. On bare arrays the op is just that function.

    >>> @op
    ... def cube(x):
    ...     return x * x * x
    >>> cube.rule("x", "g · 3x²", lambda g, x: g * 3 * x * x)
    >>> x = tg.tensor(2.0, requires_grad=True)
    >>> cube(x).backward()
    >>> x.grad
    tensor(12.)
    """
    result = Op(forward)
    functools.update_wrapper(result, forward, updated=())
    return result


def without_gradient(forward: Callable[..., Value]) -> Op:
    """An op whose inputs are all constants: a comparison, a search or a random draw."""
    result = Op(forward)
    result.has_gradient = False
    return result


class Update(Op):
    """An op that changes its first `count` inputs in place, as an optimiser does, and returns the
    first. It has no gradient."""

    def __init__(self, change: Callable[..., None], count: int) -> None:
        super().__init__(change)
        self.count, self.has_gradient = count, False

    def __call__(self, *args: Value) -> Value:
        values = [arg._array if isinstance(arg, Tracked) else arg for arg in args]
        for array in values[: self.count]:
            if array is not None:
                note_write(array)
        quiet().run(self.forward, *values)
        if watchers:
            notify(self, args, args[0])
        return args[0]


def in_place(count: int) -> Callable[[Callable[..., None]], Update]:
    return functools.partial(Update, count=count)
