"""Images, with torchvision's names: `import tinygrad_edu.vision as torchvision`."""

from . import datasets, transforms, utils

__all__ = ["datasets", "transforms", "utils"]
