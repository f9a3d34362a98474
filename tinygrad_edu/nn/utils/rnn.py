"""Batches of sequences that differ in length."""

from collections.abc import Iterable

from ...tensors.assembly import stack
from ...tensors.tensor import Tensor
from ..functional import pad


def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Pad each sequence to the longest, and stack them as (length, batch, ...)."""
    if padding_side not in ("left", "right"):
        raise ValueError(f'padding_side must be "left" or "right", not {padding_side!r}')
    listed = list(sequences)
    longest = max(map(len, listed), default=0)
    padded = []
    for x in listed:
        sides = (0, longest - len(x)) if padding_side == "right" else (longest - len(x), 0)
        padded.append(pad(x.type_as(listed[0]), (0, 0) * (x.ndim - 1) + sides, value=padding_value))
    return stack(padded, 0 if batch_first else 1)
