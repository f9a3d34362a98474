"""Dropout: zero some values at random while training, and scale the rest to keep the mean."""

import numpy as np

from ... import ops
from ...core.arrays import Array
from ...tensors.generator import default_generator
from ...tensors.operands import require_float
from ...tensors.tensor import Tensor


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"a dropout probability must be between 0 and 1, not {p}")


def _dropped(input: Tensor, factors: Array, p: float, inplace: bool) -> Tensor:
    """Fill `factors` with 0 or 1 / (1 - p), in the order of its memory as PyTorch does."""
    if p < 1:
        kept = default_generator.coin_flips(factors.size, 1 - p)
        np.multiply(kept, 1 / factors.dtype.type(1 - p), out=factors.ravel("K"))
    else:
        factors[...] = 0
    return input.mul_(Tensor._wrap(factors)) if inplace else input * Tensor._wrap(factors)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability p."""
    check_probability(p)
    if not training or p == 0:
        return input
    array = require_float(input, "dropout")._array
    factors = np.empty_like(array, order="C" if input._is_packed else ops.layout_of(array))
    return _dropped(input, factors, p, inplace)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Zero each whole channel of each sample with probability p."""
    check_probability(p)
    if not training or p == 0:
        return input
    if require_float(input, "dropout2d").ndim < 2:
        raise RuntimeError(f"dropout2d needs a shape (batch, channels, ...), not {input.shape}")
    factors = np.empty(input.shape[:2] + (1,) * (input.ndim - 2), input._array.dtype)
    return _dropped(input, factors, p, inplace)
