"""The versions that a script is told: those of the PyTorch whose behaviour this library follows."""

import operator
import re
from collections.abc import Callable, Iterator
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path
from typing import Any

VERSIONS = {"torch": "2.13.0", "torchvision": "0.28.0"}


def _numbers(version: Any) -> tuple[int, ...]:
    """(2, 1, 0) for "2.1", for "2.1.0+cpu" and for (2, 1)."""
    text = ".".join(map(str, version)) if isinstance(version, tuple) else str(version)
    return (*map(int, re.findall(r"\d+", text)), 0, 0, 0)[:3]


def _by_number(compare: Callable[[Any, Any], bool]) -> Callable[[str, Any], bool]:
    return lambda self, other: compare(_numbers(self), _numbers(other))


class Version(str):
    """A string that compares by number, as `torch.__version__` does: "2.13.0" is above "2.9"."""

    __eq__, __ne__ = _by_number(operator.eq), _by_number(operator.ne)
    __lt__, __le__ = _by_number(operator.lt), _by_number(operator.le)
    __gt__, __ge__ = _by_number(operator.gt), _by_number(operator.ge)
    __hash__ = str.__hash__


class Installed(Distribution):
    """On `sys.meta_path`, this answers `importlib.metadata.version(name)`."""

    def __init__(self, name: str) -> None:
        self.package = name

    def find_spec(self, *request: Any) -> None:
        """It finds no modules."""

    def find_distributions(self, context: DistributionFinder.Context) -> Iterator[Distribution]:
        if context.name == self.package:
            yield self

    def read_text(self, filename: str) -> str | None:
        text = f"Metadata-Version: 2.1\nName: {self.package}\nVersion: {VERSIONS[self.package]}\n"
        return text if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Path:
        return Path(path)
