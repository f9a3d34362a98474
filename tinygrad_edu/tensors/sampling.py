"""Random values for a tensor that exists already, or by the probabilities that it holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..core import dtypes
from ..core.arrays import Array
from .generator import Generator, default_generator
from .layout import settle
from .mutation import check_writable, store
from .operands import require_float

if TYPE_CHECKING:
    from .tensor import Tensor

FLOAT64 = dtypes.float64.numpy


def _fill(target: Tensor, values: Array) -> Tensor:
    """Values land in the order of memory, as in PyTorch."""
    array = settle(target)
    order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
    arranged = values.reshape([array.shape[axis] for axis in order])
    return store(target, arranged.transpose([order.index(axis) for axis in range(array.ndim)]))


def uniform_(
    input: Tensor, a: float = 0, b: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values spread evenly over [a, b)."""
    check_writable(require_float(input, "uniform_"))
    if a > b:
        raise RuntimeError(f"uniform_ needs its lower end first, but got {a} and {b}")
    values = (generator or default_generator).uniform(input.numel(), input._array.dtype)
    return _fill(input, values * float(b - a) + float(a))


def normal_(
    input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values from the normal distribution."""
    check_writable(require_float(input, "normal_"))
    if std < 0:
        raise RuntimeError(f"std cannot be negative, but is {std}")
    source = generator or default_generator
    values = source.normal(input.numel(), input._array.dtype, input.is_contiguous())
    return _fill(input, values * float(std) + float(mean))


def bernoulli(input: Tensor, *, generator: Generator | None = None) -> Tensor:
    """1 with the probability that each element gives, else 0."""
    p = require_float(input, "bernoulli")._array
    if not ((p >= 0) & (p <= 1)).all():
        raise RuntimeError("bernoulli needs probabilities between 0 and 1")
    draws = (generator or default_generator).uniform(p.size, p.dtype).reshape(p.shape)
    return input._wrap(np.asarray(draws < p, p.dtype))


@np.errstate(all="ignore")
def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Indices drawn in proportion to the weights in a vector, or in each row of a matrix."""
    weights = require_float(input, "multinomial")._array
    source = generator or default_generator
    if weights.ndim not in (1, 2):
        raise RuntimeError(f"multinomial needs a vector or a matrix, not {input.shape}")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any(-1).all()):
        raise RuntimeError("multinomial needs weights that are finite, not negative and not all 0")
    if num_samples < 1 or (not replacement and num_samples > weights.shape[-1]):
        raise RuntimeError(f"cannot draw {num_samples} samples from {weights.shape[-1]} choices")

    if num_samples == 1 or not replacement:
        # A race: each choice waits an exponential time, at a rate of its weight.
        waits = -np.log1p(-source.uniform(weights.size, FLOAT64)).reshape(weights.shape)
        return input._wrap(weights / waits.astype(weights.dtype)).topk(num_samples).indices
    totals = np.atleast_2d(weights).cumsum(-1)
    draws = source.uniform(len(totals) * num_samples, FLOAT64).reshape(-1, num_samples)
    picks = [np.searchsorted(row / row[-1], u) for row, u in zip(totals, draws, strict=True)]
    return input._wrap_indices(np.reshape(picks, (*weights.shape[:-1], num_samples)))
