"""One step of each recurrent network.

Here each sample is a column, so a state has the shape (features, batch). Each gate is then a block
of whole rows, which is one run of memory.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ... import ops
from ...tensors.tensor import Tensor

State: TypeAlias = tuple[Tensor, ...]  # h, and for an LSTM also c
Activation: TypeAlias = Callable[[Tensor], Tensor]  # tanh, unless an RNN asks for relu
Step: TypeAlias = Callable[[Tensor, State], State]
Weights: TypeAlias = tuple[Tensor, Tensor, Tensor | None, Tensor | None]  # w_ih, w_hh, b_ih, b_hh
Affine: TypeAlias = Callable[[list[Tensor], Tensor | None], Callable[..., Tensor]]


def separate_products(weights: list[Tensor], bias: Tensor | None) -> Callable[..., Tensor]:
    """The function Σ weights[i] @ inputs[i] + bias."""

    def apply(*inputs: Tensor) -> Tensor:
        total: Tensor = functools.reduce(ops.add, map(ops.matmul, weights, inputs))
        return total if bias is None else total + bias.unsqueeze(1)

    return apply


def joined_product(weights: list[Tensor], bias: Tensor | None) -> Callable[..., Tensor]:
    """The same as one product. Joining the weights pays if they serve for many steps."""
    bias_column = [] if bias is None else [bias.unsqueeze(1)]  # it meets a row of 1s
    matrix = ops.cat(1, *weights, *bias_column)

    def apply(*inputs: Tensor) -> Tensor:
        ones = [] if bias is None else [np.ones((1, inputs[0].size(1)), matrix._array.dtype)]
        product: Tensor = ops.matmul(matrix, ops.cat(0, *inputs, *ones))
        return product

    return apply


def _of_both(weights: Weights, affine: Affine) -> Callable[..., Tensor]:
    w_ih, w_hh, b_ih, b_hh = weights
    return affine([w_ih, w_hh], None if b_ih is None or b_hh is None else b_ih + b_hh)


def _thirds(z: Tensor) -> list[Tensor]:
    size = len(z) // 3
    return [ops.index(z, (slice(i * size, (i + 1) * size),)) for i in range(3)]


def rnn_step(weights: Weights, affine: Affine, activation: Activation) -> Step:
    """h' = activation(W_ih x + b_ih + W_hh h + b_hh)"""
    of_both = _of_both(weights, affine)
    return lambda x, state: (activation(of_both(x, state[0])),)


def lstm_step(weights: Weights, affine: Affine, activation: Activation) -> Step:
    """c' = f · c + i · g and h' = o · tanh c', for the gates input, forget, cell and output."""
    of_both = _of_both(weights, affine)

    def step(x: Tensor, state: State) -> State:
        h, c = state
        gates = ops.lstm_gates(of_both(x, h))
        c = ops.lstm_memory(gates, c)
        output_gate = ops.index(gates, (3,))
        return output_gate * activation(c), c

    return step


def gru_step(weights: Weights, affine: Affine, activation: Activation) -> Step:
    """h' = (1 - z) · n + z · h, for the gates reset, update and new."""
    w_ih, w_hh, b_ih, b_hh = weights
    from_input, from_state = affine([w_ih], b_ih), affine([w_hh], b_hh)

    def step(x: Tensor, state: State) -> State:
        (h,) = state
        x_r, x_z, x_n = _thirds(from_input(x))
        h_r, h_z, h_n = _thirds(from_state(h))
        r, z = (x_r + h_r).sigmoid(), (x_z + h_z).sigmoid()
        n = activation(x_n + r * h_n)
        return (n + z * (h - n),)

    return step


class Kind(NamedTuple):
    gates: int
    states: int
    step: Callable[[Weights, Affine, Activation], Step]


RNN_KIND = Kind(gates=1, states=1, step=rnn_step)
GRU_KIND = Kind(gates=3, states=1, step=gru_step)
LSTM_KIND = Kind(gates=4, states=2, step=lstm_step)
