"""A share of a gradient that other cores compute while backward walks on.

Nothing needs a weight's gradient until the walk ends, so its product can run beside the pointwise
work, which has only one core.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array, Value
from ..grad_mode import mode
from .products import multiply_part, parts_of_product, shared_product
from .threads import in_background


class Late:
    """`a @ b`. It passes for a new array, and other shares can be added to it."""

    base = None
    __array_priority__ = 1  # so that NumPy leaves `array + late` to us

    def __init__(self, a: Array, b: Array) -> None:
        self.product, parts = parts_of_product(a, b)
        self.shape, self.dtype = self.product.shape, self.product.dtype
        self.job = in_background(multiply_part, parts)
        self.addend: Array | None = None

    def __radd__(self, earlier: Array) -> Late:
        self.addend = earlier
        return self

    def __add__(self, later: Value) -> Value:
        return ready(self) + later


def late_product(a: Array, b: Array) -> Value:
    """`a @ b`. It is `Late` only for the backward walk, which knows what to do with that."""
    return Late(a, b) if mode.is_in_backward else shared_product(a, b)


def ready(share: Value) -> Value:
    """The share itself, or the array that a `Late` one stands for. That uses it up."""
    if type(share) is not Late:
        return share
    share.job.results()
    out = share.product
    return out if share.addend is None else np.add(out, share.addend, out)
