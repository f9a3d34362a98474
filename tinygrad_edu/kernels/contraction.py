"""`contract`: every product of two arrays."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import matrices, switch
from .axes import Shape, letter_sizes, split_spec
from .storage import Array, empty
from .threads import in_parallel

# Counted in multiplications. Below these, nothing is quicker than one call of NumPy:
SMALL_FOR_BLAS = 1 << 18  # and BLAS starts no threads of its own
SMALL_FOR_EINSUM = 1 << 13
SMALL_FOR_COMPILING = 1 << 15

FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


def contract(spec: str, a: Any, b: Any, add_to: Any = None) -> Any:
    """`np.einsum(spec, a, b)`, as a new row-major array.

    With `add_to`, the result is added to that array instead. It may be a view that shows one
    place in memory several times, as sliding windows do: such a place gets the sum of them all.

    >>> contract("ij,j->i", np.eye(2), np.array([3.0, 4.0]))
    array([3., 4.])
    """
    if type(a) is not np.ndarray or type(b) is not np.ndarray:
        if not (isinstance(a, np.ndarray | np.generic) and isinstance(b, np.ndarray | np.generic)):
            if add_to is not None:
                raise TypeError("add_to needs arrays, and no stand-ins for them")
            return np.einsum(spec, a, b)  # a stand-in for an array says what that means for it
        a, b = np.asarray(a), np.asarray(b)
    shape, work, one_call, is_small = _survey(spec, a.shape, b.shape)
    if is_small and add_to is None and switch.mode != "always":
        return one_call(a, b)

    if a.dtype != b.dtype:
        a, b = (x.astype(np.result_type(a, b)) for x in (a, b))
    if add := add_to is not None:
        _check_target(add_to, shape, a)
        a, b = (x.copy() if np.may_share_memory(x, add_to) else x for x in (a, b))
    if work == 0:
        return add_to if add else np.zeros(shape, a.dtype)

    is_large = work >= SMALL_FOR_BLAS or (work >= SMALL_FOR_COMPILING and not one_call)
    if (is_large or switch.mode == "always") and a.dtype in FLOATS and switch.compiler_is_on():
        return _compiled()(spec, a, b, add_to if add else empty(shape, a.dtype), add)
    if one_call and not add and work < 2 * matrices.WORTH_A_THREAD and not is_small:
        return in_parallel(lambda pair: one_call(*pair), [(a, b)])[0]
    return matrices.multiply(spec, a, b, add_to if add else empty(shape, a.dtype), add)


@functools.cache
def _compiled() -> Callable[..., Array]:
    from .compiler import products

    return products.multiply


@functools.lru_cache(maxsize=1024)
def _survey(spec: str, a: Shape, b: Shape) -> tuple[Shape, int, Any, bool]:
    """The result's shape, the number of multiplications, a single call of NumPy that does them
    well if there is one, and whether the job is so small that this call is the best way."""
    sizes = letter_sizes(spec, a, b)
    in_a, in_b, in_out = split_spec(spec)
    shape, work = tuple(sizes[letter] for letter in in_out), math.prod(sizes.values())
    one_call: Callable[..., Array] | None = None
    # BLAS cannot broadcast, and treats a single number apart: it threads a sum, and skips 0 · NaN.
    if a + b == tuple(sizes[letter] for letter in in_a + in_b):
        one_call = matrices.plain_product(spec) if 1 not in map(math.prod, (a, b, shape)) else None
    if one_call is None and work < SMALL_FOR_EINSUM:
        one_call = functools.partial(np.einsum, spec, order="C")
    return shape, work, one_call, one_call is not None and work < SMALL_FOR_BLAS


def _check_target(add_to: Array, shape: Shape, a: Array) -> None:
    if (add_to.shape, add_to.dtype) != (shape, a.dtype) or not add_to.flags.writeable:
        raise ValueError(
            f"add_to must be a writable {a.dtype} array of shape {shape}. It is {add_to.dtype}, "
            f"of shape {add_to.shape}, and {'' if add_to.flags.writeable else 'not '}writable."
        )
