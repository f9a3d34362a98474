"""Pillow, imported when an image first needs it."""

import functools
from typing import Any

from ..core.extras import needs_extras


@functools.cache
def pillow() -> Any:
    """The `PIL` package, with its `Image` and `ImageOps` modules loaded."""
    with needs_extras("Working with PIL images"):
        import PIL.Image
        import PIL.ImageOps
    return PIL
