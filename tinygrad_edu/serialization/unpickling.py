"""Reading a checkpoint's pickle without trusting it.

A pickle is a program for a stack machine, and Python's own machine lets it call any function and
claim any amount of memory. This one can build plain containers and call only the functions below.
"""

import pickletools
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ..core import dtypes
from ..core.arrays import Array
from ..nn.parameter import Parameter
from ..tensors.devices import CPU
from ..tensors.dims import Size
from ..tensors.tensor import Tensor
from .limits import Unreadable, is_simple_key, require
from .storages import STORAGE_CLASSES, view


class _StorageClass(NamedTuple):
    element: str


class _Arguments(tuple[Any, ...]):
    """A tuple that holds machinery, and so is only fit to be passed to a function."""


_MACHINERY = (FunctionType, np.ndarray, _StorageClass, _Arguments)


def _is_data(values: Iterable[Any]) -> bool:
    return not any(isinstance(value, _MACHINERY) for value in values)


def _tensor(
    storage: Any, offset: Any, sizes: Any, strides: Any, tracked: Any, hooks: Any, notes: Any = None
) -> Tensor:
    require(isinstance(storage, np.ndarray), "it is inconsistent: a tensor has no storage")
    require(
        notes is None or not _items(notes),
        "a tensor is marked as negated or conjugated. In PyTorch, save its clone()",
    )
    return _track(Tensor._wrap(view(storage, offset, sizes, strides)), tracked)


def _parameter(data: Any, tracked: Any, hooks: Any) -> Tensor:
    require(isinstance(data, Tensor), "it is inconsistent: a parameter has no tensor")
    return _track(Parameter(data, requires_grad=False), tracked)


def _track(tensor: Tensor, tracked: Any) -> Tensor:
    possible = tracked is False or (tracked is True and tensor.is_floating_point())
    require(possible, "it is inconsistent: a tensor's requires_grad is not valid")
    return tensor.requires_grad_() if tracked else tensor


def _size(sizes: Any) -> Size:
    require(all(type(n) is int for n in _items(sizes)), "it is inconsistent: a Size is not valid")
    return Size(sizes)


def _bytes(text: Any, encoding: Any) -> bytes:
    require(type(encoding) is str and encoding == "latin1", "it needs an unknown encoding")
    return str.encode(text, "latin1")


def _items(items: Any) -> Any:
    # Not a tensor, for one: a few bytes can expand it to more elements than a loop can visit.
    require(type(items) in (list, tuple, dict), "it is inconsistent: a list is missing")
    return items


def _keys(keys: Iterable[Any]) -> Any:
    require(all(map(is_simple_key, _items(keys))), "a key is too large")
    return keys


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": _parameter,
    "torch.Size": _size,
    "torch.device": lambda kind, index=None: CPU,
    "torch.torch_version.TorchVersion": lambda text: str.__str__(text),
    "collections.OrderedDict": lambda: OrderedDict(),
    "collections.Counter": lambda counts=(): Counter(_keys(counts)),
    "__builtin__.set": lambda members: set(_keys(members)),
    "__builtin__.bytes": lambda: b"",
    "_codecs.encode": _bytes,
}
_CONSTANTS: dict[str, Any] = (
    {repr(kind): kind for kind in dtypes.BY_NUMPY.values()}
    | {"torch.float16": dtypes.float32, "torch.bfloat16": dtypes.float32}
    | {f"torch.{name}": _StorageClass(element) for element, name in STORAGE_CLASSES.items()}
)
_BARE_STORAGE = "it holds a bare storage or function. In PyTorch, save tensors and plain values"
_LITERALS = {"BININT", "BININT1", "BININT2", "LONG1", "LONG4", "BINFLOAT", "BINUNICODE"}
_SINGLETONS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TAKES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3, "APPEND": 1, "SETITEM": 2}  # others: to the mark


def unpickle(data: bytes, read_storage: Callable[[str, str, str, int], Array]) -> Any:
    """Run the pickle. `read_storage(element, key, device, count)` supplies the numbers."""
    stack: list[Any] = []
    outer: list[list[Any]] = []  # the stacks that marks have set aside
    memo: dict[int, Any] = {}
    allowance = 4 * len(data)  # calls copy their arguments, and could copy one over and over
    argument: Any
    for opcode, argument, _ in pickletools.genops(data):
        match op := opcode.name:
            case _ if op in _LITERALS:
                stack.append(argument)
            case "BINPUT" | "LONG_BINPUT":
                memo[argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case _ if op in _SINGLETONS:
                stack.append(_SINGLETONS[op])
            case "EMPTY_LIST" | "EMPTY_DICT":
                stack.append([] if op == "EMPTY_LIST" else {})
            case "MARK":
                outer.append(stack)
                stack = []
            case _ if op.startswith(("TUPLE", "APPEND", "SETITEM")):
                if op in _TAKES:
                    items = [stack.pop() for _ in range(_TAKES[op])][::-1]
                else:
                    items, stack = stack, outer.pop()
                _collect(op, items, stack)
            case "GLOBAL":
                stack.append(_look_up(argument.replace(" ", ".")))
            case "REDUCE" | "NEWOBJ":
                arguments, function = stack.pop(), stack.pop()
                require(callable(function) and isinstance(arguments, tuple), "it has a broken call")
                copied = [a for a in arguments if isinstance(a, (str, list, tuple, dict))]
                allowance -= len(arguments) + sum(map(len, copied))
                require(allowance >= 0, "it would expand to far more than its size")
                stack.append(function(*arguments))
            case "BUILD":
                state = stack.pop()
                is_state_dict = type(stack[-1]) is OrderedDict and type(state) is dict
                require(is_state_dict and state.keys() == {"_metadata"}, "it sets attributes")
                stack[-1]._metadata = state["_metadata"]
            case "BINPERSID":
                label = stack.pop()
                kinds = type(label) is _Arguments and list(map(type, label))
                require(kinds == [str, _StorageClass, str, str, int], "a storage's label is broken")
                _, storage_class, key, saved_on, count = label
                stack.append(read_storage(storage_class.element, key, saved_on, count))
            case "PROTO":
                require(argument == 2, f"it uses pickle protocol {argument}. Save it with 2")
            case "STOP":
                require(len(stack) == 1 and not outer, "it is inconsistent: values are left over")
            case _:
                raise Unreadable(f"it uses the pickle instruction {op}, which data does not need")
    require(_is_data(stack), _BARE_STORAGE)
    return stack[0]


def _collect(op: str, items: list[Any], stack: list[Any]) -> None:
    if op.startswith("TUPLE"):
        stack.append(tuple(items) if _is_data(items) else _Arguments(items))
    elif not _is_data(items):
        raise Unreadable(_BARE_STORAGE)
    elif op.startswith("APPEND"):
        list.extend(stack[-1], items)
    else:
        require(isinstance(stack[-1], dict), "it is inconsistent: a dict is missing")
        for key, value in zip(_keys(items[::2]), items[1::2], strict=True):
            stack[-1][key] = value


def _look_up(name: str) -> Any:
    if name not in _FUNCTIONS and name not in _CONSTANTS:
        raise Unreadable(
            f"it needs {name[:200]!r}, and loading never runs code from a file. Where the file was "
            "made, save model.state_dict(), with only dense real tensors, numbers and strings"
        )
    return _FUNCTIONS.get(name) or _CONSTANTS[name]
