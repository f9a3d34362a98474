"""Norms: bring values to mean 0 and variance 1, then scale and shift them by learned amounts."""

from collections.abc import Sequence

from ... import ops
from ...core.arrays import Axes
from ...tensors.dims import shape_of
from ...tensors.layout import has_users_channels_last
from ...tensors.operands import array_of, require_float
from ...tensors.tensor import Tensor
from .checks import require_same_dtype


def _standardized(x: Tensor, axes: Axes, eps: float) -> tuple[Tensor, Tensor, Tensor]:
    """(x - mean) / √(variance + eps), the mean and the variance."""
    mean = ops.mean(x._wrap(x._array), axes, True)
    centered = ops.center(x, mean, axes)
    variance = ops.mean_square(centered, axes)
    return ops.rescale(centered, variance, float(eps), axes), mean, variance


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    if weight is not None and bias is not None:
        return ops.scale_shift(x, weight, bias)
    # Never x itself: backward needs that, and the next layer may work in place.
    return x * weight if weight is not None else x + bias if bias is not None else x.clone()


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
    input = input if input._is_packed else input.contiguous()
    axes = tuple(range(len(given) - len(shape), len(given)))
    return _affine(_standardized(require_float(input, layer), axes, eps)[0], weight, bias)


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
    if not (input._is_packed or has_users_channels_last(input)):
        input = input.contiguous()
    column = (-1,) + (1,) * (len(shape) - 2)
    mean, variance, scale, shift = (None if x is None else x.view(column) for x in per_channel)

    if not training:
        if mean is None or variance is None:
            raise RuntimeError("BatchNorm needs running statistics when it is not training")
        factor = (variance + eps).rsqrt()
        factor = factor if scale is None else factor * scale
        return _affine(input - mean, factor, shift)

    axes = (0, *range(2, len(shape)))
    if (n := ops.count(shape, axes)) < 2:
        raise ValueError(
            f"BatchNorm cannot train on fewer than 2 values per channel, and got shape {shape}. "
            "Call model.eval() to predict, or give DataLoader drop_last=True"
        )
    out, batch_mean, batch_variance = _standardized(require_float(input, "BatchNorm"), axes, eps)
    for running, new in ((mean, batch_mean), (variance, batch_variance.detach() * (n / (n - 1)))):
        if running is not None:
            running.copy_((1 - momentum) * running + momentum * new[0])
    return _affine(out, scale, shift)


def normalize(input: Tensor, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Tensor:
    """Scale each vector along `dim` to length 1."""
    return input / input.norm(p, dim, keepdim=True).clamp(min=eps)
