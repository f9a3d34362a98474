"""Backward as a function: `grad` returns the gradients, and `backward` stores them."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from ..tensors.gradients import accumulate, differentiate
from ..tensors.tensor import Tensor

Tensors: TypeAlias = Tensor | Iterable[Tensor]
Gradients: TypeAlias = Tensor | Sequence[Tensor | None] | None


def as_tuple(tensors: Any) -> tuple[Any, ...]:
    many = isinstance(tensors, Iterable) and not isinstance(tensors, Tensor)
    return tuple(tensors) if many else (tensors,)


def _tensors(given: Tensors) -> tuple[Tensor, ...]:
    tensors = as_tuple(given)
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError(
                f"a derivative is of tensors and by tensors, not {type(tensor).__name__}"
            )
    return tensors


def _starts(outputs: Tensors, gradients: Gradients) -> list[tuple[Tensor, Tensor | None]]:
    tensors = _tensors(outputs)
    given = (None,) * len(tensors) if gradients is None else as_tuple(gradients)
    if not tensors or len(given) != len(tensors):
        raise RuntimeError(f"got {len(given)} gradients for {len(tensors)} outputs")
    return list(zip(tensors, given, strict=True))


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    *,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """The gradient of `outputs` with respect to each of `inputs`. No `.grad` changes.

    With `create_graph` the results have a history, so they can be differentiated in turn.

    >>> x = tg.tensor(2.0, requires_grad=True)
    >>> (slope,) = tg.autograd.grad(x**4, x, create_graph=True)
    >>> slope.item(), tg.autograd.grad(slope, x)[0].item()
    (32.0, 48.0)
    """
    if not only_inputs:
        raise NotImplementedError("only_inputs=False is not supported. Use backward()")
    wanted = _tensors(inputs)
    nodes = [tensor._tracked_node(f"input {i} of grad") for i, tensor in enumerate(wanted)]
    if not nodes:
        raise RuntimeError("grad needs at least one input")
    found = differentiate(_starts(outputs, grad_outputs), set(nodes), retain_graph, create_graph)
    results: list[Tensor | None] = []
    for i, (tensor, node) in enumerate(zip(wanted, nodes, strict=True)):
        if node in found:
            results.append(found[node])
        elif materialize_grads:
            results.append(tensor.new_zeros(tensor.shape, requires_grad=create_graph))
        elif allow_unused:
            results.append(None)
        else:
            raise RuntimeError(
                f"input {i} was not used to compute the outputs. If that is intended, pass "
                "allow_unused=True"
            )
    return tuple(results)


def backward(
    tensors: Tensors,
    grad_tensors: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensor | Sequence[Tensor] | None = None,
) -> None:
    """`Tensor.backward` from several tensors in one pass."""
    accumulate(_starts(tensors, grad_tensors), retain_graph, create_graph, inputs)


def Variable(data: Tensor, requires_grad: bool = False) -> Tensor:
    """A new leaf on the same memory, as older PyTorch programs make one."""
    return data.detach().requires_grad_(requires_grad)
