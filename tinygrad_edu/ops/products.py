"""Matrix products."""

import math

from numpy import ndarray

from ..core.arrays import Array, Value
from ..core.op import op
from ..core.tuning.late import late_product
from ..core.tuning.products import LONG_DOT, TINY, shared_product

# From this many multiplications on, a rule leaves its product to another core. A weight's must be
# larger: often nothing is left to do meanwhile, where `matmul` has its other rule.
LATE_FACTOR, LATE_WEIGHT = 3 << 20, 8 << 20


def _product(a: Value, b: Value, late_from: float = math.inf) -> Value:
    """a @ b, by NumPy's quickest way if they are arrays. A rule may leave it to another core, if
    it takes at least `late_from` multiplications."""
    if type(a) is not ndarray:
        return a @ b
    if b.ndim == 2:
        if a.ndim != 2:  # one large product is faster than many small ones
            return _product(_rows(a), b).reshape(*a.shape[:-1], b.shape[1])
        if len(a) * b.size < TINY and len(b) <= LONG_DOT:
            return a.dot(b)  # which starts sooner than @
    if a.size * b.shape[-1] >= late_from:
        return late_product(a, b)
    return shared_product(a, b)


def _rows(x: Value) -> Value:
    """A batch of any shape as one matrix."""
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


@op
def matmul(a: Array, b: Array) -> Value:
    """Both are matrices, or batches of them."""
    return _product(a, b)


matmul.rule("a", "g @ bᵀ", lambda g, b: _product(g, b.mT, LATE_FACTOR))
matmul.rule("b", "aᵀ @ g", lambda g, a: _product(a.mT, g))


@op
def linear(x: Array, weight: Array, bias: Array | None) -> Value:
    """x @ weightᵀ + bias"""
    out = _product(x, weight.T)
    if bias is not None:
        out += bias[None] if out.ndim == 2 else bias  # quicker when NumPy need not broadcast
    return out


def _weight_gradient(g: Value, x: Value) -> Value:
    if x.ndim != 2:
        g, x = _rows(g), _rows(x)
    return _product(g.T, x, LATE_WEIGHT)


linear.rule("x", "g @ weight", lambda g, weight: _product(g, weight))
linear.rule("weight", "gᵀ @ x, taking each sample as a row", _weight_gradient)
linear.rule("bias", "g, summed over the batch", lambda g: g)  # the engine undoes broadcasts
