"""Python and NumPy data as a new array, with the dtype that PyTorch would choose."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import dtypes
from ..core.arrays import Array
from ..core.dtypes import NumpyType
from ..core.tracked import Tracked
from ..ops import layout_of
from .operands import supported


@np.errstate(all="ignore")
def to_array(data: Any, kind: NumpyType | None) -> Array:
    if isinstance(data, Tracked):
        return np.array(data._array, kind, order=layout_of(data._array))
    if hasattr(data, "__array__"):
        array = np.asarray(data)
        if array.dtype.kind in "biuf":  # numbers. Anything else is for `supported` to refuse
            array = np.array(array, kind, order="C")
        return supported(array)
    found: set[NumpyType] = set()
    plain = _unwrap(data, found)
    if kind is None:
        floats = [each for each in found if each.kind == "f"]
        kind = functools.reduce(np.promote_types, floats or found or [dtypes.to_numpy(None)])
    try:
        return supported(np.array(plain, kind))
    except (OverflowError, ValueError) as error:
        if "inhomogeneous" in str(error):
            raise ValueError("cannot make a tensor: the lists differ in length") from None
        raise RuntimeError(f"a value does not fit in {kind}: {error}") from None


def _unwrap(data: Any, found: set[NumpyType]) -> Any:
    """`data` with each tensor as an array. Adds the type of every number to `found`."""
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        types = set(map(type, data))
        if types <= {float, int, bool}:  # the usual row, without a call per number
            found.update(dtypes.number_type(python_type(0)) for python_type in types)
            return data
        return [_unwrap(item, found) for item in data]
    if isinstance(data, Tracked):  # in a list, a one-element tensor counts as a number
        data = data._array.reshape(()) if data._array.size == 1 else data._array
    if isinstance(data, (np.ndarray, np.generic)):
        found.add(data.dtype)
        return data if data.ndim else data.item()  # NumPy checks that a Python number fits
    if not isinstance(data, (float, int)):
        raise TypeError(f"a tensor holds numbers, not {type(data).__name__}")
    found.add(dtypes.number_type(data))
    return data
