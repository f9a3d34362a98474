"""Reading, adding to and overwriting the elements that a NumPy index, the `key`, picks.

`index` and `add_at` are each other's derivative. Their shares are `Sparse`, so backward through a
loop over the rows of x costs as much as x, and not x per row.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .. import kernels
from ..core.arrays import Array, Shape, Value
from ..core.node import Node
from ..core.op import Op, op
from ..core.shares import Sparse, plus, whole
from .arithmetic import add_into
from .regions import Region
from .shape import copy, filled, overwrite

Key: TypeAlias = tuple[Any, ...]


def _has_region(key: Key) -> bool:
    return bool(key) and isinstance(key[0], Region)


def _located(x: Array, key: Key) -> tuple[Array, Array, Key]:
    """x, the part of it that a `Region` at the head of the key picks, and the rest of the key."""
    x = x[...]  # an array, even if it was one of NumPy's scalars
    if _has_region(key):
        x = key[0].like_base(x)
        return x, key[0].within(x), key[1:]
    return x, x, key


def _is_integer_array(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype.kind != "b"


def _picks_a_view(key: Key) -> bool:
    return not any(isinstance(part, (np.ndarray, range, list, tuple)) for part in key)


@op
def index(x: Array, *key: Any) -> Value:
    _, part, key = _located(x, key)
    return part[key]


@op
def view_of(base: Array, region: Region) -> Value:
    """What a view shows. It is the view's history once its base has been written to."""
    return index(base, region, ...)


def _add_at(values: Array, x: Array, *key: Any) -> Array:
    x, part, key = _located(x, key)
    if _picks_a_view(key):
        add_into(part[key if ... in key else (*key, ...)], values)
    else:
        kernels.add_at(part, key, values)
    return x


def _assign(values: Value, x: Array, *key: Any) -> Array:
    x, part, key = _located(x, key)
    if _picks_a_view(key):
        overwrite(part[key if ... in key else (*key, ...)], values)
    else:
        part[key] = values
    return x


@op
def add_at(values: Array, x: Array, *key: Any) -> Value:
    """A copy of x, with x[key] += values. A place that is picked twice gets both."""
    return _add_at(values, copy(x, x.dtype, "C"), *key)


@op
def assign(values: Value, x: Array, *key: Any) -> Value:
    """A copy of x, with x[key] = values."""
    return _assign(values, copy(x, x.dtype, "C"), *key)


def _in_place(copying: Op, change: Callable[..., Array]) -> Op:
    """The same op with the same rules, which changes x itself."""
    twin = Op(change, copying.name)
    twin.rules = copying.rules
    return twin


add_at_in_place, assign_in_place = _in_place(add_at, _add_at), _in_place(assign, _assign)


class Patches(Sparse):
    """A share that is 0, but for some values that are each added at a key."""

    def __init__(self, shape: Shape, *patches: tuple[Value, Key]) -> None:
        self.shape, self.dtype, self.patches = shape, patches[0][0].dtype, list(patches)
        self.size = sum(values.size for values, _ in patches)

    def whole(self) -> Value:
        return self.added_to(filled(self.shape, 0, self.dtype))

    def added_to(self, total: Value) -> Value:
        for values, key in self.patches:
            total = add_at_in_place(values, total, *key)
        return total

    def for_rules_of(self, node: Node) -> Value:
        """Patches on a view can be passed on as patches on its base."""
        if _is_made_by(view_of, node) and not any(_has_region(key) for _, key in self.patches):
            return self
        return self.whole()

    def __add__(self, other: Value) -> Sparse:
        if isinstance(other, Draft):
            return Draft(self.added_to(other.array))
        if not isinstance(other, Patches):
            return Draft(self.added_to(copy(other, other.dtype, "C")))
        self.patches += other.patches
        self.size += other.size
        return self if self.size < math.prod(self.shape) else Draft(self.whole())

    __radd__ = __add__


class Draft(Sparse):
    """A gradient that nothing else has seen yet, so that a few elements can change in place."""

    def __init__(self, array: Value) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def whole(self) -> Value:
        return self.array

    def for_rules_of(self, node: Node) -> Value:
        """`assign` only changes a few elements more, so for its rules it stays a draft."""
        return self if _is_made_by(assign, node) else self.array

    def __add__(self, other: Value) -> Sparse:
        return other + self if isinstance(other, Patches) else Draft(plus(self.array, whole(other)))

    __radd__ = __add__


def _is_made_by(maker: Op, node: Node) -> bool:
    return any(rule in maker.rules.values() for _, rule, _ in (node.edges or ())[:1])


def _view_share(g: Value, region: Region, shape: Shape) -> Patches:
    patches = g.patches if isinstance(g, Patches) else [(g, (...,))]
    return Patches(shape, *[(values, (region, *key)) for values, key in patches])


index.rule(
    "x", "g, added at the places that were read", lambda g, shape, *key: Patches(shape, (g, key))
)
view_of.rule("base", "g, added at the places that the view shows", _view_share)
add_at.rule("values", "g at the places added to", lambda g, *key: index(g, *key))
add_at.rule("x", "g", lambda g: g)


def _survivors(shape: Shape, key: Key) -> Value:
    """Which of the values written stay. Where a place is named twice, the last one does."""
    if _has_region(key):
        shape, key = key[0].shape, key[1:]
    if not any(map(_is_integer_array, key)):
        return np.True_
    writer = np.empty(shape, np.int64)
    turns = writer[key]
    turns = np.arange(turns.size).reshape(turns.shape)
    writer[key] = turns
    return writer[key] == turns


def _written_share(g: Value, *key: Any) -> Value:
    return np.where(_survivors(g.shape, key), index(whole(g), *key), 0)


def _overwritten_share(g: Value, *key: Any) -> Draft:
    """It runs after `_written_share`, which has copied out of g what this erases."""
    erase = assign_in_place if isinstance(g, Draft) else assign
    return Draft(erase(0, whole(g), *key))


assign.rule(
    "values", "g at the places written (0 for a value that a later one replaced)", _written_share
)
assign.rule("x", "g, with 0 at the places written", _overwritten_share)
