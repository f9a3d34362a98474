"""Packages that only some features need."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extras(feature: str) -> Iterator[None]:
    """Around an import: if the package is missing, say how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        name = (error.name or "").partition(".")[0]
        package = "pillow" if name == "PIL" else name
        raise ModuleNotFoundError(
            f"{feature} needs {package}. Install it with: python -m pip install {package}",
            name=error.name,
        ) from None
