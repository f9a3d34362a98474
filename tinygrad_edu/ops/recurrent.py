"""The pointwise part of one LSTM step, in few passes over the gates.

The gates are stacked on the first axis: input, forget, cell and output.
"""

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from .activations import ONE, sigmoid
from .indexing import add_at

_IS_CELL_GATE = np.array([0, 0, 1, 0], np.float32).reshape(4, 1, 1)


@op
def lstm_gates(z: Array) -> Value:
    """tanh for the cell gate, and sigmoid for the others. z has their rows one after another."""
    z = z.reshape(4, len(z) // 4, z.shape[1])
    out = sigmoid(z)
    np.tanh(z[2], out[2])
    return out


lstm_gates.rule(
    "z",
    "g · (1 - out) · (out + 1) for the cell gate, else g · (1 - out) · out",
    lambda g, out, shape: (g * (ONE - out) * (out + _IS_CELL_GATE)).reshape(shape),
)


@op
def lstm_memory(gates: Array, c: Array) -> Value:
    """forget · c + input · cell"""
    out = gates[1] * c
    out += gates[0] * gates[2]
    return out


def _memory_gradient(g: Value, total: Value, gates: Value, c: Value) -> Value:
    for gate, factor in enumerate([gates[2], c, gates[0]]):
        total = add_at.in_place(total, (gate,), g * factor)
    return total


lstm_memory.rule("gates", "g · the other factor of each gate", _memory_gradient, edits="total")
lstm_memory.rule("c", "g · forget", lambda g, gates: g * gates[1])
