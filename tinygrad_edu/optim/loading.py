"""Fitting a saved state to an optimiser's own parameters."""

from typing import Any

from ..tensors.tensor import Tensor
from .updates import Group

ADDED_LATER = ("maximize", "decoupled_weight_decay")  # older PyTorch checkpoints lack these


def by_position(own: list[Group], saved: list[Group]) -> dict[int, Tensor]:
    """The parameter that each number in the saved groups stands for."""
    sizes = [len(group["params"]) for group in own]
    saved_sizes = [len(group["params"]) for group in saved]
    if saved_sizes != sizes:
        raise ValueError(f"the saved groups have {saved_sizes} parameters, but these have {sizes}")
    positions = [i for group in saved for i in group["params"]]
    return dict(zip(positions, [p for group in own for p in group["params"]], strict=True))


def check_fit(saved: dict[str, Any], defaults: Group, parameters: dict[int, Tensor]) -> None:
    """A built-in update needs all of its settings, and state of its parameter's shape."""
    missing = sorted(defaults.keys() - {*ADDED_LATER, *saved["param_groups"][0]})
    if missing:
        raise ValueError(f"this state is from another kind of optimiser: it lacks {missing}")
    for i, p in parameters.items():
        for name, value in saved["state"].get(i, {}).items():
            if name != "step" and isinstance(value, Tensor) and value.shape != p.shape:
                raise ValueError(f"the saved {name} has {value.shape}, but its parameter {p.shape}")


def in_dtype_of(p: Tensor, value: Any) -> Any:
    """`value`, with every float tensor in it but the count of steps in `p`'s dtype."""
    if isinstance(value, Tensor) and value.is_floating_point():
        return value.type_as(p).contiguous()
    if isinstance(value, dict):
        value.update({key: in_dtype_of(p, item) for key, item in value.items() if key != "step"})
    elif type(value) in (list, tuple):
        return type(value)(in_dtype_of(p, item) for item in value)
    return value
