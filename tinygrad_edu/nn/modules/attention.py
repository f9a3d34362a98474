"""Multi-head attention."""

from typing import Unpack

from ...tensors.tensor import Tensor
from .. import functional as F
from .. import init
from ..functional.attention import as_penalty, attention_weights
from ..parameter import Placement, new_parameter
from .linear import Linear
from .module import Module


class MultiheadAttention(Module):
    """Projects query, key and value, splits them among heads that each attend on their own, and
    projects the joined results. Inputs are (length, batch, features), unless `batch_first`."""

    bias_k = bias_v = None  # subclasses written for PyTorch read these
    _not_overridable = ("merge_masks",)

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__()
        if add_bias_kv or add_zero_attn:
            raise TypeError("add_bias_kv and add_zero_attn are not supported")
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"num_heads={num_heads} must divide embed_dim={embed_dim}")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.batch_first = dropout, batch_first

        self._qkv_same_embed_dim = self.kdim == self.vdim == embed_dim
        if self._qkv_same_embed_dim:
            shapes = {"in": (3 * embed_dim, embed_dim)}  # all three projections in one matrix
        else:
            widths = {"q": embed_dim, "k": self.kdim, "v": self.vdim}
            shapes = {name: (embed_dim, width) for name, width in widths.items()}
        for name in ("in", "q", "k", "v"):
            weight = new_parameter(shapes[name], placement) if name in shapes else None
            self.register_parameter(f"{name}_proj_weight", weight)
        in_bias = new_parameter(3 * embed_dim, placement) if bias else None
        self.register_parameter("in_proj_bias", in_bias)
        self.out_proj = Linear(embed_dim, embed_dim, bias, **placement)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for name in ("in", "q", "k", "v"):
            if (weight := getattr(self, f"{name}_proj_weight")) is not None:
                init.xavier_uniform_(weight)
        if self.in_proj_bias is not None:
            init.zeros_(self.in_proj_bias)
            init.zeros_(self.out_proj.bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output and the weights. A bool mask is true where attention is forbidden."""
        if is_causal and attn_mask is None:
            raise RuntimeError("is_causal only says what attn_mask holds: pass that mask too")
        is_batch = query.ndim == 3
        if query.ndim not in (2, 3) or not query.ndim == key.ndim == value.ndim:
            raise RuntimeError("query, key and value need 3 dimensions each, or 2 without a batch")
        q, k, v = map(self._heads, self._projected(query, key, value))
        if k.shape != v.shape or len(q) != len(k):
            shapes = [tuple(x.shape) for x in (query, key, value)]
            raise RuntimeError(f"query, key and value of shapes {shapes} do not belong together")

        penalty = self._penalty(attn_mask, key_padding_mask, q, k.size(2))
        weights = attention_weights(q, k, penalty, self.dropout if self.training else 0)
        joined = (weights @ v).permute(2, 0, 1, 3).flatten(2)  # (length, batch, features)
        out = self.out_proj(joined)
        if not is_batch:
            out = out.squeeze(1)
        elif self.batch_first:
            out = out.transpose(0, 1)
        if not need_weights:
            return out, None
        if average_attn_weights:
            weights = weights.mean(1)
        return out, weights if is_batch else weights.squeeze(0)

    def _projected(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        packed, bias = self.in_proj_weight, self.in_proj_bias
        if packed is None:
            weights = (self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)
        else:
            weights = packed.chunk(3)
        biases = (None, None, None) if bias is None else bias.chunk(3)
        return tuple(map(F.linear, (query, key, value), weights, biases))

    def _heads(self, x: Tensor) -> Tensor:
        """As (batch, heads, length, head_dim)."""
        if x.ndim == 2:
            x = x.unsqueeze(0)
        elif not self.batch_first:
            x = x.transpose(0, 1)
        return x.unflatten(2, (self.num_heads, self.head_dim)).transpose(1, 2)

    def _penalty(
        self, mask: Tensor | None, padding: Tensor | None, q: Tensor, keys: int
    ) -> Tensor | None:
        """Both masks as one term to add to the scores."""
        batch, heads, queries, _ = q.shape
        penalty = None
        if mask is not None:
            fitting = [(queries, keys), (batch * heads, queries, keys)]
            if mask.shape not in fitting:
                raise RuntimeError(f"attn_mask needs one of the shapes {fitting}, not {mask.shape}")
            if mask.ndim == 3:
                mask = mask.unflatten(0, (batch, heads))
            penalty = as_penalty(mask, q)
        if padding is not None:
            is_single = batch == 1 and padding.shape == (keys,)
            if padding.shape != (batch, keys) and not is_single:
                raise RuntimeError(
                    f"key_padding_mask needs shape {batch, keys}, not {padding.shape}"
                )
            padded = as_penalty(padding.reshape(batch, 1, 1, keys), q)
            penalty = padded if penalty is None else penalty + padded
        return penalty
