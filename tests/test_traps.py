"""Wrong results that other autodiff libraries have shipped, each with the right value."""

import math

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F


def leaf(values):
    return tg.tensor(values, dtype=tg.float32, requires_grad=True)


def grads(function, *values):
    """The gradient of the result's sum for each input."""
    inputs = [leaf(x) for x in values]
    function(*inputs).sum().backward()
    return [x.grad.tolist() for x in inputs]


def test_fan_out():
    x = leaf(3)
    h = x * x
    (h * h + h).backward()
    assert x.grad.item() == 114


def test_depth():
    assert grads(lambda x: sum([1] * 5000, x), 0) == [1]


def test_backward_twice():
    x = leaf(2)
    y = 3 * x * x
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph=True"):
        y.backward()
    assert x.grad.item() == 24


def test_shared_gradient_buffers():
    a, b = leaf([1, 1]), leaf([1, 1])
    (a + b).sum().backward()
    (5 * a).sum().backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([6, 6], [1, 1])


@pytest.mark.parametrize(("at", "power", "derivatives"), [(2, 4, [32, 48]), (0, 2, [0, 2, 0])])
def test_higher_orders(at, power, derivatives):
    x = leaf(at)
    y = x**power
    for expected in derivatives:
        (y,) = tg.autograd.grad(y, x, create_graph=True, materialize_grads=True)
        assert y.item() == expected


def test_repeated_indices():
    index = tg.tensor([2, 0, 2, 2])
    for pick in (
        lambda x: x[index],
        lambda x: x.gather(0, index),
        lambda x: x.index_select(0, index),
    ):
        assert grads(pick, [10, 20, 30]) == [[1, 0, 3]]
    assert grads(lambda x: F.embedding(index, x), [[10], [20], [30]]) == [[[1], [0], [3]]]


def test_overwritten_values():
    def assigned(v):
        z = tg.zeros(2)
        z[[1, 1]] = v
        return z

    assert grads(assigned, [5, 7]) == [[0, 1]]
    assert grads(lambda v: tg.zeros(2).scatter(0, tg.tensor([1, 1]), v), [5, 7]) == [[0, 1]]


def test_broadcasting():
    assert grads(tg.mul, [[1], [2]], [10, 20, 30]) == [[[60], [60]], [3, 3, 3]]


def test_vectors_in_matmul():
    found = grads(lambda a, b: (a @ b) * tg.tensor([1, 10]), [[1, 2], [3, 4]], [5, 6])
    assert found == [[[5, 6], [50, 60]], [31, 42]]


def test_rules_that_would_divide_by_zero():
    assert grads(lambda x: x**0, [0, 5]) == [[0, 0]]
    assert grads(lambda x: x ** tg.zeros(2), [0, 5]) == [[0, 0]]
    assert grads(tg.pow, 0, 2) == [0, 0]
    for function in (tg.norm, tg.std, tg.prod, lambda x: x.norm(1), lambda x: x.norm(3)):
        assert grads(function, [0, 0]) == [[0, 0]]
    assert grads(tg.prod, [2, 0, 3]) == [[0, 6, 0]]


def test_ties():
    assert grads(tg.max, [5, 1, 5]) == [[0.5, 0, 0.5]]
    assert grads(lambda x: x.max(0).values, [5, 1, 5]) == [[1, 0, 0]]
    assert grads(lambda x: F.max_pool2d(x.view(1, 1, 3), (1, 3)), [5, 1, 5]) == [[1, 0, 0]]


def test_kinks():
    assert grads(tg.relu, 0) == grads(tg.abs, 0) == [0]
    assert grads(tg.maximum, 0, 0) == grads(tg.minimum, 0, 0) == [0.5, 0.5]
    assert grads(lambda x: x.clamp(min=0), 0) == grads(lambda x: x.clamp(max=0), 0) == [1]


@pytest.mark.parametrize(
    ("function", "values", "slopes"),
    [
        (tg.sigmoid, [0, 0.5, 1], [0, 0.25, 0]),
        (tg.tanh, [-1, 0, 1], [0, 1, 0]),
        (F.softplus, [0, math.log(2), 800], [0, 0.5, 1]),
        (F.logsigmoid, [-800, -math.log(2), 0], [1, 0.5, 0]),
        (F.silu, [0, 0, 800], [0, 0.5, 1]),
        (F.gelu, [0, 0, 800], [0, 0.5, 1]),
        (F.elu, [-1, 0, 800], [0, 1, 1]),
    ],
)
def test_overflow(function, values, slopes):
    assert function(leaf([-800, 0, 800])).tolist() == pytest.approx(values)
    assert grads(function, [-800, 0, 800])[0] == pytest.approx(slopes)


