"""A derivative rule, and which values it needs to have saved."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Literal, TypeAlias

from .arrays import Array, Value

Edits: TypeAlias = Literal["g", "total"] | None
OUT, SHAPE = -1, -2  # what a rule may read besides the op's arguments, which count from 0


class Rule:
    """How the gradient `g` of an op's result becomes the gradient of one of its inputs.

    After `g`, the derivative's parameters name what it reads, and a node saves nothing else: any
    argument of the op, `out` for the result, or `shape` for the shape of the rule's own input.
    Written with operators and other ops, one rule serves arrays and Tensors alike.

    A rule that touches only a few elements may work in place, which keeps a loop of such ops
    linear in time. With `edits="g"` it gets a `g` that it may change. With `edits="total"` it
    gets `(g, total, ...)` and adds into `total`, the input's gradient so far.
    """

    __slots__ = (
        "derivative", "edits", "formula", "holds_arrays", "pick", "position", "read_names", "reads"
    )  # fmt: skip

    def __init__(self, position: int, formula: str, derivative: Callable[..., Value]) -> None:
        """A rule that reads nothing but `g`."""
        self.position = position  # of its input, among the op's arguments
        self.formula = formula
        self.derivative = derivative
        self.edits: Edits = None
        self.read_names: Sequence[str] = ()
        self.reads: Sequence[int] = ()  # their positions
        self.pick: Callable[[list[Value]], Sequence[Value]] = _NOTHING  # from [*arguments, out]
        self.holds_arrays = False

    @staticmethod
    def of(
        forward: Callable[..., Value],
        wrt: str,
        formula: str,
        derivative: Callable[..., Value],
        edits: Edits = None,
    ) -> Rule:
        arguments = list(inspect.signature(forward).parameters)
        names = [
            name for name in inspect.signature(derivative).parameters if name not in ("g", edits)
        ]
        positions = {name: i for i, name in enumerate(arguments)} | {"out": OUT, "shape": SHAPE}
        types = forward.__annotations__ | {"shape": tuple}

        rule = Rule(positions[wrt], formula, derivative)
        rule.edits, rule.read_names = edits, names
        rule.reads = [positions[name] for name in names]
        rule.pick = _picker(rule.reads, rule.position)
        rule.holds_arrays = any(types.get(name, Array) in (Array, Value) for name in names)
        return rule


_NOTHING = itemgetter(slice(0))


def _picker(reads: Sequence[int], own: int) -> Callable[[list[Value]], Sequence[Value]]:
    if SHAPE in reads:
        return lambda values: [values[own].shape if i == SHAPE else values[i] for i in reads]
    if len(reads) == 1:  # a slice, because itemgetter(i) gives a bare value and not a sequence
        return itemgetter(slice(reads[0], reads[0] + 1 or None))
    return itemgetter(*reads) if reads else _NOTHING
