"""The graph. A node points back to the nodes of its inputs and never forward, so no cycles form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy import ndarray

from . import memory, sharing
from .arrays import Shape, Value
from .dtypes import NumpyType
from .rule import Rule

# An input's node, the rule that leads there, and the values saved for that rule.
Edge: TypeAlias = tuple["Node", Rule, Sequence[Value]]


class Node:
    """One tensor's place in the graph: the op that made it, and an edge to each input that needs
    a gradient. A leaf has no edges. Users meet a node as `tensor.grad_fn`."""

    __slots__ = ("__weakref__", "dtype", "edges", "hooks", "op", "owner", "shape", "time")

    def __init__(
        self, op: str | None, shape: Shape, dtype: NumpyType, edges: Sequence[Edge] = ()
    ) -> None:
        self.op = op  # None for a leaf
        self.shape = shape
        self.dtype = dtype
        self.edges: Sequence[Edge] | None = edges  # None once backward has freed what they saved
        self.time = memory.tick()
        self.owner: Callable[[], Any] | None = None  # weakly, the tensor whose `.grad` to fill
        self.hooks: dict[Any, Callable[[Value], Value]] | None = None

    def checked(self, edges: Sequence[Edge] | None) -> Sequence[Edge]:
        """These edges of the node, if what they saved is still there and still the same."""
        if edges is None:
            raise RuntimeError(_USED_GRAPH.format(op=self.op))
        if edges and memory.latest_write > self.time:
            for array in [x for _, _, saved in edges for x in saved if isinstance(x, ndarray)]:
                if memory.written_since(array, self.time):
                    raise RuntimeError(_CHANGED_VALUE.format(op=self.op, shape=array.shape))
                if sharing.changed_since(array, self.time):
                    raise RuntimeError(_CHANGED_BY_NUMPY.format(op=self.op, shape=array.shape))
        return edges

    def release(self, edges: Sequence[Edge]) -> None:
        """Drop the edges, if they saved data. Those that saved nothing, or only a shape or an axis,
        stay: as in PyTorch, backward can then go through them again."""
        for _, _, saved in edges:
            for value in saved:
                if isinstance(value, (ndarray, float)):
                    self.edges = None
                    return

    @property
    def next_functions(self) -> tuple[tuple[Node, int], ...]:
        """The nodes that its edges lead to, in the form that PyTorch gives them."""
        return tuple((parent, 0) for parent, _, _ in self.edges or ())

    def name(self) -> str:
        if self.op is None:
            return "AccumulateGrad"
        return "".join(word[:1].upper() + word[1:] for word in self.op.split("_")) + "Backward0"

    def __repr__(self) -> str:
        return f"<{self.name()}>"


_USED_GRAPH = (
    "backward reached a `{op}` that an earlier backward has already used and freed. If a tensor "
    "is carried from one step to the next, such as a hidden state or a running total, cut its "
    "history with `state = state.detach()`. To go through one graph twice, pass "
    "retain_graph=True to the first backward."
)
_CHANGED_VALUE = (
    "backward through `{op}` needs a value of shape {shape} that was since modified by an "
    "inplace operation. Write `x = x + y` for `x += y`, or change a `clone()`. If an optimiser "
    "changed it, call backward() before step()."
)
_CHANGED_BY_NUMPY = (
    "backward through `{op}` needs a value of shape {shape} whose memory was since modified "
    "through NumPy. Change `x.numpy().copy()` in place of `x.numpy()`, or write after backward."
)
