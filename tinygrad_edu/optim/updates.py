"""The pieces that the update rules share. Each rule is an op that changes its inputs in place."""

from typing import Any, TypeAlias

from ..core.arrays import Array, Value
from ..core.op import in_place, without_gradient
from ..kernels import fused
from ..tensors.factories import full_like, tensor
from ..tensors.tensor import Tensor

Group: TypeAlias = dict[str, Any]  # "params", and the settings that apply to them
State: TypeAlias = dict[str, Any]  # what an optimiser remembers about one parameter


def descent(p: Tensor, g: Tensor, maximize: bool, weight_decay: float) -> Tensor:
    """The gradient to descend, with that of the penalty weight_decay · p² / 2."""
    if maximize:
        g = -g.detach()
    return _with_penalty(g, p, float(weight_decay)) if weight_decay else g


@without_gradient
@fused
def _with_penalty(g: Array, p: Array, weight_decay: float) -> Value:
    return g + weight_decay * p


def count_step(state: State) -> Tensor:
    """Add 1 to the count of steps. It is kept in a tensor, as PyTorch's checkpoints have it."""
    if not isinstance(state.get("step"), Tensor):
        state["step"] = tensor(float(state.get("step", 0)))
    step: Tensor = state["step"]
    _add_one(step)
    return step


@in_place(1)
def _add_one(step: Array) -> None:
    step += 1


def remembered(state: State, name: str, like: Tensor, start: float = 0) -> Tensor:
    """The tensor that `state` keeps under `name`. At first it is full of `start`."""
    if state.get(name) is None:
        state[name] = full_like(like, start)
    kept: Tensor = state[name]
    return kept
