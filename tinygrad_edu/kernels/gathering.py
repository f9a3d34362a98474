"""Adding to sliding windows, turned into reading from them.

`out[h + i] += a[h] · b[i]` is `out[y] += Σ a[y - i] · b[i]`, with zeros around a. That is a
convolution with b flipped, which writes each place once.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from .axes import split_spec
from .storage import Array, empty


def as_gathering(
    spec: str, a: Array, b: Array, out: Array, copy: Callable[[Array, Array], object]
) -> tuple[str, Array, Array, Array] | None:
    """The spec, operands and target of that convolution. None if the product is not like that."""
    in_a, in_b, in_out = split_spec(spec)
    size, stride = (dict(zip(in_out, x, strict=True)) for x in (out.shape, out.strides))
    own_a, own_b = (
        {stride[c]: c for c in in_out if size[c] > 1 and own.count(c) == 1 and c not in other}
        for own, other in ((in_a, in_b), (in_b, in_a))
    )
    pairs = {own_a[step]: own_b[step] for step in own_a if step in own_b}  # each h, and its i
    margins = [size[pairs[c]] - 1 if c in pairs else 0 for c in in_a]
    padded_shape = tuple(n + 2 * margin for n, margin in zip(a.shape, margins, strict=True))
    if not pairs or math.prod(padded_shape) > 4 * a.size:
        return None
    if not np.isfinite(b).all():  # the zeros would make NaN of it
        return None

    padded = empty(padded_shape, a.dtype)
    padded.fill(0)
    inside = padded[tuple(slice(m, m + n) for n, m in zip(a.shape, margins, strict=True))]
    copy(inside, a)

    taps = "".join(pairs.values())
    axes = tuple(in_a.index(h) for h in pairs)
    windows = sliding_window_view(padded, [size[i] for i in taps], axes)
    flipped = np.flip(b, tuple(in_b.index(i) for i in taps))
    kept = "".join(c for c in in_out if c not in taps)
    shape = [size[c] + size[pairs[c]] - 1 if c in pairs else size[c] for c in kept]
    image = as_strided(out, shape, [stride[c] for c in kept])
    return f"{in_a}{taps},{in_b}->{kept}", windows, flipped, image
