"""Attention: each query takes an average of the values, weighted by how well their keys match."""

import math

import numpy as np

from ... import ops
from ...tensors.tensor import Tensor
from .dropout import dropout


def as_penalty(forbidden: Tensor, like: Tensor) -> Tensor:
    """A mask as a term to add to the scores: -inf where a bool mask is true."""
    if forbidden.is_floating_point():
        return forbidden.type_as(like)
    if forbidden._array.dtype != bool:
        raise RuntimeError(f"an attention mask holds bools or floats, not {forbidden.dtype}")
    return ops.where(forbidden, like._array.dtype.type(-math.inf), 0)


def attention_weights(
    query: Tensor, key: Tensor, penalty: Tensor | None, dropout_p: float, scale: float | None = None
) -> Tensor:
    """softmax(query @ keyᵀ · scale + penalty). A query that may look nowhere gets all 0s."""
    if scale is None:
        scale = query.size(-1) ** -0.5
    scores = query @ key.mT
    if not scores.numel():
        return scores
    if penalty is not None and penalty.ndim > scores.ndim:
        raise RuntimeError(f"a mask of {penalty.shape} does not fit scores of {scores.shape}")
    added = 0.0 if penalty is None else penalty
    weights = ops.masked_softmax(scores, float(scale), added, (scores.ndim - 1,)).contiguous()
    return dropout(weights, dropout_p)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Tensor:
    """softmax(query @ keyᵀ / √d + mask) @ value. A bool mask is true where a query may look, and
    `is_causal` lets it look at no later position."""
    penalty = None
    if attn_mask is not None:
        penalty = as_penalty(attn_mask if attn_mask.is_floating_point() else ~attn_mask, query)
    if is_causal:
        later = as_penalty(Tensor._wrap(~np.tri(query.size(-2), key.size(-2), dtype=bool)), query)
        penalty = later if penalty is None else penalty + later
    out = attention_weights(query, key, penalty, dropout_p, scale) @ value
    if out.ndim == 4 and out.shape == query.shape and not dropout_p:
        # As in PyTorch, the heads stay side by side in memory if the query's are.
        _, head_stride, position_stride, _ = query._array.strides
        if 0 < head_stride < position_stride:
            return out.transpose(1, 2).contiguous().transpose(1, 2)
    return out
