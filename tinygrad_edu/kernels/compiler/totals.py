"""The running value of a fold, in each lane of a vector."""

import math
import operator
from collections.abc import Callable

from .ir import Type, Value, Variable, convert, shuffle, splat
from .steps import cast, maximum, minimum

# Rounding error grows with the number of terms that are added one after another. So a sum is made
# of short runs, and those are added in float64.
RUN = 32

# How each fold takes in a term, and its value before the first.
FOLDING: dict[str, tuple[Callable[[Value, Value], Value], float]] = {
    "sum": (operator.add, 0),
    "mean": (operator.add, 0),
    "max": (maximum, -math.inf),
    "min": (minimum, math.inf),
}


class Total:
    def __init__(self, op: str, type: Type) -> None:
        self.op, (self.combine, self.neutral) = op, FOLDING[op]
        self.run = Variable(self.neutral, type)
        self.runs = Variable(0, Type("double", type.lanes)) if op in ("sum", "mean") else None

    def take(self, term: Value) -> None:
        self.run.set(self.combine(term, self.run.get()))

    def end_run(self) -> None:
        if self.runs:
            self.runs.set(self.runs.get() + cast(self.run.get(), "double"))
            self.run.set(0)

    def result(self, joins_lanes: bool, terms: Value) -> Value:
        self.end_run()
        x = (self.runs or self.run).get()
        while joins_lanes and (half := x.type.lanes // 2):
            x = self.combine(shuffle(x, x, range(half)), shuffle(x, x, range(half, 2 * half)))
        if self.op == "mean":
            x /= splat(convert("sitofp", terms, Type("double")), x.type.lanes)
        return cast(x, self.run.type.scalar)
