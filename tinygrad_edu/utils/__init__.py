"""Tools around a model: `data` feeds it."""

from . import data

__all__ = ["data"]
