"""Parameter: a tensor that a module learns."""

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
