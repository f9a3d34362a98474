"""The pieces that the update rules share. They work on bare arrays, so nothing is recorded."""

from typing import Any, TypeAlias

import numpy as np

from ..core.arrays import Array
from ..tensors.tensor import Tensor

Group: TypeAlias = dict[str, Any]  # "params", and the settings that apply to them
State: TypeAlias = dict[str, Any]  # what an optimiser remembers about one parameter
Work: TypeAlias = list[tuple[Array, Array, State]]  # each parameter, its gradient and its state


def descent(p: Array, g: Array, group: Group) -> Array:
    """The gradient to descend, with that of the penalty weight_decay · p² / 2."""
    if group["maximize"]:
        g = -g
    return g + group["weight_decay"] * p if group["weight_decay"] else g


def count_step(state: State) -> float:
    """Add 1 to the count of steps. It is kept in a tensor, as PyTorch's checkpoints have it."""
    count = float(state.get("step", 0)) + 1
    state["step"] = Tensor._wrap(np.array(count, np.float32))
    return count


def remembered(state: State, name: str, like: Array, start: float = 0) -> Array:
    """The array that `state` keeps under `name`. At first it is full of `start`."""
    if state.get(name) is None:
        state[name] = Tensor._wrap(np.full(like.shape, start, like.dtype))
    array: Array = state[name]._array
    return array
