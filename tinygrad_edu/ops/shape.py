"""Ops that move or copy elements without changing them. Each rule moves the gradient back."""

import itertools
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Literal

import numpy as np

from ..core.arrays import Array, Axes, Shape, Value, inverse
from ..core.dtypes import NumpyType
from ..core.op import Op, in_place, op, without_gradient
from ..core.rule import Rule
from ..kernels import empty, fused


def layout_of(x: Array) -> Literal["C", "K"]:
    """The order for a copy of x. NumPy's "K" keeps a layout, but would transpose an expanded x."""
    return "C" if x.flags.c_contiguous or 0 in x.squeeze().strides else "K"


@fused
def overwrite(target: Array, values: Value) -> None:
    target[...] = values


write = in_place(1)(overwrite)


def filled(shape: Shape, value: float, dtype: NumpyType) -> Array:
    out = empty(shape, dtype)
    overwrite(out, value)
    return out


@op
def copy(x: Array, dtype: NumpyType, order: str) -> Value:
    """x with this dtype: row after row for the order "C", and laid out as it is for "K"."""
    is_row_major = order == "C" or layout_of(x) == "C"
    out = empty(x.shape, dtype, like=x) if is_row_major else np.empty_like(x, dtype)
    overwrite(out, x)
    return out


copy.rule("x", "g", lambda g: g)


@without_gradient
def detach(x: Array) -> Value:
    return x


@op
def reshape(x: Array, size: Shape) -> Value:
    return x.reshape(size)


reshape.rule("x", "g, in the shape of x", lambda g, shape: g.reshape(shape))


@op
def permute(x: Array, order: Axes) -> Value:
    return x.transpose(order)


permute.rule("x", "g, with the axes put back", lambda g, order: g.transpose(inverse(order)))


@op
def expand(x: Array, size: Shape) -> Value:
    return np.broadcast_to(x, size)


expand.rule("x", "g, summed over the copies", lambda g: g)  # the engine undoes broadcasts


@op
def flip(x: Array, axes: Axes) -> Value:
    return copy(np.flip(x, axes)[...], x.dtype, layout_of(x))


flip.rule("x", "g, flipped", lambda g, axes: flip(g, axes))


def cat(axis: int, *parts: Value) -> Value:
    stops = list(itertools.accumulate(part.shape[axis] for part in parts))
    places = map(slice, [0, *stops], stops)
    return _joining("cat", lambda *arrays: np.concatenate(arrays, axis), axis, places)(*parts)


def stack(axis: int, *parts: Value) -> Value:
    def forward(*arrays: Array) -> Array:
        first = arrays[0]
        out = empty((*first.shape[:axis], len(arrays), *first.shape[axis:]), first.dtype, first)
        layers = np.moveaxis(out, axis, 0)
        for i, array in enumerate(arrays):
            layers[i] = array
        return out

    return _joining("stack", forward, axis, range(len(parts)))(*parts)


def _joining(name: str, forward: Callable[..., Array], axis: int, places: Iterable[Value]) -> Op:
    """These ops take any number of inputs, so each call makes its rules: one slice of g apiece."""
    joining, before = Op(forward, name), (slice(None),) * axis
    for position, place in enumerate(places):
        joining.rules[position] = Rule(position, "its own slice of g", itemgetter((*before, place)))
    return joining
