"""The fully connected layer."""

from typing import Unpack

from ...tensors.tensor import Tensor
from .. import init
from ..functional.linear import linear
from ..parameter import Placement, new_parameter
from .module import Module


class Linear(Module):
    """y = x @ weightᵀ + bias

    >>> nn.Linear(784, 20).weight.shape
    torch.Size([20, 784])
    """

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, **placement: Unpack[Placement]
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = new_parameter((out_features, in_features), placement)
        self.register_parameter("bias", new_parameter(out_features, placement) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init.reset_layer(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"
