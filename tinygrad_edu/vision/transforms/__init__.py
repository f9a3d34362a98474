"""Steps that prepare an image for a network."""

from .compose import Compose, Lambda
from .geometry import RandomCrop, RandomHorizontalFlip
from .resize import InterpolationMode, Resize
from .values import Normalize, ToTensor

__all__ = [
    "Compose", "InterpolationMode", "Lambda", "Normalize", "RandomCrop", "RandomHorizontalFlip",
    "Resize", "ToTensor",
]  # fmt: skip
