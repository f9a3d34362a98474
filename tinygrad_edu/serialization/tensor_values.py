"""Stand-ins for the functions with which PyTorch rebuilds its own values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core import dtypes
from ..nn.parameter import Parameter
from ..tensors.devices import CPU, device
from ..tensors.dims import Size
from ..tensors.generator import Generator
from ..tensors.tensor import Tensor
from .limits import Unreadable, checked_items, require
from .python_values import Builder, set_attributes
from .storages import STORAGE_CLASSES, Storage, view


class StorageClass(NamedTuple):
    element: str


def _tensor(
    storage: Any,
    offset: Any,
    sizes: Any,
    strides: Any,
    tracked: Any = False,
    hooks: Any = None,
    notes: Any = None,
) -> Tensor:
    require(isinstance(storage, Storage), "it is inconsistent: a tensor has no storage")
    require(
        notes is None or not checked_items(notes),
        "a tensor is marked as negated or conjugated. In PyTorch, save its clone()",
    )
    return _track(Tensor._wrap(view(storage.array, offset, sizes, strides)), tracked)


def _tensor_on_bytes(storage: Any, *layout: Any) -> Tensor:
    """PyTorch's newer types have no class of storage. They lie on bytes, and name their dtype."""
    offset, sizes, strides, tracked, hooks, kind, *notes = layout
    is_bytes = isinstance(storage, Storage) and storage.element == "uint8"
    require(is_bytes and kind is dtypes.uint16, "it is inconsistent: a tensor's dtype is not valid")
    require(storage.byteorder == "<", "it holds big-endian uint16. In PyTorch, save it as int32")
    typed = Storage(storage.array.view(np.uint16), "uint16", storage.saved_on)
    return _tensor(typed, offset, sizes, strides, tracked, hooks, *notes)


def _parameter(data: Any, tracked: Any = True, hooks: Any = None, state: Any = None) -> Tensor:
    require(isinstance(data, Tensor), "it is inconsistent: a parameter has no tensor")
    return _with_state(_track(Parameter(data, requires_grad=False), tracked), state)


def _of_class(builder: Any, kind: Any, arguments: Any, state: Any) -> Tensor:
    """A tensor with attributes of the user's own, or of the user's own class."""
    is_tensor = type(builder) is Builder and builder.build in (_tensor, _tensor_on_bytes)
    is_tensor = is_tensor and isinstance(arguments, tuple) and issubclass(kind, Tensor)
    require(is_tensor, "it is inconsistent: a tensor's class is not valid")
    plain = builder.build(*arguments)
    tensor: Tensor = object.__new__(kind)
    Tensor.__init__(tensor)
    tensor.data = plain.data
    return _with_state(_track(tensor, plain.requires_grad), state)


def _with_state(tensor: Tensor, state: Any) -> Tensor:
    if state is not None:
        set_attributes(tensor, state)
    return tensor


def _track(tensor: Tensor, tracked: Any) -> Tensor:
    possible = tracked is False or (tracked is True and tensor.is_floating_point())
    require(possible, "it is inconsistent: a tensor's requires_grad is not valid")
    return tensor.requires_grad_() if tracked else tensor


def _size(sizes: Any) -> Size:
    is_valid = all(type(n) is int for n in checked_items(sizes))
    require(is_valid, "it is inconsistent: a Size is not valid")
    return Size(sizes)


def finish_generator(generator: Generator, state: Any) -> None:
    _, _, numbers = checked_items(state)
    is_small = isinstance(numbers, Tensor) and numbers.numel() < 10_000
    require(is_small, "it is inconsistent: a Generator has no state")
    try:
        generator.set_state(numbers)
    except RuntimeError:  # as in the format from before 1.6, whose numbers come too late
        raise Unreadable("a Generator's state is not valid. Save its get_state()") from None


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_tensor_v3": _tensor_on_bytes,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._tensor._rebuild_from_type_v2": _of_class,
    "torch.nn.parameter.Parameter": _parameter,
    "torch.nn.backends.thnn._get_thnn_function_backend": lambda: None,  # in modules before 1.3
    "torch._C.Generator": lambda device=None: Generator(),
    "torch.torch_version.TorchVersion": lambda text: str.__str__(text),
}
NAMES: dict[str, Any] = {
    **{name: Builder(function) for name, function in _FUNCTIONS.items()},
    **{repr(kind): kind for kind in dtypes.BY_NUMPY.values()},
    **{f"torch.{name}": StorageClass(element) for element, name in STORAGE_CLASSES.items()},
    "torch.storage.UntypedStorage": StorageClass("uint8"),
    "torch.float16": dtypes.float32,
    "torch.bfloat16": dtypes.float32,
    "torch.Tensor": Tensor,
    "torch.Size": Size,
    "torch.device": device,
}
MAKERS: dict[type, Callable[..., Any]] = {Size: _size, device: lambda kind, index=None: CPU}
