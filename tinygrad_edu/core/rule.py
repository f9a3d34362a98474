"""A derivative rule, and which values it needs to have saved."""

import inspect
from collections.abc import Callable, Sequence

from numpy import ndarray

from . import sharing
from .arrays import Value

OUT, SHAPE = -1, -2  # what a rule may read besides the op's arguments, which count from 0


class Rule:
    """How the gradient `g` of an op's result becomes one input's share of it.

    After `g`, the derivative's parameters name what it reads, and a node saves nothing else: any
    argument of the op, `out` for the result, or `shape` for the shape of the rule's own input.
    """

    def __init__(self, position: int, formula: str, derivative: Callable[..., Value]) -> None:
        self.position = position  # of its input, among the op's arguments
        self.formula = formula  # for people to read
        self.derivative = derivative
        self.reads: dict[str, int] = {}  # the position of each value that it reads, by name
        self.reads_from: int | None = None  # where the op's `*arguments` start, if it reads those

    def read_by_name(self, arguments: Sequence[str]) -> None:
        """Find the derivative's parameters among the names of the op's arguments."""
        positions = {name: i for i, name in enumerate(arguments)} | {"out": OUT, "shape": SHAPE}
        _, *parameters = inspect.signature(self.derivative).parameters.values()
        for parameter in parameters:
            if parameter.name not in positions:
                raise TypeError(f"a rule may read {list(positions)}, but not {parameter.name!r}")
            if parameter.kind is parameter.VAR_POSITIONAL:
                self.reads_from = positions[parameter.name]
            else:
                self.reads[parameter.name] = positions[parameter.name]

    def save(self, arguments: Sequence[Value], out: Value) -> list[Value]:
        """What the derivative will be called with, after `g`."""
        saved = []
        for position in self.reads.values():
            if position == OUT:
                saved.append(out)
            elif position == SHAPE:
                saved.append(arguments[self.position].shape)
            else:
                saved.append(arguments[position])
        if self.reads_from is not None:
            saved += arguments[self.reads_from :]
        if sharing.loans:  # some tensor shares its memory with NumPy
            return [sharing.safe_to_save(x) if type(x) is ndarray else x for x in saved]
        return saved
