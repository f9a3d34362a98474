"""Gradients that another core computes must be those that the walk would have computed itself."""

import pytest

import tinygrad_edu as tg
from tinygrad_edu import ops
from tinygrad_edu.core.tuning import late
from tinygrad_edu.nn import functional as F

N = 256  # large enough for each product to be late


def tied(x, w):
    return F.linear(w[tg.arange(N).flip(0)] * x, w) + F.linear(x, w)[0] + w[3]


def in_a_loop(x, w):
    for _ in range(4):
        x = F.linear(x, w).tanh()
    return x


def written_to(x, w):
    v = w * 2
    v[0] = 1
    return v @ x


PROGRAMS = {
    "a layer": F.linear,
    "a loop": in_a_loop,
    "tied to an index": tied,
    "before a small share": lambda x, w: w.sum() * w + F.linear(x, w),
    "after small shares": lambda x, w: F.linear(x, w) + w * w,
    "a computed weight": lambda x, w: in_a_loop(x, w.sin()),
    "written to": written_to,
    "a broadcast factor": lambda x, w: w @ tg.stack([x, -x]),
    "a batch of one": lambda x, w: w @ x[None],
    "batches": lambda x, w: tg.stack([w, x]) @ tg.stack([x, w]),
}


@pytest.fixture
def started(monkeypatch, two_threads):
    """The late shares. None is begun until it is asked for, as if the other core were busy."""
    jobs = []
    monkeypatch.setattr(late, "crew", type("Idle", (), {"offer": lambda job, *_: jobs.append(job)}))
    return jobs


def gradients(program):
    tg.manual_seed(0)
    x, w = ((tg.randn(N, N, dtype=tg.float64) / 16).requires_grad_() for _ in range(2))
    program(x, w).sin().sum().backward()
    return x.grad, w.grad


def without_late_shares(monkeypatch, program):
    with monkeypatch.context() as patch:
        patch.setattr(ops.products, "Late", late.shared_product)
        return gradients(program)


@pytest.mark.parametrize("name", PROGRAMS)
def test_whoever_computes_a_share_the_gradient_is_the_same(monkeypatch, request, two_threads, name):
    expected = without_late_shares(monkeypatch, PROGRAMS[name])
    assert all(map(tg.equal, gradients(PROGRAMS[name]), expected))
    started = request.getfixturevalue("started")
    assert all(map(tg.equal, gradients(PROGRAMS[name]), expected)) and started


class Scribble(tg.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.out = x.clone()
        return ctx.out

    @staticmethod
    def backward(ctx, g):
        ctx.out.zero_()
        return g


def with_a_scribbling_hook(x, w):
    hidden = x * 1
    values = hidden.detach()
    hidden.register_hook(lambda g: g + values.zero_())
    return F.linear(hidden, w)


@pytest.mark.parametrize(
    "program", [with_a_scribbling_hook, lambda x, w: F.linear(Scribble.apply(x), w)]
)
def test_users_code_may_change_what_an_earlier_rule_read(monkeypatch, started, program):
    assert all(map(tg.equal, gradients(program), without_late_shares(monkeypatch, F.linear)))
    assert started


def test_an_error_on_the_other_core_reaches_the_caller(monkeypatch, two_threads):
    w = tg.ones(N, N, requires_grad=True)
    loss = F.linear(tg.ones(N, N), w).sum()
    with monkeypatch.context() as patch:
        patch.setattr(late, "shared_product", lambda a, b: bytearray(2**62))
        with pytest.raises((MemoryError, OverflowError)):
            loss.backward(retain_graph=True)
    assert w.grad is None
    loss.backward()
    assert (w.grad == N).all() and tg.get_num_threads() == 2


def test_a_trace_shows_a_late_share(started):
    w = tg.ones(N, N, requires_grad=True)
    with tg.explain.record() as run:
        F.linear(tg.ones(N, N), w).sum().backward()
    assert started and (w.grad == N).all()
    assert repr(run.trace().steps[-1].shares[0].grad) == "65,536 values from 256 to 256"
