import math

import pytest

import tinygrad_edu as tg
from tinygrad_edu import ops


@pytest.mark.parametrize("z", [-10.0, -20.0, -60.0])
def test_a_nearly_closed_gate_keeps_its_digits(z):
    """Adam scales a tiny gradient up, so it must not round to 0."""
    scores = tg.full((1, 4), z, requires_grad=True)
    memory = tg.full((1, 1), 50.0)  # whose tanh is 1, so that the output is the gate
    gate = ops.lstm_output(scores, memory)
    gate.backward()
    exact = pytest.approx(1 / (1 + math.exp(-z)), rel=1e-4, abs=0)
    assert gate.item() == exact and scores.grad[0, 3].item() == exact
