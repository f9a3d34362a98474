"""Each case of the gradient checks, recorded on one set of numbers and replayed on others."""

import inspect

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from ops.cases import CASES
from replay.twins import assert_same, numbers

import tinygrad_edu as tg
from tinygrad_edu import manual_seed

ODD = [np.nan, np.inf, -np.inf, 0, -1]


def tensors(x):
    if isinstance(x, tuple | list):
        return [each for item in x for each in tensors(item)]
    return [x] if isinstance(x, tg.Tensor) else []


def others(array, rng):
    """Ordinary numbers, then ties, then odd ones: for indices, those are out of range."""
    shuffled = rng.permutation(array.ravel()).reshape(array.shape)
    if array.dtype.kind != "f":
        return shuffled, 0 * array, array + 10**7
    odd = np.where(rng.random(array.shape) < 0.3, rng.choice(ODD, array.shape), array)
    return 0.9 * shuffled, 0 * array, odd


def check(example):
    function, inputs = example
    held = inspect.getclosurevars(function).nonlocals
    data = tensors([*held["args"], *held["kwargs"].values()])
    is_module = isinstance(held["function"], tg.nn.Module)
    buffers = list(held["function"].buffers()) if is_module else []

    def step():
        outputs = function()
        total = sum((y * tg.arange(y.numel()).cos().view(y.shape)).sum() for y in outputs)
        grads = ()
        if total.requires_grad:
            grads = tg.autograd.grad(total, inputs, allow_unused=True)
        return [y.detach().clone() for y in outputs], grads

    def outcome(call):
        before = [x.clone() for x in buffers]
        manual_seed(0)
        try:
            result = call()
        except (IndexError, RuntimeError, ValueError) as error:
            result = repr(error)
        seen = numbers([result, buffers, tg.rand(2)])
        for x, old in zip(buffers, before, strict=True):
            x.copy_(old)
        return seen

    replayed, rng = tg.replay(step), np.random.default_rng(0)
    for _ in range(4):
        replayed()
    assert replayed.replays == 1
    for arrays in zip(*[others(np.array(x.detach().clone()), rng) for x in data], strict=True):
        for x, array in zip(data, arrays, strict=True):
            x.data.copy_(tg.tensor(array))
        assert_same(outcome(replayed), outcome(step))


@pytest.mark.parametrize("name", CASES)
def test_on_other_numbers(name, monkeypatch):
    monkeypatch.setattr(tg, "manual_seed", lambda _: None)  # a step that seeds is not replayed
    first = settings(max_examples=1, phases=[Phase.generate])
    first(given(CASES[name])(check))()
