"""The fully connected layer."""

import math
from typing import NoReturn

from ... import ops
from ...tensors.operands import array_of
from ...tensors.tensor import Tensor
from .checks import require_same_dtype


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """input @ weightᵀ + bias, over the input's last dimension."""
    _check(input, weight, bias)
    if weight.ndim == 2 and (bias is None or bias.ndim == 1):
        return ops.linear(input, weight, bias)
    product = input @ weight.t()  # a weight or bias of an unusual shape
    return product if bias is None else product + bias


def _check(input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    x, w = array_of(input), array_of(weight)
    if w.ndim not in (1, 2):
        raise RuntimeError(f"linear needs a matrix for its weight, not {weight.shape}")
    has_one_dtype = x.dtype == w.dtype and (bias is None or array_of(bias).dtype == w.dtype)
    if not has_one_dtype or x.shape[-1:] != w.shape[-1:]:
        _explain_mismatch(input, weight, bias)


def _explain_mismatch(input: Tensor, weight: Tensor, bias: Tensor | None) -> NoReturn:
    shape, features = tuple(input.shape), weight.shape[-1]
    layer = f"Linear(in_features={features}, out_features={len(weight)})"
    require_same_dtype(layer, input, weight, bias)
    flat = math.prod(shape[1:])
    if len(shape) > 2 and flat == features:
        fix = "Put nn.Flatten() before this layer"
    elif len(shape) > 2:
        fix = f"Use in_features={flat} after nn.Flatten(), or in_features={shape[-1]} without it"
    elif len(shape) == 1 and features == 1:
        fix = "For a batch of single numbers, use x.unsqueeze(1)"
    else:
        fix = f"in_features={shape[-1]} would fit" if shape else "Use x.reshape(1)"
    raise RuntimeError(
        f"{layer} got an input of shape {shape}, whose last size is not {features}. {fix}"
    )
