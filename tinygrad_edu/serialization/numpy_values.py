"""NumPy's arrays, scalars and random generators, built as data.

NumPy believes what a pickle tells it: a dtype can claim that plain bytes are pointers to objects,
and a generator that its position is far outside its state. So each is checked here first.
"""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import MT19937, PCG64, PCG64DXSM, SFC64, Philox, SeedSequence

from ..core.arrays import Array
from .limits import checked_items, require, require_data
from .python_values import Builder

_BIT_GENERATORS = {kind.__name__: kind for kind in (MT19937, PCG64, PCG64DXSM, Philox, SFC64)}
_POSITIONS = {"pos": 624, "buffer_pos": 4}  # the largest that each may be
_BROKEN = "it is inconsistent: a NumPy value is not valid"


def _dtype(code: Any, align: Any = False, copy: Any = True) -> np.dtype[Any]:
    require(type(code) is str and re.fullmatch(r"[biufcmMOSUV]\d{1,9}", code), _BROKEN)
    kind: np.dtype[Any] = np.dtype("O" if code[0] == "O" else code)
    return kind


def _finish_dtype(start: np.dtype[Any], state: Any) -> np.dtype[Any]:
    """A new dtype, from NumPy's public constructor, which works out sizes and flags itself."""
    _, order, subarray, names, fields, _, _, _, *extra = checked_items(state)
    if subarray is not None:
        base, shape = checked_items(subarray)
        require_data(_is_flat(base) and not base.shape, "nests NumPy records, or objects in them")
        return np.dtype((base, _shape(shape)))
    if names is not None:
        require(all(type(name) is str for name in checked_items(names)), _BROKEN)
        columns = [checked_items(checked_items(fields)[name]) for name in names]
        formats, offsets = [column[0] for column in columns], [column[1] for column in columns]
        require_data(all(map(_is_flat, formats)), "nests NumPy records, or objects in them")
        layout: Any = dict(names=names, formats=formats, offsets=offsets, itemsize=start.itemsize)
        return np.dtype(layout)  # type: ignore[no-any-return]
    if start.kind in "mM":  # dates and durations have a unit
        unit, count, *_ = checked_items(checked_items(extra[0])[1])
        require(type(unit) is bytes and type(count) is int, _BROKEN)
        if unit != b"generic":
            start = np.dtype(f"{start.kind}8[{count}{unit.decode()}]")
    ordered = start.newbyteorder(order)
    return start if ordered.isnative else ordered


def _is_flat(kind: Any) -> bool:
    return isinstance(kind, np.dtype) and kind.base.names is None and not kind.hasobject


def _shape(shape: Any) -> tuple[int, ...]:
    is_shape = type(shape) is tuple and len(shape) <= 64
    require(is_shape and all(type(n) is int and 0 <= n < 2**63 for n in shape), _BROKEN)
    require(math.prod(filter(None, shape)) < 2**59, _BROKEN)  # too large even if it is empty
    return tuple(shape)


def _numbers(data: Any, kind: Any, shape: Any) -> bytes | bytearray:
    """The memory of an array, once it is known to have the right size."""
    if type(data) is str:  # Python 2 had one type for both
        data = data.encode("latin1")
    require(isinstance(kind, np.dtype) and not kind.hasobject and not kind.shape, _BROKEN)
    size = math.prod(_shape(shape)) * kind.itemsize
    require(isinstance(data, (bytes, bytearray)) and len(data) == size, _BROKEN)
    return data  # type: ignore[no-any-return]


def _empty_array(kind: Any, shape: Any, code: Any) -> Array:
    require_data(kind is np.ndarray, "holds a subclass of NumPy's array")
    return np.empty(0)


def _finish_array(array: Any, state: Any) -> Any:
    _, shape, kind, is_fortran, data = checked_items(state)
    require(array.shape == (0,) and type(is_fortran) is bool, _BROKEN)
    if isinstance(kind, np.dtype) and kind.kind == "O":
        require(type(data) is list and len(data) == math.prod(_shape(shape)), _BROKEN)
    else:
        data = bytes(_numbers(data, kind, shape))
    array.__setstate__((1, shape, kind, is_fortran, data))
    return array


