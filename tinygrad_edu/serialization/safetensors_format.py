"""`.safetensors` files, which hold one flat dict of tensors, through the library of that name."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.extras import needs_extras
from ..tensors.tensor import Tensor
from .limits import Unreadable, require
from .storages import stored_type, usable

_ELEMENTS = {
    "F32": "float32", "F64": "float64", "F16": "float16", "BF16": "bfloat16", "I64": "int64",
    "I32": "int32", "I16": "int16", "I8": "int8", "U8": "uint8", "BOOL": "bool",
}  # fmt: skip


def is_named(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".safetensors"


def write(path: Path, tensors: Any) -> None:
    with needs_extras("a .safetensors file"):
        from safetensors import SafetensorError
        from safetensors.numpy import save_file

    if not isinstance(tensors, Mapping) or not all(
        isinstance(name, str) and name != "__metadata__" and isinstance(tensor, Tensor)
        for name, tensor in tensors.items()
    ):
        raise TypeError(
            "a .safetensors file holds one flat dict of named tensors, such as "
            "model.state_dict(). Save anything else to a .pt file"
        )
    # The library takes every array to be in row-major order, and it sorts the names.
    arrays = {name: np.asarray(t.detach()._array, order="C") for name, t in tensors.items()}
    try:
        save_file(arrays, path, {"format": "pt", "order": json.dumps(list(arrays))})
    except SafetensorError as error:
        raise OSError(f"cannot write the .safetensors file: {error}") from None


def read(path: str | os.PathLike[str], place: Callable[[Array, str], None]) -> dict[str, Tensor]:
    with needs_extras("a .safetensors file"):
        from safetensors import SafetensorError, deserialize, safe_open

    arrays = {}
    raw: dict[str, Any] = {}
    try:
        with safe_open(path, "numpy") as file:
            for name in _in_saved_order(file.offset_keys(), file.metadata() or {}):
                code = file.get_slice(name).get_dtype()
                require(code in _ELEMENTS, f"{name!r} holds {code}, which tensors here cannot")
                if code == "BF16":  # the library gives these only as bytes, for the whole file
                    if not raw:
                        raw = dict(deserialize(Path(path).read_bytes()))  # type: ignore[no-untyped-call]
                    stored = np.frombuffer(raw[name]["data"], stored_type("bfloat16"))
                    stored = stored.reshape(raw[name]["shape"])
                else:
                    stored = file.get_tensor(name)
                arrays[name] = usable(stored, _ELEMENTS[code])
    except (SafetensorError, ValueError, OverflowError) as error:
        raise Unreadable(f"it is cut short, damaged or not safetensors ({error})") from None
    for array in arrays.values():
        place(array, "cpu")
    return {name: Tensor._wrap(array) for name, array in arrays.items()}


def _in_saved_order(names: list[str], metadata: dict[str, str]) -> list[str]:
    """The order that `write` noted, unless another program wrote the file or has changed it."""
    try:
        order = list(json.loads(metadata["order"]))
        return order if sorted(order) == sorted(names) else names
    except (KeyError, ValueError, TypeError, RecursionError):
        return names
