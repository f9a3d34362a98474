"""Recurrent layers: a loop over one step. Backward through time is the ordinary graph walk."""

import math
from typing import Any, Unpack

from ... import ops
from ...tensors.assembly import cat, stack
from ...tensors.operands import array_of
from ...tensors.tensor import Tensor
from .. import functional as F
from .. import init
from ..functional.checks import require_same_dtype
from ..functional.dropout import check_probability
from ..functional.recurrent import GRU_KIND, LSTM_KIND, RNN_KIND, State, relu_step
from ..parameter import Placement, new_parameter
from .module import Module

_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class Recurrent(Module):
    """What the layers and the cells share."""

    kind = RNN_KIND
    nonlinearity = "tanh"

    def __init__(self, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        if hidden_size < 1:
            raise ValueError(f"hidden_size must be at least 1, not {hidden_size}")
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

    def _add_weights(self, suffix: str, inputs: int, placement: Placement) -> None:
        rows = self.kind.gates * self.hidden_size
        shapes: list[tuple[int, ...]] = [(rows, inputs), (rows, self.hidden_size)]
        if self.bias:
            shapes += [(rows,), (rows,)]
        for name, shape in zip(_WEIGHTS, shapes, strict=False):
            self.register_parameter(name + suffix, new_parameter(shape, placement))

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.hidden_size)
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def _set_nonlinearity(self, name: str) -> None:
        if name not in ("tanh", "relu"):
            raise ValueError(f'nonlinearity must be "tanh" or "relu", not {name!r}')
        self.nonlinearity = name

    def _run(self, suffix: str, x: Tensor, state: State) -> list[State]:
        """The state after each step of x, which has the shape (length, batch, features)."""
        weights: Any = [getattr(self, name + suffix, None) for name in _WEIGHTS]
        w_ih, w_hh, b_ih, b_hh = weights
        if self.bias and self.kind is not GRU_KIND:  # a GRU's reset gate multiplies part of b_hh
            b_ih, b_hh = b_ih + b_hh, None
        step = relu_step if self.nonlinearity == "relu" else self.kind.step
        from_input = ops.linear(x, w_ih, b_ih)
        times = range(len(x))
        states = []
        for t in reversed(times) if suffix.endswith("_reverse") else times:
            state = step(ops.index(from_input, t), state, w_hh, b_hh)
            states.append(state)
        return states

    def _check_input(self, input: Tensor, most_dims: int) -> None:
        layer = f"{type(self).__name__}({self.input_size}, {self.hidden_size})"
        shape = array_of(input).shape
        _, weight = next(self.named_parameters())
        require_same_dtype(layer, input, weight)
        if len(shape) not in (most_dims - 1, most_dims) or shape[-1] != self.input_size:
            raise RuntimeError(
                f"{layer} needs an input of {most_dims} dimensions, or one fewer without a batch, "
                f"whose last size is {self.input_size}, but got shape {shape}"
            )

    def _first_state(self, hx: Any, input: Tensor, shape: tuple[int, ...]) -> State:
        count, name = self.kind.states, type(self).__name__
        if hx is None:
            return (input.new_zeros(shape),) * count
        state = (hx,) if isinstance(hx, Tensor) else tuple(hx)
        if [x.shape for x in state] != [shape] * count:
            wanted = "a pair (h, c), each" if count == 2 else "one tensor"
            given = " and ".join(str(tuple(x.shape)) for x in state)
            raise RuntimeError(f"{name} needs {wanted} of shape {shape} for its state, not {given}")
        require_same_dtype(name, input, *state)
        return state


class _Cell(Recurrent):
    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, **placement: Unpack[Placement]
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self._add_weights("", input_size, placement)
        self.reset_parameters()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        self._check_input(input, 2)
        shape = (*input.shape[:-1], self.hidden_size)
        state = self._first_state(hx, input, shape)
        rows = tuple(part.reshape(-1, self.hidden_size) for part in state)
        (last,) = self._run("", input.reshape(1, len(rows[0]), self.input_size), rows)
        new = [ops.copy(part, part._array.dtype, "C").view(shape) for part in last]
        return tuple(new) if len(new) == 2 else new[0]

    def extra_repr(self) -> str:
        shown = f"{self.input_size}, {self.hidden_size}"
        if not self.bias:
            shown += ", bias=False"
        if self.nonlinearity == "relu":
            shown += ", nonlinearity=relu"
        return shown