@pytest.mark.parametrize(
    ("logits", "target", "loss", "slopes"),
    [
        ([-900, 900], 0, 1800, [-1, 1]),
        ([-math.inf, 2, 2], 1, 0.693147, [0, -0.5, 0.5]),
        ([-math.inf, 2, 2], [0.0, 1.0, 0.0], 0.693147, [0, -0.5, 0.5]),
    ],
)
def test_large_or_masked_logits(logits, target, loss, slopes):
    x = leaf([logits])
    result = F.cross_entropy(x, tg.tensor([target]))
    result.backward()
    assert [result.item(), *x.grad[0].tolist()] == pytest.approx([loss, *slopes])


def test_cancellation():
    assert tg.tensor([10000.0, 10001.0, 10002.0]).var().item() == 1


def test_silent_float64():
    x = leaf([1, 2])
    y = x.max() + x.mean() * np.float64(2)
    y.backward()
    assert (y.dtype, x.grad.dtype, x.grad.tolist()) == (tg.float32, tg.float32, [1, 2])


def test_integer_leaves():
    with pytest.raises(RuntimeError, match="only floats"):
        tg.tensor([3], requires_grad=True)


def test_numpy_on_the_left():
    assert grads(lambda x: np.array([3.0, 4.0]) * x, [1, 1]) == [[3, 4]]


def test_a_saved_value_changes():
    x = leaf(3)
    y = x * x
    x.data.fill_(10)
    with pytest.raises(RuntimeError, match=r"`mul`.*modified"):
        y.backward()


def test_a_refused_write():
    x = leaf(3)
    with pytest.raises(RuntimeError, match="no_grad"):
        x += 1
    assert x.item() == 3


def test_running_statistics():
    norm = nn.BatchNorm1d(1)
    norm(tg.tensor([[1.0], [5.0]]))
    assert [norm.running_mean.item(), norm.running_var.item()] == pytest.approx([0.3, 1.7])


def test_a_parameter_listed_twice():
    w = leaf(1)
    w.backward()
    tg.optim.SGD([w, w], lr=0.25).step()
    assert w.item() == 0.75


def test_negative_class_labels():
    with pytest.raises(IndexError, match="-1"):
        F.cross_entropy(tg.zeros(1, 3), tg.tensor([-1]))


@pytest.mark.parametrize(("sign", "target"), [(-1, 0.0), (1, 1.0)])
def test_digits_in_the_tails_of_a_binary_loss(sign, target):
    def loss(x):
        return F.binary_cross_entropy_with_logits(x, tg.full((2,), target), reduction="none")

    exact = [math.exp(-16), math.exp(-17)]
    assert loss(leaf([16, 17]) * sign).tolist() == pytest.approx(exact, rel=1e-5, abs=0)
    slopes = grads(loss, [16 * sign, 17 * sign])[0]
    assert slopes == pytest.approx([-sign * e for e in exact], rel=1e-5, abs=0)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize(
    ("layer", "others"),
    [
        (nn.AdaptiveAvgPool2d(2), [8, 16, 18]),
        (nn.AvgPool2d(3, 2), [8, 16, 18]),
        (nn.MaxPool2d(3, 2), [14, 22, 24]),
        (lambda x: F.conv2d(x, tg.ones(1, 1, 3, 3), stride=2), [72, 144, 162]),
    ],
)
def test_nan_and_inf_stay_in_their_window(layer, others, bad):
    x = leaf([bad, *range(1, 25)])
    y = layer(x.view(1, 1, 5, 5)).flatten()
    assert not y[0].isfinite() and y[1:].tolist() == others
    y.backward(tg.tensor([bad, 1, 1, 1]))
    spoiled = ~x.grad.view(5, 5).isfinite()
    assert spoiled[0, 0] and spoiled.sum() == spoiled[:3, :3].sum()


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("mask", [None, tg.ones(3, 3).tril() > 0, tg.ones(3, 3).tril().log()])
def test_a_hidden_key_cannot_spoil_attention(mask, bad):
    q, k, v = tg.rand(3, 1, 2, 3, 4)
    expected = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    k[:, :, -1] = bad
    out = F.scaled_dot_product_attention(q, k, v, mask, is_causal=mask is None)
    assert tg.equal(out[:, :, :2], expected[:, :, :2]) and out[:, :, 2].isnan().all()


def test_a_border_never_takes_the_gradient_of_a_maximum():
    assert grads(lambda x: F.max_pool2d(x.view(1, 1, 1), 3, padding=1), [-math.inf]) == [[1]]


@pytest.mark.parametrize("ignored", [-100, 0])
def test_an_ignored_sample_takes_no_class_weight(ignored):
    weight, target = 1 / tg.tensor([0.0, 2, 2]), tg.tensor([1, 2, ignored])
    loss = F.cross_entropy(x := leaf([[0] * 3] * 3), target, weight, ignore_index=ignored)
    loss.backward()
    assert loss.item() == pytest.approx(math.log(3)) and x.grad.isfinite().all()
