"""Tensor: an array of numbers that remembers how it was computed.

What it holds is in `base`. Here are its operators, `backward`, and the table of its methods.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from .. import ops
from ..core import dtypes, sharing
from ..core.arrays import Array, Value
from ..core.dtypes import NumpyType
from ..core.node import Node
from . import (
    assembly,
    casts,
    comparison,
    in_place,
    indexing,
    making,
    mutation,
    pointwise,
    printing,
    products,
    reductions,
    sampling,
    sorting,
    views,
)
from .base import TensorBase
from .conversion import to_array
from .dims import Size, Sizes, shape_of
from .gradients import RemovableHandle, accumulate, on_arrays
from .operands import OPERAND_TYPES, Operand, Plain, converted, pair

__all__ = ["Tensor"]


class Tensor(TensorBase):
    """An array of numbers. If it requires grad, ops on it are recorded for `backward`.

    Make one with `tensor(data)`. `Tensor(data)` and `Tensor(2, 3)` always hold floats.
    """

    __slots__ = ()

    __array_priority__ = 1000  # so that NumPy leaves `array * tensor` to us

    def __init__(self, *data: Any) -> None:
        self._array = self._from_data_or_sizes(data, dtypes.to_numpy(None))
        self._node = self._base = self._grad = None
        if len(data) == 1 and isinstance(data[0], Tensor):  # an alias, with the history
            alias = data[0][...]
            self._array, self._node = alias._array, alias._node
            self._base, self._base_node = alias._base, alias._base_node

    @staticmethod
    def _wrap(array: Array, node: Node | None = None) -> Tensor:
        tensor = object.__new__(Tensor)
        tensor._array = array
        tensor._node = node
        tensor._base = tensor._grad = None
        return tensor

    @staticmethod
    def _from_data_or_sizes(data: Sequence[Any], kind: NumpyType) -> Array:
        if len(data) == 1 and not isinstance(data[0], (int, float, np.number, Size)):
            return to_array(data[0], kind)
        return np.zeros(shape_of(data or [0]), kind)

    def _history(self) -> Node | None:
        return self._node if self._base is None else mutation.history(self)

    def __repr__(self) -> str:
        return printing.describe(self._array, self._history())

    __hash__ = object.__hash__  # by identity, since == compares elements

    # Gradients

    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensor | Sequence[Tensor] | None = None,
    ) -> None:
        """Add this tensor's derivative with respect to each leaf to that leaf's `.grad`.

        >>> x = tg.tensor(3.0, requires_grad=True)
        >>> (x * x).backward()
        >>> x.grad
        tensor(6.)
        """
        accumulate([(self, gradient)], retain_graph, create_graph, inputs)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook(grad)` when this tensor's gradient is complete. It may return another."""
        node = self._tracked_node("register_hook")
        if node.hooks is None:
            node.hooks = {}
        return RemovableHandle(node.hooks, on_arrays(hook, self._wrap))

    # Operators

    def __add__(self, other: Operand) -> Tensor:
        return ops.add(*pair(self, other))

    def __radd__(self, other: Plain) -> Tensor:
        return ops.add(*pair(other, self))

    def __sub__(self, other: Operand) -> Tensor:
        return ops.sub(*pair(self, other))

    def __rsub__(self, other: Plain) -> Tensor:
        return ops.sub(*pair(other, self))

    def __mul__(self, other: Operand) -> Tensor:
        return ops.mul(*pair(self, other))

    def __rmul__(self, other: Plain) -> Tensor:
        return ops.mul(*pair(other, self))

    def __rtruediv__(self, other: Value) -> Tensor:
        result: Tensor = pointwise.div(other, self)
        return result

    def __rfloordiv__(self, other: Value) -> Tensor:
        result: Tensor = pointwise.floor_divide(other, self)
        return result

    def __rmod__(self, other: Value) -> Tensor:
        result: Tensor = pointwise.remainder(other, self)
        return result

    def __rpow__(self, other: Value) -> Tensor:
        result: Tensor = pointwise.pow(other, self)
        return result

    def __matmul__(self, other: Any) -> Tensor:
        return products.matmul(self, _matrix(other, self))

    def __rmatmul__(self, other: Any) -> Tensor:
        return products.matmul(_matrix(other, self), self)

    def __eq__(self, other: Any) -> Tensor:  # type: ignore[override]
        return comparison.eq(self, other) if isinstance(other, OPERAND_TYPES) else NotImplemented

    def __ne__(self, other: Any) -> Tensor:  # type: ignore[override]
        return comparison.ne(self, other) if isinstance(other, OPERAND_TYPES) else NotImplemented

    def __pos__(self) -> Self:
        return self

    __truediv__ = pointwise.div
    __floordiv__ = pointwise.floor_divide
    __mod__ = pointwise.remainder
    __pow__ = pointwise.pow
    __neg__ = pointwise.neg
    __abs__ = pointwise.abs
    __lt__ = comparison.lt
    __le__ = comparison.le
    __gt__ = comparison.gt
    __ge__ = comparison.ge
    __invert__ = comparison.bitwise_not
    __and__ = __rand__ = comparison.bitwise_and
    __or__ = __ror__ = comparison.bitwise_or
    __xor__ = __rxor__ = comparison.bitwise_xor

    __iadd__ = in_place.add_
    __isub__ = in_place.sub_
    __imul__ = in_place.mul_
    __itruediv__ = in_place.div_
    __ifloordiv__ = in_place.floor_divide_
    __imod__ = in_place.remainder_
    __ipow__ = in_place.pow_
    __iand__ = in_place.bitwise_and_
    __ior__ = in_place.bitwise_or_
    __ixor__ = in_place.bitwise_xor_

    # Methods that differ from a function, or have none

    @property
    def T(self) -> Tensor:
        """The dimensions in reverse order."""
        return views.permute(self, range(self.ndim)[::-1])

    @property
    def mT(self) -> Tensor:
        """Each matrix of a batch, transposed."""
        return views.transpose(self, -2, -1)

    def view_as(self, other: Tensor) -> Tensor:
        """`view` in the shape of `other`."""
        return self.view(other.shape)

    def reshape_as(self, other: Tensor) -> Tensor:
        """`reshape` to the shape of `other`."""
        return self.reshape(other.shape)

    def expand_as(self, other: Tensor) -> Tensor:
        """`expand` to the shape of `other`."""
        return self.expand(other.shape)

    def split(self, split_size: Sizes, dim: int = 0) -> tuple[Tensor, ...]:
        """Pieces along `dim`: of one size, or of the sizes listed."""
        return views.split(self, split_size, dim)

    def where(self, condition: Tensor, other: Operand) -> Tensor:
        """This tensor where the condition holds, else `other`."""
        result: Tensor = pointwise.where(condition, self, other)
        return result

    def type(self, dtype: Any = None, non_blocking: bool = False) -> Any:
        """The name of this tensor's type, or the tensor converted to a dtype or such a name."""
        if dtype is None:
            return casts.TYPE_NAMES[self.dtype]
        if dtype is Tensor:
            return self.to(dtypes.get_default_dtype())
        by_name = {name: kind for kind, name in casts.TYPE_NAMES.items()}
        if dtype in by_name:
            return self.to(by_name[dtype])
        return self.to(dtype=getattr(dtype, "dtype", dtype))  # `LongTensor` has a dtype

    # As a sequence of its rows

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __reversed__(self) -> Tensor:
        return self.flip(0)

    def __contains__(self, element: Operand) -> bool:
        return bool(self.eq(element).any())

    __getitem__ = indexing.get
    __setitem__ = indexing.put

    # Pickling and copying

    def __getstate__(self) -> dict[str, Any]:
        """Values and the user's own attributes. A history is never copied."""
        state = {name: value for name, value in vars(self).items() if name != "_leaf"}
        return state | {"_array": self._array, "requires_grad": self.requires_grad}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._node = self._base = self._grad = None
        for name, value in state.items():
            setattr(self, name, value)
        if type(self._array) is not np.ndarray:  # such as a file that joblib maps into memory
            sharing.borrow(self._array)
            self._array = self._array.view(np.ndarray)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if not self.is_leaf:
            raise RuntimeError("deepcopy cannot copy a history. Copy x.detach(), or use clone()")
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        if type(self) is Tensor:  # the copy of a Parameter starts without a gradient
            twin._grad = copy.deepcopy(self._grad, memo)
        return twin

    # The functions that are also methods: `x.exp()` is `exp(x)`.

    add = pointwise.add
    sub = pointwise.sub
    mul = pointwise.mul
    div = pointwise.div
    floor_divide = pointwise.floor_divide
    remainder = pointwise.remainder
    pow = pointwise.pow
    square = pointwise.square
    neg = pointwise.neg
    abs = pointwise.abs
    relu = pointwise.relu
    sign = pointwise.sign
    floor = pointwise.floor
    ceil = pointwise.ceil
    trunc = pointwise.trunc
    round = pointwise.round
    exp = pointwise.exp
    expm1 = pointwise.expm1
    log = pointwise.log
    log2 = pointwise.log2
    log10 = pointwise.log10
    log1p = pointwise.log1p
    sqrt = pointwise.sqrt
    rsqrt = pointwise.rsqrt
    reciprocal = pointwise.reciprocal
    sin = pointwise.sin
    cos = pointwise.cos
    tan = pointwise.tan
    asin = pointwise.asin
    acos = pointwise.acos
    atan = pointwise.atan
    sinh = pointwise.sinh
    cosh = pointwise.cosh
    tanh = pointwise.tanh
    erf = pointwise.erf
    sigmoid = pointwise.sigmoid
    atan2 = pointwise.atan2
    maximum = pointwise.maximum
    minimum = pointwise.minimum
    clamp = clip = pointwise.clamp
    masked_fill = pointwise.masked_fill
    nan_to_num = pointwise.nan_to_num

    eq = comparison.eq
    ne = comparison.ne
    lt = comparison.lt
    le = comparison.le
    gt = comparison.gt
    ge = comparison.ge
    bitwise_and = comparison.bitwise_and
    bitwise_or = comparison.bitwise_or
    bitwise_xor = comparison.bitwise_xor
    logical_and = comparison.logical_and
    logical_or = comparison.logical_or
    logical_xor = comparison.logical_xor
    bitwise_not = comparison.bitwise_not
    logical_not = comparison.logical_not
    isnan = comparison.isnan
    isinf = comparison.isinf
    isfinite = comparison.isfinite
    isclose = comparison.isclose
    allclose = comparison.allclose
    equal = comparison.equal
    nonzero = comparison.nonzero
    unique = comparison.unique
    bincount = comparison.bincount

    sum = reductions.sum
    mean = reductions.mean
    prod = reductions.prod
    var = reductions.var
    std = reductions.std
    norm = reductions.norm
    logsumexp = reductions.logsumexp
    softmax = reductions.softmax
    log_softmax = reductions.log_softmax
    cumsum = reductions.cumsum
    cumprod = reductions.cumprod
    count_nonzero = reductions.count_nonzero
    amax = reductions.amax
    amin = reductions.amin
    argmax = reductions.argmax
    argmin = reductions.argmin
    max = reductions.max
    min = reductions.min
    any = reductions.any
    all = reductions.all

    sort = sorting.sort
    argsort = sorting.argsort
    topk = sorting.topk

    numel = nelement = views.numel
    reshape = views.reshape
    view = views.view
    flatten = views.flatten
    unflatten = views.unflatten
    squeeze = views.squeeze
    unsqueeze = views.unsqueeze
    permute = views.permute
    transpose = views.transpose
    swapaxes = views.swapaxes
    movedim = views.movedim
    t = views.t
    expand = broadcast_to = views.expand
    narrow = views.narrow
    chunk = views.chunk
    unbind = views.unbind

    repeat = assembly.repeat
    tile = assembly.tile
    repeat_interleave = assembly.repeat_interleave
    flip = assembly.flip
    roll = assembly.roll
    tril = assembly.tril
    triu = assembly.triu
    diag = assembly.diag
    trace = assembly.trace

    gather = indexing.gather
    scatter = indexing.scatter
    scatter_add = indexing.scatter_add
    index_select = indexing.index_select

    matmul = products.matmul
    mm = products.mm
    bmm = products.bmm
    mv = products.mv
    dot = products.dot
    outer = products.outer

    uniform_ = sampling.uniform_
    normal_ = sampling.normal_
    random_ = sampling.random_
    bernoulli_ = sampling.bernoulli_
    bernoulli = sampling.bernoulli
    multinomial = sampling.multinomial

    add_ = in_place.add_
    sub_ = in_place.sub_
    mul_ = in_place.mul_
    div_ = in_place.div_
    floor_divide_ = in_place.floor_divide_
    remainder_ = in_place.remainder_
    pow_ = in_place.pow_
    addcmul_ = in_place.addcmul_
    addcdiv_ = in_place.addcdiv_
    neg_ = in_place.neg_
    abs_ = in_place.abs_
    sqrt_ = in_place.sqrt_
    exp_ = in_place.exp_
    log_ = in_place.log_
    sigmoid_ = in_place.sigmoid_
    tanh_ = in_place.tanh_
    relu_ = in_place.relu_
    clamp_ = in_place.clamp_
    masked_fill_ = in_place.masked_fill_
    scatter_ = in_place.scatter_
    scatter_add_ = in_place.scatter_add_
    copy_ = in_place.copy_
    fill_ = in_place.fill_
    zero_ = in_place.zero_
    squeeze_ = in_place.squeeze_
    unsqueeze_ = in_place.unsqueeze_

    new_tensor = making.new_tensor
    new_full = making.new_full
    new_ones = making.new_ones
    new_zeros = new_empty = making.new_zeros

    clone = casts.clone
    to = casts.to
    type_as = casts.type_as
    cpu = casts.cpu
    cuda = casts.cuda
    float = casts.float
    double = casts.double
    long = casts.long
    int = casts.int
    short = casts.short
    byte = casts.byte
    bool = casts.bool


def _matrix(other: Tensor | Array, like: Tensor) -> Tensor:
    """A product does not mix dtypes, so a NumPy array takes the tensor's, if that is a float."""
    if isinstance(other, np.ndarray):
        return converted(other, like) if like.is_floating_point() else like._wrap(other.copy())
    return other
