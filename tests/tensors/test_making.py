"""Factories and random numbers, beside PyTorch."""

import pytest
from hypothesis import strategies as st
from reference import assert_same
from tensors.twins import agree, agree_on_all, cases, examples, refuse_all, shapes, tensors, torch

import tinygrad_edu as tg

DATA = """3; 2.5; True; []; [[]]; [1, 2.0]; [True, 2]; (1, 2); range(3); [[1, 2], [3, 4]]
[nan, inf]
[1e50]; np.float64(2); np.int32(2)
np.ones(2); np.ones((2, 3), "int16").T; np.array(2.0); [np.ones(2), np.ones(2)]; [np.float32(1), 2]
[np.float64(1), 2.0]; [np.int8(1), np.uint8(2)]
[torch.tensor(1.0), torch.tensor(2)]; [torch.tensor([1]), torch.tensor([2])]; torch.ones(2)
torch.Size([2, 3]); [range(2), range(2)]; [-1.7, 1.7]"""


@pytest.mark.parametrize("default", ["float32", "float64"])
def test_from_data(default):
    try:
        for lib in (tg, torch):
            lib.set_default_dtype(getattr(lib, default))
        for data in cases(DATA):
            agree_on_all(
                f"""torch.tensor({data}); torch.as_tensor({data})
                torch.tensor({data}, dtype=torch.float64, requires_grad=True).requires_grad""",
                {},
            )
        agree_on_all(
            """torch.Tensor(); torch.Tensor([1, 2]); torch.Tensor(2, 3).shape
            torch.Tensor(np.ones(2))
            torch.Tensor(torch.Size([2, 3])).shape; torch.Tensor((2, 3))
            torch.FloatTensor([[1]]); torch.LongTensor([1.5]); torch.LongTensor(3).shape
            torch.BoolTensor([0, 2]); torch.FloatTensor(np.ones(2)); torch.FloatTensor(range(3))
            torch.arange(3) / 2; torch.arange(3).exp(); torch.arange(3) * 1.5; torch.ones(2)
            torch.linspace(0, 1, 3); torch.full((2,), 1.0); torch.ones(1).type(torch.Tensor)
            torch.finfo().eps""",
            {},
        )
    finally:
        torch.set_default_dtype(torch.float32)


def test_factories_refuse_what_pytorch_refuses():
    for data in cases("""[[1], [2, 3]]; "a"; np.array(["a"]); np.array([None])"""):
        refuse_all(f"torch.tensor({data}); torch.as_tensor({data})")
    refuse_all(
        """torch.Tensor(2.5); torch.tensor([3], requires_grad=True); torch.ones(2.0)
        torch.tensor([300], dtype=torch.uint8); torch.tensor([np.int64(300)], dtype=torch.uint8)
        torch.tensor([nan], dtype=torch.long); torch.ones(2, dtype=np.float32)
        torch.arange(0, 2, 0.5, dtype=torch.long); torch.linspace(0, 300, 3, dtype=torch.uint8)
        torch.full((2,), torch.ones((), requires_grad=True))"""
    )


NUMBERS = st.sampled_from([0, 1, 5, -3, 100, 0.1, 0.3, -0.5, 2.0, 7.5])
PATTERNS = dict(x=tensors(), shape=shapes(), n=st.integers(-1, 7), a=NUMBERS, b=NUMBERS, c=NUMBERS)


@examples(st.fixed_dictionaries(PATTERNS))
def test_from_patterns(names):
    agree_on_all(
        """torch.zeros(shape); torch.ones(n, 2, dtype=x.dtype)
        torch.zeros(size=shape, device="cpu")
        torch.empty(shape).shape; torch.full(shape, a); torch.full((n,), True)
        torch.full(shape, abs(a), dtype=x.dtype); torch.full(shape, torch.tensor(a))
        torch.zeros_like(x); torch.ones_like(x, dtype=int); torch.full_like(x, abs(a))
        torch.empty_like(x).shape; x.new_zeros(shape); x.new_ones(n, 2); x.new_full(shape, abs(a))
        x.new_empty(shape).shape; x.new_tensor([1, 2]); x.new_zeros(2, dtype=torch.long)
        torch.eye(n); torch.eye(2, n, dtype=x.dtype); torch.arange(a); torch.arange(a, b)
        torch.arange(a, b, c); torch.arange(end=n, dtype=torch.float64)
        torch.arange(torch.tensor(n))
        torch.arange(start=a, end=b, step=c, dtype=torch.float32); torch.linspace(a, b, n)
        torch.linspace(a, b, steps=n, dtype=torch.float64); torch.logspace(-2, 1, n)
        torch.ones(2, dtype=x.dtype, requires_grad=True).requires_grad; torch.as_tensor(x)
        torch.tensor(x); torch.linspace(a, b, 9, dtype=torch.long)
        torch.arange(a, b, 3 * c if abs(c) > 0.4 else 1, dtype=torch.long)
        torch.arange(a, b, 1.5, dtype=torch.int32)
        torch.logspace(a / 50, 2.2, 5, dtype=torch.long)""",
        names,
    )


