"""Activation functions."""

from ...tensors.tensor import Tensor


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0)"""
    return Tensor.relu_(input) if inplace else Tensor.relu(input)
