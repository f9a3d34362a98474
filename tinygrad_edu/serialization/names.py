"""What classes and functions are called in a file.

Layers and tensor functions go by PyTorch's names, so either library finds its own. The rest of
this library goes by its public names, which stay the same when its files move.
"""

import _compat_pickle
import functools
import importlib
import os
import pkgutil
from typing import Any

from .limits import Unreadable

_PACKAGE = __name__.partition(".")[0]
# Each of PyTorch's modules whose contents we have too, and the public module that has them here.
_HOMES = {"torch.nn": ".nn", "torch": "", "torch.nn.functional": ".nn.functional"}
_OTHER_HOMES = {"torch._C._nn": ".nn.functional", "torch.nn.init": ".nn.init"}
_PUBLIC = (".optim", ".optim.lr_scheduler", ".utils.data", ".distributions", ".vision.transforms")
# PyTorch's `safe_globals` knows a layer by the file that it is in.
_LAYER_FILES = {
    "activation": "ELU GELU LeakyReLU LogSoftmax MultiheadAttention ReLU Sigmoid SiLU Softmax "
    "Softplus Tanh",
    "batchnorm": "BatchNorm1d BatchNorm2d",
    "container": "ModuleDict ModuleList ParameterList Sequential",
    "conv": "Conv1d Conv2d ConvTranspose2d",
    "dropout": "Dropout Dropout2d",
    "flatten": "Flatten Unflatten",
    "linear": "Identity Linear",
    "loss": "BCELoss BCEWithLogitsLoss CrossEntropyLoss HuberLoss L1Loss MSELoss NLLLoss "
    "SmoothL1Loss",
    "module": "Module",
    "normalization": "LayerNorm",
    "pooling": "AdaptiveAvgPool2d AvgPool2d MaxPool2d",
    "rnn": "GRU GRUCell LSTM LSTMCell RNN RNNCell",
    "sparse": "Embedding",
    "transformer": "TransformerEncoder TransformerEncoderLayer",
}
_FOREIGN_PATH = "PosixPath" if os.name == "nt" else "WindowsPath"  # Python cannot make one here


def modern(module: str, name: str) -> tuple[str, str]:
    """One spelling for what Python 2, protocol 2, NumPy 1 and Python 3.13 each spell their way."""
    module, name = _compat_pickle.NAME_MAPPING.get((module, name), (module, name))
    module = _compat_pickle.IMPORT_MAPPING.get(module, module)
    if module.startswith("numpy.core."):
        return module.replace("core", "_core", 1), name
    if module in ("pathlib", "pathlib._local"):
        return "pathlib", f"Pure{name}" if name == _FOREIGN_PATH else name
    return module, name


def is_pytorchs(module: str) -> bool:
    return module.partition(".")[0] in ("torch", "torchvision")


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == _PACKAGE


def find(module: str, name: str) -> Any:
    """The object that a name stands for. This imports the module, which may run any code."""
    if is_pytorchs(module):
        return _counterpart(module, name)
    try:
        return pkgutil.resolve_name(f"{module}:{name}")
    except (ImportError, AttributeError, ValueError) as error:
        raise Unreadable(
            f"it needs {f'{module}.{name}'[:200]!r}, which this program lacks. A file holds the "
            "names of classes and not their code: define or import it before loading"
        ) from error


def find_public(module: str, name: str) -> Any:
    """As `find`, but among this library's public names alone, so that no other code runs."""
    if is_pytorchs(module):
        return _counterpart(module, name)
    home = module.removeprefix(_PACKAGE)
    return _exports(home).get(name) if is_ours(module) and home in _PUBLIC else None


def _counterpart(module: str, name: str) -> Any:
    if (module, name) == ("torch._C", "_VariableFunctionsClass"):  # the owner of `torch.tanh`
        return _public("")
    homes = _HOMES | _OTHER_HOMES
    home = ".nn" if module.startswith("torch.nn.modules.") else homes.get(module)
    own_name = "Linear" if name == "NonDynamicallyQuantizableLinear" else name
    if home is None or own_name not in _exports(home):
        raise Unreadable(
            f"it needs {f'{module}.{name}'[:200]!r}, which this library cannot build. In PyTorch, "
            "save the state_dict() of a model or an optimiser, with only dense real tensors"
        )
    return _exports(home)[own_name]


def is_public(value: Any) -> bool:
    return id(value) in _own_names()


def name_of(value: Any, name: str) -> tuple[str, str] | None:
    """The module and name by which `find` finds a class or function, if there are any."""
    if is_public(value):
        return _own_names()[id(value)]
    module = getattr(value, "__module__", None) or "builtins"
    try:
        found = not is_pytorchs(module) and find(module, name) is value
    except Unreadable:
        return None
    return (module.replace("pathlib._local", "pathlib"), name) if found else None


def _public(home: str) -> Any:
    return importlib.import_module(_PACKAGE + home)


@functools.cache
def _exports(home: str) -> dict[str, Any]:
    members = vars(_public(home))
    listed = members.get("__all__") or [name for name in members if not name.startswith("_")]
    return {
        name: members[name]
        for name in listed
        if callable(members[name]) and is_ours(members[name].__module__)
    }


@functools.cache
def _own_names() -> dict[int, tuple[str, str]]:
    files = {layer: file for file, layers in _LAYER_FILES.items() for layer in layers.split()}
    names: dict[int, tuple[str, str]] = {}
    for module, home in (_HOMES | {_PACKAGE + home: home for home in _PUBLIC}).items():
        for name, value in _exports(home).items():
            file = f"torch.nn.modules.{files[name]}" if name in files else module
            names.setdefault(id(value), (file, name))
    return names
