"""`contract`: every product of two arrays."""

from typing import Any

import numpy as np


def contract(spec: str, a: Any, b: Any, add_to: Any = None) -> Any:
    """`np.einsum(spec, a, b)`, as a new row-major array.

    With `add_to`, the result is added to that array instead. It may be a view that shows one
    place in memory several times, as sliding windows do: such a place gets the sum of them all.

    >>> contract("ij,j->i", np.eye(2), np.array([3.0, 4.0]))
    array([3., 4.])
    """
    if not (isinstance(a, np.ndarray | np.generic) and isinstance(b, np.ndarray | np.generic)):
        return np.einsum(spec, a, b)  # a stand-in for an array says what that means for it
    product = np.asarray(np.einsum(spec, a, b, optimize=True), order="C")
    if add_to is None:
        return product
    np.add.at(add_to, tuple(np.indices(add_to.shape, sparse=True)), product)
    return add_to
