"""A value that may have a history. `Tensor` extends it with everything that users call."""

from abc import abstractmethod
from typing import Any

from .arrays import Array
from .node import Node


class Tracked:
    __slots__ = ("__dict__", "__weakref__", "_array", "_base", "_grad", "_node")

    _array: Array
    _node: Node | None  # where its gradient goes; None if it needs none
    _base: Any  # the tensor that this one is a view of, or None
    _grad: Any  # None, a tensor, or an array that nobody has asked for as a tensor yet
    _is_packed = False  # whether its layout in memory is our own choice, which users never see

    @staticmethod
    @abstractmethod
    def _wrap(array: Array, node: Node | None = None) -> Any:
        """A new tensor on `array`, without a copy."""

    @abstractmethod
    def _history(self) -> Node | None:
        """`_node`, brought up to date if this is a view and its base was written to."""
