"""PyTorch's import paths lead to this library's modules, and a name that is missing says so."""

import functools
import opcode
import sys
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


def public_modules() -> list[ModuleType]:
    return [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] == PACKAGE and not name.startswith(_ENGINE)
    ]


def answer_to_pytorchs_names() -> None:
    """Prepare each public module. Done at run time, so type checkers still see a typo as one."""
    for module in public_modules():
        vars(module).setdefault("__getattr__", functools.partial(_missing, module.__name__))
    _make_importable(PACKAGE, sys.modules[PACKAGE])
    for path, home in _PUBLIC_HOME.items():
        sys.modules.setdefault(path, sys.modules[home])


def _make_importable(path: str, module: ModuleType) -> None:
    """So that `import tinygrad_edu.backends.cudnn` finds a module whose file is elsewhere."""
    sys.modules.setdefault(path, module)
    for name in vars(module).get("__all__", ()):
        if isinstance(child := getattr(module, name), ModuleType):
            _make_importable(f"{path}.{name}", child)


def _missing(module: str, name: str) -> Any:
    if f"{module}.{name}" in _PUBLIC_HOME:
        return sys.modules[_PUBLIC_HOME[f"{module}.{name}"]]
    if module in _PUBLIC_HOME:
        home = sys.modules[_PUBLIC_HOME[module]]
        if name in home.__all__:
            return getattr(home, name)
    # `from module import name` would replace the message of an AttributeError with its own.
    caller = sys._getframe(1)
    is_import = caller.f_code.co_code[caller.f_lasti] == opcode.opmap["IMPORT_FROM"]
    raise (ModuleNotFoundError if is_import else AttributeError)(lacks(f"{module}.{name}"))
