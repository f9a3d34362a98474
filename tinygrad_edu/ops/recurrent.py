"""The pointwise part of one LSTM step, in few passes over the gates.

The gates are stacked on the first axis: input, forget, cell and output.
"""

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from .indexing import add_at

# sigmoid(z) = ½ · tanh(z / 2) + ½, so a single tanh serves all four gates.
_SCALE = np.array([0.5, 0.5, 1, 0.5], np.float32).reshape(4, 1, 1)
_SHIFT = 1 - _SCALE


@op
def lstm_gates(z: Array) -> Value:
    """tanh for the cell gate, and sigmoid for the others. z has their rows one after another."""
    out = z.reshape(4, len(z) // 4, z.shape[1]) * _SCALE
    np.tanh(out, out)
    out *= _SCALE
    out += _SHIFT
    return out


def _gates_gradient(g: Value, out: Value, shape: Value) -> Value:
    centred = out - _SHIFT
    return (g * (_SCALE * _SCALE - centred * centred)).reshape(shape)


lstm_gates.rule("z", "g · (1 - out²) for the cell gate, else g · (out - out²)", _gates_gradient)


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
