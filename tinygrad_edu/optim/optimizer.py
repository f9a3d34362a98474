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
from .updates import Group, State, Work

Params: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]]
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
        if not isinstance(groups[0], dict):
            groups = [{"params": groups}]
        for group in groups:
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
        found_gradient = False
        for group in self.param_groups:
            work, arrays = [], []
            for p in group["params"]:
                grad = p._grad
                if grad is None:
                    continue
                g = grad if type(grad) is ndarray else grad._array
                work.append((p._array, g, self.state[p]))
                arrays.append(p._array)
                if not found_gradient:
                    found_gradient = True
                    _spend(p, g)
            note_write(*arrays)
            quiet().run(self._update, work, group)
        if not found_gradient:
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
        self._check_groups(saved["param_groups"])
        positions = [i for group in saved["param_groups"] for i in group["params"]]
        state: defaultdict[Tensor, State] = defaultdict(dict)
        for i, p in zip(positions, self._parameters(), strict=True):
            for name, value in saved["state"].get(i, {}).items():
                state[p][name] = self._fitted(name, value, p)
        self.state = state
        for group, settings in zip(self.param_groups, saved["param_groups"], strict=True):
            group.update(settings, params=group["params"])

    def _check_groups(self, saved: list[Group]) -> None:
        saved_sizes = [len(group["params"]) for group in saved]
        sizes = [len(group["params"]) for group in self.param_groups]
        if saved_sizes != sizes:
            raise ValueError(
                f"the saved groups have {saved_sizes} parameters, but these have {sizes}"
            )
        missing = sorted(self.defaults.keys() - _ADDED_LATER - saved[0].keys())
        if missing:
            raise ValueError(f"this state is from another kind of optimiser: it lacks {missing}")

    def _fitted(self, name: str, value: Any, p: Tensor) -> Any:
        """One saved value of `p`'s state, in `p`'s dtype."""
        if name == "step" or not isinstance(value, Tensor) or not value.is_floating_point():
            return value
        has_own_step = type(self).step is not Optimizer.step  # and so may keep any shape
        if value.shape != p.shape and not has_own_step:
            raise ValueError(f"the saved {name} has {value.shape}, but its parameter {p.shape}")
        return value.type_as(p).contiguous()

    def __repr__(self) -> str:
        groups = []
        for i, group in enumerate(self.param_groups):
            lines = [f"    {name}: {group[name]}\n" for name in sorted(group) if name != "params"]
            groups.append(f"Parameter Group {i}\n" + "".join(lines))
        return f"{type(self).__name__} (\n" + "\n".join(groups) + ")"


def _spend(p: Tensor, g: Array) -> None:
    """Note that a step used this gradient. One parameter stands for all, since they are cleared
    together. One that the user has since written to counts as new."""
    if p._spent:
        last_used, when = p._spent
        if last_used() is g and not written_since(g, when) and g.any():
            warn(
                "step() is using a gradient that an earlier step has used. Call zero_grad() before "
                "each backward(), or the gradients of all steps add up."
            )
    p._spent = weakref.ref(g), tick()
