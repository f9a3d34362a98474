"""The `ctx` that a user's `Function` is handed."""

from typing import Any

from ..tensors.tensor import Tensor


class FunctionCtx:
    """What `forward` leaves for `backward`. Any attribute may be set on it."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.saved_tensors: tuple[Any, ...] = ()
        self._constant: tuple[Tensor, ...] = ()
        self._dirty: tuple[Tensor, ...] = ()
        self._materialize = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `ctx.saved_tensors`. Backward refuses them if they were changed."""
        if not all(x is None or isinstance(x, Tensor) for x in tensors):
            raise TypeError("save_for_backward takes tensors. Keep anything else as ctx.name = ...")
        self.saved_tensors = tensors

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        """Say that these outputs have no gradient."""
        self._constant = outputs

    def mark_dirty(self, *inputs: Tensor) -> None:
        """Say that `forward` changed these inputs in place, and returns them."""
        self._dirty = inputs

    def set_materialize_grads(self, value: bool) -> None:
        """With False, an output that was not used gets None for its gradient, and not zeros."""
        self._materialize = value
