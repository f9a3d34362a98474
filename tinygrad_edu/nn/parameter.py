"""Parameter: a tensor that a module learns."""

from typing import TypedDict

from ..core import dtypes
from ..tensors.devices import Device
from ..tensors.dims import Sizes
from ..tensors.factories import zeros
from ..tensors.operands import array_of
from ..tensors.tensor import Tensor


class Parameter(Tensor):
    """A leaf on the memory of `data`. Assigned to a Module, it joins that module's parameters."""

    __slots__ = ()

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        super().__init__()
        if data is not None:
            array_of(data)
            self.data = data
        self.requires_grad = requires_grad

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Placement(TypedDict, total=False):
    """The keywords that every layer with parameters takes."""

    device: Device
    dtype: dtypes.dtype | None


def new_parameter(shape: Sizes, placement: Placement) -> Parameter:
    """A parameter of 0s, for the layer's `reset_parameters` to fill."""
    if unknown := placement.keys() - Placement.__optional_keys__:
        raise TypeError(f"this layer does not support the argument {min(unknown)!r}")
    return Parameter(zeros(shape, **placement))
