"""Functions that make a tensor from data, from a pattern or at random."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from .. import ops
from ..core import dtypes, sharing
from ..core.arrays import Array, Shape
from ..core.dtypes import NumpyType
from ..core.op import without_gradient
from .conversion import to_array
from .devices import Device
from .dims import Sizes
from .generator import Generator, default_generator
from .making import (
    Options,
    checked_shape,
    filled,
    from_data,
    kind_of,
    laid_out_like,
    options_like,
    plain_number,
    with_options,
)
from .operands import array_of, supported
from .sampling import draw, integers
from .tensor import Tensor

__all__ = [
    "arange", "as_tensor", "empty", "empty_like", "eye", "from_numpy", "full", "full_like",
    "is_tensor", "linspace", "logspace", "normal", "ones", "ones_like", "rand", "rand_like",
    "randint", "randint_like", "randn", "randn_like", "randperm", "tensor", "zeros", "zeros_like",
]  # fmt: skip

INT64 = dtypes.int64.numpy


def _made(array: Array, options: Options) -> Tensor:
    return with_options(Tensor._wrap(array), options)


def _drawn(shape: Shape, values: Callable[[int], Array], options: Options) -> Tensor:
    like = Tensor._wrap(np.zeros(shape, bool))
    return with_options(draw(like, values), options)


def tensor(data: Any, **options: Unpack[Options]) -> Tensor:
    """A tensor with a copy of `data`: a number, nested lists, an array or a tensor.

    >>> tg.tensor([1.0, 2.0], requires_grad=True)
    tensor([1., 2.], requires_grad=True)
    """
    return from_data(data, Tensor._wrap, options)


def as_tensor(data: Any, dtype: dtypes.dtype | None = None, device: Device = None) -> Tensor:
    """Like `tensor`, but it shares memory and keeps the history where it can."""
    if isinstance(data, np.ndarray) and (dtype is None or data.dtype == dtypes.to_numpy(dtype)):
        data = from_numpy(data)
    if isinstance(data, Tensor):
        return data.to(device=device, dtype=dtype)
    return tensor(data, dtype=dtype, device=device)


def from_numpy(ndarray: Array) -> Tensor:
    """A tensor on the array's own memory."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy needs a NumPy array, not {type(ndarray).__name__}")
    if min(ndarray.strides, default=0) < 0:
        raise ValueError("a tensor cannot share a reversed array's memory. Pass array.copy()")
    sharing.borrow(supported(ndarray))
    return Tensor._wrap(ndarray.view(np.ndarray))


def is_tensor(obj: object) -> bool:
    """Whether `obj` is a Tensor."""
    return isinstance(obj, Tensor)


