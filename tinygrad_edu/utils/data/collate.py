"""From a list of examples to one batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...core.dtypes import float64
from ...tensors.assembly import stack
from ...tensors.factories import tensor
from ...tensors.tensor import Tensor


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack examples along a new first dimension. Tuples and dicts are stacked field by field.

    >>> tg.utils.data.default_collate([(1, "one"), (2, "two")])
    [tensor([1, 2]), ('one', 'two')]
    """
    first = batch[0]
    if isinstance(first, Tensor):
        return stack(list(batch))
    if isinstance(first, (str, bytes)):
        return batch
    if isinstance(first, np.ndarray):
        return stack([tensor(array) for array in batch])
    if isinstance(first, (int, float, np.generic)):
        return tensor(list(batch), dtype=float64 if isinstance(first, float) else None)
    if isinstance(first, Mapping):
        return {key: default_collate([example[key] for example in batch]) for key in first}
    if isinstance(first, Sequence):
        lengths = set(map(len, batch))
        if len(lengths) > 1:
            raise RuntimeError(
                f"examples of lengths {sorted(lengths)} do not stack. Pass a collate_fn that pads"
            )
        return _like(first, [default_collate(field) for field in zip(*batch, strict=True)])
    raise TypeError(
        f"a batch is made of tensors, arrays, numbers and strings, not {type(first).__name__}. "
        "For images, give the dataset transform=ToTensor(). For other types, pass a collate_fn"
    )


def default_convert(example: Any) -> Any:
    """One example with its NumPy values as tensors."""
    if isinstance(example, (np.ndarray, np.generic)) and example.dtype.kind in "biuf":
        return tensor(example)
    if isinstance(example, Mapping):
        return {key: default_convert(value) for key, value in example.items()}
    if isinstance(example, (tuple, list)):
        return _like(example, [default_convert(field) for field in example])
    return example


def _like(example: Any, fields: list[Any]) -> Any:
    """A named tuple keeps its type. Any other sequence becomes a list."""
    return example._make(fields) if hasattr(example, "_make") else fields
