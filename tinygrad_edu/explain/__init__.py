"""Tools that show what a network does, and why."""

from . import plots
from .diagnosis import diagnose
from .recording import record
from .summary import summary

__all__ = ["diagnose", "plots", "record", "summary"]
