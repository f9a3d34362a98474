"""Derivatives on request, your own ops, and the checks that a derivative is right."""

from . import functional
from .anomaly import detect_anomaly, set_detect_anomaly
from .checking import GradcheckError, gradcheck, gradgradcheck
from .derivatives import Variable, backward, grad
from .function import Function

__all__ = [
    "Function", "GradcheckError", "Variable", "backward", "detect_anomaly", "functional", "grad",
    "gradcheck", "gradgradcheck", "set_detect_anomaly",
]  # fmt: skip
