"""Where a tensor's elements lie in memory.

Images are fastest with their channels last in memory, and users must not be able to tell.
Convolution and pooling return that layout and mark it as packed, and pointwise ops keep both. Just
before a packed tensor first shares its memory, it moves to row-major order, as PyTorch has it.
"""

import weakref

import numpy as np

from ..core.arrays import Array, memory_order
from ..core.memory import owner
from ..core.tracked import Tracked
from ..ops import Key

# The results of `all_places` that some graph still holds, by the view's geometry.
_places_in_use: weakref.WeakValueDictionary[object, Array] = weakref.WeakValueDictionary()


def has_users_channels_last(images: Tracked) -> bool:
    """Whether the user put the channels last, by a permute. PyTorch's layers then keep them so."""
    array = images._array
    if images._is_packed or array.ndim != 4 or len(array) < 2 or array.flags.c_contiguous:
        return False
    return array.transpose(0, 2, 3, 1).flags.c_contiguous


def settle(tensor: Tracked) -> Array:
    """The tensor's array, fit to be shared."""
    if tensor._is_packed:
        tensor._array, tensor._is_packed = np.asarray(tensor._array, order="C"), False
    return tensor._array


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
    for axis in memory_order(base.strides):
        if base.shape[axis] > 1 and base.strides[axis]:
            indices[axis], offsets = np.divmod(offsets, base.strides[axis])
    return tuple(np.asarray(index) for index in indices)


def all_places(view: Array, base: Array) -> Key:
    """`places` of a whole view. A loop that writes and reads a view in turn asks at every step,
    and its graph keeps every answer, so they share one array."""
    start = view.ctypes.data - base.ctypes.data
    geometry = (start, view.shape, view.strides, base.shape, base.strides)
    indices = _places_in_use.get(geometry)
    if indices is None:
        indices = _places_in_use[geometry] = np.array(places(view, base))
    return tuple(indices[axis, ...] for axis in range(base.ndim))
