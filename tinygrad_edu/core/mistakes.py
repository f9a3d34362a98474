"""Warnings about code that runs, but probably does not do what its author meant."""

import sys
import warnings
from types import FrameType

PACKAGE = __name__.partition(".")[0]


class MistakeWarning(UserWarning):
    """The category of every warning that this library gives."""


def users_frame() -> tuple[FrameType, int]:
    """The innermost frame outside this package, and how far it lies above the caller."""
    frame, depth = sys._getframe(1), 0
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == PACKAGE:
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def warn(message: str) -> None:
    warnings.warn(message, MistakeWarning, stacklevel=users_frame()[1] + 1)
