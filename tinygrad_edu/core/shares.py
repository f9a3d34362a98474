"""The bookkeeping around a rule, so that the rule holds only its mathematics."""

from collections.abc import Sequence

import numpy as np

from ..kernels import fused
from . import sharing
from .arrays import Axes, Shape, Value
from .dtypes import NumpyType
from .node import Node
from .rule import OUT, Rule
from .tracked import Tracked


def fit(share: Value, node: Node) -> Value:
    """Give a share its node's shape and dtype. Broadcasting used each element many times, so the
    share is summed over the axes that it added or stretched."""
    if share.shape != node.shape:
        added = share.ndim - len(node.shape)
        axes = []
        for axis, size in enumerate(share.shape):
            if size != 1 and (axis < added or node.shape[axis - added] == 1):
                axes.append(axis)
        share = (total(share, tuple(axes)) if axes else share).reshape(node.shape)
    return share if share.dtype == node.dtype else cast(share, node.dtype)


@fused
def total(x: Value, axes: Axes) -> Value:
    return x.sum(axes, keepdims=True)


@fused
def cast(x: Value, dtype: NumpyType) -> Value:
    return x.astype(dtype)


@fused
def plus(earlier: Value, share: Value) -> Value:
    return earlier + share


class Sparse:
    """A share that touches few elements, and knows how to add itself to another.

    Reading one row of x gives x a share that is 0 in every other row. If a loop over the rows
    spelled out those zeros, its backward pass would take quadratic time.
    """

    __array_ufunc__ = None  # so that NumPy leaves `array + sparse` to us
    shape: Shape
    dtype: NumpyType

    def whole(self) -> Value:
        """The share as an ordinary array."""
        raise NotImplementedError

    def for_rules_of(self, node: Node) -> Value:
        """What the rules of `node` get for `g`."""
        return self.whole()


def whole(g: Value) -> Value:
    return g.whole() if isinstance(g, Sparse) else g


def run_hooks(node: Node, g: Value) -> Value:
    for hook in list((node.hooks or {}).values()):
        g = hook(g)
        sharing.unchanged.clear()
    return g


def with_history(saved: Sequence[Value], rule: Rule, node: Node, like: Tracked) -> list[Value]:
    """The saved arrays, each joined again to the node of the tensor that it came from."""
    origins = {each.position: parent for parent, each, _ in node.edges or ()} | {OUT: node}
    values = list(saved)
    for i, position in enumerate(rule.reads.values()):
        if isinstance(values[i], np.ndarray):
            values[i] = like._wrap(values[i], origins.get(position))
    return values
