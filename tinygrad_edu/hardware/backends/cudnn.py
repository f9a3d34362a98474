"""cuDNN's settings, which have no effect on a CPU."""

from ..cuda import is_available

__all__ = ["allow_tf32", "benchmark", "deterministic", "enabled", "is_available", "version"]

enabled = allow_tf32 = True
benchmark = deterministic = False


def version() -> None:
    """None."""
