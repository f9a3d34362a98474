"""Loading a state dict: all of it, or none."""

from collections.abc import Mapping
from typing import NamedTuple

from ...tensors.mutation import check_writable
from ...tensors.tensor import Tensor


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        missing, unexpected = self
        return f"IncompatibleKeys(missing_keys={missing}, unexpected_keys={unexpected})"


def load_state(
    model_name: str, own: Mapping[str, Tensor], given: Mapping[str, Tensor], strict: bool
) -> IncompatibleKeys:
    if not isinstance(given, Mapping):
        raise TypeError(f"load_state_dict takes a dict of tensors, not a {type(given).__name__}")
    missing = [key for key in own if key not in given]
    unexpected = [key for key in given if key not in own]
    shared = [key for key in own if key in given]
    problems = []
    if strict:
        problems += [f"missing key {key!r}" for key in missing]
        problems += [f"unexpected key {key!r}" for key in unexpected]
    for key in shared:
        check_writable(own[key])
        if not isinstance(given[key], Tensor):
            problems.append(f"{key!r} holds a {type(given[key]).__name__}, not a tensor")
        elif given[key].shape != own[key].shape:
            problems.append(
                f"size mismatch for {key!r}: {tuple(given[key].shape)} in the state dict, "
                f"{tuple(own[key].shape)} in the model"
            )
    if problems:
        listed = "".join(f"\n  {problem}" for problem in problems)
        raise RuntimeError(f"cannot load this state dict into {model_name}:{listed}")
    for key in shared:
        own[key].copy_(given[key].detach())
    return IncompatibleKeys(missing, unexpected)
