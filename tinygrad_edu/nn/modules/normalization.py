"""Normalisation layers."""

from typing import Any, Unpack

from ...tensors.dims import Sizes, shape_of
from ...tensors.factories import ones, tensor, zeros
from ...tensors.operands import array_of
from ...tensors.tensor import Tensor
from .. import functional as F
from .. import init
from ..parameter import Placement, new_parameter
from .module import Module


class _Norm(Module):
    def __init__(self, shape: Sizes, weight: bool, bias: bool, placement: Placement) -> None:
        super().__init__()
        self.register_parameter("weight", new_parameter(shape, placement) if weight else None)
        self.register_parameter(
            "bias", new_parameter(shape, placement) if weight and bias else None
        )

    def reset_parameters(self) -> None:
        for parameter, start in ((self.weight, 1), (self.bias, 0)):
            if parameter is not None:
                init.constant_(parameter, start)


class LayerNorm(_Norm):
    """Brings each sample's last dimensions to mean 0 and variance 1, then scales and shifts."""

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(normalized_shape, elementwise_affine, bias, placement)
        self.normalized_shape = shape_of([normalized_shape])
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return (
            f"{self.normalized_shape}, eps={self.eps}, "
            f"elementwise_affine={self.elementwise_affine}, bias={self.bias is not None}"
        )


class _BatchNorm(_Norm):
    _version = 2  # the first had no num_batches_tracked
    _input_ndims: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *,
        bias: bool = True,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(num_features, affine, bias, placement)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        starts = {
            "running_mean": zeros(num_features, **placement),
            "running_var": ones(num_features, **placement),
            "num_batches_tracked": tensor(0),
        }
        for name, start in starts.items():
            self.register_buffer(name, start if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self.reset_running_stats()

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if local_metadata.get("version", 1) < 2 and self.num_batches_tracked is not None:
            state_dict.setdefault(prefix + "num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args, **kwargs)

    def _check_input_dim(self, input: Tensor) -> None:
        if array_of(input).ndim not in self._input_ndims:
            wanted = " or ".join(map(str, self._input_ndims))
            raise ValueError(f"{type(self).__name__} needs {wanted} dimensions, not {input.shape}")

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        tracks = self.training and self.track_running_stats
        counts = tracks and self.num_batches_tracked is not None
        mean, variance = self.running_mean, self.running_var
        if self.training and not tracks:
            mean = variance = None
        momentum = self.momentum
        if momentum is None:  # the plain average of all batches
            momentum = 1 / (int(self.num_batches_tracked) + 1) if counts else 0
        from_batch = self.training or self.running_mean is None
        out = F.batch_norm(
            input, mean, variance, self.weight, self.bias, from_batch, momentum, self.eps
        )
        if counts:
            self.num_batches_tracked.add_(1)
        return out

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, affine={self.affine}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )


class BatchNorm1d(_BatchNorm):
    """Brings each feature to mean 0 and variance 1 over the batch, then scales and shifts it. In
    evaluation it uses running averages of those statistics."""

    _input_ndims = (2, 3)


class BatchNorm2d(_BatchNorm):
    """BatchNorm1d for each channel of a batch of images."""

    _input_ndims = (4,)
