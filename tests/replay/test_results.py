"""A replayed step gives what the step itself gives, and leaves the same behind."""

import copy
import gc
import signal
import threading
import tracemalloc
import weakref

import pytest
from core.programs import PROGRAMS
from replay.twins import Trainer, assert_same, batch, both, numbers

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.kernels import twister
from tinygrad_edu.nn import functional as F
from tinygrad_edu.replay import replayer

WITH_STEADY_SHAPES = [name for name in PROGRAMS if name != "searching"]


@pytest.mark.parametrize("name", WITH_STEADY_SHAPES)
def test_training_programs(name):
    def program(wrap):
        tg.set_default_dtype(tg.float64)  # Adam magnifies the rounding in a gradient of 0
        model, loss_of, _, make_optimizer = PROGRAMS[name]()
        optimizer = make_optimizer(model.parameters())

        @wrap
        def step(*data):
            optimizer.zero_grad()
            loss = loss_of(model, *data)
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            return loss

        for _ in range(6):
            yield step(*PROGRAMS[name]()[2]), [p.grad for p in model.parameters()]
        yield model.state_dict(), optimizer.state_dict()["state"]

    assert both(program)[0].replays == 3


def test_a_small_network_needs_no_python():
    model = nn.Sequential(nn.Linear(3, 4), nn.Sigmoid(), nn.Linear(4, 2))
    optimizer = tg.optim.AdamW(model.parameters())

    @tg.replay
    def step(x, y):
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()

    assert "Nothing is recorded" in str(step)
    for _ in range(5):
        step(tg.randn(1, 3), tg.randn(1, 2))
    assert "Calls in Python: 0. Replays: 2." in str(step)
    assert "t4[1, 4] = sigmoid(t3[1, 4])" in str(step)


def in_place(x, w):
    y = x * w
    y *= y + w
    y[0] = y[1] * 2
    y.t()[1].add_(x[:, 0]).relu_()
    return y.sum()


def accumulator(x, w):
    total = tg.zeros(3)
    for row in x:
        total += (row * w).tanh()
    return total.prod() + (x @ w).logsumexp(0)


def slope_penalty(x, w):
    x = x.detach().requires_grad_()
    (slope,) = tg.autograd.grad((x @ w).sin().sum(), x, create_graph=True)
    return (slope**2).mean()


def scalars(x, w):
    s = w[0] * w[1]
    return (s * s + s.exp() / x.max()) * x.double().var().float() + w.norm() ** 3


def pieces(x, w):
    a, b = (x + w).split([1, 2], 1)
    joined = tg.cat([b.flip(0), a.expand(3, 2)]).t().reshape(-1)
    return (tg.stack([joined, -joined], 1).softmax(0) * tg.arange(12)[:, None]).std()


def recurrent(x, w):
    state = x.new_zeros(3)
    for t in range(3):
        state = F.gelu(x[t] * w + state.roll(1))
    return state.cumsum(0).amax()


@pytest.mark.parametrize("shares_memory", [False, True])
@pytest.mark.parametrize("f", [in_place, accumulator, slope_penalty, scalars, pieces, recurrent])
def test_gradients_that_add_up_and_are_cleared_outside(f, shares_memory):
    def program(wrap):
        w, scale = tg.randn(3, requires_grad=True), tg.tensor(0.5, requires_grad=True)

        @wrap
        def step(x):
            loss = f(x, w) * scale * scale
            loss.backward()
            return loss

        for i in range(16):
            if i % 2:
                w.grad = scale.grad = None
            x = tg.randn(3, 3)
            yield step(tg.from_numpy(x.numpy()) if shares_memory else x), w.grad, scale.grad

    assert both(program)[0].replays >= 9


