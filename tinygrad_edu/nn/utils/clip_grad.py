"""Limits on the size of gradients. Call them between backward and step."""

from collections.abc import Iterable

from ...core.misuse import warn_if_spent
from ...tensors.assembly import stack
from ...tensors.factories import tensor
from ...tensors.tensor import Tensor


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    warn_if_spent(parameters)
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [p.grad.detach() for p in dict.fromkeys(listed) if p.grad is not None]


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients down until, as one vector, they are at most `max_norm` long. Return the
    length that they had."""
    gradients, p = _gradients(parameters), float(norm_type)
    if not gradients:
        return tensor(0.0)
    total = stack([g.norm(p) for g in gradients]).norm(p)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"the gradients have a norm of {total.item()}, which cannot be clipped")
    factor = (max_norm / (total + 1e-6)).clamp(max=1)
    for g in gradients:
        g.mul_(factor)
    return total


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Limit each element of the gradients to ±clip_value."""
    for g in _gradients(parameters):
        g.clamp_(-clip_value, clip_value)
