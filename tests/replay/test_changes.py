"""Whatever a program changes between two calls takes effect on the very next one."""

import argparse
import dataclasses
import functools
import types
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from replay.twins import Trainer, batch, both

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.core.op import op
from tinygrad_edu.kernels import fused


def new_weight(t):
    t.model[4].weight = nn.Parameter(tg.randn(3, 6))
    t.optimizer.add_param_group({"params": [t.model[4].weight]})


def in_shadow(t):
    t.model[2].forward = tg.sin


CHANGES = {
    "eval": lambda t: t.model.eval(),
    "train": lambda t: t.model.train(),
    "lr": lambda t: t.optimizer.param_groups[0].update(lr=tg.rand(()).item() / 10),
    "weight decay": lambda t: t.optimizer.param_groups[0].update(weight_decay=0.5),
    "dropout": lambda t: setattr(t.model[3], "p", 0.6),
    "momentum": lambda t: setattr(t.model[1], "momentum", 0.7),
    "attribute": lambda t: setattr(t, "scale", t.scale + 0.5),
    "option": lambda t: t.options.update(smoothing=0.3),
    "freeze": lambda t: t.model[0].requires_grad_(False),
    "thaw": lambda t: t.model[0].requires_grad_(True),
    "write": lambda t: t.model[0].weight.data.mul_(0.5),
    "write through NumPy": lambda t: t.model[0].weight.detach().numpy().fill(0.1),
    "data": lambda t: setattr(t.model[0].weight, "data", tg.randn(4, 6).t()),
    "load": lambda t: t.model.load_state_dict(Trainer().model.state_dict()),
    "load optimiser": lambda t: t.optimizer.load_state_dict(t.optimizer.state_dict()),
    "clear optimiser": lambda t: t.optimizer.state.clear(),
    "parameter": new_weight,
    "buffer": lambda t: setattr(t.model[1], "running_mean", tg.ones(6)),
    "layer": lambda t: t.model.__setitem__(2, nn.Softplus()),
    "more layers": lambda t: t.model.append(nn.Tanh()),
    "method": in_shadow,
    "hook": lambda t: t.model[2].register_forward_hook(lambda _, x, y: y * 2),
    "pre-hook": lambda t: t.model.register_forward_pre_hook(lambda _, x: x[0] + 1),
    "gradient hook": lambda t: t.model[4].bias.register_hook(lambda g: g * 3),
    "zero_grad": lambda t: t.optimizer.zero_grad(),
    "seed": lambda t: tg.manual_seed(7),
}
OPTIMIZERS = {
    "SGD": dict(momentum=0.9),
    "Adam": dict(optimizer=tg.optim.Adam, lr=0.01, eps=1e-3),
    "RMSprop": dict(optimizer=tg.optim.RMSprop, lr=0.003, eps=1e-2),
}


@pytest.mark.parametrize("name", CHANGES)
def test_one_change(name):
    def program(wrap):
        trainer = Trainer(momentum=0.9)
        step = wrap(trainer.train)
        for i in range(10):
            if i == 5:
                CHANGES[name](trainer)
            yield step(*batch()), trainer.state()

    assert both(program)[0].replays >= 3  # so before the change, and again after it


@given(
    st.sampled_from(list(OPTIMIZERS)),
    st.lists(
        st.tuples(st.sampled_from(list(CHANGES)), st.sampled_from([5, 5, 8]), st.integers(0, 6)),
        min_size=2,
        max_size=6,
    ),
)
def test_random_changes(optimizer, script):
    def program(wrap):
        tg.set_default_dtype(tg.float64)
        trainer = Trainer(**OPTIMIZERS[optimizer])
        step = wrap(trainer.train)
        for change, size, calls in [("train", 5, 4), *script]:
            CHANGES[change](trainer)
            for _ in range(calls):
                yield step(*batch(size)), trainer.state()

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*keeps changing")
        assert both(program)[0].replays


STEPS = [
    *("a + b", "a * b", "a - w", "a @ b", "a.t()", "a.tanh()", "a.softmax(0)", "a * w[0]"),
    *("a[1] * b", "a.sum(0) + b", "a.flip(1)", "a.clone().mul_(b)", "tg.where(a > b, a, w)"),
    *("tg.cat([a[1:], b[:1]])", "a.detach() * w", "a / (b.abs() + 1)", "a + tg.randn(3)"),
    *("a[rows]", "a.cumsum(1)", "a.mean() * b", "a.double().sin().float()", "a * k", "a.tril()"),
    *("a.reshape(9)[:3] * b", "a.sort(1).values", "nn.functional.dropout(a)", "a.clamp(-k, k)"),
]


