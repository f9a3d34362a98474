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
    return (ops.gru_state(from_input, ops.linear(h, w_hh, b_hh), h),)


class Kind(NamedTuple):
    gates: int
    states: int
    step: Step


RNN_KIND = Kind(gates=1, states=1, step=tanh_step)
GRU_KIND = Kind(gates=3, states=1, step=gru_step)
LSTM_KIND = Kind(gates=4, states=2, step=lstm_step)
