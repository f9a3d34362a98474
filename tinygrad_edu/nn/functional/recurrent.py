"""One step of each recurrent network.

Here each sample is a column, so a state has the shape (features, batch). Each gate is then a block
of whole rows, which is one run of memory.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ... import ops
from ...tensors.tensor import Tensor

State: TypeAlias = tuple[Tensor, ...]  # h, and for an LSTM also c
Activation: TypeAlias = Callable[[Tensor], Tensor]  # tanh, unless an RNN asks for relu
Step: TypeAlias = Callable[[Tensor, State], State]
Weights: TypeAlias = tuple[Tensor, Tensor, Tensor | None, Tensor | None]  # w_ih, w_hh, b_ih, b_hh


def _affine(weights: list[Tensor], bias: Tensor | None) -> Callable[..., Tensor]:
    """The function Σ weights[i] @ inputs[i] + bias, as a single product."""
    matrix = ops.cat(1, *weights, *([] if bias is None else [bias.unsqueeze(1)]))

    def apply(*inputs: Tensor) -> Tensor:
        ones = [] if bias is None else [np.ones((1, inputs[0].size(1)), matrix._array.dtype)]
        product: Tensor = ops.matmul(matrix, ops.cat(0, *inputs, *ones))
        return product

    return apply


def _joint_affine(weights: Weights) -> Callable[..., Tensor]:
    w_ih, w_hh, b_ih, b_hh = weights
    return _affine([w_ih, w_hh], None if b_ih is None or b_hh is None else b_ih + b_hh)


def _gates(z: Tensor, count: int) -> list[Tensor]:
    size = len(z) // count
    return [ops.index(z, (slice(i * size, (i + 1) * size),)) for i in range(count)]


def rnn_step(weights: Weights, activation: Activation) -> Step:
    """h' = activation(W_ih x + b_ih + W_hh h + b_hh)"""
    affine = _joint_affine(weights)
    return lambda x, state: (activation(affine(x, state[0])),)


def lstm_step(weights: Weights, activation: Activation) -> Step:
    """c' = f · c + i · g and h' = o · tanh c', for the gates input, forget, cell and output."""
    affine = _joint_affine(weights)

    def step(x: Tensor, state: State) -> State:
        h, c = state
        gates = ops.lstm_gates(affine(x, h))
        c = ops.lstm_memory(gates, c)
        return ops.mul(ops.index(gates, (3,)), ops.tanh(c)), c

    return step


def gru_step(weights: Weights, activation: Activation) -> Step:
    """h' = (1 - z) · n + z · h, for the gates reset, update and new."""
    w_ih, w_hh, b_ih, b_hh = weights
    from_input, from_state = _affine([w_ih], b_ih), _affine([w_hh], b_hh)

    def step(x: Tensor, state: State) -> State:
        (h,) = state
        (x_r, x_z, x_n), (h_r, h_z, h_n) = _gates(from_input(x), 3), _gates(from_state(h), 3)
        r, z = (x_r + h_r).sigmoid(), (x_z + h_z).sigmoid()
        n = activation(x_n + r * h_n)
        return (n + z * (h - n),)

    return step


class Kind(NamedTuple):
    gates: int
    states: int
    step: Callable[[Weights, Activation], Step]


RNN_KIND, GRU_KIND, LSTM_KIND = Kind(1, 1, rnn_step), Kind(3, 1, gru_step), Kind(4, 2, lstm_step)
