"""`fused` means nothing: on every route, a formula gives what it gives undecorated."""

import tracemalloc
import types

import numpy as np
import pytest
from kernels.guarded import guarded
from kernels.random_formulas import check, layout
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from tinygrad_edu.kernels import formulas, fused
from tinygrad_edu.kernels.fusion import blocks, calls, jobs
from tinygrad_edu.kernels.threads import set_num_threads


@pytest.fixture(autouse=True)
def _even_when_small(monkeypatch):
    monkeypatch.setattr(formulas, "LARGE", 0)
    monkeypatch.setattr(formulas, "LARGE_FOR_OPERATORS", 0)
    monkeypatch.setattr(jobs, "WORTH_A_JOB", 0)


@pytest.fixture
def jobs_run(monkeypatch):
    """Grows by one whenever a formula runs as a job, and not simply as itself."""
    plans, run = [], calls.Plan.run
    monkeypatch.setattr(
        calls.Plan, "run", lambda plan, *args: plans.append(plan) or run(plan, *args)
    )
    return plans


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(len(shape)).standard_normal(shape).astype(dtype)


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, tuple | list):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        assert layout(got) == layout(expected)
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("first", range(0, 160, 40))
def test_random_formulas(route, first, jobs_run):
    for seed in range(first, first + 40):
        check(seed)
    assert len(jobs_run) > 30


def test_random_formulas_in_many_blocks_and_passes(route, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 64)
    for seed in range(1000, 1080):
        check(seed, most_elements=3000)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((3_000_001,), (0,)),
        ((1_000_003, 3), (0,)),
        ((3, 1_000_003), (1,)),
        ((40_001, 70), (0,)),
        ((1001, 2, 37, 41), (0, 2, 3)),
    ],
)
def test_long_sums_keep_their_digits(route, shape, axes):
    @fused
    def moments(x, axes):
        mean = x.mean(axes, keepdims=True)
        return x.sum(axes, keepdims=True), ((x - mean) ** 2).mean(axes, keepdims=True)

    x = np.random.default_rng(0).choice(np.float32([0.1, 0.3]), shape)
    total, variance = moments(x, axes)
    np.testing.assert_allclose(total, x.sum(axes, float, keepdims=True), rtol=2e-6)
    np.testing.assert_allclose(variance, x.var(axes, float, keepdims=True), rtol=4e-6)


@pytest.mark.parametrize(("size", "stride"), [(2, 2), (3, 2), (3, 1), (4, 4), (5, 3)])
def test_pooling_windows(route, size, stride, jobs_run):
    def pool(x, axes):
        largest = x.max(axes, keepdims=True)
        return largest, np.where(x == largest, x.mean(axes, keepdims=True), 0)

    windows = sliding_window_view(numbers(9, 5, 40, 45), (size, size), (2, 3))
    windows = windows[:, :, ::stride, ::stride]
    assert_same(fused(pool)(windows, (4, 5)), pool(windows, (4, 5)))
    assert jobs_run


@pytest.mark.parametrize("axes", [0, 1, 2, (0, 2)])
@pytest.mark.parametrize("columns", [1, 75])
def test_an_exp_that_two_stages_need(route, axes, columns):
    def weighted_softmax(x, weights, axes):
        e = np.exp(x) * weights
        return e / e.sum(axes, keepdims=True)

    x, weights = guarded(numbers(5, 6, columns)), abs(numbers(5, 6, 75))
    assert_same(fused(weighted_softmax)(x, weights, axes), weighted_softmax(x, weights, axes))


def test_temporaries_are_bounded(route):
    @fused
    def long_formula(x):
        return np.tanh(x * x + 1) * np.exp(-abs(x)) + np.where(x > 0, x, 2 * x)

    x = numbers(3, 2_000_000)
    long_formula(x[:, :1000])
    tracemalloc.start()
    try:
        long_formula(x)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.3 * x.nbytes


ODD_FORMULAS = [
    lambda x, w, n: np.sin(x) * w,
    lambda x, w, n: x * 2 if n > 1 else x,
    lambda x, w, n: x / x.shape[0] + len(x),
    lambda x, w, n: x[::-1] + x,
    lambda x, w, n: np.cumsum(x, 0),
    lambda x, w, n: x @ w,
    lambda x, w, n: x - x.mean(),
    lambda x, w, n: x - x.sum(0),
    lambda x, w, n: x.max(0, keepdims=True) + x.max(1, keepdims=True),
    lambda x, w, n: x * w.sum(0, keepdims=True),
    lambda x, w, n: x.max(0, keepdims=True).sum(0, keepdims=True),
    lambda x, w, n: (x * w, w * 2),
    lambda x, w, n: [x, x * float(n)],
    lambda x, w, n: x + np.arange(300),
    lambda x, w, n: x * 2 if isinstance(x, np.ndarray) else x,
    lambda x, w, n: x * 2 if (x > 0).any() else x,
    lambda x, w, n: (x > 0).sum(1, keepdims=True) * n,
    lambda x, w, n: (x > 0).mean(0, keepdims=True),
    lambda x, w, n: ((x > 0) + (w > 0), (x > 0) * n, (x > 0) > 0.5),
    lambda x, w, n: x * n**-n + x // 0.3 + x % n,
    lambda x, w, n: x.astype(np.float16) * n,
    lambda x, w, n: x * 1j,
    lambda x, w, n: np.add(x, w, dtype=np.float64),
    lambda x, w, n: np.ldexp(x, n),
]


