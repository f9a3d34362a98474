"""Borders around a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...tensors.dims import shape_of
from ...tensors.operands import array_of
from ...tensors.tensor import Tensor

_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Add (before, after) elements to the last dimension, then to the one before, and so on.
    A negative number cuts. The modes are "constant", "reflect", "replicate" and "circular".

    >>> F.pad(tg.ones(2), (1, 2))
    tensor([0., 1., 1., 0., 0.])
    """
    widths, ndim = shape_of([pad]), array_of(input).ndim
    if len(widths) % 2 or len(widths) > 2 * ndim:
        raise RuntimeError(f"pad needs two numbers for each of up to {ndim} dimensions, not {pad}")
    if mode != "constant" and (mode not in _NUMPY_MODES or value):
        raise NotImplementedError(f"pad has no mode {mode!r} with value={value}")
    sides = [(0, 0)] * (ndim - len(widths) // 2) + [*zip(widths[::2], widths[1::2], strict=True)][
        ::-1
    ]

    if mode == "constant":
        shape, places = [], []
        for axis, (before, after) in enumerate(sides):
            if min(before, after) < 0:
                kept = input.size(axis) + min(before, 0) + min(after, 0)
                input = input.narrow(axis, max(-before, 0), kept)
            places.append(slice(max(before, 0), max(before, 0) + input.size(axis)))
            shape.append(places[-1].stop + max(after, 0))
        return ops.assign(input.new_full(shape, value or 0), tuple(places), input)

    result = input
    for axis, (before, after) in enumerate(sides):
        size = input.size(axis)
        if mode != "replicate" and max(before, after) > size - (mode == "reflect") >= 0:
            raise RuntimeError(
                f"{mode} padding of {before, after} is too wide for a size of {size}"
            )
        if before or after:
            sources = np.pad(np.arange(size), (max(before, 0), max(after, 0)), _NUMPY_MODES[mode])
            kept_sources = sources[max(-before, 0) : len(sources) + min(after, 0)]
            result = result.index_select(axis, Tensor._wrap_indices(kept_sources))
    return input.clone() if result is input else result
