"""Convolution layers."""

from typing import Unpack

from ...tensors.tensor import Tensor
from .. import functional as F
from .. import init
from ..functional.convolution import padding_sides
from ..functional.sliding import Size, per_dimension
from ..parameter import Placement, new_parameter
from .module import Module


class _Conv(Module):
    _dims = 2
    transposed = False
    output_padding: Size = (0, 0)

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__()
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(f"groups={groups} must divide both {in_channels} and {out_channels}")
        if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(f"there is no padding_mode {padding_mode!r}")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.groups, self.padding_mode = groups, padding_mode
        self.kernel_size = per_dimension("kernel_size", kernel_size, self._dims)
        self.stride = per_dimension("stride", stride, self._dims)
        self.dilation = per_dimension("dilation", dilation, self._dims)
        sides = padding_sides(padding, self.kernel_size, self.stride, self.dilation)
        self.padding = padding if isinstance(padding, str) else tuple(before for before, _ in sides)

        if self.transposed:
            channels = (in_channels, out_channels // groups)
        else:
            channels = (out_channels, in_channels // groups)
        self.weight = new_parameter((*channels, *self.kernel_size), placement)
        self.register_parameter("bias", new_parameter(out_channels, placement) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init.reset_layer(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding: Size | str = self.padding
        if self.padding_mode != "zeros":
            sides = padding_sides(padding, self.kernel_size, self.stride, self.dilation)
            widths = [width for side in reversed(sides) for width in side]
            input = F.pad(input, widths, self.padding_mode)
            padding = 0
        convolve = F.conv1d if self._dims == 1 else F.conv2d
        return convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def extra_repr(self) -> str:
        shown = f"{self.in_channels}, {self.out_channels}"
        shown += f", kernel_size={self.kernel_size}, stride={self.stride}"
        usual = dict(
            padding=(0,) * self._dims, dilation=(1,) * self._dims, output_padding=(0, 0), groups=1
        )
        for name, value in usual.items():
            if getattr(self, name) != value:
                shown += f", {name}={getattr(self, name)}"
        if self.bias is None:
            shown += ", bias=False"
        if self.padding_mode != "zeros":
            shown += f", padding_mode={self.padding_mode}"
        return shown


class Conv1d(_Conv):
    """Filters that slide along an input of shape (batch, channels, length)."""

    _dims = 1


class Conv2d(_Conv):
    """Filters that slide over an input of shape (batch, channels, height, width).

    >>> nn.Conv2d(1, 8, kernel_size=3)(tg.zeros(2, 1, 28, 28)).shape
    torch.Size([2, 8, 26, 26])
    """


class ConvTranspose2d(_Conv):
    """The transpose of Conv2d. With a stride, it makes images larger."""

    transposed = True
    _not_overridable = ("_output_padding",)

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size = 0,
        output_padding: Size = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Size = 1,
        **placement: Unpack[Placement],
    ) -> None:
        padding = per_dimension("padding", padding, least=0)
        self.output_padding = per_dimension("output_padding", output_padding, least=0)
        sizes = (kernel_size, stride, padding, dilation)
        super().__init__(in_channels, out_channels, *sizes, groups, bias, **placement)

    def forward(self, input: Tensor) -> Tensor:
        assert not isinstance(self.padding, str)
        sizes = (self.stride, self.padding, self.output_padding, self.groups, self.dilation)
        return F.conv_transpose2d(input, self.weight, self.bias, *sizes)
