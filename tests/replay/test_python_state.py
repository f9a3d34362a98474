"""Less usual ways for a step to read or change Python's objects. None may go unseen."""

import collections
import dataclasses
import enum
import sys
import types

import numpy as np
import pytest
from replay.twins import Trainer, batch, both

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F

# Each of these gives a step, and a change that the step must see.


def own_attribute(wrap, patch):
    step = wrap(lambda x: x * step.k)
    step.k = 1.0
    return step, lambda: setattr(step, "k", 2.0)


def new_attribute_of(make):
    def case(wrap, patch):
        owner = make()
        return wrap(lambda x: x * getattr(owner, "k", 1.0)), lambda: setattr(owner, "k", 2.0)

    return case


def enum_method(wrap, patch):
    class Mode(enum.Enum):
        ONLY = 1

        def apply(self, x):
            return x * settings["k"]

    settings = {"k": 1.0}
    return wrap(lambda x: Mode.ONLY.apply(x)), lambda: settings.update(k=2.0)


def attribute_of_a_number(wrap, patch):
    number = type("Number", (float,), {})(1)
    number.k = 1.0
    return wrap(lambda x: x * number.k), lambda: setattr(number, "k", 2.0)


def named_tuple(wrap, patch):
    settings = collections.namedtuple("Settings", "factors")([1.0])
    return wrap(lambda x: x * settings.factors[-1]), lambda: settings.factors.append(2.0)


def pattern(wrap, patch):
    @dataclasses.dataclass
    class Settings:
        k: float = 1.0

    def step(x):
        match settings:
            case Settings(factor):
                return x * factor

    settings = Settings()
    return wrap(step), lambda: setattr(settings, "k", 2.0)


def another_class(wrap, patch):
    layer = nn.Tanh()
    return wrap(lambda x: layer(x)), lambda: setattr(layer, "__class__", nn.Sigmoid)


def patched_function(wrap, patch):
    return wrap(nn.ReLU()), lambda: patch.setattr(F, "relu", lambda x, inplace=False: x * 2)


def patched_method(wrap, patch):
    return wrap(lambda x: x.sin()), lambda: patch.setattr(tg.Tensor, "sin", lambda x: x * 2)


def hidden_builtin(wrap, patch):
    return wrap(lambda x: x * abs(-2)), lambda: patch.setitem(globals(), "abs", lambda _: 5)


def relative_import(wrap, patch):
    settings, scope = (
        types.ModuleType("lesson.settings"),
        {"__name__": "a", "__package__": "lesson"},
    )
    patch.setitem(sys.modules, "lesson", types.ModuleType("lesson"))
    patch.setitem(sys.modules, "lesson.settings", settings)
    settings.K = 1.0
    exec("def step(x):\n from .settings import K\n return x * K", scope)
    return wrap(scope["step"]), lambda: setattr(settings, "K", 2.0)


READS = [own_attribute, enum_method, attribute_of_a_number, named_tuple, pattern, another_class]
READS += [patched_function, patched_method, hidden_builtin, relative_import]
READS += map(
    new_attribute_of, [lambda: tg.ones(1), lambda: lambda: 0, lambda: types.ModuleType("a")]
)


@pytest.mark.parametrize("case", READS)
def test_a_change_from_outside_is_seen(case):
    def program(wrap):
        with pytest.MonkeyPatch.context() as patch:
            step, change = case(wrap, patch)
            yield [step(tg.randn(3)) for _ in range(5)]
            change()
            yield [step(tg.randn(3)) for _ in range(5)]

    assert both(program)[0].replays == 4


# Each of these does something that a replay would leave out.


def replaces_an_item(w, state, x):
    state["h"] = (state["h"] + x).tanh()


def sets_data_of_an_argument(w, state, x):
    state["h"].data = state["h"] + x


def sets_data_of_a_gradient(w, state, x):
    (w * x).sum().backward()
    w.grad.data = w.grad / 2


def retains_a_gradient(w, state, x):
    h = w * x
    h.retain_grad()
    (h * h).sum().backward()
    return h


def writes_through_numpy(w, state, x):
    factors = np.ones(3, np.float32)
    for _ in range(3):
        x = x * tg.as_tensor(factors)
        factors *= 2
    return x


@pytest.mark.parametrize(
    "function",
    [replaces_an_item, sets_data_of_an_argument, sets_data_of_a_gradient, retains_a_gradient,
     writes_through_numpy, lambda w, state, x: state],
)  # fmt: skip
def test_a_change_from_inside_is_kept(function):
    def program(wrap):
        step, w, state = wrap(function), tg.ones(3, requires_grad=True), {"h": tg.zeros(3)}
        for _ in range(8):
            result = step(w, state, tg.randn(3))
            yield result, result is state, getattr(result, "grad", None), state, w.grad

    with pytest.warns(tg.MistakeWarning, match="runs eagerly"):
        both(program)


def by_a_second_name(optimizer):
    group = optimizer.param_groups[0]
    return lambda key, y: group[key]


BESIDE_THE_UPDATE = {
    "reads": lambda optimizer: lambda key, y: optimizer.param_groups[0][key],
    "writes": lambda optimizer: lambda key, y: optimizer.param_groups[0].update({key: 0.5}),
    "second name": by_a_second_name,
    "state_dict": lambda optimizer: lambda key, y: [*optimizer.state_dict().values()][1][0][key],
    "bad data": lambda optimizer: lambda key, y: tg.arange(3)[y],
}


@pytest.mark.filterwarnings("ignore:.*runs eagerly")
@pytest.mark.parametrize("name", BESIDE_THE_UPDATE)
def test_a_step_that_does_more_while_the_settings_keep_changing(name):
    def program(wrap):
        trainer = Trainer(momentum=0.9)
        settings, more = (
            trainer.optimizer.param_groups[0],
            BESIDE_THE_UPDATE[name](trainer.optimizer),
        )
        trainer.train(*batch())
        key = "lr"  # so that no line of the step names it
        step = wrap(lambda x, y, z: (trainer.train(x, y), more(key, z)))
        for i in range(24):
            settings.update(lr=0.1 / (1 + min(i, 8) + (i > 18)), momentum=0.9 * (i > 14))
            try:
                yield step(*batch(), tg.tensor([9 if i == 17 else 0]))
            except IndexError as error:
                yield str(error)
            yield trainer.state(), settings["lr"]

    both(program)
