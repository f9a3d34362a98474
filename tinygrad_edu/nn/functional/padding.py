"""Borders around a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...core.arrays import Array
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
    sides = [(0, 0)] * ndim
    for i in range(len(widths) // 2):
        sides[ndim - 1 - i] = (widths[2 * i], widths[2 * i + 1])
    if mode == "constant":
        return _pad_with_value(input, sides, value or 0)
    return _pad_with_copies(input, sides, mode)


def _pad_with_value(input: Tensor, sides: list[tuple[int, int]], value: float) -> Tensor:
    """Cut where a side is negative, then write what is left into a tensor full of `value`."""
    shape, places = [], []
    for axis, (before, after) in enumerate(sides):
        if min(before, after) < 0:
            kept = input.size(axis) + min(before, 0) + min(after, 0)
            input = input.narrow(axis, max(-before, 0), kept)
        start = max(before, 0)
        stop = start + input.size(axis)
        places.append(slice(start, stop))
        shape.append(stop + max(after, 0))
    return ops.assign(input, input.new_full(shape, value), *places)


def _pad_with_copies(input: Tensor, sides: list[tuple[int, int]], mode: str) -> Tensor:
    """Pad the positions 0, 1, 2, ... along each axis, then read the input at those."""
    result = input
    for axis, (before, after) in enumerate(sides):
        if before or after:
            sources = _sources(input.size(axis), before, after, mode)
            result = result.index_select(axis, Tensor._wrap(sources))
    return input.clone() if result is input else result


def _sources(size: int, before: int, after: int, mode: str) -> Array:
    """Where each element comes from. "circular" cuts and then pads; the others pad and then cut."""
    left, right = max(-before, 0), max(-after, 0)  # how much is cut
    positions = np.arange(size)
    if mode == "circular":
        positions, left, right = np.arange(left, size - right), 0, 0
    widest = len(positions) - (mode == "reflect")  # a reflection leaves out the edge
    too_wide = not size or (mode != "replicate" and max(before, after) > widest)
    if too_wide or size + before + after < 0:
        raise RuntimeError(f"{mode} padding of {before, after} is too wide for a size of {size}")
    padded: Array = np.pad(positions, (max(before, 0), max(after, 0)), _NUMPY_MODES[mode])
    return padded[left : len(padded) - right]