def _array_on_buffer(data: Any, kind: Any, shape: Any, order: Any, axes: Any = None) -> Array:
    array: Array = np.frombuffer(_numbers(data, kind, shape), kind)
    if axes is None:
        return array.reshape(shape, order=order)
    return array.reshape(shape).transpose(_shape(axes))


def _scalar(kind: Any, data: Any = b"") -> Any:
    memory = bytearray(_numbers(data, kind, ()))
    if kind.kind == "U":  # NumPy would not notice a character that does not exist
        memory.decode("utf-32-be" if kind.str[0] == ">" else "utf-32-le", "surrogatepass")
    return np.ndarray((), kind, memory)[()]


def _bit_generator(kind: Any, old_constructor: Any = None) -> Any:
    """From a name, as NumPy 1 saved it, or from a class or an instance."""
    if isinstance(kind, np.random.BitGenerator):
        return kind
    name = kind.__name__ if isinstance(kind, type) else kind
    require_data(type(name) is str and name in _BIT_GENERATORS, "holds an unknown generator")
    return _BIT_GENERATORS[name](0)


def _check_random_state(state: Any, nested: bool = False) -> None:
    require(type(state) is dict and len(state) < 10, _BROKEN)
    for key, value in state.items():
        if key == "state" and type(value) is dict and not nested:
            _check_random_state(value, nested=True)
        elif key in _POSITIONS:
            require(type(value) is int and 0 <= value <= _POSITIONS[key], _BROKEN)
        elif type(value) is np.ndarray:
            require(value.dtype.kind in "iu", _BROKEN)
        else:
            require(type(value) in (int, float, str), _BROKEN)


def _finish_generator(generator: Any, state: Any) -> Any:
    has_seed = type(state) is tuple and type(generator) in _BIT_GENERATORS.values()
    numbers, seed = state if has_seed else (state, None)
    require(seed is None or type(seed) is SeedSequence, _BROKEN)
    _check_random_state(numbers)
    generator.__setstate__(state)
    return generator


def _finish_seed(start: Any, state: Any) -> SeedSequence:
    entropy, children, _, pool_size, spawn_key = checked_items(state)
    if type(entropy) is np.ndarray and entropy.ndim == 1 and entropy.dtype.kind in "iu":
        entropy = entropy[:1025].tolist()
    numbers = [*([entropy] if type(entropy) is int else checked_items(entropy)), children]
    numbers += checked_items(spawn_key)
    is_small = all(type(n) is int and n.bit_length() <= 1024 for n in numbers)
    is_small = is_small and len(numbers) <= 1024 and type(pool_size) is int and pool_size <= 64
    require_data(is_small, "holds an unusual seed")
    return SeedSequence(
        entropy, spawn_key=spawn_key, pool_size=pool_size, n_children_spawned=children
    )


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "numpy._core.multiarray._reconstruct": _empty_array,
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _array_on_buffer,
    "numpy.random._pickle.__bit_generator_ctor": _bit_generator,
    "numpy.random._pickle.__generator_ctor": lambda *a: np.random.Generator(_bit_generator(*a)),
    "numpy.random._pickle.__randomstate_ctor": lambda *a: np.random.RandomState(_bit_generator(*a)),
    "numpy.random.bit_generator.__pyx_unpickle_SeedSequence": lambda *_: SeedSequence(0),
}
_CLASSES = {np.ndarray, np.dtype, SeedSequence, *_BIT_GENERATORS.values(), *np.sctypeDict.values()}
_GENERATORS = (np.random.RandomState, np.random.Generator, *_BIT_GENERATORS.values())

NAMES: dict[str, Any] = {
    **{name: Builder(function) for name, function in _FUNCTIONS.items()},
    **{f"{kind.__module__}.{kind.__name__}": kind for kind in _CLASSES},
}
MAKERS: dict[type, Callable[..., Any]] = {np.dtype: _dtype}
# Each gives a value its state, and returns the value or one to take its place.
FINISHERS: dict[type, Callable[[Any, Any], Any]] = {
    np.ndarray: _finish_array,
    np.dtype: _finish_dtype,
    SeedSequence: _finish_seed,
    **{kind: _finish_generator for kind in _GENERATORS},
}
