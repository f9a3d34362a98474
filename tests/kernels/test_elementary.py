"""exp, log and their kin, against Python's own, from the smallest subnormal to infinity."""

import decimal
import itertools
import math

import numpy as np
import pytest

from tinygrad_edu.kernels import erf, fused

FUNCTIONS = dict(exp=np.exp, expm1=np.expm1, log=np.log, log1p=np.log1p, tanh=np.tanh, erf=erf)


def arguments(dtype, count=40_000):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    any_bits = np.frombuffer(rng.bytes(count * info.bits // 8), dtype)
    ends = [math.log(x) for x in (info.max, info.smallest_normal, info.smallest_subnormal)]
    near = [end + rng.uniform(-1, 1, count // 10) for end in (*ends, 1, 40, -40)]
    small = 10 ** rng.uniform(-10, 0, count // 4)
    edges = np.array([0, np.inf, np.nan, 1, info.max, info.smallest_normal])
    subnormal = np.geomspace(float(info.smallest_subnormal), float(info.smallest_normal), 200)
    wide = [rng.uniform(-reach, reach, count) for reach in (1, 7, 1.1 * ends[0])]
    parts = [
        *near,
        *wide,
        small,
        -small,
        small - 1,
        1 - small,
        edges,
        -edges,
        subnormal,
        -subnormal,
    ]
    return np.concatenate([any_bits, *[part.astype(dtype) for part in parts]])


def exact(name, x):
    try:
        return getattr(math, name)(x)
    except OverflowError:
        return math.inf
    except ValueError:
        return -math.inf if x == (0 if name == "log" else -1) else math.nan


@np.vectorize
def erf_by_series(x):
    """Slow, but rightly rounded, which the erf of Windows is not: that can be 3 units off."""
    with decimal.localcontext(prec=60):
        x, total = decimal.Decimal(x), 0
        term = x * decimal.Decimal("1.12837916709551257389615890312154517")  # 2 / √π
        for n in itertools.count():
            if total == (total := total + term / (2 * n + 1)):
                return float(total)
            term *= -x * x / (n + 1)


def worst_error(name, got, x):
    """In units of the last place. Zeros, with their signs, inf and NaN must be exact."""
    with np.errstate(all="ignore"):
        truth = np.array([exact(name, value) for value in x.tolist()])
        rounded = truth.astype(x.dtype)
        is_finite = np.isfinite(rounded)
        np.testing.assert_array_equal(got[~is_finite], rounded[~is_finite])
        assert got[truth == 0].tobytes() == rounded[truth == 0].tobytes()
        units = np.spacing(np.minimum(abs(rounded), np.finfo(x.dtype).max / 2))
        is_in_doubt = (abs(got - truth) > 2 * units) & (abs(x) < 6)
        if name == "erf" and x.dtype == np.float64 and is_in_doubt.any():
            truth[is_in_doubt] = erf_by_series(x[is_in_doubt].astype(object))
        return np.max(abs(got - truth)[is_finite] / units[is_finite])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_compiled_functions_are_accurate_everywhere(compiled, name, dtype):
    function, x = FUNCTIONS[name], arguments(dtype)
    assert worst_error(name, fused(lambda x: function(x))(x), x) <= 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_erf_on_numpy_is_accurate_everywhere(dtype):
    x = arguments(dtype)
    with np.errstate(all="ignore"):
        got = erf(x)
    assert worst_error("erf", got, x) <= 4


@pytest.mark.parametrize("exponent", [-2, -1, -0.5, 0, 0.5, 1, 2, 3.0, 4, 1.7])
def test_powers(route, exponent):
    x = arguments(np.float32)
    with np.errstate(all="ignore"):
        got, expected = fused(lambda x, n: x**n)(x, exponent), x**exponent
    np.testing.assert_allclose(got, expected, rtol=5e-7, atol=1e-44)
