"""erf, which NumPy lacks, to the rounding of each float type. Both forms come from `math.erf`."""

import functools
import math
from typing import Any

import numpy as np

from .storage import Array, empty

LIMIT_32, LIMIT_64 = 4.0, 6.0  # beyond these, erf has rounded to ±1
STEPS = 256  # table entries per unit of x


def erf(x: Any) -> Any:
    """The error function, for use in formulas beside NumPy's own functions."""
    if not isinstance(x, np.ndarray | np.generic):
        return x.erf()  # a stand-in for an array says what that means for it
    x = np.asarray(x)
    out = np.asarray(x * 1.0)  # of the type and layout that a ufunc would give
    write_erf(x, out)
    return out


def write_erf(x: Array, out: Array) -> None:
    """`out[...] = erf(x)`, where `out` has memory of its own."""
    if x.dtype == np.float32:
        _from_tanh(x, out)
    else:
        out[...] = _from_table(x)


def _from_tanh(x: Array, p: Array) -> None:
    """erf(x) = tanh(x · p(x²)). tanh has erf's shape already, so a short polynomial will do.
    Beyond the range that it was fitted to, p only grows, and tanh stays at ±1."""
    square = np.square(x, empty(x.shape, x.dtype))
    first, *middle, last = _polynomial()
    np.multiply(first, square, p)
    for coefficient in middle:  # Horner's scheme
        p += coefficient
        p *= square
    p += last
    p *= x
    np.tanh(p, p)


@functools.cache
def _polynomial() -> list[Array]:
    x = np.linspace(0.001, LIMIT_32, 400)
    exact = np.array([math.erf(value) for value in x])
    # An error in p reaches the result scaled by x · tanh', so the tails need little weight.
    weight = x * (1 - exact * exact) / exact + 1e-5
    return [np.array(c, np.float32) for c in np.polyfit(x * x, np.arctanh(exact) / x, 6, w=weight)]


def _from_table(x: Array) -> Any:
    """Taylor's series in h = x - a, about the point a of a table just below x. From one above,
    the subtraction would magnify the table's rounding."""
    size = np.minimum(np.abs(x), LIMIT_64)
    below = np.floor(size * STEPS)
    a = below / STEPS
    h = size - a
    # erf's derivatives are its slope times Hermite polynomials: H(n+1) = 2a·H(n) - 2n·H(n-1).
    series, term, before, hermite = h, h, 0.0, 1.0
    for n in range(1, 6):
        before, hermite = hermite, 2 * a * hermite - 2 * (n - 1) * before
        term = term * h / -(n + 1)
        series = series + hermite * term
    slope = 2 / math.sqrt(math.pi) * np.exp(-a * a)
    return np.copysign(_table().take(below.astype(np.intp), mode="clip") + slope * series, x)


@functools.cache
def _table() -> Array:
    return np.array([math.erf(i / STEPS) for i in range(int(LIMIT_64 * STEPS) + 1)])
