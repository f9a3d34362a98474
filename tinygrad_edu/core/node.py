"""The graph. A node points back to the nodes of its inputs and never forward, so no cycles form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .arrays import Shape, Value
from .dtypes import NumpyType
from .memory import tick
from .rule import Rule

# An input's node, the rule that leads there, and the values saved for that rule.
Edge: TypeAlias = tuple["Node", Rule, Sequence[Value]]


class Node:
    """One tensor's place in the graph: the op that made it, and an edge to each input that needs
    a gradient. A leaf has no edges. Users meet a node as `tensor.grad_fn`."""

    __slots__ = ("__weakref__", "dtype", "edges", "hooks", "inputs", "op", "owner", "shape", "time")

    def __init__(
        self,
        op: str | None,
        shape: Shape,
        dtype: NumpyType,
        edges: Sequence[Edge] = (),
        inputs: Sequence[Node | None] = (),
    ) -> None:
        self.op = op  # None for a leaf
        self.shape = shape
        self.dtype = dtype
        self.edges: Sequence[Edge] | None = edges  # None once backward has freed what they saved
        self.inputs = inputs  # the node of each argument, for differentiating the rules again
        self.time = tick()
        self.owner: Callable[[], Any] | None = None  # weakly, the tensor whose `.grad` to fill
        self.hooks: dict[Any, Callable[[Any], Any]] | None = None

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
