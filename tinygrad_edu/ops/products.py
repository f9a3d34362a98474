"""Products of two arrays. Each derivative is another product, with the same letters rearranged."""

import math
import string

import numpy as np

from ..core.arrays import Array, Shape, Value
from ..core.op import op
from ..kernels import contract
from .arithmetic import add_into


def _rows(x: Value) -> Value:
    """A batch of any shape as one matrix, with a row for each sample."""
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


@op
def linear(x: Array, weight: Array, bias: Array | None) -> Value:
    """x @ weightᵀ + bias. The letters are n for a sample, i for an input and o for an output."""
    out = contract("ni,oi->no", _rows(x), weight).reshape(*x.shape[:-1], len(weight))
    if bias is not None:
        add_into(out, bias)
    return out


linear.rule(
    "x",
    "g @ weight",
    lambda g, weight, shape: contract("no,oi->ni", _rows(g), weight).reshape(shape),
)
linear.rule(
    "weight",
    "gᵀ @ x, taking each sample as a row",
    lambda g, x: contract("no,ni->oi", _rows(g), _rows(x)),
)
# The engine does the summing, when it undoes the broadcast.
linear.rule("bias", "g, summed over the samples that share the bias", lambda g: g)


def _batch(ndim: int) -> str:
    """Letters for the axes before a matrix. They run backwards, as broadcasting aligns the ends."""
    return string.ascii_uppercase[: ndim - 2][::-1]


def _batched(matrices: tuple[str, str, str], a: Value, b: Value, shape: Shape) -> Value:
    """A product of two batches of matrices, summed over the batch axes that `shape` lacks."""
    first, second, result = matrices
    kept = ""
    for letter, size in zip(_batch(len(shape)), shape, strict=False):
        if size != 1:
            kept += letter
    spec = f"{_batch(a.ndim)}{first},{_batch(b.ndim)}{second}->{kept}{result}"
    return contract(spec, a, b).reshape(shape)


@op
def matmul(a: Array, b: Array) -> Value:
    """Both are matrices, or batches of them."""
    batch = a.shape[:-2]
    if batch != b.shape[:-2]:
        batch = np.broadcast_shapes(batch, b.shape[:-2])
    return _batched(("ij", "jk", "ik"), a, b, (*batch, a.shape[-2], b.shape[-1]))


matmul.rule("a", "g @ bᵀ", lambda g, b, shape: _batched(("ik", "jk", "ij"), g, b, shape))
matmul.rule("b", "aᵀ @ g", lambda g, a, shape: _batched(("ij", "ik", "jk"), a, g, shape))


@op
def einsum(spec: str, a: Array, b: Array) -> Value:
    """No letter may stand twice in one operand."""
    return contract(spec, a, b)


def _einsum_share(g: Value, other: Value, spec: str, which: int, shape: Shape) -> Value:
    """The operand and the result swap places. Along a letter that only the operand has, or that
    was broadcast from elsewhere, all of its elements get the same share."""
    *operands, result = spec.replace("->", ",").split(",")
    own, others = operands[which], operands[1 - which]
    shared = "".join(letter for letter in own if letter in result + others)
    share = contract(f"{result},{others}->{shared}", g, other)
    sizes = dict(zip(shared, share.shape, strict=True))
    share = share.reshape([sizes.get(letter, 1) for letter in own])
    return np.broadcast_to(share, np.broadcast_shapes(share.shape, shape))


einsum.rule(
    "a", "g, contracted with b", lambda g, spec, b, shape: _einsum_share(g, b, spec, 0, shape)
)
einsum.rule(
    "b", "g, contracted with a", lambda g, spec, a, shape: _einsum_share(g, a, spec, 1, shape)
)
