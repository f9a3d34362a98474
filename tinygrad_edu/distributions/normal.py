"""The bell curve."""

import math
from collections.abc import Sequence

from ..core.grad_mode import no_grad
from ..tensors.factories import randn, tensor
from ..tensors.operands import promote
from ..tensors.tensor import Tensor
from .validation import require


class Normal:
    """The normal distribution with mean `loc` and standard deviation `scale`."""

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        loc, scale = promote(loc, scale, like=tensor(0.0), floats=True)
        self.batch_shape = (loc.detach() + scale.detach()).shape
        self.loc = self.mean = loc.expand(self.batch_shape)
        self.scale = self.stddev = scale.expand(self.batch_shape)
        if validate_args is not False:
            require(~loc.isnan() & (scale > 0), "Normal needs a scale above 0, and no NaN")

    @property
    def variance(self) -> Tensor:
        """scale²"""
        return self.scale**2

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """loc + scale · noise: a sample that gradients can pass through."""
        noise = randn((*sample_shape, *self.batch_shape), dtype=self.loc.dtype)
        return self.loc + self.scale * noise

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A sample with no history."""
        with no_grad():
            return Normal.rsample(self, sample_shape)  # a subclass's rsample may be another

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density."""
        z = (value - self.loc) / self.scale
        return -(z**2) / 2 - self.scale.log() - math.log(2 * math.pi) / 2

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a sample below `value`."""
        return (1 + ((value - self.loc) / (self.scale * math.sqrt(2))).erf()) / 2

    def entropy(self) -> Tensor:
        """ln(scale · √(2πe))"""
        return self.scale.log() + math.log(2 * math.pi * math.e) / 2
