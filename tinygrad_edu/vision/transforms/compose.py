"""Transforms made of other functions."""

from collections.abc import Callable, Sequence
from typing import Any

Transform = Callable[[Any], Any]


class Compose:
    """Several transforms, one after another."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        for step in transforms:
            if isinstance(step, type) and hasattr(step, "forward"):
                raise TypeError(f"Compose got the class {step.__name__}. Write {step.__name__}()")
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        for step in self.transforms:
            img = step(img)
        return img

    def __repr__(self) -> str:
        return "Compose(" + "".join(f"\n    {step}" for step in self.transforms) + "\n)"


class Lambda:
    """Any function as a transform."""

    def __init__(self, lambd: Transform) -> None:
        self.lambd = lambd

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)

    def __repr__(self) -> str:
        return "Lambda()"


def steps_of(transform: Any) -> list[Any]:
    """The steps of a transform, with every Compose opened."""
    if type(transform) is not Compose:
        return [transform]
    return [step for part in transform.transforms for step in steps_of(part)]
