"""Gradients that another core computes must be those that the walk would have computed itself."""

import pytest

import tinygrad_edu as tg
from tinygrad_edu import ops
from tinygrad_edu.core.op import op
from tinygrad_edu.core.tuning import blas, late, products, threads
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
    begin = late.in_background
    monkeypatch.setattr(threads._crew, "offer", lambda *_: None)
    monkeypatch.setattr(late, "in_background", lambda *job: jobs.append(begin(*job)) or jobs[-1])
    return jobs


def gradients(program):
    tg.manual_seed(0)
    x, w = ((tg.randn(N, N, dtype=tg.float64) / 16).requires_grad_() for _ in range(2))
    program(x, w).sin().sum().backward()
    return x.grad, w.grad


def without_late_shares(monkeypatch, program):
    with monkeypatch.context() as patch:
        patch.setattr(ops.products, "late_product", products.shared_product)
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
        patch.setattr(late, "multiply_part", lambda part: bytearray(2**62))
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


def test_few_shares_are_left_waiting(started):
    x, waiting = tg.ones(N, N), []
    weights = [tg.ones(N, N, requires_grad=True) for _ in range(9)]

    @op
    def look(x):
        return x.copy()

    look.rule("x", "g", lambda g: waiting.append(sum(bool(job.waiting) for job in started)) or g)
    sum(look(F.linear(x, w)) for w in weights).sum().backward()
    assert len(started) == 9 and max(waiting) == 2


def test_a_failed_backward_leaves_nothing_running(started):
    x, w = tg.ones(N, N, requires_grad=True), tg.ones(N, N, requires_grad=True)
    hidden = x.exp()
    hidden.sum().backward()
    with pytest.raises(RuntimeError, match="already used"):
        F.linear(hidden, w).sum().backward()
    assert [bool(job.waiting) for job in started] == [False] and not blas.limit.holders


def test_a_rule_called_by_hand_gives_an_array():
    x = tg.ones(N, N, requires_grad=True)
    ((_, rule, saved),) = (x @ x.detach()).grad_fn.edges
    assert (rule.derivative(x.detach().numpy(), *saved) == N).all()
