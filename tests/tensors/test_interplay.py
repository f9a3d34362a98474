"""Tensors among NumPy, matplotlib, pickle and copy."""

import copy
import operator
import pickle

import numpy as np
import pytest

import tinygrad_edu as tg

OPERATORS = "add sub mul truediv floordiv mod pow lt le gt ge eq ne"


@pytest.mark.parametrize("name", OPERATORS.split())
@pytest.mark.parametrize("other", [np.float64(2), np.int64(2), np.array(2.0), np.array([2, 2])])
def test_numpy_on_either_side_acts_as_a_number_does(name, other):
    function, x = getattr(operator, name), tg.tensor([2.0, 3.0], requires_grad=True)
    for found, expected in [
        (function(x, other), function(x, 2)),
        (function(other, x), function(2, x)),
    ]:
        assert (found.dtype, found.requires_grad) == (expected.dtype, expected.requires_grad)
        assert found.tolist() == expected.tolist()


def test_an_array_operand_is_copied_so_that_a_later_write_cannot_change_the_gradient():
    x, factors, rows = tg.ones(2, requires_grad=True), np.array([3, 4], "float32"), np.array([1])
    y = (factors * x)[rows]
    factors[:], rows[:] = 0, 0
    y.backward()
    assert x.grad.tolist() == [0, 4]


@pytest.mark.parametrize(
    "source",
    """np.exp(x); np.asarray(x); np.array([x, x]); np.array([x[0], x[1]]); np.stack([x, x])
    np.dot(x, x); np.add(np.ones(2), x); np.linalg.norm(x); np.mean([x[0]]); np.ones(2).dot(x)
    np.where([True, False], x, 0); np.ones(2).__setitem__(..., x); x.numpy()""".replace(
        "\n", ";"
    ).split(";"),
)
def test_numpy_never_drops_a_gradient_silently(source):
    x = tg.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="detach"):
        eval(source.strip(), dict(np=np, x=x))


def test_numpy_functions_take_untracked_tensors():
    x = tg.tensor([1.0, 4.0])
    assert repr(np.sqrt(x)) == "tensor([1., 2.])"
    assert np.array([x, x]).dtype == np.float32
    assert np.mean([x[0], x[1]]) == 2.5
    assert np.arange(5)[tg.tensor([1, 3])].tolist() == [1, 3]
    assert np.arange(2)[x > 2].tolist() == [1]


def test_which_conversions_share_memory():
    array = np.zeros(2, "float32")
    shared = [tg.from_numpy(array), tg.as_tensor(array), np.asarray(tg.from_numpy(array))]
    copied = [tg.tensor(array), tg.as_tensor(array, tg.float64), np.array(tg.from_numpy(array))]
    tg.from_numpy(array).numpy()[0] = 1
    assert [x[0].item() for x in shared + copied] == [1, 1, 1, 0, 0, 0]


def test_numpy_stays_quiet_and_keeps_its_own_settings():
    x = tg.tensor([0.0, -1.0, 1e38, np.inf, np.nan], requires_grad=True)
    with np.errstate(all="raise"):
        y = (x.log() + 1 / x + x * x + x.exp()).sum() + x.long().sum()
        y.backward()
        assert np.geterr()["divide"] == "raise"
    assert y.isnan()
    assert tg.linspace(0, np.inf, 2).shape == tg.empty(2).uniform_(-1e39, 1e39).shape
    assert tg.arange(0, 2e39, 1e39).tolist() == [0, np.inf]
    assert tg.empty(1).normal_(0, 1e39).isinf()


def test_matplotlib_draws_tensors():
    from matplotlib.figure import Figure

    x, axes = tg.arange(3.0), Figure().subplots()
    assert axes.plot(x, x * x)[0].get_xydata().tolist() == [[0, 0], [1, 1], [2, 4]]
    assert axes.plot([x[2], x[1]])[0].get_xydata().tolist() == [[0, 2], [1, 1]]
    assert axes.plot(tg.eye(2))[1].get_xydata().tolist() == [[0, 0], [1, 1]]
    assert axes.scatter(x, x, c=x.long()).get_offsets().shape == (3, 2)
    assert axes.imshow(tg.eye(3)).get_array().sum() == 3
    assert axes.hist(x, bins=3)[0].tolist() == [1, 1, 1]
    assert [bar.get_height() for bar in axes.bar(x, x)] == [0, 1, 2]
    axes.contourf(*tg.meshgrid(x, x, indexing="xy"), tg.eye(3))
    axes.figure.draw_without_rendering()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_duplicate_is_a_leaf_with_its_own_memory(duplicate):
    x = tg.tensor([1.0, 2.0], dtype=tg.float64, requires_grad=True)
    x.label = "weights"
    twin, again, kind, shape, device = duplicate([x, x, x.dtype, x.shape, x.device])
    assert twin is again
    assert (kind, repr(shape), device) == (tg.float64, "torch.Size([2])", x.device)
    x.data.zero_()
    (twin * twin).sum().backward()
    assert (twin.grad.tolist(), twin.dtype, twin.label, x.grad) == ([2, 4], kind, "weights", None)
    assert duplicate(tg.bool) is tg.bool

    generator = tg.Generator().manual_seed(3)
    other = duplicate(generator)
    assert tg.rand(3, generator=other).equal(tg.rand(3, generator=generator))


def test_deepcopy_keeps_the_gradient_and_refuses_a_history():
    x = tg.ones(2, requires_grad=True)
    (3 * x).sum().backward()
    twin = copy.deepcopy(x)
    x.grad.zero_()
    assert twin.grad.tolist() == [3, 3]
    with pytest.raises(RuntimeError, match="detach"):
        copy.deepcopy(x * 2)
