"""`.safetensors` files, which hold one flat dict of tensors. The library of that name writes them.
They are read here, because its NumPy reader needs twice the memory and refuses bfloat16."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.extras import needs_extras
from ..tensors.tensor import Tensor
from .instructions import Source
from .limits import LARGE_PICKLE_BYTES, require
from .storages import Storage, stored_type

_ELEMENTS = {
    "F32": "float32", "F64": "float64", "F16": "float16", "BF16": "bfloat16", "I64": "int64",
    "I32": "int32", "I16": "int16", "I8": "int8", "U16": "uint16", "U8": "uint8", "BOOL": "bool",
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


def read(file: IO[bytes], size: int) -> tuple[dict[str, Tensor], list[Storage]]:
    """The tensors in the next `size` bytes: a length, a header in JSON, then the numbers."""
    source = Source(file, size)
    length = int.from_bytes(source.read(8), "little")
    require(length <= LARGE_PICKLE_BYTES, "it is damaged, or its header is over 64 MiB")
    header = dict(json.loads(source.read(length)))
    metadata = header.pop("__metadata__", None)
    tensors, storages, position = {}, [], 0
    for name in sorted(header, key=lambda name: header[name]["data_offsets"]):
        code, shape, offsets = (header[name][key] for key in ("dtype", "shape", "data_offsets"))
        require(code in _ELEMENTS, f"{name!r} holds {code}, which tensors here cannot")
        is_shape = len(shape) <= 64 and all(type(n) is int and n >= 0 for n in shape)
        require(is_shape, f"it is inconsistent: the shape of {name!r} is not valid")
        count = math.prod(shape)
        length = count * stored_type(_ELEMENTS[code]).itemsize
        fits = offsets == [position, position + length] and length <= source.left
        require(fits, f"it is cut short or damaged: {name!r} does not have the size it claims")
        storage = Storage.blank(_ELEMENTS[code], count, "cpu")
        storage.fill(source.read)
        storages.append(storage)
        tensors[name] = Tensor._wrap(storage.array.reshape(shape))
        position += length
    require(not source.left, "it is damaged: bytes are left over after its tensors")
    return {name: tensors[name] for name in _in_saved_order(list(tensors), metadata)}, storages


def _in_saved_order(names: list[str], metadata: Any) -> list[str]:
    """The order that `write` noted, unless another program wrote the file or has changed it."""
    try:
        order = list(json.loads(metadata["order"]))
        return order if sorted(order) == sorted(names) else names
    except (KeyError, ValueError, TypeError, RecursionError):
        return names
