"""Where a tensor's elements lie in memory.

Images are fastest with their channels last in memory, and users must not be able to tell.

Convolution and pooling return that layout, and pointwise ops keep it. Just before such a tensor
first shares its memory, it moves to row-major order, which is where PyTorch would have had it.
"""

import numpy as np

from ..core.arrays import Array
from ..core.memory import owner
from ..core.tracked import Tracked
from ..ops import Key


def settle(tensor: Tracked) -> Array:
    """The tensor's array, fit to be shared."""
    array = tensor._array
    owns_images = array.ndim == 4 and array.base is None and not array.flags.c_contiguous
    if owns_images and array.transpose(0, 2, 3, 1).flags.c_contiguous:
        array = tensor._array = array.copy("C")
        vars(tensor)["_moved"] = True
    return array


def was_moved(tensor: Tracked) -> bool:
    """Whether this tensor, or its base, was settled. If the user had put its channels last, by
    computing on a permuted tensor, PyTorch could view it in ways that now need a copy."""
    return "_moved" in vars(tensor if tensor._base is None else tensor._base)


def is_reshape(view: Array, base: Array) -> bool:
    """Whether a view shows all of its base, in the same order."""
    return view.size == base.size and view.flags.c_contiguous and base.flags.c_contiguous


def places(view: Array, base: Array, key: Key = (...,)) -> Key:
    """The index arrays for which `base[places]` is `view[key]`, worked out from the addresses."""
    if owner(part := view[key]) is owner(view):  # slices: the rest of the view need not be placed
        view, key = part, (...,)
    offsets = np.full(view.shape, view.ctypes.data - base.ctypes.data, np.int64)
    grid: tuple[Array, ...] = np.indices(view.shape, sparse=True)
    for steps, stride in zip(grid, view.strides, strict=True):
        offsets += steps * stride
    offsets = offsets[key]
    indices = [np.zeros_like(offsets)] * base.ndim
    for axis in sorted(range(base.ndim), key=lambda axis: -base.strides[axis]):
        if base.shape[axis] > 1 and base.strides[axis]:
            indices[axis], offsets = np.divmod(offsets, base.strides[axis])
    return tuple(np.asarray(index) for index in indices)