@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9)), min_size=1, max_size=8))
def test_random_programs(lines):
    source = "def step(v0, rows):\n    w.grad, v1 = None, v0 * w\n"
    for i, (text, other) in enumerate(lines, 1):
        source += f"    a, b = v{i}, v{other % (i + 1)}\n    v{i + 1} = {text}\n"
    source += f"    ((v{len(lines) + 1} + v1) ** 2).mean().backward()\n"
    source += f"    w.data -= 0.01 * w.grad.tanh()\n    return v{len(lines) + 1}.detach().clone()"

    def program(wrap):
        scope = dict(__name__="program", tg=tg, nn=nn, k=0.5, w=tg.randn(3, requires_grad=True))
        exec(source, scope)
        step = wrap(scope["step"])
        for i in range(7):
            scope["k"] = 0.5 if i < 6 else 2
            yield step(tg.randn(3, 3), tg.randint(3, (3,))), scope["w"], scope["w"].grad

    assert both(program)[0].replays >= 3


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_schedule_that_changes_at_every_step(name):
    def program(wrap):
        trainer = Trainer(**OPTIMIZERS[name])
        schedule = tg.optim.lr_scheduler.CosineAnnealingLR(trainer.optimizer, 12)
        step = wrap(trainer.train)
        for _ in range(12):
            yield step(*batch()), trainer.state()
            schedule.step()

    assert both(program)[0].replays == 8


def test_a_step_that_reads_the_learning_rate_sees_it_change():
    def program(wrap):
        trainer = Trainer()
        group = trainer.optimizer.param_groups[0]
        step = wrap(lambda x, y: trainer.train(x, y) * group["lr"])
        for i in range(12):
            group["lr"] = 0.1 / (1 + i // 6)
            yield step(*batch())

    assert both(program)[0].replays == 6


def test_going_back_and_forth_needs_no_new_recording():
    trainer = Trainer()
    step = tg.replay(trainer.train)
    for i in range(40):
        trainer.model.train(i % 2 == 0)
        step(*batch(5 if i % 4 < 2 else 3))
    assert step.replays == 40 - 4 * 3


FACTOR = 1.0


def by_global(x):
    return x * FACTOR


@op
def scaled(x):
    return x * FACTOR


@op
@fused
def scaled_in_one_pass(x):
    return by_global(x)


@dataclasses.dataclass(slots=True)
class Slotted:
    factor: float = 1.0


def places_for_a_number(monkeypatch):
    """Each gives a step that multiplies by a number, and a way to change that number."""

    def set_global(value):
        monkeypatch.setitem(globals(), "FACTOR", value)

    def in_closure(factor=1.0):
        def change(value):
            nonlocal factor
            factor = value

        return lambda x: x * factor, change

    def as_attribute(holder, owner=None):
        return lambda x: x * holder.factor, lambda value: setattr(owner or holder, "factor", value)

    class Settings:
        factor = 1.0

        @property
        def doubled(self):
            return 2 * self.factor

        def __call__(self, x):
            return x * getattr(self, "fac" + "tor"[:3])

    def with_default(x, factor=1.0):
        return x * factor

    module, settings, nested = types.ModuleType("settings"), Settings(), [{"a": (0, [1.0])}]
    module.factor, namespace = 1.0, argparse.Namespace(factor=1.0)
    return {
        "global": (by_global, set_global),
        "global in an op": (scaled, set_global),
        "global in a formula": (scaled_in_one_pass, set_global),
        "partial": (functools.partial(lambda f, x: f(x), by_global), set_global),
        "closure": in_closure(),
        "default": (with_default, lambda v: setattr(with_default, "__defaults__", (v,))),
        "slot": as_attribute(Slotted()),
        "namespace": as_attribute(namespace),
        "new __dict__": (
            as_attribute(namespace)[0],
            lambda v: setattr(namespace, "__dict__", {"factor": v}),
        ),
        "module": as_attribute(module),
        "class": as_attribute(settings, Settings),
        "property": (lambda x: x * settings.doubled, as_attribute(settings)[1]),
        "getattr": (settings, as_attribute(settings)[1]),
        "nested": (lambda x: x * nested[0]["a"][1][0], lambda v: nested[0]["a"][1].insert(0, v)),
    }


@pytest.mark.parametrize("size", [2, 70_000])
@pytest.mark.parametrize("place", list(places_for_a_number(None)))
def test_a_number_that_the_step_reads(place, size, monkeypatch):
    function, change = places_for_a_number(monkeypatch)[place]
    step, x = tg.replay(function), tg.ones(size)
    first = function(x)
    for factor in (1.0, 3.0):
        change(factor)
        for _ in range(4):
            assert tg.equal(step(x), first * factor)
    assert step.replays == 2


def test_a_patched_layer_and_the_modes_of_the_thread(monkeypatch):
    layer, x = nn.Tanh(), tg.ones(2)
    step = tg.replay(lambda: layer(x) * tg.ones(1) * tg.is_grad_enabled())
    for _ in range(4):
        step()
    with tg.no_grad():
        assert not step().any()
    tg.set_default_dtype(tg.float64)
    assert step().dtype == tg.float64
    tg.set_default_dtype(tg.float32)
    monkeypatch.setattr(nn.Tanh, "forward", lambda self, x: x)
    assert step().tolist() == [1, 1] and step.replays == 1
