"""Convolution: a small linear layer that slides over an image or a sequence."""

from ... import ops
from ...ops.windows import Pair, Window
from ...tensors.operands import array_of, require_float
from ...tensors.tensor import Tensor
from .checks import require_same_dtype
from .padding import pad
from .sliding import Size, as_given, batched, per_dimension, window_over


def _checked(
    input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, dims: int, transposed: bool
) -> tuple[str, Tensor]:
    """The layer's name for errors, and the input as a batch."""
    name = "ConvTranspose2d" if transposed else f"Conv{dims}d"
    if array_of(weight).ndim != dims + 2 or groups < 1 or len(weight) % groups:
        raise RuntimeError(f"{name} cannot use a weight of {weight.shape} with groups={groups}")
    inputs, outputs = weight.size(1) * groups, len(weight)
    if transposed:
        inputs, outputs = outputs, inputs
    layer = f"{name}({inputs}, {outputs})"
    x = batched(layer, input, dims)
    require_same_dtype(layer, x, require_float(weight, layer), bias)
    if x.size(1) != inputs:
        hint = ", or, for a batch with one channel, x.unsqueeze(1)" if x is not input else ""
        raise RuntimeError(
            f"{layer} takes {inputs} channels, but its input of shape {tuple(input.shape)} has "
            f"{x.size(1)}. in_channels={x.size(1)} would fit{hint}"
        )
    if bias is not None and bias.shape != (outputs,):
        raise RuntimeError(f"{layer} needs a bias of shape ({outputs},), not {bias.shape}")
    return layer, x


def padding_sides(padding: Size | str, kernel: Pair, stride: Pair, dilation: Pair) -> list[Pair]:
    """For each dimension, the padding before and after."""
    if not isinstance(padding, str):
        return [(p, p) for p in per_dimension("padding", padding, len(kernel), least=0)]
    if padding not in ("valid", "same") or (padding == "same" and max(stride) > 1):
        raise ValueError(f'padding may be "valid" or, with a stride of 1, "same"; got {padding!r}')
    if padding == "valid":
        return [(0, 0)] * len(kernel)
    totals = [d * (k - 1) for k, d in zip(kernel, dilation, strict=True)]
    return [(total // 2, total - total // 2) for total in totals]


def _convolve(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Size,
    padding: Size | str,
    dilation: Size,
    groups: int,
) -> Tensor:
    layer, x = _checked(input, weight, bias, groups, dims, transposed=False)
    stride = per_dimension("stride", stride, dims)
    dilation = per_dimension("dilation", dilation, dims)
    sides = padding_sides(padding, weight._array.shape[2:], stride, dilation)
    if any(before != after for before, after in sides):
        # `window_over` counts on equal sides, so what "same" needs beyond that is added first.
        x = pad(x, [n for before, after in sides[::-1] for n in (0, after - before)])
    margin = tuple(before for before, _ in sides)
    if dims == 1:  # a sequence is an image of height 1
        x, weight = x.unsqueeze(2), weight.unsqueeze(2)
        stride, margin, dilation = (1, *stride), (0, *margin), (1, *dilation)
    image, kernel = x._array.shape[2:], weight._array.shape[2:]
    window = window_over(layer, image, kernel, stride, margin, dilation)
    out = ops.conv(x, weight, bias, window, groups)
    out = as_given(out, x, had_batch=input.ndim == dims + 2)
    return out.squeeze(-2).contiguous() if dims == 1 else out


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
) -> Tensor:
    """Slide each filter along an input of shape (batch, channels, length)."""
    return _convolve(1, input, weight, bias, stride, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
) -> Tensor:
    """Slide each filter over an input of shape (batch, channels, height, width).

    >>> F.conv2d(tg.ones(1, 1, 3, 3), tg.ones(1, 1, 2, 2))
    tensor([[[[4., 4.],
              [4., 4.]]]])
    """
    return _convolve(2, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
) -> Tensor:
    """The transpose of `conv2d`: each pixel stamps a filter onto a larger image."""
    layer, x = _checked(input, weight, bias, groups, 2, transposed=True)
    kernel, stops = weight._array.shape[2:], x._array.shape[2:]
    stride, dilation = per_dimension("stride", stride), per_dimension("dilation", dilation)
    padding = per_dimension("padding", padding, least=0)
    extras = per_dimension("output_padding", output_padding, least=0)
    image = []
    for n, k, s, p, d, extra in zip(stops, kernel, stride, padding, dilation, extras, strict=True):
        if extra >= max(s, d):
            raise RuntimeError(f"{layer} needs an output_padding below its stride or dilation")
        image.append((n - 1) * s - 2 * p + d * (k - 1) + 1 + extra)
    if min(*image, *stops) < 1:
        raise RuntimeError(f"{layer} would make an image of size {tuple(image)} from {stops}")
    window = Window(kernel, stride, padding, dilation, tuple(image), stops)
    out = ops.conv_transpose(x, weight, window, groups)
    if bias is not None:
        out = out + bias.view(-1, 1, 1)
    return as_given(out, x, had_batch=x is input)
