"""Dropout: zero some values at random while training, and scale the rest to keep the mean."""

import numpy as np

from ... import ops
from ...tensors.generator import default_generator
from ...tensors.mutation import update
from ...tensors.operands import require_float
from ...tensors.sampling import draw
from ...tensors.tensor import Tensor


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"a dropout probability must be between 0 and 1, not {p}")


def _dropped(input: Tensor, like: Tensor, p: float, inplace: bool) -> Tensor:
    """A coin is flipped for each element of `like`."""
    if p == 1:
        result = input * 0
    else:
        kept = draw(like, lambda count: default_generator.coin_flips(count, 1 - p))
        result = ops.dropout(input, kept, 1 / float(input._array.dtype.type(1 - p)))
    return update(input, result) if inplace else result


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability p."""
    check_probability(p)
    if not training or p == 0:
        return input
    return _dropped(require_float(input, "dropout"), input, p, inplace)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Zero each whole channel of each sample with probability p."""
    check_probability(p)
    if not training or p == 0:
        return input
    if require_float(input, "dropout2d").ndim < 2:
        raise RuntimeError(f"dropout2d needs a shape (batch, channels, ...), not {input.shape}")
    channels = np.zeros(input.shape[:2] + (1,) * (input.ndim - 2), bool)
    return _dropped(input, Tensor._wrap(channels), p, inplace)
