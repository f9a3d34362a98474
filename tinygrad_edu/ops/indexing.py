"""Reading, adding to and overwriting the elements that a NumPy index picks.

`index` and `add_at` are each other's derivative. Both `index` and `assign` edit a gradient in
place, so that backward through a loop over the rows of x costs as much as x, not x per row.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from ..core.arrays import Array, Shape, Value
from ..core.op import edit, op
from .selection import keep

Key: TypeAlias = tuple[Any, ...]


def _is_integer_array(part: Any) -> bool:
    return type(part) is np.ndarray and part.dtype.kind != "b"


def _may_repeat(key: Key) -> bool:
    """Only an array of integers can pick one element twice."""
    return any(map(_is_integer_array, key))


@op
def index(x: Array, key: Key) -> Value:
    return x[key]


@edit
def add_at(x: Array, key: Key, values: Array) -> Value:
    if not _may_repeat(key):
        x[key] += values
    elif values.size > 256 and x.flags.c_contiguous and all(map(_is_integer_array, key)):
        # np.add.at is ten times faster on flat arrays.
        row = math.prod(x.shape[len(key) :])
        starts: Value = np.ravel_multi_index(key, x.shape[: len(key)], mode="wrap")
        places = starts if row == 1 else starts[..., None] * row + np.arange(row)
        np.add.at(x.reshape(-1), places.reshape(-1), values.reshape(-1))
    else:
        np.add.at(x, key, values)
    return x


index.rule(
    "x",
    "g, added at the places that were read",
    lambda g, total, key: add_at.in_place(total, key, g),
    edits="total",
)
add_at.rule("x", "g", lambda g: g)
add_at.rule("values", "g at the places added to", lambda g, key: index(g, key))


@edit
def assign(x: Array, key: Key, values: Value) -> Value:
    x[key] = values
    return x


def _survivors(shape: Shape, key: Key) -> Value:
    """Which of the values written stay. Where a place is named twice, the last one does."""
    if not _may_repeat(key):
        return np.True_
    writer = np.empty(shape, np.int64)
    turns = writer[key]
    turns = np.arange(turns.size).reshape(turns.shape)
    writer[key] = turns
    return writer[key] == turns


# In this order: the first rule copies out of g what the second one erases.
assign.rule(
    "values",
    "g at the places written",
    lambda g, key: keep(index(g, key), _survivors(tuple(g.shape), key)),
)
assign.rule(
    "x", "g, with 0 at the places written", lambda g, key: assign.in_place(g, key, 0), edits="g"
)
