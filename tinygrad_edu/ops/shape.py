"""Ops that move elements without changing them. Each rule moves the gradient back."""

import itertools
from collections.abc import Iterable
from operator import itemgetter
from typing import Literal

import numpy as np

from ..core.arrays import Array, Axes, Shape, Value, inverse
from ..core.op import op, recorded
from ..core.rule import Rule


def layout_of(x: Array) -> Literal["C", "K"]:
    """The order for a copy of x. NumPy's "K" keeps a layout, but would transpose an expanded x."""
    return "C" if 0 in x.strides and 0 in x.squeeze().strides else "K"


@op
def reshape(x: Array, size: Shape) -> Value:
    return x.reshape(size)


reshape.rule("x", "g, in the shape of x", lambda g, shape: reshape(g, shape))


@op
def permute(x: Array, order: Axes) -> Value:
    return x.transpose(order)


permute.rule("x", "g, with the axes put back", lambda g, order: permute(g, inverse(order)))


@op
def expand(x: Array, size: Shape) -> Value:
    return np.broadcast_to(x, size)


expand.rule("x", "g, summed over the copies", lambda g: g)  # the engine undoes broadcasts


@op
def flip(x: Array, axes: Axes) -> Value:
    steps = [slice(None, None, -1 if axis in axes else 1) for axis in range(x.ndim)]
    return np.array(x[tuple(steps)], order=layout_of(x))


flip.rule("x", "g, flipped", lambda g, axes: flip(g, axes))


def cat(axis: int, *parts: Value) -> Value:
    stops = list(itertools.accumulate(part.shape[axis] for part in parts))
    places = map(slice, [0, *stops], stops)
    return _join("cat", lambda *arrays: np.concatenate(arrays, axis), axis, parts, places)


def stack(axis: int, *parts: Value) -> Value:
    def forward(*arrays: Array) -> Array:
        joined = np.array(arrays)  # much faster than np.stack for many small parts
        return np.ascontiguousarray(np.moveaxis(joined, 0, axis)) if axis else joined

    return _join("stack", forward, axis, parts, range(len(parts)))


def _join(name: str, forward: Value, axis: int, parts: Value, places: Iterable[Value]) -> Value:
    """These ops take any number of inputs, so each call makes its rules: one slice of g apiece."""
    before = (slice(None),) * axis
    rules = [
        Rule(position, "its own slice of g", itemgetter((*before, place)))
        for position, place in enumerate(places)
    ]
    return recorded(name, forward, rules)(*parts)
