"""tinygrad_edu: the PyTorch that you can read. `import tinygrad_edu as torch`."""

from math import e, inf, nan, pi

from . import autograd, distributions, explain, nn, optim, serialization, utils, vision
from .core.dtypes import bool_ as bool
from .core.dtypes import (
    dtype,
    float32,
    float64,
    get_default_dtype,
    int8,
    int16,
    int32,
    int64,
    set_default_dtype,
    uint8,
    uint16,
)
from .core.grad_mode import enable_grad, inference_mode, is_grad_enabled, no_grad, set_grad_enabled
from .core.mistakes import MistakeWarning
from .hardware import accelerator, backends, cuda, version
from .kernels.switch import compiler_is_on, set_compiler
from .kernels.threads import get_num_threads, set_num_threads
from .replay import replay
from .runner.names import answer_to_pytorchs_names as _answer_to_pytorchs_names
from .serialization import load, save
from .tensors.assembly import *
from .tensors.casts import *
from .tensors.comparison import *
from .tensors.devices import *
from .tensors.dims import *
from .tensors.einsum import *
from .tensors.factories import *
from .tensors.generator import *
from .tensors.in_place import *
from .tensors.indexing import *
from .tensors.pointwise import *
from .tensors.printing import *
from .tensors.products import *
from .tensors.reductions import *
from .tensors.sampling import *
from .tensors.sorting import *
from .tensors.tensor import *
from .tensors.typed import *
from .tensors.views import *

__version__ = "0.1.0"

float, double = float32, float64
short, int, long = int16, int32, int64
detach, is_floating_point = Tensor.detach, Tensor.is_floating_point

__all__ = [
    "MistakeWarning", "accelerator", "autograd", "backends", "bool", "compiler_is_on", "cuda",
    "distributions", "double", "dtype", "e", "enable_grad", "explain", "float", "float32",
    "float64", "get_default_dtype", "get_num_threads", "inf", "inference_mode", "int", "int16",
    "int32", "int64", "int8", "is_grad_enabled", "load", "long", "nan", "nn", "no_grad", "optim",
    "pi", "replay", "save", "serialization", "set_compiler", "set_default_dtype",
    "set_grad_enabled", "set_num_threads", "short", "uint16", "uint8", "utils", "version", "vision",
]  # fmt: skip
__all__ += [  # and all that came from tensors/
    name
    for name, value in sorted(globals().items())
    if getattr(value, "__module__", "").startswith(f"{__name__}.tensors.")
]

_answer_to_pytorchs_names()
