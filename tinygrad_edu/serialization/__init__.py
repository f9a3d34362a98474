"""Checkpoints in PyTorch's format: a zip of one pickle, for the structure, and raw numbers."""

from .checkpoints import load, save
from .trust import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals

__all__ = [
    "add_safe_globals", "clear_safe_globals", "get_safe_globals", "load", "safe_globals", "save",
]  # fmt: skip
