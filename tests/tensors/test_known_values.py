"""Values worked out by hand, or recorded from PyTorch 2.13. These tests need no PyTorch."""

import math
import tracemalloc

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.nn import functional as F

inf, nan = math.inf, math.nan

# An expression of x, then x, the result, and the gradient of the result's sum.
VALUES = [
    ("x[[2, 0, 2, 2]]", [10, 20, 30], [30, 10, 30, 30], [1, 0, 3]),
    ("x * tg.tensor([10, 20, 30])", [[1], [2]], [[10, 20, 30], [20, 40, 60]], [[60], [60]]),
    ("tg.tensor([[1.0, 2], [3, 4]]) @ x * tg.tensor([1, 10])", [5, 6], [17, 390], [31, 42]),
    ("x ** 0", [0, 5], [1, 1], [0, 0]),
    ("x ** tg.zeros(2)", [0, 5], [1, 1], [0, 0]),
    ("0 ** x", [0, 2], [1, 0], [0, 0]),
    ("x.norm()", [0, 0], 0, [0, 0]),
    ("x.norm(1)", [0, -2], 2, [0, -1]),
    ("x.std()", [4, 4], 0, [0, 0]),
    ("x.atan2(x)", [0], [0], [0]),
    ("x.prod()", [2, 0, 3], 0, [0, 6, 0]),
    ("x.cumprod(0)", [2, 0, 3], [2, 0, 0], [1, 8, 0]),
    ("x.div(0, rounding_mode='trunc')", [1], [inf], [0]),
    ("x.max()", [5, 1, 5], 5, [0.5, 0, 0.5]),
    ("x.max(0).values", [5, 1, 5], 5, [1, 0, 0]),
    ("x.sort(descending=True).values[:1]", [5, 1, 5], [5], [1, 0, 0]),
    ("x.topk(2).values", [5, 1, 7], [7, 5], [1, 0, 1]),
    ("x.relu()", [-1, 0, 2], [0, 0, 2], [0, 0, 1]),
    ("x.abs()", [-1, 0, 2], [1, 0, 2], [-1, 0, 1]),
    ("x.maximum(tg.zeros(3))", [-1, 0, 2], [0, 0, 2], [0, 0.5, 1]),
    ("x.clamp(0, 1)", [-1, 0, 1], [0, 0, 1], [0, 1, 1]),
    ("x.sigmoid()", [-800, 0, 800], [0, 0.5, 1], [0, 0.25, 0]),
    ("x.tanh()", [-800, 0, 800], [-1, 0, 1], [0, 1, 0]),
    ("x.log()", [0, -1], [-inf, nan], [inf, -1]),
    ("x.asin()", [0.6], [math.asin(0.6)], [1.25]),
    ("x.acos()", [0.6], [math.acos(0.6)], [-1.25]),
    ("x.cos()", [0.6], [math.cos(0.6)], [-math.sin(0.6)]),
    ("x.logsumexp(0)", [-inf, 0, 900], 900, [0, 0, 1]),
    ("x.log_softmax(0)[0]", [-900, 900], -1800, [1, -1]),
    ("x.softmax(0)[1]", [-inf, 2, 2], 0.5, [0, 0.25, -0.25]),
    ("x.var()", [10000, 10001, 10002], 1, [-1, 0, 1]),
    ("tg.where(x > 0, x, 1.0) * inf", [-1, 2], [inf, inf], [0, inf]),
    ("x.max() + x.mean() * np.float64(2)", [1, 3], 7, [1, 2]),
    ("np.array([3, 4]) * x", [1, 2], [3, 8], [3, 4]),
    ("np.array([[3.0, 4.0]]) @ x", [1, 2], [11], [3, 4]),
    ("x % 3", [-1, 4], [2, 1], [1, 1]),
    ("x.unique()", [5, 1, 5], [1, 5], [1, 1, 0]),
    ("x.unique(dim=0)", [[5], [1], [5]], [[1], [5]], [[1], [1], [0]]),
    # A random draw is flat: it has a history, and a gradient of 0.
    ("tg.normal(x, 0.0)", [1, 2], [1, 2], [0, 0]),
    ("tg.normal(3.0, x)", [0, 0], [3, 3], [0, 0]),
    ("x.bernoulli()", [0, 1], [0, 1], [0, 0]),
    ("tg.zeros(2).bernoulli_(x)", [0, 1], [0, 1], [0, 0]),
    # Negative padding cuts: before the padding if that is circular, and else after it.
    ("F.pad(x, (-1, 1), 'circular')", [[1, 2, 3, 4]], [[2, 3, 4, 2]], [[0, 2, 1, 1]]),
    ("F.pad(x, (1, -1), 'circular')", [[1, 2, 3, 4]], [[3, 1, 2, 3]], [[1, 1, 2, 0]]),
    ("F.pad(x, (-3, 2), 'reflect')", [[1, 2, 3, 4]], [[4, 3, 2]], [[0, 1, 1, 1]]),
    ("F.pad(x, (3, -5), 'replicate')", [[1, 2, 3, 4]], [[1, 1]], [[2, 0, 0, 0]]),
]


