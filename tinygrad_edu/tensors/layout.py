"""Images are fastest with their channels last in memory, and users must not be able to tell.

Convolution and pooling return that layout, and pointwise ops keep it. Just before such a tensor
first shares its memory, it moves to row-major order, which is where PyTorch would have had it.
"""

from ..core.arrays import Array
from ..core.tracked import Tracked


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
