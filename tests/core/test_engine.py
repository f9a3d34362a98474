"""What the graph keeps, how its cost grows, and what survives threads and exceptions."""

import contextlib
import gc
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, ops
from tinygrad_edu.core.memory import block_of


@pytest.fixture
def no_gc():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def allocated(no_gc):
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()


def memory_of(tensor):
    """A reference that dies when the tensor's memory is freed."""
    return weakref.ref(block_of(tensor._array))


class Square(tg.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        y = x * x
        ctx.save_for_backward(x, y)
        return y

    @staticmethod
    def backward(ctx, g):
        return 2 * g * ctx.saved_tensors[0]


@pytest.mark.parametrize(
    ("function", "keeps_input", "keeps_output"),
    [
        (lambda x: x + 1, False, False),
        (lambda x: x * tg.ones(3), False, False),
        (lambda x: x.sum(), False, False),
        (lambda x: x[[0, 1]], False, False),
        (lambda x: tg.cat([x, x]), False, False),
        (lambda x: x * x, True, False),
        (tg.sin, True, False),
        (tg.exp, False, True),
        (tg.relu, False, True),
        (Square.apply, True, True),
    ],
)
def test_a_node_keeps_only_what_its_rule_reads_until_backward(
    no_gc, function, keeps_input, keeps_output
):
    x = tg.ones(3, requires_grad=True) + 1
    y = function(x)
    input, output, loss = memory_of(x), memory_of(y), y.sum()
    del x, y
    loss.backward(retain_graph=True)
    assert (input() is not None, output() is not None) == (keeps_input, keeps_output)
    loss.backward()
    assert input() is None and output() is None


def test_saved_values_are_freed_during_backward(no_gc):
    early = tg.ones(3, requires_grad=True) + 1
    late = (early + 1).exp()
    memory, loss, seen = memory_of(late), late.sum(), []
    del late
    early.register_hook(lambda g: seen.append(memory() is None))
    loss.backward()
    assert seen == [True]


def test_no_cycles_and_flat_memory(allocated):
    model = nn.Sequential(nn.Linear(4, 4), nn.ReLU(inplace=True), nn.Linear(4, 2))
    optimizer = tg.optim.SGD(model.parameters(), lr=1e-3, momentum=0.5)

    def train(steps):
        for _ in range(steps):
            x = tg.ones(3, 4, requires_grad=True)
            y = Square.apply(model(x))
            y.retain_grad()
            y.register_hook(lambda g: g)
            z = y.clone()
            z[0] += x[0, :2]
            z.sum().backward(create_graph=True)
            optimizer.zero_grad()
            (z.sum() + x.grad.sum()).backward()
            optimizer.step()
        return allocated()

    train(2)
    gc.collect()  # what compiling leaves behind
    before = train(2500)  # enough to fill the lists that Python keeps of spare tuples
    assert train(200) - before < 200 * 50  # one node kept from each step would be twice this
    assert gc.collect() == 0


def test_summed_losses_retain_no_activations(allocated):
    model = nn.Sequential(nn.Linear(8, 500), nn.Tanh(), nn.Linear(500, 100))
    x, labels, total, sizes = tg.randn(200, 8), tg.randint(100, (200,)), 0, []
    for _ in range(20):
        loss = nn.functional.cross_entropy(model(x), labels) + model(x).abs().mean()
        loss.backward()
        total += loss
        sizes.append(allocated())
    assert total.requires_grad
    assert sizes[-1] - sizes[2] < 200 * 100 * 4  # the smallest activation, once all is compiled


def test_a_deep_graph_runs_and_is_freed(no_gc):
    y = x = tg.ones(1, requires_grad=True)
    first = weakref.ref((y := y + 1).grad_fn)
    for _ in range(50_000):
        y = y + 1
    y.backward(retain_graph=True)
    assert x.grad.item() == tg.autograd.grad(y, x)[0].item() == 1
    del y
    assert first() is None


def test_a_wide_graph_runs_and_is_freed(no_gc):
    x = tg.ones(1, requires_grad=True)
    parts = [x * 2 for _ in range(20_000)]
    y, first = tg.stack(parts).sum(), weakref.ref(parts[0].grad_fn)
    y.backward()
    assert x.grad.item() == 40_000
    del parts, y
    assert first() is None


def test_each_node_runs_once_however_many_paths_lead_to_it():
    y = x = tg.ones((), dtype=tg.float64, requires_grad=True)
    for _ in range(200):
        y = y + y
    y.backward()
    assert x.grad.item() == 2.0**200


def read(x, z):
    return sum(x[i] * x[i - 1] for i in range(len(x)))


def iterate(x, z):
    return tg.stack([row * 2 for row in x])


def assign(x, z):
    for i in range(len(x)):
        z[i] = z[i - 1] + x[i]
    return z


def add_in_place(x, z):
    for i in range(len(x)):
        z[i] += x[i]
    return z


def add_in_place_on_a_transposed_buffer(x, z):
    rows = z.T.contiguous().T
    for i in range(len(x)):
        rows[i] += x[i] + rows[i - 1] - rows[i - 2]
    return rows


def assign_through_a_view(x, z):
    columns = z.T
    for i in range(len(x)):
        columns[:, i] = x[i]
    return z


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    "loop",
    [
        read,
        iterate,
        assign,
        add_in_place,
        add_in_place_on_a_transposed_buffer,
        assign_through_a_view,
    ],
)
def test_a_loop_over_rows_is_not_quadratic(allocated, monkeypatch, loop, create_graph):
    """Every gradient that the indexing rules see is kept alive, so memory counts their work."""
    seen = []

    def watched(derivative):
        def call(*args):
            seen.append((args, derivative(*args)))
            return seen[-1][1]

        return call

    for rule in [r for op in (ops.index, ops.assign, ops.view_of) for r in op.rules.values()]:
        monkeypatch.setattr(rule, "derivative", watched(rule.derivative))

    def cost(rows):
        seen.clear()
        before = allocated()
        x = tg.ones(rows, 256, requires_grad=True)
        tg.autograd.grad(loop(x, tg.zeros(rows, 256)).square().sum(), x, create_graph=create_graph)
        assert len(seen) >= rows
        return allocated() - before

    cost(120)  # fills Python's free lists, which would count against the first measurement
    assert cost(120) < 5 * cost(30)


