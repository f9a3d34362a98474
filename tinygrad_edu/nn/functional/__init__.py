"""The function behind each layer and loss, for use without a module."""

from ...tensors.pointwise import sigmoid, tanh
from .activations import relu
from .linear import linear
from .losses import cross_entropy, mse_loss, nll_loss

__all__ = ["cross_entropy", "linear", "mse_loss", "nll_loss", "relu", "sigmoid", "tanh"]
