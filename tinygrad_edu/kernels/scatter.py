"""`add_at`: adding to the elements that arrays of indices pick."""

import math
from typing import Any

import numpy as np

FEW = 256  # values; for fewer, working out flat positions costs more than it saves


def add_at(x: np.ndarray[Any, np.dtype[Any]], key: tuple[Any, ...], values: Any) -> None:
    """`np.add.at(x, key, values)`, which NumPy does ten times faster on flat arrays."""
    kinds = {part.dtype.kind if isinstance(part, np.ndarray) else type(part) for part in key}
    if kinds <= {"b", slice, type(...), type(None)}:  # no place can be picked twice
        x[key] += values
    elif kinds == {"i"} and np.size(values) > FEW and x.flags.c_contiguous:
        row = math.prod(x.shape[len(key) :])
        starts: Any = np.ravel_multi_index(key, x.shape[: len(key)], mode="wrap")
        places = np.add.outer(starts * row, np.arange(row))
        values = np.broadcast_to(values, starts.shape + x.shape[len(key) :])
        np.add.at(x.reshape(-1), places.reshape(-1), values.reshape(-1))
    else:
        np.add.at(x, key, values)
