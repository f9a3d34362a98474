"""Pooling layers. The stride defaults to the kernel's size."""

from collections.abc import Sequence

from ...tensors.tensor import Tensor
from .. import functional as F
from ..functional.sliding import Size
from .module import Module


class _Pool(Module):
    _shown = "kernel_size={m.kernel_size}, stride={m.stride}, padding={m.padding}"

    def __init__(self, kernel_size: Size, stride: Size | None, padding: Size, ceil: bool) -> None:
        super().__init__()
        self.kernel_size, self.padding, self.ceil_mode = kernel_size, padding, ceil
        self.stride = kernel_size if stride is None else stride


class MaxPool2d(_Pool):
    """The largest value in each window."""

    _shown = _Pool._shown + ", dilation={m.dilation}, ceil_mode={m.ceil_mode}"

    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Size = 0,
        dilation: Size = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode)
        self.dilation, self.return_indices = dilation, return_indices

    def forward(self, input: Tensor) -> Tensor:
        sizes = (self.kernel_size, self.stride, self.padding, self.dilation)
        return F.max_pool2d(input, *sizes, self.ceil_mode, self.return_indices)


class AvgPool2d(_Pool):
    """The average of each window."""

    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Size = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode)
        self.count_include_pad, self.divisor_override = count_include_pad, divisor_override

    def forward(self, input: Tensor) -> Tensor:
        sizes = (self.kernel_size, self.stride, self.padding, self.ceil_mode)
        return F.avg_pool2d(input, *sizes, self.count_include_pad, self.divisor_override)


class AdaptiveAvgPool2d(Module):
    """Averages over windows that are sized to give `output_size`, whatever the input's size."""

    _shown = "output_size={m.output_size}"

    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(input, self.output_size)
