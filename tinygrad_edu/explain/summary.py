"""A table of a model's layers."""

from collections import defaultdict
from typing import Any, NamedTuple

from ..core.grad_mode import no_grad
from ..nn import Module
from .probing import call, following, layer_names, rehearsal, tensors_in
from .text import Report, html_table, prints_anywhere, text_table


@prints_anywhere
class Layer(NamedTuple):
    name: str
    output_shapes: list[tuple[int, ...]]  # of its first call; none if it was never called
    calls: int
    parameters: int  # its own, without its children's


class Summary(Report):
    """`layers`, and the counts `parameters` and `trainable`, where shared ones count once."""

    def __init__(self, layers: list[Layer], parameters: int, trainable: int) -> None:
        self.layers, self.parameters, self.trainable = layers, parameters, trainable

    def _rows(self) -> list[list[str]]:
        rows = [["Layer", "Output shape", "Parameters"]]
        for name, shapes, calls, count in self.layers:
            output = ", ".join(map(str, shapes)) if calls else "not called"
            if calls > 1:
                output += f", {calls} calls"
            rows.append([name, output, f"{count:,}"])
        total = [["Total", "", f"{self.parameters:,}"], ["Trainable", "", f"{self.trainable:,}"]]
        return rows + total

    def _text(self) -> str:
        return text_table(self._rows(), "<<>")

    def _repr_html_(self) -> str:
        return html_table(self._rows(), "<<>")


def summary(model: Module, x: Any) -> Summary:
    """Each layer's output shape for the input `x`, and its number of parameters. A tuple holds
    several inputs. The model is left as it was.

    >>> tg.explain.summary(nn.Sequential(nn.Linear(4, 3), nn.ReLU()), tg.zeros(8, 4))
    Layer       Output shape  Parameters
    ----------  ------------  ----------
    0 (Linear)  (8, 3)                15
    1 (ReLU)    (8, 3)                 0
    Total                             15
    Trainable                         15
    """
    calls: defaultdict[Module, list[list[tuple[int, ...]]]] = defaultdict(list)

    def note(module: Module, output: Any) -> None:
        calls[module].append([tuple(tensor.shape) for tensor in tensors_in(output)])

    with rehearsal(model), following(model, note), no_grad():
        call(model.eval(), x)

    names, layers = layer_names(model), []
    never_called = [module for module in names if module not in calls]
    for module in [*calls, *never_called]:
        count = sum(p.numel() for p in module.parameters(recurse=False))
        if count or not module._modules:
            shapes = calls.get(module, [])
            layers.append(Layer(names[module], shapes[0] if shapes else [], len(shapes), count))
    total = sum(p.numel() for p in model.parameters())
    trainable = sum(p.numel() for p in model.parameters() if p.requires_grad)
    return Summary(layers, total, trainable)
