"""From indices to vectors."""

import numpy as np

from ... import ops
from ...tensors.indexing import checked_indices
from ...tensors.operands import array_of
from ...tensors.tensor import Tensor


def embedding(input: Tensor, weight: Tensor, padding_idx: int | None = None) -> Tensor:
    """The row of `weight` for each index. The row `padding_idx` gets no gradient."""
    if array_of(weight).ndim != 2:
        raise RuntimeError(f"embedding needs a matrix for its weight, not {weight.shape}")
    indices = checked_indices(input, len(weight), f"Embedding{tuple(weight.shape)}")
    listed = indices if indices.ndim else indices[None]
    rows = ops.index(weight, listed)
    if padding_idx is not None:
        padding_row = range(len(weight))[padding_idx]  # a negative one counts from the end
        rows = ops.where(listed.unsqueeze(-1) == padding_row, rows.detach(), rows)
    return rows if indices.ndim else rows[0]


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """For each index, a row of 0s with a 1 there. By default, as long as the largest needs.

    >>> F.one_hot(tg.tensor([2, 0]))
    tensor([[0, 0, 1],
            [1, 0, 0]])
    """
    if num_classes == -1:
        num_classes = int(tensor.max()) + 1
    indices = checked_indices(tensor, num_classes, "one_hot")
    return (indices.unsqueeze(-1) == np.arange(num_classes)).long()
