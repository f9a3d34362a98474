"""Checkpoints in PyTorch's format: a zip of one pickle, for the structure, and raw numbers."""

from .checkpoints import load, save

__all__ = ["load", "save"]