@pytest.mark.parametrize(("source", "data", "value", "grad"), VALUES, ids=[v[0] for v in VALUES])
def test_value_and_gradient(source, data, value, grad):
    x = tg.tensor(data, dtype=tg.float32, requires_grad=True)
    y = eval(source, dict(tg=tg, F=F, np=np, inf=inf, x=x))
    y.sum().backward()
    assert y.dtype is x.grad.dtype is tg.float32
    np.testing.assert_allclose(y.tolist(), value, 1e-6)
    np.testing.assert_allclose(x.grad.tolist(), grad, 1e-6)


def test_a_count_of_nonzeros_has_a_history_but_gives_no_gradient():
    x = tg.tensor([0.0, 2.0, nan], requires_grad=True)
    count = x.norm(0)
    count.backward()
    assert (count.item(), x.grad) == (2, None)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("u < 260", [True, True]),
        ("u > -1", [True, True]),
        ("259 == u", [False, False]),
        ("u >= tg.tensor(260)", [False, False]),
        ("u != np.int64(259)", [True, True]),
        ("u.int() < 2**40", [True, True]),
        ("u.long() < 2**63", [True, True]),
        ("u.logical_and(tg.tensor(256))", [True, True]),
        ("u.isclose(tg.tensor(259))", [False, False]),
        ("tg.tensor(259 in u)", False),
        ("u + 260", [7, 204]),  # the true sum, modulo 256
        ("tg.tensor([2, 1, -1, -1]) ** tg.tensor([-1, -2, -2, -3])", [0, 1, 1, -1]),
        ("tg.arange(0, 2.5, dtype=tg.int64)", [0, 1]),
        ("tg.arange(-1.5, 2, dtype=tg.int64)", [-1, 0, 1]),
        ("tg.arange(-1.5, 2, dtype=tg.int32)", [-1, 0, 1, 2]),
        ("tg.arange(0, 2**60 + 1, 2**59)", [0, 2**59, 2**60]),
        ("tg.linspace(0, 7.5, 4, dtype=tg.int64)", [0, 2, 4, 7]),
        ("tg.logspace(0, 1.2, 2, dtype=tg.int64)", [1, 10]),
    ],
)
def test_integers(source, expected):
    u = tg.tensor([3, 200], dtype=tg.uint8)
    assert eval(source, dict(tg=tg, np=np, u=u)).tolist() == expected


@pytest.mark.parametrize("number", [260, -1, np.int64(260), tg.tensor(260)], ids=repr)
@pytest.mark.parametrize(
    "source",
    """u // n; n // u; u % n; u.div(n, rounding_mode="trunc"); u.maximum(n); u.minimum(n)
    u.clamp(max=n); u.clamp_(min=n); tg.where(u > 3, u, n); u.masked_fill(u > 3, n); u.fill_(n)
    u ** abs(n * 260); tg.full_like(u, n); u.new_tensor([n]); tg.linspace(0, n, 2, dtype=u.dtype)
    tg.arange(n, n + 1, dtype=u.dtype)""".replace("\n", ";").split(";"),
)
def test_a_number_that_would_wrap_around_to_a_wrong_result_is_refused(source, number):
    u = tg.tensor([3, 200], dtype=tg.uint8)
    with pytest.raises(RuntimeError, match=r"does not fit in .*uint8"):
        eval(source.strip(), dict(tg=tg, u=u, n=number))
    assert u.tolist() == [3, 200]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("tg.arange(3) * tg.ones(3)", "tensor([0., 1., 2.])"),
        ("tg.arange(3) / 2", "tensor([0.0000, 0.5000, 1.0000])"),
        ("tg.ones(1) * tg.tensor(2.0).double()", "tensor([2.])"),
        ("tg.ones(1).byte() + tg.ones(1, dtype=tg.int8)", "tensor([2], dtype=torch.int16)"),
        ("(tg.arange(3) > 0).sum()", "tensor(2)"),
        ("tg.zeros(2, 3, 4)[0, :, [1, 2]].shape", "torch.Size([3, 2])"),
        ("tg.tensor([1e-5, nan])", "tensor([1.0000e-05,        nan])"),
        ("tg.zeros(0, 2)", "tensor([], size=(0, 2))"),
        ("tg.arange(2000)", "tensor([   0,    1,    2,  ..., 1997, 1998, 1999])"),
        ("tg.rand(3)", "tensor([0.4963, 0.7682, 0.0885])"),
        ("tg.randn(3)", "tensor([ 1.5410, -0.2934, -2.1788])"),
        ("tg.randn(16)[:3]", "tensor([-1.1258, -1.1524, -0.2506])"),
        ("tg.randint(10, (5,))", "tensor([4, 9, 3, 0, 3])"),
        ("tg.randperm(10)", "tensor([4, 1, 7, 5, 3, 9, 0, 8, 6, 2])"),
        ("1 - (tg.arange(2) > 0)", "tensor([1, 0])"),
        ("tg.tensor([False, True]).argmax()", "tensor(1)"),
        ("tg.tensor(np.arange(2.0, dtype='f')[::-1])", "tensor([1., 0.])"),
    ],
)
def test_text_after_seed_0(source, text):
    assert repr(eval(source, dict(tg=tg, np=np, nan=nan))) == text


