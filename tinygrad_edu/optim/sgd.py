"""Stochastic gradient descent."""

from ..core.arrays import Array
from ..core.op import in_place
from ..kernels import fused
from ..tensors.tensor import Tensor
from .optimizer import Optimizer, Params
from .updates import Group, descent, remembered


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

    def _update(self, p: Tensor, g: Tensor, group: Group) -> None:
        if group["maximize"] or group["weight_decay"]:
            g = descent(p, g, group["maximize"], group["weight_decay"])
        if not group["momentum"]:
            _sgd(p, g, float(group["lr"]))
            return
        is_first = self.state[p].get("momentum_buffer") is None
        dampening = 0.0 if is_first else float(group["dampening"])
        velocity = remembered(self.state[p], "momentum_buffer", p)
        lr, momentum = float(group["lr"]), float(group["momentum"])
        _sgd_with_momentum(p, velocity, g, lr, momentum, dampening, bool(group["nesterov"]))


@in_place(1)
@fused
def _sgd(p: Array, g: Array, lr: float) -> None:
    p -= lr * g


@in_place(2)
@fused
def _sgd_with_momentum(
    p: Array, v: Array, g: Array, lr: float, momentum: float, dampening: float, nesterov: bool
) -> None:
    v *= momentum
    v += (1 - dampening) * g
    p -= lr * (g + momentum * v if nesterov else v)
