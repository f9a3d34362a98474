"""Stochastic gradient descent."""

from ..core.arrays import constant
from .optimizer import Optimizer, Params
from .updates import Group, Work, descent, remembered


class SGD(Optimizer):
    """p ← p - lr · g. With momentum, a velocity v ← momentum · v + g takes the place of g.

    >>> w = tg.tensor(1.0, requires_grad=True)
    >>> optimizer = tg.optim.SGD([w], lr=0.1)
    >>> (w * w).backward()
    >>> optimizer.step()
    >>> w
    tensor(0.8000, requires_grad=True)
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (not momentum or dampening):
            raise ValueError("nesterov needs a momentum above 0, and no dampening")
        settings = dict(lr=lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay)
        options = dict(nesterov=nesterov, maximize=maximize)
        super().__init__(params, self._checked(settings | options))

    def _update(self, work: Work, group: Group) -> None:
        lr, momentum = float(group["lr"]), float(group["momentum"])
        is_plain = not (group["maximize"] or group["weight_decay"])
        kind = None
        for p, g, state in work:
            if p.dtype is not kind:  # NumPy is quicker with numbers of the array's own dtype
                kind = p.dtype
                rate = constant(lr, kind)
            if not is_plain:
                g = descent(p, g, group)
            if momentum:
                is_first = state.get("momentum_buffer") is None
                damped = group["dampening"] and not is_first
                velocity = remembered(state, "momentum_buffer", p)
                velocity *= constant(momentum, kind)
                velocity += (1 - group["dampening"]) * g if damped else g
                g = g + momentum * velocity if group["nesterov"] else velocity
            p -= rate * g
