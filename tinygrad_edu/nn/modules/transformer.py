"""The transformer's encoder."""

import copy
import math
from collections.abc import Callable
from typing import Any, Unpack

from ...tensors.tensor import Tensor
from .. import functional as F
from ..functional.attention import as_penalty
from ..parameter import Placement
from .attention import MultiheadAttention
from .containers import ModuleList
from .dropout import Dropout
from .linear import Linear
from .module import Module
from .normalization import LayerNorm

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"relu": F.relu, "gelu": F.gelu}


class TransformerEncoderLayer(Module):
    """Self-attention, then a two-layer network. Each is added to its input, with a layer norm
    after the sum or, with `norm_first`, before the branch."""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[[Tensor], Tensor] = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__()
        if isinstance(activation, str) and activation not in _ACTIVATIONS:
            raise RuntimeError(
                f'activation must be "relu", "gelu" or a function, not {activation!r}'
            )
        self.self_attn = MultiheadAttention(
            d_model, nhead, dropout, bias, batch_first=batch_first, **placement
        )
        self.linear1 = Linear(d_model, dim_feedforward, bias, **placement)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias, **placement)
        self.norm1 = LayerNorm(d_model, layer_norm_eps, bias=bias, **placement)
        self.norm2 = LayerNorm(d_model, layer_norm_eps, bias=bias, **placement)
        self.dropout1, self.dropout2 = Dropout(dropout), Dropout(dropout)
        self.norm_first = norm_first
        self.activation = _ACTIVATIONS[activation] if isinstance(activation, str) else activation

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        mask, padding = _as_penalty(src_mask, src), _as_penalty(src_key_padding_mask, src)
        x = src
        if self.norm_first:
            x = x + self._sa_block(self.norm1(x), mask, padding, is_causal=is_causal)
            x = x + self._ff_block(self.norm2(x))
        else:
            x = self.norm1(x + self._sa_block(x, mask, padding, is_causal=is_causal))
            x = self.norm2(x + self._ff_block(x))
        return x  # type: ignore[no-any-return]

    def _sa_block(
        self,
        x: Tensor,
        attn_mask: Tensor | None,
        key_padding_mask: Tensor | None,
        is_causal: bool = False,
    ) -> Any:
        """The self-attention branch."""
        masks = dict(attn_mask=attn_mask, key_padding_mask=key_padding_mask)
        out, _ = self.self_attn(x, x, x, need_weights=False, is_causal=is_causal, **masks)
        return self.dropout1(out)

    def _ff_block(self, x: Tensor) -> Any:
        """The feed-forward branch."""
        hidden = self.dropout(self.activation(self.linear1(x)))
        return self.dropout2(self.linear2(hidden))


class TransformerEncoder(Module):
    """Copies of one layer in turn, then an optional norm. The last two arguments are hints about
    speed, and are ignored."""

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers = ModuleList(copy.deepcopy(encoder_layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        mask, padding = _as_penalty(mask, src), _as_penalty(src_key_padding_mask, src)
        # A user's own layer may go by is_causal alone, so it must be told.
        is_custom = any(type(layer) is not TransformerEncoderLayer for layer in self.layers)
        if is_causal is None and mask is not None and is_custom:
            is_causal = mask.ndim == 2 and mask.equal(mask.new_full(mask.shape, -math.inf).triu(1))
        for layer in self.layers:
            src = layer(src, src_mask=mask, src_key_padding_mask=padding, is_causal=bool(is_causal))
        return src if self.norm is None else self.norm(src)


def _as_penalty(mask: Tensor | None, src: Tensor) -> Tensor | None:
    """As in PyTorch, a mask is handed on as 0 and -inf, which a subclass may add to."""
    return None if mask is None else as_penalty(mask, src)
