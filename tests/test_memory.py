"""Layers whose obvious code needs far more memory than their inputs and results do."""

import tracemalloc

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.kernels import storage


def leaf(*shape):
    return tg.ones(shape, requires_grad=True)


def in_place_on_a_permuted_tensor(x):
    return (x * 1).permute(0, 3, 1, 2).relu_()


def in_place_on_a_slice(x):
    return (x * 1)[..., 1:].relu_()


CASES = {
    "a matrix times a batch of vectors": (lambda x: leaf(1024, 1024) @ x, (1024, 1024, 1), 8),
    "a long filter": (lambda x: nn.Conv1d(4, 4, 129)(x), (1, 4, 200_000), 12),
    "one large image": (lambda x: nn.Conv2d(4, 4, 5, padding=2)(x), (1, 4, 512, 512), 12),
    "in place on a permuted tensor": (in_place_on_a_permuted_tensor, (8, 64, 64, 32), 6),
    "in place on a slice": (in_place_on_a_slice, (8, 64, 64, 32), 6),
}


@pytest.mark.parametrize("name", CASES)
def test_the_peak_is_a_few_times_the_input(name, route, monkeypatch):
    monkeypatch.setattr(storage, "LARGEST", 0)  # a buffer that is used again would not be counted
    function, shape, most_inputs = CASES[name]
    function(leaf(*shape)).sum().backward()  # which compiles
    x = leaf(*shape)
    tracemalloc.start()
    try:
        function(x).sum().backward()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < most_inputs * x.numel() * 4
