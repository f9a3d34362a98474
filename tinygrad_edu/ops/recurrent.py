"""The steps of an LSTM and a GRU, from their gates before the activations, side by side in a row.

For an LSTM, z holds four: input, forget, cell and output. A GRU has three, reset, update and new,
and takes each in two parts: x comes from the input, and y from the state.
"""

import numpy as np

from ..core.arrays import Array, Value
from ..core.op import op
from ..kernels import fused
from .activations import sigmoid
from .indexing import Draft, Patches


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


def _gates_share(g: Value, z: Value, c: Value) -> Draft:
    return Draft(np.concatenate([*_memory_shares(g, *_first_three(z), c), np.zeros_like(g)], 1))


_gated = fused(lambda x, gate: x * sigmoid(gate))

lstm_memory.rule(
    "z",
    "[g · tanh(cell) · sigmoid'(input), g · c · sigmoid'(forget), "
    "g · sigmoid(input) · tanh'(cell), 0], with z = [input, forget, cell, output]",
    _gates_share,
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


def _thirds(x: Value) -> list[Value]:
    size = x.shape[1] // 3
    return [x[:, :size], x[:, size : 2 * size], x[:, 2 * size :]]


def _gru_gates(xr: Value, xu: Value, xn: Value, yr: Value, yu: Value, yn: Value) -> list[Value]:
    reset, update = sigmoid(xr + yr), sigmoid(xu + yu)
    return [reset, update, np.tanh(xn + reset * yn)]


@op
def gru_state(x: Array, y: Array, h: Array) -> Value:
    return _blend(h, *_thirds(x), *_thirds(y))


@fused
def _blend(h: Array, *parts: Array) -> Value:
    _, update, new = _gru_gates(*parts)
    return new + update * (h - new)


@fused
def _gru_shares(g: Value, h: Value, is_for_y: bool, *parts: Value) -> Value:
    reset, update, new = _gru_gates(*parts)
    to_new = g * (1 - update) * (1 - new * new)
    to_reset = to_new * parts[-1] * reset * (1 - reset)
    return to_reset, g * (h - new) * update * (1 - update), to_new * reset if is_for_y else to_new


_kept = fused(lambda g, xu, yu: g * sigmoid(xu + yu))

_PARTS = "x = [xr, xu, xn], y = [yr, yu, yn]"
_GATES = (
    "d = g · (1 - u) · (1 - n²), n = tanh(xn + r · yn), r = sigmoid(xr + yr), "
    f"u = sigmoid(xu + yu), {_PARTS}"
)
gru_state.rule(
    "x",
    f"[d · yn · r · (1 - r), g · (h - n) · u · (1 - u), d], with {_GATES}",
    lambda g, x, y, h: np.concatenate(_gru_shares(g, h, False, *_thirds(x), *_thirds(y)), 1),
)
gru_state.rule(
    "y",
    f"[d · yn · r · (1 - r), g · (h - n) · u · (1 - u), d · r], with {_GATES}",
    lambda g, x, y, h: np.concatenate(_gru_shares(g, h, True, *_thirds(x), *_thirds(y)), 1),
)
gru_state.rule(
    "h",
    f"g · sigmoid(xu + yu), with {_PARTS}",
    lambda g, x, y: _kept(g, _thirds(x)[1], _thirds(y)[1]),
)
