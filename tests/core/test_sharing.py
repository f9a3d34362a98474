"""Memory that NumPy can write never gives a wrong gradient."""

import copy
import gc
import io
import tracemalloc

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.core import sharing


class Product(tg.autograd.Function):
    @staticmethod
    def forward(ctx, a, b):
        ctx.save_for_backward(b)
        return a * b

    @staticmethod
    def backward(ctx, g):
        return g * ctx.saved_tensors[0], None


def borrowed(make):
    def share():
        array = np.float32([3])
        return make(array), array

    return share


def lent(expose):
    def share():
        x = tg.tensor([3.0])
        return x, expose(x)

    return share


EXPOSURES = [tg.Tensor.numpy, np.asarray, lambda x: x[None].data.numpy()[0]]
MAKERS = [tg.from_numpy, tg.as_tensor, lambda a: nn.Parameter(tg.from_numpy(a), False)]


@pytest.mark.parametrize("product", [tg.mul, tg.dot, Product.apply])
@pytest.mark.parametrize("share", [*map(borrowed, MAKERS), *map(lent, EXPOSURES)])
def test_memory_shared_before_the_op_gives_the_right_gradient(share, product):
    (x, array), w = share(), tg.ones(1, requires_grad=True)
    y = product(w, x).sum()
    array[0] = 10
    (y + 100 * product(w, x).sum()).backward()
    assert w.grad.item() == 1003


@pytest.mark.parametrize("product", [tg.mul, Product.apply])
@pytest.mark.parametrize("expose", EXPOSURES)
def test_memory_shared_after_the_op_is_refused_once_it_changes(expose, product):
    x, w = tg.tensor([3.0, 4.0]), tg.ones(2, requires_grad=True)
    y = product(w, x).sum()
    array = expose(x)
    y.backward(retain_graph=True)  # a look at it, as for a plot, does no harm
    array[:] = 4, 3
    with pytest.raises(RuntimeError, match="modified"):
        y.backward()
    assert w.grad.tolist() == [3, 4]


def test_shared_labels_indices_and_masks_may_change_after_the_op():
    labels, mask = np.array([0]), np.array([True, False])
    x = tg.zeros(1, 2, requires_grad=True)
    loss = nn.functional.nll_loss(x, tg.from_numpy(labels)) + 10 * x[0, tg.from_numpy(labels)]
    loss = loss + 100 * x.where(tg.from_numpy(mask), 0).sum()
    labels[0], mask[:] = 1, [False, True]
    loss.backward()
    assert x.grad.tolist() == [[109, 0]]


@pytest.mark.parametrize("next_use", [lambda x, w: x[3:].numpy(), lambda x, w: w * x[2:]])
def test_a_write_through_an_array_that_is_gone_is_still_noticed(next_use):
    x, w = tg.ones(4), tg.ones(2, requires_grad=True)
    y = (w * x[:2]).sum()
    x[:2].numpy()[0] = 10
    next_use(x, w)
    with pytest.raises(RuntimeError, match="modified"):
        y.backward()


def test_a_view_of_a_lent_array_keeps_the_memory_shared():
    x, w = tg.ones(2), tg.ones(2, requires_grad=True)
    tail = x.numpy()[::-1][:1]
    y = (w * x).sum()
    tail[0] = 10
    y.backward()
    assert (x.tolist(), w.grad.tolist()) == ([1, 10], [1, 1])


def test_a_write_to_another_part_of_the_memory_does_no_harm():
    x, w = tg.ones(8), tg.ones(4, requires_grad=True)
    y = (w * x[:4]).sum()
    x[4:].numpy()[:] = 2
    y.backward()
    assert w.grad.tolist() == [1] * 4


def test_a_hook_that_writes_through_numpy_is_noticed():
    x, w = tg.ones(3), tg.ones(3, requires_grad=True)
    z = (h := w * x) * x
    array = x.numpy()
    h.register_hook(lambda g: array.fill(7))
    with pytest.raises(RuntimeError, match="through NumPy"):
        z.sum().backward()


def test_a_copy_is_used_again_only_if_every_bit_is_the_same():
    array, w = np.zeros(1, np.float32), tg.ones(1, requires_grad=True)
    x = tg.from_numpy(array)
    before = w / x
    array[0] = -0.0
    assert tg.autograd.grad(w / x, w)[0] == -np.inf and tg.autograd.grad(before, w)[0] == np.inf


def test_a_look_through_numpy_leaves_no_lasting_cost():
    x = tg.ones(3)
    x.numpy().sum()
    assert sharing.safe_to_save(x._array) is x._array


LOOPS = {
    "one weight at every step": lambda x, w: [x.T @ w for _ in range(50)],
    "ever longer slices": lambda x, w: [x[:i] @ w for i in range(1, 300, 3)],
    "an expanded tensor": lambda x, w: [x.expand(20, 300, 300) @ w for _ in range(2)],
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_graph_keeps_about_one_copy_of_shared_memory(loop):
    array, w = np.full((300, 300), np.nan, np.float32), tg.ones(300, requires_grad=True)
    LOOPS[loop](tg.tensor(array), w)  # which may compile
    tracemalloc.start()
    results = LOOPS[loop](tg.from_numpy(array), w)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert results[-1].requires_grad and held < 4 * array.nbytes


def test_the_record_of_shared_memory_goes_with_the_memory():
    gc.collect()
    before = len(sharing.loans)
    kept = [tg.ones(2).numpy() for _ in range(20)] + [tg.from_numpy(np.ones(2)) for _ in range(20)]
    assert len(sharing.loans) == before + 40
    del kept
    assert len(sharing.loans) == before


def test_a_tensor_on_a_mapped_file_is_an_ordinary_tensor(tmp_path):
    joblib = pytest.importorskip("joblib")
    joblib.dump(tg.ones(1, dtype=tg.float64), tmp_path / "x")
    x = joblib.load(tmp_path / "x", mmap_mode="r+").requires_grad_()
    (slope,) = tg.autograd.grad((x**3 + x.exp()).sum(), x, create_graph=True)
    assert tg.autograd.grad(slope, x)[0].item() == pytest.approx(6 + np.e)

    y = x * x
    joblib.load(tmp_path / "x", mmap_mode="r+").fill_(10)  # through a mapping of its own
    y.backward()
    assert (x.item(), x.grad.item()) == (10, 2)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("subclass", [np.matrix, np.ma.masked_array])
@pytest.mark.parametrize("use", [tg.from_numpy, tg.tensor, tg.as_tensor, lambda a: a])
def test_a_subclass_of_ndarray_acts_as_an_array(subclass, use):
    x = tg.ones(2, 2, dtype=tg.float64, requires_grad=True)
    y = x * x * use(subclass([[1.0, 2.0], [3.0, 4.0]]))
    (slope,) = tg.autograd.grad(y.sum(), x, create_graph=True)
    assert tg.autograd.grad(slope.sum(), x)[0].tolist() == [[2, 4], [6, 8]]


def test_loaded_and_copied_tensors_are_not_taken_for_shared():
    tg.save(nn.Linear(2, 2).state_dict(), file := io.BytesIO())
    file.seek(0)
    tensors = [*tg.load(file).values(), copy.deepcopy(tg.from_numpy(np.ones(2)))]
    assert not any(sharing.safe_to_save(x._array) is not x._array for x in tensors)
