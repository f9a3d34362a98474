"""Errors that the layers share. They are built only after something has gone wrong."""

from ...tensors.operands import array_of
from ...tensors.tensor import Tensor


def require_same_dtype(layer: str, input: Tensor, *weights: Tensor | None) -> None:
    for weight in weights:
        if weight is not None and array_of(input).dtype != array_of(weight).dtype:
            fix = ".double()" if weight.dtype.itemsize == 8 else ".float()"
            raise RuntimeError(
                f"{layer} has {weight.dtype} weights, but its input is {input.dtype}. "
                f"Convert the input with {fix}"
            )
