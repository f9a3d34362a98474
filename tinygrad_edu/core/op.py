"""An op: a function of arrays with a derivative rule for each input. Calling it records a node."""

import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, overload

import numpy as np
from numpy import ndarray

from .arrays import Value, quiet
from .grad_mode import mode
from .node import Node
from .rule import Edits, Rule
from .tracked import Tracked
from .watching import notify, watchers

T = TypeVar("T", bound=Tracked)


class ShapeError(RuntimeError):
    """An op cannot work on arguments of these shapes or types."""


class Op(Protocol):
    """What `op` returns."""

    rules: list[Rule]
    in_place: "Op"  # only for an `edit`

    def rule(
        self, wrt: str, formula: str, derivative: Callable[..., Value], edits: Edits = None
    ) -> None:
        """Give the gradient of the input named `wrt`. See `Rule`."""

    @overload
    def __call__(self, x: T, /, *args: Value) -> T: ...
    @overload
    def __call__(self, *args: Value) -> Value: ...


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
    return _with_rules(forward, forward, [])


def edit(change: Callable[..., Value]) -> Op:
    """An op that changes some elements of its first input, and is defined by that change.

    Calling it edits a copy. Its `in_place` edits the input's own memory, with the same rules.
    """
    result = _with_rules(change, lambda x, *args: change(np.array(x, order="C"), *args), [])
    result.in_place = _with_rules(change, change, result.rules)
    return result


def _with_rules(named: Callable[..., Value], forward: Any, rules: list[Rule]) -> Op:
    apply: Any = functools.wraps(named)(recorded(named.__name__, forward, rules))
    apply.rules = rules
    apply.rule = lambda *args, **kwargs: rules.append(Rule.of(named, *args, **kwargs))
    return apply  # type: ignore[no-any-return]


def recorded(name: str, forward: Callable[..., Value], rules: list[Rule]) -> Callable[..., Value]:
    """`forward`, extended to tensors. Every op that a program runs comes through here."""

    def apply(*args: Value) -> Value:
        tensor = None
        values: list[Value] = []
        inputs: list[Node | None] = []
        for arg in args:
            if isinstance(arg, Tracked):
                tensor = arg
                values.append(arg._array)
                inputs.append(arg._node if arg._base is None else arg._history())
            else:
                values.append(arg)
                inputs.append(None)
        if tensor is None:
            return forward(*args)

        try:
            out = quiet().run(forward, *values)
        except (ValueError, TypeError) as error:
            raise ShapeError(_explain(name, values, error)) from None
        if type(out) is not ndarray:
            out = np.asarray(out)  # NumPy gives a scalar for a 0-d result

        node = None
        if mode.enabled:
            values.append(out)
            edges = []  # one to each input that needs a gradient, with what its rule reads
            for rule in rules:
                parent = inputs[rule.position]
                if parent is not None:
                    edges.append((parent, rule, rule.pick(values)))
            if edges:
                node = Node(name, out.shape, out.dtype, edges, inputs)
        result = tensor._wrap(out, node)
        if out.ndim > 3:  # NumPy passes a layout on
            result._is_packed = any(getattr(arg, "_is_packed", False) for arg in args)
        if watchers:
            notify(name, rules, args, result)
        return result

    return apply


def _explain(name: str, values: list[Value], error: Exception) -> str:
    arrays = [value for value in values if isinstance(value, ndarray)]
    given = " and ".join(f"{array.dtype} of shape {array.shape}" for array in arrays[:4])
    cause = str(error).strip()
    if "broadcast" in cause:
        cause = "the shapes do not broadcast. From the right, sizes must be equal or 1"
    return f"{name} got {given}: {cause}"
