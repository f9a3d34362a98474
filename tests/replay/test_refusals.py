"""What cannot be replayed runs eagerly, is right, and says why once, at the user's line."""

import itertools
import linecache
import random
import time
import warnings

import numpy as np
import pytest
from replay.twins import both

import tinygrad_edu as tg
from tinygrad_edu.kernels import switch
from tinygrad_edu.replay import log


class Double(tg.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return 2 * x


class State:
    def __init__(self):
        self.count, self.losses, self.last = 0, [], None
        self.numbers, self.array = itertools.count(), np.ones(2, np.float32)
        self.w = tg.ones(2, requires_grad=True)
        self.outside = self.w * 2
        self.optimizer = tg.optim.SGD([self.w], lr=0.1)
        self.schedule = tg.optim.lr_scheduler.ExponentialLR(self.optimizer, 0.9)


def counts(s, x):
    s.count += 1
    return x * s.count


def stores(s, x):
    s.last = x * 2


def imports(s, x):
    import random

    return x * random.random()


def schedules(s, x):
    s.schedule.step()


# The step, some words of the reason, and some of the line that it points at.
CAUSES = {
    "item": (lambda s, x: x * x.sum().item(), "numbers into Python", "item"),
    "branch": (lambda s, x: x + 1 if x.sum() > 0 else -x, "numbers into Python", "if x.sum"),
    "tolist": (lambda s, x: x.tolist(), "numbers into Python", "tolist"),
    "numpy": (lambda s, x: tg.tensor(x.numpy()), "numbers into Python", "numpy"),
    "list of tensors": (lambda s, x: tg.tensor([x[1], x[0]]), "numbers into Python", "x[1]"),
    "equal": (lambda s, x: x * tg.equal(x, x.abs()), "numbers into Python", "equal"),
    "index": (lambda s, x: x[x.argmax()], "numbers into Python", "argmax"),
    "print": (lambda s, x: print(end=""), "calls `print`", "print"),
    "list": (lambda s, x: s.losses.append(x.sum()), "changes `losses`", "append"),
    "counter": (counts, "changes `count`", "s.count += 1"),
    "attribute": (stores, "changes `last`", "s.last"),
    "schedule": (schedules, "changes `schedule.", "s.schedule"),
    "random": (lambda s, x: x * random.random(), "uses `random`", "random"),
    "import": (imports, "uses `random`", "import random"),
    "NumPy's random": (lambda s, x: x * np.random.rand(), "uses `numpy.random`", "rand"),
    "clock": (lambda s, x: x * (time.time() > 0), "uses `time`", "time"),
    "iterator": (lambda s, x: x * next(s.numbers), "type count", "next"),
    "array": (lambda s, x: x * s.array, "Make it a tensor", "s.array"),
    "Function": (lambda s, x: Double.apply(x), "custom Function", "apply"),
    "seed": (lambda s, x: tg.manual_seed(1) and tg.rand(2), "random generator", "manual_seed"),
    "outer graph": (lambda s, x: (s.outside * x).detach(), "began outside", "outside"),
    "live graph": (lambda s, x: s.w * x, "under no_grad", "step(state"),
    "view": (lambda s, x: x[:1], "clone()", "step(state"),
    "argument": (lambda s, x: x.requires_grad_().sum().backward(), "an argument", "step(state"),
}


@pytest.mark.parametrize("name", CAUSES)
def test_it_runs_eagerly_and_says_why_once(name):
    function, reason, line = CAUSES[name]

    def program(wrap):
        state, step = State(), wrap(function)
        random.seed(0), np.random.seed(0)
        for _ in range(8):
            yield step(state, tg.randn(2))
            yield state.count, state.losses, state.last, state.schedule.last_epoch
            state.array += 1

    with pytest.warns(tg.MistakeWarning) as caught:
        (step,) = both(program)
    (warning,) = [w for w in caught if "runs eagerly" in str(w.message)]
    assert reason in str(warning.message) and str(step) == str(warning.message)
    assert line in linecache.getline(warning.filename, warning.lineno)
    assert step.replays == 0


def test_a_line_that_does_not_run_does_no_harm(capsys):
    is_verbose = False

    @tg.replay
    def step(x):
        if is_verbose:
            print(x.sum().item())
        return x * 2

    for _ in range(5):
        step(tg.ones(2))
    is_verbose = True
    with pytest.warns(tg.MistakeWarning):
        step(tg.ones(2))
    is_verbose = False
    step(tg.ones(2))
    assert step.replays == 3 and capsys.readouterr().out == "2.0\n"


@pytest.mark.parametrize("is_argument", [False, True])
def test_a_number_that_changes_at_every_call(is_argument):
    step = tg.replay(lambda x, n: x * n * factor)
    with pytest.warns(tg.MistakeWarning) as caught:
        for i in range(100):
            factor, n = (1, i) if is_argument else (i, 1)
            assert step(tg.ones(()), n).item() == i
    (warning,) = caught
    assert ("arguments differ" if is_argument else "`factor` keeps changing") in str(
        warning.message
    )
    assert len(step._cases) <= 8


def test_too_much_to_check_or_to_record(monkeypatch):
    table = list(range(5000))
    for function, reason in [
        (lambda x: x * table[3], "so much"),
        (lambda x: sum(x), "more than 5"),
    ]:
        monkeypatch.setattr(log, "MOST_CALLS", 5)
        step = tg.replay(function)
        with pytest.warns(tg.MistakeWarning, match=reason):
            for _ in range(4):
                assert tg.equal(step(tg.ones(4)), function(tg.ones(4)))


def test_without_the_compiler(monkeypatch):
    step = tg.replay(tg.tanh)
    for _ in range(4):
        step(tg.zeros(1))
    monkeypatch.setattr(switch, "mode", "off")
    with pytest.warns(tg.MistakeWarning, match="llvmlite"):
        assert step(tg.zeros(1)).item() == 0
    assert step.replays == 1


def test_an_error_while_recording_is_the_steps_own_and_harms_nothing():
    step = tg.replay(lambda x, y: x[y])
    with warnings.catch_warnings(action="error"):
        for i in range(7):
            if i == 1:
                with pytest.raises(IndexError):
                    step(tg.ones(2), tg.tensor([5]))
            assert step(tg.arange(2.0), tg.tensor([i % 2])).item() == i % 2
    assert step.replays == 4
    with pytest.raises(TypeError, match="takes a function"):
        tg.replay(3)
