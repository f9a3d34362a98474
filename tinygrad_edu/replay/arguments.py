"""What a recording depends on in a step's arguments, and in the settings of the thread."""

import operator
from typing import Any

from ..core import dtypes
from ..core.grad_mode import mode
from ..kernels import switch
from ..tensors.tensor import Tensor
from .log import is_atomic


class Arguments:
    """Calls with equal keys differ only in the numbers of their `tensors`. Anything that is not a
    plain tensor, a number, or a tuple, list or dict of those counts by its identity."""

    __slots__ = ("containers", "key", "objects", "tensors")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.tensors: list[Tensor] = []
        self.objects: list[Any] = []
        self.containers: list[Any] = []
        parts = [mode.enabled, dtypes._default, switch.mode, *map(self._describe, args)]
        self.key = (*parts, self._describe(kwargs), "by name") if kwargs else tuple(parts)

    def is_same(self, other: "Arguments") -> bool:
        return self.key == other.key and all(map(operator.is_, self.tensors, other.tensors))

    def _describe(self, x: Any) -> Any:
        kind = type(x)
        if kind is Tensor and x._history() is None and x._grad is None and not x.__dict__:
            for position, earlier in enumerate(self.tensors):
                if earlier._array is x._array:
                    return "again", position, earlier is x
            self.tensors.append(x)
            array = x._array
            return array.shape, array.strides, array.dtype, array.flags.writeable
        if is_atomic(x):
            return kind, repr(x)
        if kind in (list, dict) or (isinstance(x, tuple) and not hasattr(x, "__dict__")):
            self.containers.append(x)
            return kind, *map(self._describe, x.items() if kind is dict else x)
        self.objects.append(x)
        return id(x)