def test_threads_keep_their_own_grad_mode():
    turn, found = threading.Barrier(2, timeout=60), {}

    def work(enabled):
        x = tg.ones(2, requires_grad=True)
        with tg.set_grad_enabled(enabled):
            turn.wait()
            found[enabled] = (x * 2).requires_grad
            turn.wait()

    other = threading.Thread(target=work, args=[False])
    other.start()
    work(True)
    other.join()
    assert found == {True: True, False: False}


def test_a_thread_records_while_another_is_inside_backward():
    x, w = tg.ones((), requires_grad=True), tg.ones((), requires_grad=True)

    def hook(g):
        other = threading.Thread(target=lambda: (w * 3).backward())
        other.start()
        other.join()

    y = x * 2
    y.register_hook(hook)
    y.backward()
    assert (x.grad.item(), w.grad.item()) == (2, 3)


def test_threads_that_share_a_model_add_up_their_gradients():
    """Every thread is made to find `.grad` empty, unless something keeps the others out."""
    turn = threading.Barrier(4)

    class Slow(tg.Tensor):
        def __setattr__(self, name, value):
            if name == "_grad" and value is not None:
                with contextlib.suppress(threading.BrokenBarrierError):
                    turn.wait(timeout=0.2)
            super().__setattr__(name, value)

    w = Slow([1.0]).requires_grad_()
    threads = [threading.Thread(target=(w * 3).backward) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert w.grad.item() == 12


def fail(*args):
    raise KeyboardInterrupt


class Failing(Square):
    backward = staticmethod(fail)


@pytest.mark.parametrize("where", ["hook", "leaf hook", "backward", "no_grad"])
def test_an_exception_changes_no_gradient_and_no_setting(where):
    x, w = tg.ones((), requires_grad=True), tg.ones((), requires_grad=True)
    settings, h = np.geterr(), (Failing if where == "backward" else Square).apply(x)
    hook = (x if where == "leaf hook" else h).register_hook(fail if "hook" in where else tg.clone)
    with pytest.raises(KeyboardInterrupt), hook:
        tg.no_grad(fail)() if where == "no_grad" else (h * w).backward()
    assert (x.grad, w.grad, tg.is_grad_enabled(), np.geterr()) == (None, None, True, settings)
    (x * 3).backward()
    assert x.grad.item() == 3
