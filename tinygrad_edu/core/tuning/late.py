"""A share of a gradient that another core computes while backward walks on.

Nothing needs a weight's gradient until the walk ends, so its product can run beside the pointwise
work, which has only one core.
"""

from __future__ import annotations

import os
import threading

import numpy as np

from ..arrays import Array, Value
from .blas import get_num_threads
from .products import shared_product
from .threads import crew

_unfinished: set[Late] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unfinished.clear)


class Late:
    """`a @ b`, for matrices or equal batches of them. It passes for a new array, and other shares
    can be added to it. Another thread computes it, unless `ready` asks for it first."""

    base = None
    __array_priority__ = 1  # so that NumPy leaves `array + late` to us

    def __init__(self, a: Array, b: Array) -> None:
        self.shape, self.dtype = (*a.shape[:-1], b.shape[-1]), a.dtype
        self.waiting = [(a, b)]
        self.busy = threading.Lock()
        self.product: Array | BaseException
        self.addend: Array | None = None
        _unfinished.add(self)
        if (threads := get_num_threads()) > 1:
            crew.offer(self._compute, 1, threads)
        else:
            self._compute()

    def _compute(self) -> None:
        if not self.waiting:
            return
        with self.busy:
            try:
                if self.waiting:
                    self.product = shared_product(*self.waiting.pop())
            except BaseException as error:
                self.product = error
                if not isinstance(error, Exception):  # Ctrl-C is for this thread too
                    raise
            finally:
                _unfinished.discard(self)

    def wait(self) -> None:
        self._compute()
        while self.busy.locked():  # the thread that took it may offer a part of it
            if not crew.lend_a_hand() and self.busy.acquire(timeout=1e-4):
                self.busy.release()

    def __radd__(self, earlier: Array) -> Late:
        self.addend = earlier
        return self

    def __add__(self, later: Value) -> Value:
        return ready(self) + later


def ready(share: Value) -> Value:
    """The share itself, or the array that a `Late` one stands for. That uses it up."""
    if type(share) is not Late:
        return share
    share.wait()
    if isinstance(out := share.product, BaseException):
        raise out
    return out if share.addend is None else np.add(out, share.addend, out)


def finish_late_shares() -> None:
    """Before backward runs a user's code, which may change the arrays that they read."""
    for share in list(_unfinished):
        share.wait()
