"""What a recording holds: a copy of each value, and of each step that backward took."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, quiet
from ..tensors.tensor import Tensor
from .text import numbers, prints_anywhere

MOST_KEPT, MOST_SPELLED = 1000, 12  # elements


class Snapshot:
    """An array as it was. `tensor` has its numbers, or is None if there were over 1,000."""

    def __init__(self, array: Array) -> None:
        self.shape = array.shape
        self.tensor = Tensor._wrap(np.array(array)) if array.size <= MOST_KEPT else None
        self.is_small = array.size <= MOST_SPELLED
        self._range = None if self.is_small else quiet().run(lambda: (array.min(), array.max()))

    def __repr__(self) -> str:
        if self._range is not None:
            low, high = (numbers(np.asarray(end)) for end in self._range)
            return f"{math.prod(self.shape):,} values from {low} to {high}"
        assert self.tensor is not None
        return numbers(self.tensor._array)


@prints_anywhere
@dataclasses.dataclass(eq=False)
class Vertex:
    """A value in the recording."""

    kind: str  # "op", "parameter" (a leaf, or anything older than the recording) or "input"
    name: str
    value: Snapshot
    op: str | None = None
    modules: tuple[str, ...] = ()  # that it lies in, outermost first
    inputs: dict[int, Vertex] = dataclasses.field(default_factory=dict, repr=False)  # by position
    grad: Snapshot | None = None  # from the latest backward that reached it
    is_used: bool = False


@prints_anywhere
class Share(NamedTuple):
    """What one rule sent to one input."""

    to: Vertex
    position: int  # of that input, among the op's arguments
    formula: str
    reads: dict[str, Snapshot]  # the values in the formula
    origins: dict[str, Vertex]  # for those of them that are inputs of the op
    grad: Snapshot
    earlier: Snapshot | None  # what other paths had sent there, if any had
    total: Snapshot


@dataclasses.dataclass(eq=False)
class Step:
    """Backward at one op: the gradient that came in, and the shares that went out."""

    at: Vertex
    grad: Snapshot | None
    is_first: bool  # of a backward pass
    shares: list[Share] = dataclasses.field(default_factory=list)
