"""The two equations of an LSTM's step. A row of z holds the four gates before their activations:
input, forget, cell and output."""

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from ..kernels import fused
from .activations import sigmoid
from .indexing import Patches


def _gate(z: Value, which: int) -> tuple[slice, slice]:
    size = z.shape[1] // 4
    return np.s_[:, which * size : (which + 1) * size]


def _first_three(z: Value) -> list[Value]:
    return [z[_gate(z, which)] for which in range(3)]


@op
def lstm_memory(z: Array, c: Array) -> Value:
    return _memory(*_first_three(z), c)


@fused
def _memory(input: Array, forget: Array, cell: Array, c: Array) -> Value:
    return sigmoid(forget) * c + sigmoid(input) * np.tanh(cell)


@fused
def _memory_shares(g: Value, input: Value, forget: Value, cell: Value, c: Value) -> Value:
    i, f, new = sigmoid(input), sigmoid(forget), np.tanh(cell)
    return g * new * i * (1 - i), g * c * f * (1 - f), g * i * (1 - new * new)


_gated = fused(lambda x, gate: x * sigmoid(gate))

lstm_memory.rule(
    "z",
    "[g · tanh(cell) · sigmoid'(input), g · c · sigmoid'(forget), "
    "g · sigmoid(input) · tanh'(cell), 0], with z = [input, forget, cell, output]",
    lambda g, z, c: np.concatenate([*_memory_shares(g, *_first_three(z), c), np.zeros_like(g)], 1),
)
lstm_memory.rule(
    "c",
    "g · sigmoid(forget), with z = [input, forget, cell, output]",
    lambda g, z: _gated(g, z[_gate(z, 1)]),
)


@op
def lstm_output(z: Array, c: Array) -> Value:
    return _output(z[_gate(z, 3)], c)


@fused
def _output(output: Array, c: Array) -> Value:
    return sigmoid(output) * np.tanh(c)


@fused
def _output_gate_share(g: Value, output: Value, c: Value) -> Value:
    o = sigmoid(output)
    return g * np.tanh(c) * o * (1 - o)


@fused
def _output_memory_share(g: Value, output: Value, c: Value) -> Value:
    return g * sigmoid(output) * (1 - np.tanh(c) ** 2)


lstm_output.rule(
    "z",
    "[0, 0, 0, g · tanh(c) · sigmoid'(output)], with z = [input, forget, cell, output]",
    lambda g, z, c: Patches(z.shape, (_output_gate_share(g, z[_gate(z, 3)], c), _gate(z, 3))),
)
lstm_output.rule(
    "c",
    "g · sigmoid(output) · (1 - tanh(c)²), with z = [input, forget, cell, output]",
    lambda g, z, c: _output_memory_share(g, z[_gate(z, 3)], c),
)
