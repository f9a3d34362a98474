"""Making a share of a gradient fit its node. A gradient is an array, or else a Tensor."""

import functools
from typing import Any

import numpy as np

from .arrays import Axes, Shape, Value
from .dtypes import BY_NUMPY
from .node import Node
from .tracked import Tracked
from .tuning.late import Late, ready
from .tuning.summation import add_up


def fit(share: Value, node: Node) -> Value:
    """Give a gradient its node's shape and dtype. Broadcasting used each element many times, so
    the gradient is summed over the axes that it added or stretched."""
    if type(share) is Late:
        share = ready(share)
    if share.dtype is node.dtype and share.shape == (1, *node.shape):  # a batch of one
        return share[0].copy()
    if isinstance(share, Tracked):
        tensor: Any = share
        if axes := _broadcast_axes(tensor.shape, node.shape):
            tensor = tensor.sum(axes)
        return tensor.reshape(node.shape).to(BY_NUMPY[node.dtype])
    if axes := _broadcast_axes(share.shape, node.shape):
        share = add_up(share, axes)
    if share.shape != node.shape:
        share = share.reshape(node.shape)
    return share.astype(node.dtype, copy=False)


@functools.lru_cache(maxsize=256)
def _broadcast_axes(large: Shape, small: Shape) -> Axes:
    padded = (1,) * (len(large) - len(small)) + tuple(small)
    return tuple([axis for axis, size in enumerate(large) if size != padded[axis]])


def copy_of(g: Value) -> Value:
    return g.contiguous().clone() if hasattr(g, "clone") else np.array(g, order="C")


def zeros_for(node: Node, g: Value) -> Value:
    """A zero gradient for `node`: a Tensor if g is one, else an array."""
    zeros = np.zeros(node.shape, node.dtype)
    return g._wrap(zeros) if isinstance(g, Tracked) else zeros