@pytest.mark.parametrize("kind", [tg.float32, tg.float64])
def test_erf_is_right_to_rounding(kind):
    x = tg.cat([tg.linspace(-7, 7, 20001), tg.logspace(-30, 0, 301)]).to(kind)
    exact = [math.erf(value) for value in x.tolist()]
    np.testing.assert_allclose(x.erf().tolist(), exact, rtol=4 * tg.finfo(kind).eps)


def test_long_sums_keep_their_digits():
    x = tg.full((1_000_000, 2), 0.1)
    sums = [x.sum(0)[0], x.sum() / 2, x[:, 0].sum(), x.T.mean(1)[0] * 1e6, x.cumsum(0)[-1, 0]]
    np.testing.assert_allclose(sums, 1e5, rtol=1e-5)


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ("x + x.T", RuntimeError, r"add got .*\(2, 3\) and .*\(3, 2\).*broadcast"),
        ("x == x.T", RuntimeError, r"equal got .*\(2, 3\) and .*\(3, 2\)"),
        ("tg.where(x > 0, x.T, 0)", RuntimeError, r"where got .*\(2, 3\) and .*\(3, 2\)"),
        ("x @ x", RuntimeError, r"\(2, 3\) and \(2, 3\)"),
        ("x[None] @ x[:, 0]", RuntimeError, r"\(1, 2, 3\) and \(2,\)"),
        ("x @ x.T.double()", RuntimeError, r"float64.*\.float\(\)"),
        ("x.view(4, -1)", RuntimeError, r"\[4, -1\].*\(2, 3\)"),
        ("x.T.view(-1)", RuntimeError, "Use reshape"),
        ("tg.cat([x, x.T])", RuntimeError, r"\(2, 3\) and \(3, 2\)"),
        ("tg.cat(x, x)", TypeError, r"cat\(\[a, b\]\)"),
        ("x.sum(2)", IndexError, "expected -2 to 1"),
        ("x.gather(1, -x.long())", RuntimeError, "index -1, but expected 0 to 2"),
        ("x[x]", IndexError, r"\.long\(\)"),
        ("x[::-1]", ValueError, "use flip"),
        ("x.long().mean()", RuntimeError, r"\.float\(\)"),
        ("x.byte().clamp(min=-1)", RuntimeError, "-1 does not fit"),
        ("tg.arange(0, 2, 0.5, dtype=tg.int32)", ValueError, "integers in steps of 0.5"),
        ("F.pad(x, (-2, 2), 'circular')", RuntimeError, "too wide"),
        ("F.pad(x, (0, -4), 'replicate')", RuntimeError, "too wide"),
        ("F.huber_loss(x, x, delta=0)", RuntimeError, "above 0"),
        ("x.isclose(x, atol=-1)", RuntimeError, "cannot be negative"),
        ("bool(x)", RuntimeError, r"\.any\(\)"),
        ("tg.exp(2.0)", TypeError, "expected a Tensor, not float"),
        ("tg.sum([1, 2])", TypeError, "expected a Tensor, not list"),
        ("tg.tensor([3], requires_grad=True)", RuntimeError, "only floats"),
        ("tg.tensor([1, None])", TypeError, "not NoneType"),
        ("tg.tensor([[1], [2, 3]])", ValueError, "differ in length"),
        ("tg.zeros(2, out=x)", TypeError, "'out' is not supported"),
        ("x.to('cuda')", RuntimeError, "CPU alone"),
        ("tg.zeros(2, device='mps')", RuntimeError, "CPU alone"),
    ],
)
def test_errors_name_the_cause(source, error, words):
    with pytest.raises(error, match=words):
        eval(source, dict(tg=tg, F=F, x=tg.ones(2, 3)))


def test_dividing_pixels_makes_no_float_copy_of_them():
    pixels = tg.full((1000, 1000), 51, dtype=tg.uint8)
    tracemalloc.start()
    try:
        scaled = pixels / 255
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert scaled.dtype is tg.float32 and (scaled == 0.2).all()
    assert peak < 1.5 * scaled.numel() * scaled.element_size()
