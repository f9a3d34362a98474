"""Functions that make a tensor from data, from a pattern or at random."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np

from .. import ops
from ..core import dtypes, sharing
from ..core.arrays import Array, Shape
from ..core.dtypes import NumpyType
from ..core.op import without_gradient
from .conversion import to_array
from .devices import Device, require_cpu
from .dims import Sizes, shape_of
from .generator import Generator, default_generator
from .operands import array_of, supported
from .sampling import draw, integers
from .tensor import Tensor

INT64 = dtypes.int64.numpy


class Options(TypedDict, total=False):
    """The keywords that every function here takes."""

    dtype: dtypes.dtype | None
    device: Device
    requires_grad: bool
    pin_memory: bool


def _kind(options: Options, otherwise: NumpyType | None = None) -> NumpyType:
    return dtypes.to_numpy(options.get("dtype"), otherwise)


def _made(array: Array, options: Options) -> Tensor:
    return _with_options(Tensor._wrap(array), options)


def _with_options(result: Tensor, options: Options) -> Tensor:
    if not options:
        return result
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"the argument {min(unknown)!r} is not supported")
    require_cpu(options.get("device"))
    return result.requires_grad_(options.get("requires_grad", False))


def _drawn(shape: Shape, values: Callable[[int], Array], options: Options) -> Tensor:
    like = Tensor._wrap(np.empty(shape, bool))
    return _with_options(draw(like, values), options)


def _shape(sizes: Sequence[Any], size: Sequence[int] | None = None) -> Shape:
    shape = shape_of(sizes, size)
    if min(shape, default=0) < 0:
        raise RuntimeError(f"a size cannot be negative, but got {shape}")
    return shape


def _like(input: Tensor, options: Options) -> Options:
    return {**options, "dtype": options.get("dtype") or dtypes.BY_NUMPY[array_of(input).dtype]}


def tensor(data: Any, **options: Unpack[Options]) -> Tensor:
    """A tensor with a copy of `data`: a number, nested lists, an array or a tensor.

    >>> tg.tensor([1.0, 2.0], requires_grad=True)
    tensor([1., 2.], requires_grad=True)
    """
    if isinstance(data, Tensor):
        return _with_options(_laid_out_like(data, options), options)
    return _made(to_array(data, _kind(options) if options.get("dtype") else None), options)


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
    return _made(np.zeros(_shape(sizes, size), _kind(options)), options)


def empty(*sizes: Sizes, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor to fill later. It holds 0s, so that no run depends on old memory."""
    return zeros(*sizes, size=size, **options)


def ones(*sizes: Sizes, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor of 1s."""
    return _made(np.ones(_shape(sizes, size), _kind(options)), options)


def full(size: Sequence[int], fill_value: float, **options: Unpack[Options]) -> Tensor:
    """A tensor with one value everywhere."""
    value = _number(fill_value)
    filler = to_array(value, _kind(options, dtypes.number_type(value)))
    return _made(np.full(_shape([size]), filler), options)


def _number(value: Any) -> Any:
    if isinstance(value, Tensor) and value.requires_grad:
        raise TypeError("expected a number, not a tensor whose gradient would be lost. Use .item()")
    return value.item() if isinstance(value, (Tensor, np.generic)) else value


def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """The identity matrix, with n rows and m columns."""
    rows, columns = _shape([n, n if m is None else m])
    return _made(np.eye(rows, columns, dtype=_kind(options)), options)


@np.errstate(all="ignore")
def arange(
    start: float = 0, end: float | None = None, step: float = 1, **options: Unpack[Options]
) -> Tensor:
    """From `start` up to, but without, `end`. With one number, from 0 up to it."""
    if end is None:
        start, end = 0, start
    start, stop, step = map(_number, (start, end, step))
    if step == 0 or not 0 <= (stop - start) / step < math.inf:
        raise RuntimeError(f"arange cannot get from {start} to {stop} in steps of {step}")
    kind = _kind(options, dtypes.number_type(start + stop + step))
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
    start, end, (count,) = float(start), float(end), _shape([steps])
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
    kind = _kind(options)
    return _made(_fitted(_spaced(start, end, steps, kind), kind), options)


@np.errstate(all="ignore")
def logspace(
    start: float, end: float, steps: int, base: float = 10.0, **options: Unpack[Options]
) -> Tensor:
    """`base` to the powers that `linspace` gives."""
    kind = _kind(options)
    return _made(_fitted(float(base) ** _spaced(start, end, steps, kind), kind), options)


def _float_kind(options: Options) -> NumpyType:
    if (kind := _kind(options)).kind != "f":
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
    return _drawn(_shape(sizes, size), lambda count: source.uniform(count, kind), options)


def randn(
    *sizes: Sizes,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Random values from the normal distribution with mean 0 and variance 1."""
    source, kind = generator or default_generator, _float_kind(options)
    return _drawn(_shape(sizes, size), lambda count: source.normal(count, kind), options)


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
    shape, kind = _shape([size]), _kind(options, INT64)
    return _drawn(shape, integers(limits, kind, generator), options)


def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """The integers from 0 to n - 1, shuffled."""
    source, shape, kind = generator or default_generator, _shape([n]), _kind(options, INT64)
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
        options = _like(tensors[0], options)
    std = _checked_std(std)
    noise = randn(size, generator=generator, dtype=options.get("dtype"))
    result = _with_options(noise.mul_(std).add_(mean).detach(), options)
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
    return zeros(array_of(input).shape, **_like(input, options))


def empty_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """`empty` with the shape and dtype of `input`."""
    return zeros_like(input, **options)


def ones_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """`ones` with the shape and dtype of `input`."""
    return ones(array_of(input).shape, **_like(input, options))


def full_like(input: Tensor, fill_value: float, **options: Unpack[Options]) -> Tensor:
    """`full` with the shape and dtype of `input`."""
    return full(array_of(input).shape, fill_value, **_like(input, options))


def _laid_out_like(input: Tensor, options: Options) -> Tensor:
    """A copy. Random values land in the order of memory, so its layout decides where each goes."""
    return input.detach().to(_like(input, options)["dtype"], copy=True)


def rand_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """`rand` with the shape and dtype of `input`."""
    return _with_options(_laid_out_like(input, options).uniform_(), options)


def randn_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """`randn` with the shape and dtype of `input`."""
    return _with_options(_laid_out_like(input, options).normal_(), options)


def randint_like(
    input: Tensor, low: int | None = None, high: int | None = None, **options: Unpack[Options]
) -> Tensor:
    """`randint` with the shape and dtype of `input`."""
    limits = [limit for limit in (low, high) if limit is not None]
    return _with_options(_laid_out_like(input, options).random_(*limits), options)


def manual_seed(seed: int) -> Generator:
    """Start the global random stream from `seed`. The values are PyTorch's for that seed.

    >>> _ = tg.manual_seed(0)
    >>> tg.rand(2)
    tensor([0.4963, 0.7682])
    """
    return default_generator.manual_seed(seed)


def initial_seed() -> int:
    """The seed that the global random stream started from."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The state of the global random stream, as a tensor of bytes."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Take the global random stream back to a state from `get_rng_state`."""
    default_generator.set_state(new_state)
