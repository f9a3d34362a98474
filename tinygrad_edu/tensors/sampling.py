"""Random values for a tensor that exists already, or by the probabilities that it holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array, inverse, memory_order
from ..core.dtypes import NumpyType
from ..core.tracked import Tracked
from .conversion import to_array
from .dims import shape_of
from .generator import Generator, default_generator
from .layout import settle
from .mutation import check_writable, store
from .operands import require_float

if TYPE_CHECKING:
    from .tensor import Tensor

FLOAT64 = dtypes.float64.numpy


def _in_memory_order(values: Array, tensor: Tensor) -> Array:
    """Flat values in the tensor's shape. They land in the order of its memory, as in PyTorch."""
    array = settle(tensor)
    if ops.layout_of(array) == "C":
        return values.reshape(array.shape)
    order = memory_order(array.strides)
    arranged = values.reshape([array.shape[axis] for axis in order])
    return arranged.transpose(inverse(order))


def _fill(target: Tensor, values: Array) -> Tensor:
    return store(target, _in_memory_order(values, target))


@np.errstate(all="ignore")
def uniform_(
    input: Tensor, a: float = 0, b: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values spread evenly over [a, b)."""
    check_writable(require_float(input, "uniform_"))
    if a > b:
        raise RuntimeError(f"uniform_ needs its lower end first, but got {a} and {b}")
    values = (generator or default_generator).uniform(input.numel(), input._array.dtype)
    return _fill(input, values * float(b - a) + float(a))


@np.errstate(all="ignore")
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


def random_(
    input: Tensor, low: int, high: int | None = None, /, *, generator: Generator | None = None
) -> Tensor:
    """Fill with integers from `low`, which may be left out for 0, up to but without `high`."""
    check_writable(input)
    limits = [low] if high is None else [low, high]
    return _fill(input, integers(input.numel(), limits, input._array.dtype, generator))


def integers(count: int, limits: list[int], kind: NumpyType, generator: Generator | None) -> Array:
    """Flat random values, for the limits [high] or [low, high]."""
    low, high = shape_of(limits if len(limits) == 2 else [0, *limits])
    if low >= high:
        raise RuntimeError(f"random integers need low < high, but got {low} and {high}")
    if kind.kind == "b" and (low < 0 or high > 2):
        raise RuntimeError(f"random bools are 0 or 1, so they cannot go from {low} to {high - 1}")
    if low < 0 or high > 128:  # any narrower range fits even in int8
        to_array([low, high - 1], kind)  # raises if the range does not fit
    values = (generator or default_generator).integers(count, high - low) + low
    return values.astype(kind, copy=False)


def bernoulli_(
    input: Tensor, p: float | Tensor = 0.5, *, generator: Generator | None = None
) -> Tensor:
    """Fill with 1 with probability p, else 0."""
    check_writable(input)
    if isinstance(p, Tracked):
        return input.copy_(bernoulli(p.expand_as(input), generator=generator))
    if not 0 <= p <= 1:
        raise RuntimeError(f"bernoulli_ needs a probability between 0 and 1, not {p}")
    return _fill(input, (generator or default_generator).coin_flips(input.numel(), p))


def bernoulli(input: Tensor, *, generator: Generator | None = None) -> Tensor:
    """1 with the probability that each element gives, else 0. The gradient is 0."""
    p = require_float(input, "bernoulli")._array
    if not ((p >= 0) & (p <= 1)).all():
        raise RuntimeError("bernoulli needs probabilities between 0 and 1")
    draws = (generator or default_generator).uniform(p.size, p.dtype).reshape(p.shape)
    return ops.staircase(input, lambda p: np.asarray(draws < p, p.dtype))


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
        waits = _in_memory_order(-np.log1p(-source.uniform(weights.size, FLOAT64)), input)
        return input._wrap(weights / waits.astype(weights.dtype)).topk(num_samples).indices
    totals = np.atleast_2d(weights).cumsum(-1)
    draws = source.uniform(len(totals) * num_samples, FLOAT64).reshape(-1, num_samples)
    picks = [np.searchsorted(row / row[-1], u) for row, u in zip(totals, draws, strict=True)]
    return input._wrap_indices(np.reshape(picks, (*weights.shape[:-1], num_samples)))
