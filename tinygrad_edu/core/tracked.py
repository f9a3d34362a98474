"""A value that may have a history. `Tensor` extends it with everything that users call."""

from __future__ import annotations

from typing import Any

from .arrays import Array
from .node import Node


class Tracked:
    __slots__ = ("_array", "_node")

    _array: Array
    _node: Node | None  # where its gradient goes; None if it needs none

    @staticmethod
    def _wrap(array: Array, node: Node | None = None) -> Any:
        """A new value of this kind on `array`, without a copy."""
        raise NotImplementedError

    def _history(self) -> Node | None:
        """`_node`. A Tensor first brings it up to date, if its memory was written to."""
        return self._node
