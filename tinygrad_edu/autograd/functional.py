"""Whole matrices of derivatives, one backward pass to a row."""

from collections.abc import Callable, Sequence
from typing import Any

from ..core.grad_mode import enable_grad
from ..tensors.assembly import stack
from ..tensors.factories import zeros_like
from ..tensors.tensor import Tensor
from .derivatives import as_tuple, grad


def jacobian_blocks(
    output: Tensor, inputs: Sequence[Tensor], create_graph: bool = False
) -> tuple[Tensor, ...]:
    """For each input, d output / d input, in the shape `output.shape + input.shape`."""
    if not output.requires_grad or not output.numel():
        return tuple(x.new_zeros(output.shape + x.shape) for x in inputs)
    rows = []
    for i in range(output.numel()):
        pick = output.new_zeros(output.shape)
        pick.view(-1)[i] = 1
        row = grad(
            output, inputs, pick, retain_graph=True, create_graph=create_graph, allow_unused=True
        )
        rows.append([zeros_like(x) if g is None else g for g, x in zip(row, inputs, strict=True)])
    return tuple(
        stack([row[i] for row in rows]).reshape(output.shape + x.shape)
        for i, x in enumerate(inputs)
    )


def jacobian(
    func: Callable[..., Any],
    inputs: Tensor | tuple[Tensor, ...],
    create_graph: bool = False,
    *,
    vectorize: bool = False,
) -> Any:
    """The derivative of each element of `func(*inputs)` by each element of the inputs. Several
    outputs or inputs give nested tuples, outputs first. `vectorize` is a hint and is ignored.

    >>> tg.autograd.functional.jacobian(lambda x: x * x, tg.tensor([1.0, 2.0]))
    tensor([[2., 0.],
            [0., 4.]])
    """
    with enable_grad():
        tracked = [
            x.clone() if create_graph and x.requires_grad else x.detach().requires_grad_()
            for x in as_tuple(inputs)
        ]
        outputs = func(*tracked)
        blocks = [jacobian_blocks(y, tracked, create_graph) for y in as_tuple(outputs)]
    rows = [row[0] if isinstance(inputs, Tensor) else row for row in blocks]
    return rows[0] if isinstance(outputs, Tensor) else tuple(rows)


def hessian(
    func: Callable[..., Tensor],
    inputs: Tensor | tuple[Tensor, ...],
    create_graph: bool = False,
    *,
    vectorize: bool = False,
) -> Any:
    """The second derivatives of a function with one number for its result: the Jacobian of its
    gradient."""

    def gradient(*tracked: Tensor) -> Any:
        value = func(*tracked)
        if not isinstance(value, Tensor) or value.numel() != 1:
            raise RuntimeError("hessian needs a function that returns a tensor of one element")
        slopes = jacobian_blocks(value.reshape(()), tracked, create_graph=True)
        return slopes[0] if isinstance(inputs, Tensor) else slopes

    return jacobian(gradient, inputs, create_graph)
