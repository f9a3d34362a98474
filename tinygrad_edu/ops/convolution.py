"""Convolution: a contraction of the weights with the windows of the images.

The letters are n for an image, c for a channel that goes in, o for one that comes out, h and w for
a stop of the window, and i and j for a cell of it. Channels meet only within their group, p.

    y[n, p, o, h, w] = Σ windows(x)[n, p, c, h, w, i, j] · weight[p, o, c, i, j]

With g for the gradient of y, backward differentiates Σ g · windows(x) · weight. The derivative by
one of those three factors is the sum of the other two. The three ops here are those three sums, so
each op's rules are the other two ops. When backward calls them, it is g that they get for `y`.
"""

from ..core.arrays import Array, Value
from ..core.op import op
from ..core.shares import total
from ..kernels import contract
from .arithmetic import add_into
from .windows import Window


def _in_groups(x: Array, axis: int, groups: int) -> Array:
    """x with an axis of channels split in two: the group, and the channel within it."""
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


@op
def conv(x: Array, weight: Array, bias: Array | None, window: Window, groups: int) -> Value:
    """Each window of x, times each filter."""
    windows = window.over(_in_groups(window.pad(x, 0), 1, groups))
    y = contract("npchwij,pocij->npohw", windows, _in_groups(weight, 0, groups))
    y = y.reshape(len(x), len(weight), *window.stops)
    if bias is not None:
        add_into(y, bias[:, None, None])
    return y


@op
def conv_transpose(y: Array, weight: Array, window: Window, groups: int) -> Value:
    """Each pixel of y adds its multiple of the filter to the window that it stands for. Windows
    overlap, so a pixel of x gets a term from every window that covers it."""
    x = window.blank((len(y), groups * weight.shape[1]), y.dtype)
    windows = window.over(_in_groups(x, 1, groups))
    y, weight = _in_groups(y, 1, groups), _in_groups(weight, 0, groups)
    contract("npohw,pocij->npchwij", y, weight, add_to=windows)
    return window.crop(x)


@op
def conv_weights(x: Array, y: Array, window: Window, groups: int) -> Value:
    """The sum of every window of x, each times the pixel of y that stands for it."""
    windows = window.over(_in_groups(window.pad(x, 0), 1, groups))
    weight = contract("npchwij,npohw->pocij", windows, _in_groups(y, 1, groups))
    return weight.reshape(y.shape[1], *weight.shape[2:])


conv.rule(
    "x",
    "conv_transpose(g, weight)",
    lambda g, weight, window, groups: conv_transpose(g, weight, window, groups),
)
conv.rule(
    "weight",
    "each window of x times its pixel of g, summed",
    lambda g, x, window, groups: conv_weights(x, g, window, groups),
)
conv.rule("bias", "g, summed over images and pixels", lambda g: total(g, (0, 2, 3)).reshape(-1))

conv_transpose.rule(
    "y", "conv(g, weight)", lambda g, weight, window, groups: conv(g, weight, None, window, groups)
)
conv_transpose.rule(
    "weight",
    "each window of g times its pixel of y, summed",
    lambda g, y, window, groups: conv_weights(g, y, window, groups),
)

conv_weights.rule(
    "x", "conv_transpose(y, g)", lambda g, y, window, groups: conv_transpose(y, g, window, groups)
)
conv_weights.rule("y", "conv(x, g)", lambda g, x, window, groups: conv(x, g, None, window, groups))