DRAWS = """torch.rand(n); torch.rand(2, n, dtype=kind); torch.randn(n)
torch.randn(n, 3, dtype=kind)
torch.randn(()); torch.randint(7, (n,)); torch.randint(-5, high, size=(n, 2)); torch.randperm(n)
torch.randint(low=1, high=9, size=[n], dtype=kind); torch.randint(-high, high, (n,))
torch.normal(1.0, 2.0, (n,)); torch.normal(p, 0.5); torch.normal(2.0, p); torch.normal(p, p[0])
torch.normal(mean=0, std=1, size=(n, 2), dtype=kind); torch.rand_like(p); torch.randn_like(p)
torch.randint_like(p, 9); torch.randint_like(p, 2, 9); torch.rand_like(p.T); torch.randn_like(p.T)
p.clone().uniform_(-2, 3); p.clone().T.uniform_(); p.clone().normal_(1, 2); p.clone().T.normal_()
p.clone()[:, ::2].normal_(); p.clone()[:, ::2].uniform_(); p.bernoulli(); torch.bernoulli(p.T)
p.clone().bernoulli_(p); p.clone().T.bernoulli_(0.3); torch.randint_like(p.T, 5)
p.long().random_(7); p.clone().random_(2, 9)
p.multinomial(1); p[0].multinomial(1, True); torch.multinomial(p, n % 20 + 1)
p.multinomial(5, replacement=True); p[0].multinomial(n + 1, True); p.T.multinomial(2)
p[0].expand(4, -1).multinomial(1); torch.randn_like(p[0].expand(4, -1))
torch.randn(n, generator=torch.Generator().manual_seed(high))
torch.rand(2, generator=torch.Generator())"""


@st.composite
def streams(draw):
    seed = draw(st.sampled_from([0, 1, 42, 1337, -1, 2**40 + 3]))
    calls = draw(st.permutations(cases(DRAWS)))
    sizes = st.sampled_from([0, 1, 2, 3, 5, 15, 16, 17, 32, 100, 700])
    highs = st.sampled_from([2, 1000, 2**28 - 5, 2**28, 2**32, 2**40, 2**62])
    return seed, calls, draw(sizes), draw(highs), draw(st.sampled_from(["float32", "float64"]))


@examples(streams())
def test_a_seed_gives_the_same_numbers(stream):
    seed, calls, n, high, kind = stream
    for lib in (tg, torch):
        lib.manual_seed(seed)
    for call in calls:
        p = "torch.linspace(0.1, 0.9, 3 * n + 3, dtype=kind).view(3, -1)"
        source = f"(lambda p: {call})({p})".replace("kind", "torch.{kind}")
        agree(source, dict(n=n, high=high), kind=kind)
    agree("torch.rand(3), torch.randn(1), torch.initial_seed()")


@pytest.mark.parametrize("drawn", [0, 1, 3, 624, 1000])
@pytest.mark.parametrize(("source", "target"), [(tg, torch), (torch, tg), (tg, tg)])
def test_the_random_state_goes_both_ways(source, target, drawn):
    source.manual_seed(5)
    source.rand(drawn), source.randn(drawn % 2)
    state = source.get_rng_state().numpy()
    expected = [source.randn(3).numpy(), source.rand(700).numpy()]
    target.manual_seed(6)
    target.set_rng_state(target.tensor(state))
    found = [target.randn(3), target.rand(700)]
    assert_same(found, [target.tensor(values) for values in expected])
    assert target.initial_seed() == 5


def test_random_functions_refuse_what_pytorch_refuses():
    refuse_all(
        """torch.rand(2, dtype=torch.long); torch.rand(-1); torch.randn(2.0)
        torch.randint(3, 3, (1,)); torch.randint(5, (1,), dtype=torch.bool)
        torch.randint(0, 3); torch.randint(0, 999, (1,), dtype=torch.int8); torch.randperm(-1)
        torch.normal(0.0, -1.0, (1,)); torch.normal(0.0, 1.0); torch.ones(1).uniform_(2, 1)
        torch.ones(1).normal_(0, -1); torch.tensor([2.0]).bernoulli(); torch.ones(2).multinomial(3)
        torch.zeros(2).multinomial(1); torch.tensor([nan, 1]).multinomial(1)
        torch.ones(2).multinomial(0)
        torch.ones(2, requires_grad=True).normal_(); torch.set_rng_state(torch.zeros(3).byte())
        torch.randperm(999, dtype=torch.uint8); torch.randn_like(torch.arange(2))"""
    )