def test_inference_and_the_forms_of_arguments_and_results():
    def program(wrap):
        model, text = nn.GRU(2, 3).eval(), tg.randn(20, 2)

        @wrap
        @tg.no_grad()
        def predict(pair, *, extra):
            out, state = model(pair[0] - pair[1] * extra["weight"])
            return {"out": out, "parts": (out[0], state, out.max(1)), "same": [pair[0], 2, None]}

        for i in range(8):  # the two windows overlap
            result = predict((text[i : i + 4], text[i + 1 : i + 5]), extra={"weight": text[i]})
            result["out"] += 1
            yield result, result["parts"][2].indices

    assert both(program)[0].replays == 5


def test_one_tensor_for_two_arguments_and_then_two():
    def program(wrap):
        w = tg.randn(3)
        step = wrap(lambda a, b: a * 2 - b + w)
        for i in range(30):
            x, y = tg.randn(3), tg.randn(3)
            yield step(*[(x, x), (x, y), (w, y), (x, w), (y, x)][i // 6])

    assert both(program)[0].replays >= 6


def test_an_argument_may_be_written_to_even_if_it_overlaps_another():
    def program(wrap):
        step = wrap(lambda target, source: (target.copy_(source), None)[1])
        for i in range(8):
            x = tg.randn(40)
            step(x[1:], x[:-1] if i > 5 else tg.randn(39))
            yield x

    assert both(program)[0].replays == 3


def test_what_the_caller_keeps_is_not_overwritten():
    trainer = Trainer()
    step, kept, copies = tg.replay(trainer.train), [], []
    for _ in range(8):
        kept.append([step(*batch()), *[p.grad for p in trainer.model.parameters()]])
        copies += numbers(kept[-1])
    assert step.replays == 5
    assert_same(numbers(kept), copies)


def test_the_loss_has_a_used_graph_and_an_outer_graph_sees_the_update():
    trainer = Trainer()
    step = tg.replay(trainer.train)
    for _ in range(4):
        outer = trainer.model[4].weight.square().sum()
        loss = step(*batch())
    assert step.replays == 1 and loss.grad_fn.name() == "NllLossBackward0"
    with pytest.raises(RuntimeError, match="already used"):
        loss.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        outer.backward()


def test_bad_data_gives_the_eager_error_and_the_eager_state():
    def program(wrap):
        trainer = Trainer(tg.optim.Adam)
        step = wrap(trainer.train)
        for i in range(8):
            x, y = batch()
            try:
                step(x, y + 10**12 * (i == 5))
            except IndexError as error:
                yield str(error)
            yield trainer.state()

    assert both(program)[0].replays == 3


def test_a_shape_that_depends_on_the_data():
    def program(wrap):
        seen = tg.zeros(())
        step = wrap(lambda x: (seen.add_(1) + tg.rand(())) * x[x > 0].sum())
        for i in range(8):
            yield step(tg.tensor([1.0, -1, 2, 3 if i == 5 else -3])), seen

    assert both(program)[0].replays == 4


def test_ctrl_c_leaves_a_whole_step(monkeypatch):
    first, second = tg.zeros(2), tg.zeros(2)
    step = tg.replay(lambda: (first.add_(1), tg.rand(2), second.add_(1))[1])
    for _ in range(4):
        step()
    draw = twister.random_words
    monkeypatch.setattr(
        twister, "random_words", lambda *args: signal.raise_signal(signal.SIGINT) or draw(*args)
    )
    with pytest.raises(KeyboardInterrupt):
        step()
    assert step.replays == 1 and first.tolist() == second.tolist() == [5, 5]


def test_a_second_ctrl_c_stops_a_call_that_is_being_watched():
    presses = []

    def step():
        for _ in range(5):
            presses.append(signal.raise_signal(signal.SIGINT))

    with pytest.raises(KeyboardInterrupt):
        tg.replay(step)()
    assert len(presses) == 1


def test_a_step_that_uses_up_the_gradients_that_it_finds():
    def program(wrap):
        w = tg.ones(3, requires_grad=True)
        optimizer = tg.optim.SGD([w], lr=0.1)
        update = wrap(lambda: (optimizer.step(), optimizer.zero_grad()))
        for _ in range(6):
            (w * w * tg.randn(3)).sum().backward()
            yield update(), w, w.grad

    assert both(program)[0].replays == 3


def through_a_gradient(w, x):
    labels = tg.tensor([0, 2])
    (g,) = tg.autograd.grad(nn.functional.cross_entropy(w * x, labels), w, create_graph=True)
    return (g * g).sum()


@pytest.mark.parametrize(
    "loss",
    [
        lambda w, x: (w * x).sum().flip(0),
        lambda w, x: tg.distributions.Normal(w, x).rsample().sum(),
        lambda w, x: tg.distributions.Categorical(w * x).log_prob(tg.tensor([0, 2])).sum(),
        through_a_gradient,
    ],
)
def test_less_usual_losses(loss):
    def program(wrap):
        w = tg.ones(3, requires_grad=True)
        step = wrap(lambda x: ((y := loss(w, x)).detach(), tg.autograd.grad(y, w)))
        for i in range(7):
            try:
                yield step(tg.rand(2, 3) - 0.7 * (i == 6))
            except ValueError as error:
                yield str(error)

    assert both(program)[0].replays >= 3


def test_the_audit_finds_what_the_checks_cannot(monkeypatch):
    monkeypatch.setattr(replayer, "FIRST_AUDIT", 2)
    step, x = tg.replay(lambda x: x.sigmoid()), tg.ones(2)
    for _ in range(6):
        step(x)
    assert step.replays == 2  # the sixth call was watched
    monkeypatch.setattr("tinygrad_edu.ops.sigmoid", tg.ops.tanh)
    with pytest.warns(tg.MistakeWarning, match="differ from one call to the next"):
        results = [step(x) for _ in range(20)]
    assert tg.equal(results[-1], x.tanh())


def test_threads_add_their_gradients():
    w = tg.zeros(300, 300, requires_grad=True)
    step, x = tg.replay(lambda x: (w * x).sum().backward()), tg.ones(300, 300)
    for _ in range(4):
        step(x)
    threads = [threading.Thread(target=lambda: [step(x) for _ in range(50)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert step.replays > 150 and (w.grad == 204).all()


def test_tools_and_outer_steps_see_every_op():
    w = tg.ones(2, requires_grad=True)
    inner = tg.replay(lambda x: (w * x).sin().sum().backward())
    outer = tg.replay(lambda x: inner(x * 2))
    for _ in range(5):
        inner(tg.ones(2))
        outer(tg.ones(2))
    assert (inner.replays, outer.replays) == (1, 2)
    assert tg.allclose(w.grad, 5 * tg.ones(2).cos() + 10 * tg.full((2,), 2.0).cos())
    with tg.explain.record() as run:
        inner(tg.ones(2))
    assert len(run.trace().steps) == 3


def test_it_decorates_a_method_and_a_copy_has_its_own_model():
    class Replaying(Trainer):
        train = tg.replay(Trainer.train)

    trainer = Replaying()
    trainer.step = tg.replay(Trainer.train.__get__(trainer))
    for _ in range(4):
        trainer.train(*batch()), trainer.step(*batch())
    assert Replaying.train.replays == trainer.step.replays == 1
    twin, before = copy.deepcopy(trainer), numbers(trainer.state())
    twin.step(*batch())
    assert_same(numbers(trainer.state()), before)


def test_temporary_results_share_memory_and_no_argument_is_kept():
    def chain(x):
        for _ in range(40):
            x = x.tanh() * 0.5
        return x

    step = tg.replay(chain)
    for _ in range(4):
        x = tg.ones(1000)
        step(x)
    array, x = weakref.ref(x._array), tg.ones(1000)
    gc.collect()
    tracemalloc.start()
    step(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert array() is None and step.replays == 2
    assert peak < 5 * 4000
