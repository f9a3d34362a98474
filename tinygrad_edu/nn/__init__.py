"""Neural networks: modules, the functions behind them, and starting values for weights."""

from . import functional, init
from .modules.activations import ReLU, Sigmoid, Tanh
from .modules.containers import ModuleDict, ModuleList, ParameterList, Sequential
from .modules.linear import Linear
from .modules.losses import CrossEntropyLoss, MSELoss
from .modules.module import Module
from .parameter import Parameter

__all__ = [
    "CrossEntropyLoss", "Linear", "MSELoss", "Module", "ModuleDict", "ModuleList", "Parameter",
    "ParameterList", "ReLU", "Sequential", "Sigmoid", "Tanh", "functional", "init",
]  # fmt: skip
