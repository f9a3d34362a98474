"""What every optimiser shares: groups of parameters, their settings, and saved state."""

import copy
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

from ..core.arrays import Array, quiet
from ..core.grad_mode import enable_grad
from ..core.memory import note_write, tick, written_since
from ..core.mistakes import warn
from ..tensors.gradients import clear_grads
from ..tensors.tensor import Tensor

Params: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]]
Group: TypeAlias = dict[str, Any]  # "params", and the settings that apply to them
State: TypeAlias = dict[str, Any]  # what an optimiser remembers about one parameter
Work: TypeAlias = list[tuple[Array, Array, State]]  # each parameter, its gradient and its state
_ADDED_LATER = {"maximize", "decoupled_weight_decay"}  # older PyTorch checkpoints lack these


class Optimizer:
    """The base of the optimisers. A subclass defines `step`, which reads `param_groups` and keeps
    what it must remember in `state[parameter]`."""

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(
                "an optimiser takes a list of tensors, such as [w] or model.parameters()"
            )
        self.defaults = defaults
        self.state: defaultdict[Tensor, State] = defaultdict(dict)
        self.param_groups: list[Group] = []
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError(
                "the optimiser got no parameters. Is each layer an attribute of the model?"
            )
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Group) -> None:
        """Add parameters, under "params", with any settings that differ from the defaults."""
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("parameters must come in a list: a set's order differs from run to run")
        params = [given] if isinstance(given, Tensor) else list(given)
        for p in params:
            if not isinstance(p, Tensor):
                raise TypeError(f"an optimiser updates tensors, but got a {type(p).__name__}")
            if not p.is_leaf:
                raise ValueError(
                    "an optimiser can update only leaves, but one of these tensors was made by an "
                    "op. Compute it first, then call .detach().requires_grad_()"
                )
        if not set(params).isdisjoint(self._parameters()):
            raise ValueError("a parameter appears in more than one group")
        param_group["params"] = list(dict.fromkeys(params))  # one listed twice is updated once
        for name, value in self.defaults.items():
            param_group.setdefault(name, value)
        self.param_groups.append(param_group)

    @staticmethod
    def _checked(settings: dict[str, Any]) -> dict[str, Any]:
        for name, value in settings.items():
            if np.ndim(value) == 0 and not value >= 0:
                raise ValueError(f"{name} must be 0 or more, not {value}")
        return settings

    def _parameters(self) -> list[Tensor]:
        return [p for group in self.param_groups for p in group["params"]]

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear the gradients, which backward would otherwise add to."""
        for group in self.param_groups:
            clear_grads(group["params"], set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. A `closure` is called first, to compute the
        gradients, and its loss is returned."""
        loss = None if closure is None else enable_grad(closure)()
        first = None
        for group in self.param_groups:
            work, arrays = [], []
            for p in group["params"]:
                if (g := p._grad) is not None:
                    work.append((p._array, g if type(g) is ndarray else g._array, self.state[p]))
                    arrays.append(p._array)
                    if first is None:
                        _spend(first := p, work[0][1])
            note_write(*arrays)
            quiet().run(self._update, work, group)
        if first is None:
            warn("step() found no gradient. The order is zero_grad(), backward(), then step().")
        return loss

    def _update(self, work: Work, group: Group) -> None:
        """Change each parameter's array in place, by the group's settings."""
        raise NotImplementedError(f"{type(self).__name__} has no step method")

    def state_dict(self) -> dict[str, Any]:
        """The state and the settings, with each parameter replaced by its position."""
        position = {p: i for i, p in enumerate(self._parameters())}
        return {
            "state": {i: self.state[p] for p, i in position.items() if self.state.get(p)},
            "param_groups": [
                group | {"params": [position[p] for p in group["params"]]}
                for group in self.param_groups
            ],
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take over a copy of a `state_dict`. If it does not fit, nothing changes."""
        saved = copy.deepcopy(state_dict)
        sizes = [
            [len(g["params"]) for g in gs] for gs in (saved["param_groups"], self.param_groups)
        ]
        if sizes[0] != sizes[1]:
            raise ValueError(
                f"the saved groups have {sizes[0]} parameters, but these have {sizes[1]}"
            )
        if missing := self.defaults.keys() - _ADDED_LATER - saved["param_groups"][0].keys():
            raise ValueError(
                f"this state is from another kind of optimiser: it lacks {sorted(missing)}"
            )
        positions = [i for group in saved["param_groups"] for i in group["params"]]
        state: defaultdict[Tensor, State] = defaultdict(dict)
        for i, p in zip(positions, self._parameters(), strict=True):
            for name, value in saved["state"].get(i, {}).items():
                if isinstance(value, Tensor) and name != "step" and value.is_floating_point():
                    value = value.type_as(p).contiguous()
                    if value.shape != p.shape and type(self).step is Optimizer.step:
                        raise ValueError(
                            f"the saved {name} has {value.shape}, but its parameter {p.shape}"
                        )
                state[p][name] = value
        self.state = state
        for group, settings in zip(self.param_groups, saved["param_groups"], strict=True):
            group.update(settings, params=group["params"])

    def __repr__(self) -> str:
        groups = [
            f"Parameter Group {i}\n"
            + "".join(f"    {name}: {group[name]}\n" for name in sorted(group) if name != "params")
            for i, group in enumerate(self.param_groups)
        ]
        return f"{type(self).__name__} (\n" + "\n".join(groups) + ")"


def _spend(p: Tensor, g: Array) -> None:
    """Note that a step used this gradient. One parameter stands for all, since they are cleared
    together. One that the user has since written to counts as new."""
    if p._spent and p._spent[0]() is g and not written_since(g, p._spent[1]) and g.any():
        warn(
            "step() is using a gradient that an earlier step has used. Call zero_grad() before "
            "each backward(), or the gradients of all steps add up."
        )
    p._spent = weakref.ref(g), tick()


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
