"""Matrix products. Each is brought to the one op that multiplies batches of matrices."""

from __future__ import annotations

from .. import ops
from .base import T, TensorBase
from .operands import array_of
from .pointwise import mul
from .views import unsqueeze

__all__ = ["bmm", "dot", "matmul", "mm", "mv", "outer"]


def matmul(input: T, other: TensorBase) -> T:
    """input @ other. A vector counts as a row on the left and as a column on the right, and the
    dimensions before the last two are a batch.

    >>> tg.tensor([[1, 2], [3, 4]]) @ tg.tensor([5, 6])
    tensor([17, 39])
    """
    a, b = array_of(input), array_of(other)
    if a.dtype != b.dtype:
        raise RuntimeError(
            f"cannot multiply matrices of {input.dtype} and {other.dtype}. Convert with .float()"
        )
    rows_axis = -2 if b.ndim > 1 else -1
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[rows_axis]:
        raise RuntimeError(
            f"shapes {a.shape} and {b.shape} cannot be multiplied: the columns of the first must "
            "be as many as the rows of the second"
        )
    if a.ndim >= 2 and b.ndim >= 2:
        return ops.matmul(input, other)
    left = ops.reshape(input, (1, a.size)) if a.ndim == 1 else input
    right = ops.reshape(other, (b.size, 1)) if b.ndim == 1 else other
    shape = a.shape[:-1] if b.ndim == 1 else (*b.shape[:-2], b.shape[-1])
    return ops.reshape(ops.matmul(left, right), shape)


def _require(name: str, input: TensorBase, other: TensorBase, *ndims: int) -> None:
    if (array_of(input).ndim, array_of(other).ndim) != ndims:
        raise RuntimeError(
            f"{name} needs a {ndims[0]}-d and a {ndims[1]}-d tensor, but got shapes "
            f"{input._array.shape} and {other._array.shape}. matmul takes any"
        )


def mm(input: T, mat2: TensorBase) -> T:
    """The product of two matrices."""
    _require("mm", input, mat2, 2, 2)
    return matmul(input, mat2)


def bmm(input: T, mat2: TensorBase) -> T:
    """The products of two batches of matrices."""
    _require("bmm", input, mat2, 3, 3)
    if len(input) != len(mat2):
        raise RuntimeError(f"bmm got batches of {len(input)} and {len(mat2)} matrices")
    return matmul(input, mat2)


def mv(input: T, vec: TensorBase) -> T:
    """A matrix times a vector."""
    _require("mv", input, vec, 2, 1)
    return matmul(input, vec)


def dot(input: T, tensor: TensorBase) -> T:
    """The inner product of two vectors."""
    _require("dot", input, tensor, 1, 1)
    return matmul(input, tensor)


def outer(input: T, vec2: TensorBase) -> T:
    """out[i, j] = input[i] · vec2[j]"""
    _require("outer", input, vec2, 1, 1)
    return mul(unsqueeze(input, 1), vec2)
