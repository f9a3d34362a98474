"""Distributions to sample from, with log-probabilities that can be differentiated."""

from .categorical import Categorical
from .normal import Normal

__all__ = ["Categorical", "Normal"]