@pytest.mark.parametrize("formula", ODD_FORMULAS)
def test_odd_formulas_give_what_they_say(route, formula):
    x, w, marked = numbers(500, 300), numbers(300), fused(formula)
    for n in (2, 1):
        assert_same(marked(x, w, n), formula(x, w, n))


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8", "f2", ">f4", "?", "c8"])
def test_other_dtypes(route, dtype):
    def formula(x, n):
        return x * x + x, x != n, np.where(x == 0, x, 1), x.sum(0, keepdims=True), x * 0.5

    x = (numbers(30, 70) * 3).astype(int).astype(dtype)
    for n in (260, 1.0, np.float64(2), np.int8(1), True):
        assert_same(fused(formula)(x, n), formula(x, n))


def test_outer_variables_may_change(route, jobs_run):
    scale, settings = 2.0, types.SimpleNamespace(scale=2.0)

    def scaled(x):
        return x * scale

    direct, indirect = fused(scaled), fused(lambda x: scaled(x) + 0)
    from_within = fused(lambda x: x * settings.scale)
    x = numbers(100)
    for value in (2.0, 3.0):
        scale = settings.scale = value
        for formula in (direct, indirect, from_within):
            assert_same(formula(x), x * value)
    assert len(jobs_run) == 4


def test_random_draws_are_fresh(route):
    noisy = fused(lambda x: x + np.random.rand())
    assert noisy(np.zeros(9))[0] != noisy(np.zeros(9))[0]


def test_settings_that_python_holds_equal_are_told_apart(route):
    formula, x = fused(lambda x, pair: x * pair[0]), np.ones(9, bool)
    for pair in [(1,), (1.0,), (True,), (0.0,), (-0.0,)]:
        assert formula(x, pair).tobytes() == (x * pair[0]).tobytes()


def test_an_axis_is_part_of_the_program(route, jobs_run):
    def centred(x, axis):
        return x - x.max(axis, keepdims=True)

    x, marked = numbers(20, 30), fused(centred)
    for axis in (0, 1, -1, (), None, np.int64(0), np.int64(1)):
        assert_same(marked(x, axis), centred(x, axis))
    assert len(jobs_run) == 7


def test_arithmetic_on_numbers_is_pythons(route):
    formula = fused(lambda x, beta: x / (1 - beta) + 1 / beta)
    assert_same(formula(np.ones(9, "f"), 1 - 1e-9), np.full(9, 1e9, "f"))
    with pytest.raises(ZeroDivisionError):
        formula(np.ones(9, "f"), 0.0)


def assign(out, x):
    out[...] = x


def add_twice(out, x):
    out += x
    out += x


def swap(a, b):
    before = a * 1
    a[...] = b
    b[...] = before


def rectify(out, x):
    out[...] = np.where(x > 0, 2 * x, x)


VIEWS = [
    lambda x: (x, x),
    lambda x: (x, x[...]),
    lambda x: (x[1:], x[:-1]),
    lambda x: (x[:, :-1], x[:, 1:]),
    lambda x: (x, x.T),
    lambda x: (x[::-1], x),
    lambda x: (x[:, ::2], x[:, 1::2]),
    lambda x: (x[:200], x[200:]),
    lambda x: (as_strided(x, (200, 400), (4, 4)), x[200:]),
]


@pytest.mark.parametrize("views", VIEWS)
@pytest.mark.parametrize("formula", [assign, add_twice, swap, rectify])
def test_writes_to_shared_memory(route, formula, views):
    got, expected = numbers(400, 400), numbers(400, 400)
    assert fused(formula)(*views(got)) is None
    formula(*views(expected))
    np.testing.assert_array_equal(got, expected)


def test_errors_are_numpys_and_nothing_is_written(route):
    x, marked = np.zeros((40, 50), "f"), fused(add_twice)
    marked(x, x * 0)
    with pytest.raises(ValueError, match="broadcast"):
        marked(x, numbers(40, 49))
    with pytest.raises(ValueError, match="broadcast"):
        marked(x[0], numbers(40, 50))
    with pytest.raises(TypeError, match="Cannot cast"):
        marked(x.view("i4"), numbers(40, 50))
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        marked(x, numbers(40, 50))
    assert not x.any()


def test_a_stand_in_does_its_own_steps(route):
    class StandIn:
        __array_ufunc__ = None

        def __radd__(self, x):
            return "added"

    assert fused(lambda a, b: a + b)(numbers(9), StandIn()) == "added"


def test_changing_shapes_are_not_kept_without_bound(route, monkeypatch):
    monkeypatch.setattr(calls, "MOST_PLANS", 8)
    formula = calls.Calls(lambda x, rate: x * rate)
    for size in range(2, 50):
        assert formula.run((np.ones(size), size / 7))[-1] == size / 7
    assert len(formula.plans) <= 8
    assert formula.trace.cache_info().currsize == 1


def test_the_number_of_threads_changes_no_bit(route, keep_num_threads):
    @fused
    def standardised(x, axes):
        centred = x - x.mean(axes, keepdims=True)
        return centred / np.sqrt((centred * centred).mean(axes, keepdims=True))

    x, outcomes = numbers(130, 90, 101, dtype=np.float64), set()
    for count in (1, 2, 5):
        set_num_threads(count)
        outcomes.add(tuple(standardised(x, axes).tobytes() for axes in (0, 1, 2, (0, 2), None)))
    assert len(outcomes) == 1


def test_new_sizes_and_numbers_compile_nothing_new(compiled):
    from tinygrad_edu.kernels.compiler.formula_kernels import build_kernel

    formula = fused(lambda x, rate, axis: x * rate - x.max(axis, keepdims=True) / 7)
    before = build_kernel.cache_info().currsize
    for size in range(70, 400, 7):
        formula(numbers(size % 9 + 2, size), 1 / size, 1)
    assert build_kernel.cache_info().currsize == before + 1
