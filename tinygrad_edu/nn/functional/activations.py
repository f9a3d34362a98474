"""Activation functions."""

import math

from ... import ops
from ...core import dtypes
from ...core.mistakes import warn
from ...tensors.mutation import update
from ...tensors.operands import require_float
from ...tensors.tensor import Tensor


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0)"""
    return Tensor.relu_(input) if inplace else Tensor.relu(input)


def _result(input: Tensor, result: Tensor, inplace: bool) -> Tensor:
    return update(input, result) if inplace else result


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """x where x > 0, else negative_slope · x."""
    result = ops.leaky_relu(require_float(input, "leaky_relu"), float(negative_slope))
    return _result(input, result, inplace)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where x > 0, else alpha · (eˣ - 1)."""
    return _result(input, ops.elu(require_float(input, "elu"), float(alpha)), inplace)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """x · sigmoid(x)"""
    return _result(input, input * ops.sigmoid(require_float(input, "silu")), inplace)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """ln(1 + exp(beta · x)) / beta, or x where beta · x > threshold."""
    return ops.softplus(require_float(input, "softplus"), float(beta), float(threshold))


def logsigmoid(input: Tensor) -> Tensor:
    """ln sigmoid(x), which stays finite for very negative x."""
    return -softplus(-input, threshold=math.inf)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """x · Φ(x), where Φ is the normal distribution's cdf or, with "tanh", close to it."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f'approximate must be "none" or "tanh", not {approximate!r}')
    return ops.gelu(require_float(input, "gelu"), approximate == "tanh")


def _class_dim(input: Tensor, dim: int | None) -> int:
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
        warn(f"softmax was given no dim, so it guesses dim={dim}. Say which one you mean.")
    return dim


def softmax(input: Tensor, dim: int | None = None, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """eˣ / Σ eˣ along `dim`."""
    return Tensor.softmax(input, _class_dim(input, dim), dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """x - ln Σ eˣ along `dim`."""
    return Tensor.log_softmax(input, _class_dim(input, dim), dtype)
