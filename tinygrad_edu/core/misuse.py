"""Checks on what users hand to the classes above: their subclasses, and their generators."""

import inspect

from .mistakes import warn


def refuse_override(subclass: type, name: str, instead: str) -> None:
    """Refuse a method that PyTorch would call, but that nothing here calls."""
    if hasattr(subclass, name):
        raise TypeError(
            f"{subclass.__name__} defines {name}, which PyTorch calls but this library would "
            f"ignore. {instead}"
        )


def warn_if_spent(parameters: object) -> None:
    """Warn of a generator that has been read to its end, and so looks like an empty list."""
    if inspect.isgenerator(parameters) and inspect.getgeneratorstate(parameters) == "GEN_CLOSED":
        warn(
            "these parameters come from a generator that is already used up, so there are none. "
            "Call model.parameters() again, or keep list(model.parameters())."
        )