class RNNCell(_Cell):
    """One step: h' = tanh(W_ih x + b_ih + W_hh h + b_hh), or relu for tanh."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        **placement: Unpack[Placement],
    ) -> None:
        self._set_nonlinearity(nonlinearity)
        super().__init__(input_size, hidden_size, bias, **placement)


class GRUCell(_Cell):
    """One step of a GRU: from x and h, the next h."""

    kind = GRU_KIND


class LSTMCell(_Cell):
    """One step of an LSTM: from x and (h, c), the next (h, c)."""

    kind = LSTM_KIND


class _Layers(Recurrent):
    _not_overridable = (
        "check_forward_args", "check_input", "check_hidden_size", "get_expected_hidden_size",
        "get_expected_cell_size", "permute_hidden", "_init_flat_weights", "_update_flat_weights",
    )  # fmt: skip

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        check_probability(dropout)
        if proj_size:
            raise TypeError("proj_size is not supported")
        if num_layers < 1:
            raise ValueError(f"num_layers must be at least 1, not {num_layers}")
        self.num_layers, self.batch_first = num_layers, batch_first
        self.dropout, self.bidirectional = float(dropout), bidirectional
        self._directions = ("", "_reverse") if bidirectional else ("",)
        for layer in range(num_layers):
            inputs = hidden_size * len(self._directions) if layer else input_size
            for direction in self._directions:
                self._add_weights(f"_l{layer}{direction}", inputs, placement)
        self.reset_parameters()

    def flatten_parameters(self) -> None:
        """A hint for GPUs, with nothing to do here."""

    def forward(self, input: Tensor, hx: Any = None) -> tuple[Tensor, Any]:
        """The last layer's h at every step, and every layer's state after the last step."""
        self._check_input(input, 3)
        is_batch = input.ndim == 3
        x = self._swap_if_batch_first(input) if is_batch else input.unsqueeze(1)
        if not len(x):
            raise RuntimeError(f"{type(self).__name__} got a sequence of length 0")
        runs = self.num_layers * len(self._directions)  # each has a state of its own
        shape = (runs, x.size(1), self.hidden_size) if is_batch else (runs, self.hidden_size)
        first = [
            part.reshape(runs, x.size(1), self.hidden_size)
            for part in self._first_state(hx, x, shape)
        ]
        x, last = self._run_layers(x, first)
        final = [stack(parts).view(shape) for parts in zip(*last, strict=True)]
        out = self._swap_if_batch_first(x) if is_batch else x.squeeze(1)
        return out, tuple(final) if len(final) == 2 else final[0]

    def _run_layers(self, x: Tensor, first: list[Tensor]) -> tuple[Tensor, list[State]]:
        """From x of shape (length, batch, features), the output and each run's last state."""
        last: list[State] = []
        for layer in range(self.num_layers):
            if layer > 0:
                x = F.dropout(x, self.dropout, self.training)
            outputs = []
            for direction in self._directions:
                state = tuple(part[len(last)] for part in first)
                states = self._run(f"_l{layer}{direction}", x, state)
                last.append(states[-1])
                order = -1 if direction == "_reverse" else 1
                outputs.append(stack([h for h, *_ in states[::order]]))
            x = cat(outputs, 2) if self.bidirectional else outputs[0]
        return x, last

    def _swap_if_batch_first(self, x: Tensor) -> Tensor:
        return x.transpose(0, 1) if self.batch_first else x

    def extra_repr(self) -> str:
        usual = dict(num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False)
        shown = f"{self.input_size}, {self.hidden_size}"
        for name, value in usual.items():
            if getattr(self, name) != value:
                shown += f", {name}={getattr(self, name)}"
        return shown


class RNN(_Layers):
    """h' = tanh(W_ih x + b_ih + W_hh h + b_hh) along a sequence, or relu for tanh."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self._set_nonlinearity(nonlinearity)
        super().__init__(input_size, hidden_size, num_layers, *args, **kwargs)


class GRU(_Layers):
    """A recurrent layer whose gates decide how much of h to keep at each step."""

    kind = GRU_KIND


class LSTM(_Layers):
    """A recurrent layer whose gates write to, keep and read a memory c.

    >>> out, (h, c) = nn.LSTM(3, 8)(tg.zeros(5, 2, 3))  # 5 steps, a batch of 2
    >>> out.shape, h.shape
    (torch.Size([5, 2, 8]), torch.Size([1, 2, 8]))
    """

    kind = LSTM_KIND
