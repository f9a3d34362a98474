"""Memory for results."""

from typing import Any

import numpy as np


def empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray[Any, np.dtype[Any]]:
    """`np.empty(shape, dtype)`"""
    return np.empty(shape, dtype)
