"""`fused`: a formula of pointwise steps and reductions."""

from collections.abc import Callable
from typing import Any


def fused(formula: Callable[..., Any]) -> Callable[..., Any]:
    """The same function. The mark lets it be run in one pass over memory."""
    return formula
