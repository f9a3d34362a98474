"""Check backward against central differences: f'(x) ≈ (f(x + ε) - f(x - ε)) / 2ε."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.dtypes import float64
from ..core.grad_mode import enable_grad
from ..tensors.factories import randn
from ..tensors.generator import Generator
from ..tensors.tensor import Tensor
from .derivatives import as_tuple, grad
from .functional import jacobian_blocks


class GradcheckError(RuntimeError):
    """Backward disagrees with finite differences."""


def _is_tracked(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _float_outputs(func: Callable[..., Any], args: Sequence[Any]) -> list[Tensor]:
    outputs = [y for y in as_tuple(func(*args)) if isinstance(y, Tensor) and y.is_floating_point()]
    if not outputs:
        raise ValueError("there is nothing to check: the function returned no float tensor")
    return outputs


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
) -> bool:
    """Whether backward through `func(*inputs)` agrees with central differences, for every element
    of every output and of every input that requires grad. Those inputs must be float64.

    >>> x = tg.tensor([0.5, 2.0], dtype=tg.float64, requires_grad=True)
    >>> tg.autograd.gradcheck(lambda x: x.log() * x, x)
    True
    """
    args = as_tuple(inputs)
    tracked = {i: x for i, x in enumerate(args) if _is_tracked(x)}
    if not tracked:
        raise ValueError("there is nothing to check: no input requires grad")
    for i, x in tracked.items():
        if x.dtype is not float64:
            raise ValueError(f"input {i} is {x.dtype}, too coarse for differences. Use .double()")
        if not x._array.flags.writeable:
            raise ValueError(f"input {i} is expanded or read-only. Check a clone() of it")

    with enable_grad():
        mismatch = _first_mismatch(func, args, tracked, eps, atol, rtol)
    if mismatch and raise_exception:
        raise GradcheckError(mismatch)
    return mismatch is None


def _first_mismatch(
    func: Callable[..., Any],
    args: Sequence[Any],
    tracked: dict[int, Tensor],
    eps: float,
    atol: float,
    rtol: float,
) -> str | None:
    by_backward = [jacobian_blocks(y, list(tracked.values())) for y in _float_outputs(func, args)]
    for column, (i, x) in enumerate(tracked.items()):
        for at in np.ndindex(x.shape):
            slopes = _differences(func, args, x._array, at, eps)
            for j, expected in enumerate(slopes):
                got = by_backward[j][column]._array[(..., *at)]
                wrong = np.argwhere(~np.isclose(got, expected, rtol, atol))
                if len(wrong):
                    where = tuple(wrong[0].tolist())
                    return (
                        f"the derivative of output {j} at index {where} with respect to input "
                        f"{i} at index {at} is {got[where]:.9g} by backward, but "
                        f"{expected[where]:.9g} by central differences"
                    )
    return None


@np.errstate(all="ignore")
def _differences(
    func: Callable[..., Any], args: Sequence[Any], x: Array, at: tuple[int, ...], eps: float
) -> list[Array]:
    """The slope of each output along x[at]. x is nudged in place, so that this also works for a
    parameter that `func` reaches through its module."""
    original, sides = x[at], []
    try:
        for nudge in (eps, -eps):
            x[at] = original + nudge
            sides.append([y._array.copy() for y in _float_outputs(func, args)])
    finally:
        x[at] = original
    return [np.asarray((above - below) / (2 * eps)) for above, below in zip(*sides, strict=True)]


def gradgradcheck(
    func: Callable[..., Any], inputs: Any, grad_outputs: Any = None, **options: Any
) -> bool:
    """`gradcheck` of the backward pass itself, which checks second derivatives. Its inputs are
    those of `func`, then `grad_outputs`, which default to fixed random values."""
    args = as_tuple(inputs)
    if not any(map(_is_tracked, args)):
        raise ValueError("there is nothing to check: no input requires grad")
    if grad_outputs is None:
        source = Generator()
        grad_outputs = [
            randn(y.shape, generator=source, dtype=y.dtype, requires_grad=True)
            for y in _float_outputs(func, args)
        ]

    def gradients(*values: Any) -> tuple[Tensor, ...]:
        own, seeds = values[: len(args)], values[len(args) :]
        wrt = [x for x in own if _is_tracked(x)]
        pairs = zip(_float_outputs(func, own), seeds, strict=True)
        # Σ seed · output. The 0 · x terms keep it tracked if func ignores its inputs.
        terms = [(y * seed).sum() for y, seed in pairs] + [0 * x.sum() for x in wrt]
        return grad(sum(terms[1:], terms[0]), wrt, create_graph=True)

    return gradcheck(gradients, (*args, *as_tuple(grad_outputs)), **options)
