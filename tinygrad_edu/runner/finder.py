"""The import hook that gives this library's modules for `torch`. Only the runner installs it."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .names import lacks


class Finder:
    """Answers imports under the names in `roots` with modules of this library."""

    def __init__(self, roots: dict[str, str]) -> None:
        self.roots = roots

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in self.roots:
            return None
        parent_name, _, child = name.rpartition(".")
        if parent_name:
            parent = sys.modules[parent_name]
            own_name = f"{parent.__name__}.{child}"
            if not PathFinder.find_spec(own_name, path):  # not a file, but perhaps an attribute
                module = getattr(parent, child, None)
                if not isinstance(module, ModuleType):
                    raise ModuleNotFoundError(lacks(own_name))
                own_name = module.__name__
        else:
            own_name = self.roots[name]
        if own_name == name:
            return None  # an ordinary import
        loader: Any = self
        return ModuleSpec(name, loader, loader_state=own_name)

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an empty placeholder."""

    def exec_module(self, placeholder: Any) -> None:
        """Put the one real module in its place. Loading the file again under its other name
        would make a second Tensor class."""
        own_name = placeholder.__spec__.loader_state
        sys.modules[placeholder.__name__] = importlib.import_module(own_name)
