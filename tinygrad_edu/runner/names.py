"""PyTorch's import paths lead to this library's modules, and a name that is missing says so."""

import functools
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from ..core.mistakes import PACKAGE

# Scripts import from PyTorch's inner files, as in `from torch.optim.adam import Adam`. Our files
# are cut differently, so each of these stands for the public package around it.
_INNER_FILES = {
    "": "random",
    ".autograd": "function variable",
    ".distributions": "categorical normal",
    ".nn": "modules",
    ".nn.modules": "activation batchnorm container conv dropout flatten linear loss module "
    "normalization pooling rnn sparse transformer",
    ".nn.utils": "clip_grad",
    ".optim": "adadelta adagrad adam adamw optimizer rmsprop sgd",
    ".utils.data": "dataloader dataset sampler",
    ".vision.datasets": "mnist",
    ".vision.transforms": "transforms",
}
_PUBLIC_HOME = {
    f"{PACKAGE}{folder}.{file}": PACKAGE + folder.removesuffix(".modules")
    for folder, files in _INNER_FILES.items()
    for file in files.split()
}
_ENGINE = (f"{PACKAGE}.core", f"{PACKAGE}.ops", f"{PACKAGE}.tensors")


def lacks(name: str) -> str:
    name = name.removeprefix(f"{PACKAGE}.").removeprefix("hardware.")
    return f"{PACKAGE} has no {name}. Its docs/pytorch.md lists the parts of PyTorch that it has"


def explain_missing_names() -> None:
    """Prepare each public module. Done at run time, so type checkers still see a typo as one."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == PACKAGE and not name.startswith(_ENGINE):
            vars(module).setdefault("__getattr__", functools.partial(_missing_attribute, name))
            # Python asks the finder about `from module import name` only if the module has a path.
            vars(module).setdefault("__path__", [])
    if finder not in sys.meta_path:
        sys.meta_path.insert(0, finder)


def _missing_attribute(module: str, name: str) -> Any:
    if f"{module}.{name}" in _PUBLIC_HOME:
        return sys.modules[_PUBLIC_HOME[f"{module}.{name}"]]
    if module in _PUBLIC_HOME:
        home = sys.modules[_PUBLIC_HOME[module]]
        if name in home.__all__:
            return getattr(home, name)
    raise AttributeError(lacks(f"{module}.{name}"))


class Finder:
    """Answers imports under the names in `roots` with modules of this library."""

    def __init__(self) -> None:
        self.roots = {PACKAGE: PACKAGE}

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


finder = Finder()
