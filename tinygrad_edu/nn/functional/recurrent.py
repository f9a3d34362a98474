"""One step of each recurrent network, on a batch with a row for each sample.

`from_input` is W_ih x + b_ih, which does not depend on the state, so a layer computes it for its
whole sequence at once. Where b_hh is simply added to that, it is part of `from_input` too.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ... import ops
from ...tensors.tensor import Tensor

State: TypeAlias = tuple[Tensor, ...]  # h, and for an LSTM also c
Step: TypeAlias = Callable[[Tensor, State, Tensor, Tensor | None], State]


def tanh_step(from_input: Tensor, state: State, w_hh: Tensor, b_hh: Tensor | None) -> State:
    return (ops.tanh(ops.linear(state[0], w_hh, from_input)),)


def relu_step(from_input: Tensor, state: State, w_hh: Tensor, b_hh: Tensor | None) -> State:
    return (ops.relu(ops.linear(state[0], w_hh, from_input)),)


def lstm_step(from_input: Tensor, state: State, w_hh: Tensor, b_hh: Tensor | None) -> State:
    """c' = f · c + i · g and h' = o · tanh c', for the gates input, forget, cell and output."""
    h, c = state
    z = ops.linear(h, w_hh, from_input)
    c = ops.lstm_memory(z, c)
    return ops.lstm_output(z, c), c


def gru_step(from_input: Tensor, state: State, w_hh: Tensor, b_hh: Tensor | None) -> State:
    """h' = (1 - z) · n + z · h, for the gates reset, update and new."""
    (h,) = state
    x_r, x_z, x_n = _thirds(from_input)
    h_r, h_z, h_n = _thirds(ops.linear(h, w_hh, b_hh))
    r, z = (x_r + h_r).sigmoid(), (x_z + h_z).sigmoid()
    n = (x_n + r * h_n).tanh()
    return (n + z * (h - n),)


def _thirds(z: Tensor) -> list[Tensor]:
    size = z.size(1) // 3
    return [ops.index(z, ..., slice(i * size, (i + 1) * size)) for i in range(3)]


class Kind(NamedTuple):
    gates: int
    states: int
    step: Step


RNN_KIND = Kind(gates=1, states=1, step=tanh_step)
GRU_KIND = Kind(gates=3, states=1, step=gru_step)
LSTM_KIND = Kind(gates=4, states=2, step=lstm_step)