def zeros(*sizes: Sizes, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor of 0s."""
    return _made(np.zeros(checked_shape(sizes, size), kind_of(options)), options)


def empty(*sizes: Sizes, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor to fill later. It holds 0s, so that no run depends on old memory."""
    return zeros(*sizes, size=size, **options)


def ones(*sizes: Sizes, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor of 1s."""
    return _made(np.ones(checked_shape(sizes, size), kind_of(options)), options)


def full(size: Sequence[int], fill_value: float, **options: Unpack[Options]) -> Tensor:
    """A tensor with one value everywhere."""
    return _made(filled(size, fill_value, options), options)


def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """The identity matrix, with n rows and m columns."""
    rows, columns = checked_shape([n, n if m is None else m])
    return _made(np.eye(rows, columns, dtype=kind_of(options)), options)


@np.errstate(all="ignore")
def arange(
    start: float = 0, end: float | None = None, step: float = 1, **options: Unpack[Options]
) -> Tensor:
    """From `start` up to, but without, `end`. With one number, from 0 up to it."""
    if end is None:
        start, end = 0, start
    start, stop, step = map(plain_number, (start, end, step))
    if step == 0 or not 0 <= (stop - start) / step < math.inf:
        raise RuntimeError(f"arange cannot get from {start} to {stop} in steps of {step}")
    kind = kind_of(options, dtypes.number_type(start + stop + step))
    count = math.ceil((stop - start) / step)
    if kind.kind != "f":  # as in PyTorch, the numbers lose their fractions first
        if not int(step):
            raise ValueError(f"arange cannot make integers in steps of {step}")
        start, stop, step = int(start), int(stop), int(step)
        if kind == np.int64:  # for smaller integers, PyTorch counts with the fractions
            count = len(range(start, stop, step))
    return _made(_fitted(start + step * np.arange(count, dtype=np.int64), kind), options)


def _fitted(values: Array, kind: NumpyType) -> Array:
    if kind.kind != "f" and values.size:
        to_array([values.min(), values.max()], kind)  # raises if they do not fit
    return values.astype(kind, copy=False)


def _spaced(start: float, end: float, steps: int, kind: NumpyType) -> Array:
    """Evenly spaced values in float64. For integers, the two ends first lose their fractions."""
    start, end, (count,) = float(start), float(end), checked_shape([steps])
    if count < 2:
        return np.full(count, start)
    if kind.kind != "f":
        start, end = int(start), int(end)
    # Each half is measured from its own end, which makes both ends exact.
    offsets = np.arange(count) * ((end - start) / (count - 1))
    return np.where(np.arange(count) < count // 2, start + offsets, end - offsets[::-1])


@np.errstate(all="ignore")
def linspace(start: float, end: float, steps: int, **options: Unpack[Options]) -> Tensor:
    """`steps` evenly spaced values from `start` to `end`, with both."""
    kind = kind_of(options)
    return _made(_fitted(_spaced(start, end, steps, kind), kind), options)


@np.errstate(all="ignore")
def logspace(
    start: float, end: float, steps: int, base: float = 10.0, **options: Unpack[Options]
) -> Tensor:
    """`base` to the powers that `linspace` gives."""
    kind = kind_of(options)
    return _made(_fitted(float(base) ** _spaced(start, end, steps, kind), kind), options)


def _float_kind(options: Options) -> NumpyType:
    if (kind := kind_of(options)).kind != "f":
        raise RuntimeError(f"rand and randn make floats, not {kind}. For integers, use randint")
    return kind


def rand(
    *sizes: Sizes,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Random values, spread evenly over [0, 1)."""
    source, kind = generator or default_generator, _float_kind(options)
    return _drawn(checked_shape(sizes, size), lambda count: source.uniform(count, kind), options)


def randn(
    *sizes: Sizes,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Random values from the normal distribution with mean 0 and variance 1."""
    source, kind = generator or default_generator, _float_kind(options)
    return _drawn(checked_shape(sizes, size), lambda count: source.normal(count, kind), options)


def randint(
    low: Any = None,
    high: Any = None,
    size: Any = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Random integers from `low`, which may be left out for 0, up to but without `high`."""
    given = [argument for argument in (low, high, size) if argument is not None]
    if len(given) < 2 or not isinstance(given[-1], (tuple, list)):
        raise TypeError("randint needs a tuple for its size, as in randint(0, 10, (3,))")
    *limits, size = given
    shape, kind = checked_shape([size]), kind_of(options, INT64)
    return _drawn(shape, integers(limits, kind, generator), options)


def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """The integers from 0 to n - 1, shuffled."""
    source, shape, kind = (
        generator or default_generator,
        checked_shape([n]),
        kind_of(options, INT64),
    )
    to_array(max(n - 1, 0), kind)  # raises if the largest does not fit
    return _drawn(shape, lambda count: source.permutation(count).astype(kind, copy=False), options)


def normal(
    mean: Tensor | float = 0.0,
    std: Tensor | float = 1.0,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Random values from normal distributions. `mean` and `std` are tensors or numbers."""
    tensors = [x for x in (mean, std) if isinstance(x, Tensor)]
    if size is None:
        if not tensors:
            raise TypeError("normal needs a size, unless mean or std is a tensor")
        size = (tensors[0].detach() + tensors[-1].detach()).shape  # broadcast, if there are two
        options = options_like(tensors[0], options)
    std = _checked_std(std)
    noise = randn(size, generator=generator, dtype=options.get("dtype"))
    result = with_options(noise.mul_(std).add_(mean).detach(), options)
    for x in tensors:
        if x.requires_grad:  # as in PyTorch, a draw has a history, with a gradient of 0
            result = result + ops.staircase(x, np.zeros_like).type_as(result)
    return result


@without_gradient
def _checked_std(std: Any) -> Any:
    if not np.all(std >= 0):
        raise RuntimeError("normal needs a std that is not negative")
    return std


def zeros_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """`zeros` with the shape and dtype of `input`."""
    return zeros(array_of(input).shape, **options_like(input, options))


def empty_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """`empty` with the shape and dtype of `input`."""
    return zeros_like(input, **options)


def ones_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """`ones` with the shape and dtype of `input`."""
    return ones(array_of(input).shape, **options_like(input, options))


def full_like(input: Tensor, fill_value: float, **options: Unpack[Options]) -> Tensor:
    """`full` with the shape and dtype of `input`."""
    return full(array_of(input).shape, fill_value, **options_like(input, options))


def rand_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """`rand` with the shape and dtype of `input`."""
    return with_options(laid_out_like(input, options).uniform_(), options)


def randn_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """`randn` with the shape and dtype of `input`."""
    return with_options(laid_out_like(input, options).normal_(), options)


def randint_like(
    input: Tensor, low: int | None = None, high: int | None = None, **options: Unpack[Options]
) -> Tensor:
    """`randint` with the shape and dtype of `input`."""
    limits = [limit for limit in (low, high) if limit is not None]
    return with_options(laid_out_like(input, options).random_(*limits), options)
