"""The part of Tensor that lets it serve as a Python number or a NumPy array."""

from typing import Any

import numpy as np

from ..core import dtypes, sharing
from ..core.arrays import Array
from ..core.grad_mode import mode
from .gradients import Differentiable


class AsAValue(Differentiable):
    __slots__ = ()

    def item(self) -> Any:
        """The one element, as a Python number."""
        return self._number(RuntimeError)

    def _number(self, error: type[Exception]) -> Any:
        if self._array.size != 1:
            raise error(f"a tensor of shape {self._array.shape} is not a single number")
        return self._array.item()

    def tolist(self) -> Any:
        """The elements as nested lists."""
        return self._array.tolist()

    def numpy(self, *, force: bool = False) -> Array:
        """A NumPy array on the same memory."""
        if self.requires_grad and mode.enabled and not force:
            raise RuntimeError(
                "NumPy would lose this tensor's gradient. Use this library's function in place of "
                "NumPy's, or, if no gradient is needed, x.detach().numpy()"
            )
        sharing.lend(self._array)
        return self._array.view()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __array_wrap__(self, array: Array, context: Any = None, scalar: Any = False) -> Any:
        return self._wrap(np.asarray(array)) if array.dtype in dtypes.BY_NUMPY else array

    def __bool__(self) -> bool:
        if self._array.size != 1:
            raise RuntimeError(
                f"a tensor of shape {self._array.shape} is neither true nor false. "
                "Use .any() or .all()"
            )
        return bool(self._array.item())

    def __float__(self) -> float:
        return float(self._number(ValueError))

    def __int__(self) -> int:
        return int(self._number(ValueError))

    def __index__(self) -> int:
        if self._array.dtype.kind == "f" or self._array.size != 1:
            raise TypeError("only a tensor of one integer can serve as an index")
        return int(self.item())

    def __format__(self, style: str) -> str:
        is_number = not self._array.ndim or (style and self._array.size == 1)
        return format(self.item(), style) if is_number else object.__format__(self, style)
