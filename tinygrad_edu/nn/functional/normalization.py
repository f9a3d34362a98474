"""Norms: bring values to mean 0 and variance 1, then scale and shift them by learned amounts."""

from collections.abc import Sequence

from ... import ops
from ...core.arrays import Array, Axes
from ...core.op import in_place
from ...kernels import fused
from ...tensors.dims import shape_of
from ...tensors.mutation import check_writable
from ...tensors.operands import array_of, require_float
from ...tensors.tensor import Tensor
from .checks import require_same_dtype
from .sliding import has_channels_last


def _standardized(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float, axes: Axes
) -> Tensor:
    scale, shift = 1.0 if weight is None else weight, 0.0 if bias is None else bias
    return ops.standardize(x, scale, shift, float(eps), axes)


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each sample over its last dimensions, which have `normalized_shape`."""
    shape, given = shape_of([normalized_shape]), array_of(input).shape
    layer = f"LayerNorm({shape})"
    require_same_dtype(layer, input, weight, bias)
    if not shape or given[-len(shape) :] != shape:
        raise RuntimeError(f"{layer} got an input of shape {given}, which does not end in {shape}")
    if any(x is not None and x.shape != shape for x in (weight, bias)):
        raise RuntimeError(f"{layer} needs a weight and a bias of shape {shape}")
    axes = tuple(range(len(given) - len(shape), len(given)))
    return _standardized(require_float(input, layer).contiguous(), weight, bias, eps, axes)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel. Training uses the batch's statistics, and moves the running ones
    towards them by `momentum`. Evaluation uses the running ones."""
    shape, per_channel = array_of(input).shape, (running_mean, running_var, weight, bias)
    require_same_dtype("BatchNorm", input, *per_channel)
    if len(shape) < 2:
        raise RuntimeError(f"BatchNorm needs an input of shape (batch, channels, ...), not {shape}")
    for x in per_channel:
        if x is not None and x.shape != shape[1:2]:
            raise RuntimeError(
                f"BatchNorm({x.numel()}) got an input of shape {shape}, with {shape[1]} channels. "
                f"num_features={shape[1]} would fit"
            )
    if not has_channels_last(require_float(input, "BatchNorm")):
        input = input.contiguous()
    column = (shape[1],) + (1,) * (len(shape) - 2)
    scale, shift = (None if x is None else ops.reshape(x, column) for x in (weight, bias))

    if not training:
        if running_mean is None or running_var is None:
            raise RuntimeError("BatchNorm needs running statistics when it is not training")
        factor = (running_var.view(column) + eps).rsqrt()
        factor = factor if scale is None else factor * scale
        mean = running_mean.view(column).clone()  # training may change it before backward
        return ops.shift_and_scale(input, mean, factor, 0.0 if shift is None else shift)

    axes = (0, *range(2, len(shape)))
    if (n := ops.count(shape, axes)) == 1:
        raise ValueError(
            f"BatchNorm cannot train on fewer than 2 values per channel, and got shape {shape}. "
            "Call model.eval() to predict, or give DataLoader drop_last=True"
        )
    if n and (running_mean is not None or running_var is not None):
        for running in (running_mean, running_var):
            if running is not None:
                check_writable(running)
        _track_statistics(running_mean, running_var, input, float(momentum), axes)
    return _standardized(input, scale, shift, eps, axes)


@fused
def _moments(x: Array, axes: Axes) -> tuple[Array, Array]:
    mean = x.mean(axes, keepdims=True)
    return mean, ((x - mean) ** 2).mean(axes, keepdims=True)


@in_place(2)
def _track_statistics(
    running_mean: Array | None, running_var: Array | None, x: Array, momentum: float, axes: Axes
) -> None:
    mean, variance = _moments(x, axes)
    n = ops.count(x.shape, axes)
    for running, new in ((running_mean, mean), (running_var, variance * (n / (n - 1)))):
        if running is not None:
            running[...] = (1 - momentum) * running + momentum * new.reshape(-1)


def normalize(input: Tensor, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Tensor:
    """Scale each vector along `dim` to length 1."""
    return input / input.norm(p, dim, keepdim=True).clamp(min=eps)
