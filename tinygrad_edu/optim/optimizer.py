"""What every optimiser shares: groups of parameters, their settings, and saved state."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from ..core.grad_mode import enable_grad
from ..core.mistakes import warn
from ..core.misuse import refuse_override, warn_if_spent
from ..tensors.gradients import clear_grads
from ..tensors.tensor import Tensor
from .loading import ADDED_LATER, by_position, check_fit, in_dtype_of
from .mistakes import warn_if_used_before
from .updates import Group, State

Params: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]]


class Optimizer:
    """The base of the optimisers. A subclass defines `step`, which reads `param_groups` and keeps
    what it must remember in `state[parameter]`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls._update is not Optimizer._update:  # it builds on one of the built-in optimisers
            refuse_override(cls, "_init_group", "Subclass Optimizer itself, and define step.")

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(
                "an optimiser takes a list of tensors, such as [w] or model.parameters()"
            )
        self.defaults = defaults
        self.state: defaultdict[Any, State] = defaultdict(dict)
        self.param_groups: list[Group] = []
        warn_if_spent(params)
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
        warn_if_spent(given)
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
            if isinstance(value, Tensor) and value.numel() != 1:
                raise ValueError(f"{name} must be one number, not a tensor of {value.shape}")
            if name != "betas" and not value >= 0:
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
            for p in group["params"]:
                if p._grad is None:
                    continue
                if not found_gradient:  # one stands for all, since they are cleared together
                    found_gradient = True
                    warn_if_used_before(p, p._grad)
                self._update(p, p._grad, group)
        if not found_gradient:
            warn("step() found no gradient. The order is zero_grad(), backward(), then step().")
        return loss

    def _update(self, p: Tensor, g: Tensor, group: Group) -> None:
        """Change one parameter in place, by its gradient and its group's settings."""
        raise NotImplementedError(f"{type(self).__name__} has no step method")

    def state_dict(self) -> dict[str, Any]:
        """The state and the settings, with each parameter replaced by its position."""
        position = {p: i for i, p in enumerate(self._parameters())}
        state = {}
        for key, value in self.state.items():
            if isinstance(value, dict) and not value:
                continue
            if isinstance(key, Tensor) and key not in position:
                raise KeyError("the optimiser has state for a tensor that is in none of its groups")
            state[position.get(key, key)] = value  # a subclass may also keep state under a name
        groups = [
            group | {"params": [position[p] for p in group["params"]]}
            for group in self.param_groups
        ]
        return {"state": state, "param_groups": groups}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take over a copy of a `state_dict`. If it does not fit, nothing changes."""
        saved = copy.deepcopy(state_dict)
        parameters = by_position(self.param_groups, saved["param_groups"])
        if type(self).step is Optimizer.step:  # a subclass's own step may keep anything
            check_fit(saved, self.defaults, parameters)
        state = defaultdict[Any, State](dict)
        for key, value in saved["state"].items():
            if key in parameters:
                state[parameters[key]] = in_dtype_of(parameters[key], value)
            else:
                state[key] = value
        for group, own in zip(saved["param_groups"], self.param_groups, strict=True):
            group["params"] = own["params"]
        self.__setstate__({"state": state, "param_groups": saved["param_groups"]})

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The last step of loading and of copying. A subclass may fill in missing settings here."""
        vars(self).update(state)
        for name in self.defaults.keys() & ADDED_LATER:
            for group in self.param_groups:
                group.setdefault(name, False)

    def __repr__(self) -> str:
        groups = []
        for i, group in enumerate(self.param_groups):
            lines = [f"    {name}: {group[name]}\n" for name in sorted(group) if name != "params"]
            groups.append(f"Parameter Group {i}\n" + "".join(lines))
        return f"{type(self).__name__} (\n" + "\n".join(groups) + ")"
