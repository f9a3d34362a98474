"""Dropout as modules, which drop only in training mode."""

from ...tensors.tensor import Tensor
from .. import functional as F
from ..functional.dropout import check_probability
from .module import Module


class _Dropout(Module):
    _shown = "p={m.p}, inplace={m.inplace}"

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        check_probability(p)
        self.p, self.inplace = p, inplace


class Dropout(_Dropout):
    """Zeroes each element with probability p, and scales the rest by 1 / (1 - p)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)


class Dropout2d(_Dropout):
    """Zeroes each whole channel with probability p, and scales the rest by 1 / (1 - p)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.inplace)
