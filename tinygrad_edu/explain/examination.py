"""Running one batch, and measuring what happens inside the model."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..autograd import grad
from ..core.arrays import Array, Value
from ..core.grad_mode import enable_grad
from ..core.op import Op
from ..core.watching import watching
from ..nn import Module, SiLU
from ..nn.modules.recurrent import Recurrent
from ..tensors.tensor import Tensor
from .probing import call, following, layer_names, rehearsal, tensors_in
from .text import printable


@dataclasses.dataclass
class Signal:
    """A layer's or an activation function's output, and the loss's gradient there."""

    name: str
    op: str | None
    values: Array
    gradient: Array | None = None

    @staticmethod
    def of(name: str, op: str | None, tensor: Tensor) -> "Signal":
        signal = Signal(name, op, tensor._array.copy())
        if tensor.grad_fn is not None:
            tensor.register_hook(lambda g: setattr(signal, "gradient", g._array.copy()))
        return signal


@dataclasses.dataclass
class Examination:
    inputs: list[Array]
    targets: list[Array]
    outputs: list[Array]
    loss: float
    layers: list[Signal]  # in the order that they first ran
    activations: list[Signal]  # each sigmoid, tanh and relu, with or without a module
    weights: dict[str, Array]  # every parameter, in the order of first use
    gradients: dict[str, Array | None]  # of those that require grad
    first_not_finite: str | None  # the op that first gave NaN or +inf
    unused: set[str]  # parameters that no op read, or that feed only an output that is ignored
    ops: list[str]  # that the model ran


def examine(model: Module, loss_fn: Callable[..., Tensor], x: Any, y: Any) -> Examination:
    names = layer_names(model)
    parameters = {id(p): (printable(name), p) for name, p in model.named_parameters()}
    layers: dict[Module, Signal] = {}
    activations: list[Signal] = []
    used: list[int] = []
    not_finite: list[str] = []
    ops: list[str] = []

    def note_layer(module: Module, output: Any) -> None:
        floats = [t for t in tensors_in(output) if t.is_floating_point() and t.numel()]
        if floats and not module._modules and module not in layers:
            layers[module] = Signal.of(names[module], None, floats[0])

    def note_op(op: Op, args: Sequence[Value], result: Tensor) -> None:
        used.extend(id(arg) for arg in args if id(arg) in parameters)
        place = names[running[-1]] if running else "the loss"
        if not not_finite and not (result._array < np.inf).all():  # masks use -inf on purpose
            not_finite.append(f"`{op.name}` in {place}")
        if running and op.has_gradient:
            ops.append(op.name)
            is_gate = isinstance(running[-1], (Recurrent, SiLU))  # these may well close
            if op.name in ("sigmoid", "tanh", "relu") and result.numel() and not is_gate:
                activations.append(Signal.of(place, op.name, result))

    with rehearsal(model), enable_grad():
        with following(model, note_layer) as running, watching(note_op):
            output = call(model, x)
            loss = loss_fn(output, y)
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise RuntimeError("loss_fn(model(x), y) must return a tensor with a single number")
        ordered = dict(parameters[key] for key in [*used, *parameters])
        trained = {name: p for name, p in ordered.items() if p.requires_grad}
        gradients = _gradients([loss], trained)
        unused = {parameters[key][0] for key in parameters.keys() - used}
        # What the loss misses, but one of several outputs reaches, feeds an output that is ignored.
        missed = {name: trained[name] for name, g in gradients.items() if g is None}
        sums = [out.sum() for out in tensors_in(output) if out.requires_grad]
        if len(sums) > 1:
            unused |= {name for name, g in _gradients(sums, missed).items() if g is not None}

    return Examination(
        inputs=[t._array for t in tensors_in(x)],
        targets=[t._array for t in tensors_in(y)],
        outputs=[t._array for t in tensors_in(output)],
        loss=loss.item(),
        layers=list(layers.values()),
        activations=activations,
        weights={name: p._array for name, p in ordered.items()},
        gradients=gradients,
        first_not_finite=not_finite[0] if not_finite else None,
        unused=unused,
        ops=ops,
    )


def _gradients(results: list[Tensor], parameters: Mapping[str, Tensor]) -> dict[str, Array | None]:
    """The gradient of the results' sum at each parameter, or None where none arrives."""
    if not parameters or not all(result.requires_grad for result in results):
        return dict.fromkeys(parameters)
    found = grad(results, parameters.values(), retain_graph=True, allow_unused=True)
    return {n: None if g is None else g._array for n, g in zip(parameters, found, strict=True)}
