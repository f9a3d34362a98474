"""Random values for a tensor that exists already, or by the probabilities that it holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import ops
from ..core import dtypes
from ..core.arrays import Array, inverse, memory_order
from ..core.dtypes import NumpyType
from ..core.op import without_gradient
from ..core.tracked import Tracked
from .base import T, TensorBase
from .conversion import to_array
from .dims import shape_of
from .in_place import copy_
from .indexing import int64_array
from .mutation import assign, check_writable
from .operands import require_float
from .sorting import topk
from .stream import Stream, global_stream
from .views import expand

__all__ = ["bernoulli", "multinomial"]

FLOAT64 = dtypes.float64.numpy


def _in_memory_order(values: Array, array: Array) -> Array:
    """Flat values in the array's shape. They land in the order of its memory, as in PyTorch."""
    if ops.layout_of(array) == "C":
        return values.reshape(array.shape)
    order = memory_order(array.strides)
    arranged = values.reshape([array.shape[axis] for axis in order])
    return arranged.transpose(inverse(order))


@without_gradient
def draw(like: Array, values: Callable[[int], Array]) -> Array:
    """Random values in the shape and layout of `like`. `values(count)` gives them flat."""
    return _in_memory_order(values(like.size), like)


def _fill(target: T, values: Callable[[int], Array]) -> T:
    return assign(target, (...,), draw(target, values))


def uniform_(input: T, a: float = 0, b: float = 1, *, generator: Stream | None = None) -> T:
    """Fill with values spread evenly over [a, b)."""
    check_writable(require_float(input, "uniform_"))
    if a > b:
        raise RuntimeError(f"uniform_ needs its lower end first, but got {a} and {b}")
    source, kind = generator or global_stream, input._array.dtype
    return _fill(input, lambda count: source.uniform(count, kind) * float(b - a) + float(a))


def normal_(input: T, mean: float = 0, std: float = 1, *, generator: Stream | None = None) -> T:
    """Fill with values from the normal distribution."""
    check_writable(require_float(input, "normal_"))
    if std < 0:
        raise RuntimeError(f"std cannot be negative, but is {std}")
    source, kind = generator or global_stream, input._array.dtype
    in_blocks, spread, centre = input.is_contiguous(), float(std), float(mean)
    return _fill(input, lambda count: source.normal(count, kind, in_blocks) * spread + centre)


def random_(
    input: T, low: int, high: int | None = None, /, *, generator: Stream | None = None
) -> T:
    """Fill with integers from `low`, which may be left out for 0, up to but without `high`."""
    check_writable(input)
    limits = [low] if high is None else [low, high]
    return _fill(input, integers(limits, input._array.dtype, generator))


def integers(
    limits: list[int], kind: NumpyType, generator: Stream | None
) -> Callable[[int], Array]:
    """A source of random values, for the limits [high] or [low, high]."""
    low, high = shape_of(limits if len(limits) == 2 else [0, *limits])
    if low >= high:
        raise RuntimeError(f"random integers need low < high, but got {low} and {high}")
    if kind.kind == "b" and (low < 0 or high > 2):
        raise RuntimeError(f"random bools are 0 or 1, so they cannot go from {low} to {high - 1}")
    if low < 0 or high > 128:  # any narrower range fits even in int8
        to_array([low, high - 1], kind)  # raises if the range does not fit
    source = generator or global_stream
    return lambda count: (source.integers(count, high - low) + low).astype(kind, copy=False)


def bernoulli_(input: T, p: float | TensorBase = 0.5, *, generator: Stream | None = None) -> T:
    """Fill with 1 with probability p, else 0."""
    check_writable(input)
    if isinstance(p, Tracked):
        return copy_(input, bernoulli(expand(p, input.shape), generator=generator))
    if not 0 <= p <= 1:
        raise RuntimeError(f"bernoulli_ needs a probability between 0 and 1, not {p}")
    source, chance = generator or global_stream, p
    return _fill(input, lambda count: source.coin_flips(count, chance))


def bernoulli(input: T, *, generator: Stream | None = None) -> T:
    """1 with the probability that each element gives, else 0. The gradient is 0."""

    def flip_coins(p: Array) -> Array:
        if not ((p >= 0) & (p <= 1)).all():
            raise RuntimeError("bernoulli needs probabilities between 0 and 1")
        draws = (generator or global_stream).uniform(p.size, p.dtype).reshape(p.shape)
        return np.asarray(draws < p, p.dtype)

    return ops.staircase(require_float(input, "bernoulli"), flip_coins)


def multinomial(
    input: T,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Stream | None = None,
) -> T:
    """Indices drawn in proportion to the weights in a vector, or in each row of a matrix."""
    if require_float(input, "multinomial").ndim not in (1, 2):
        raise RuntimeError(f"multinomial needs a vector or a matrix, not {input.shape}")
    if num_samples < 1 or (not replacement and num_samples > input.size(-1)):
        raise RuntimeError(f"cannot draw {num_samples} samples from {input.size(-1)} choices")
    source = generator or global_stream
    if num_samples == 1 or not replacement:
        return topk(_race(input, source), num_samples).indices
    return _with_replacement(input, num_samples, source)


def _check_weights(weights: Array) -> None:
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any(-1).all()):
        raise RuntimeError("multinomial needs weights that are finite, not negative and not all 0")


@without_gradient
def _race(weights: Array, source: Stream) -> Any:
    """Each choice waits an exponential time, at a rate of its weight. This is 1 / that time."""
    _check_weights(weights)
    waits = _in_memory_order(-np.log1p(-source.uniform(weights.size, FLOAT64)), weights)
    return weights / waits.astype(weights.dtype)


@without_gradient
def _with_replacement(weights: Array, count: int, source: Stream) -> Array:
    _check_weights(weights)
    totals = np.atleast_2d(weights).cumsum(-1)
    draws = source.uniform(len(totals) * count, FLOAT64).reshape(-1, count)
    picks = [np.searchsorted(row / row[-1], u) for row, u in zip(totals, draws, strict=True)]
    return int64_array(np.reshape(picks, (*weights.shape[:-1], count)))
