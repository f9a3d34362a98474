"""Modules that change no value, for use in a Sequential."""

from collections.abc import Sequence
from typing import Any

from ...tensors.tensor import Tensor
from .module import Module


class Identity(Module):
    """Returns its input. It ignores any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Module):
    """Merges dimensions: by default, all but the batch."""

    _shown = "start_dim={m.start_dim}, end_dim={m.end_dim}"

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        return Tensor.flatten(input, self.start_dim, self.end_dim)


class Unflatten(Module):
    """Splits one dimension into several."""

    _shown = "dim={m.dim}, unflattened_size={m.unflattened_size}"

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        self.dim, self.unflattened_size = dim, unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        return Tensor.unflatten(input, self.dim, self.unflattened_size)
