"""Derivatives on request, your own ops, and the checks that a derivative is right."""

from . import functional
from .checking import GradcheckError, gradcheck, gradgradcheck
from .derivatives import Variable, backward, grad
from .function import Function

__all__ = [
    "Function",
    "GradcheckError",
    "Variable",
    "backward",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
]
