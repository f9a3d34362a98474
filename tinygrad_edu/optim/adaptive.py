"""Adam's forerunners. Each divides the gradient by a measure of its past size."""

import numpy as np

from ..core.arrays import Array
from ..core.op import in_place
from ..kernels import fused
from ..tensors.factories import full_like, tensor
from ..tensors.tensor import Tensor
from .optimizer import Optimizer, Params
from .updates import Group, count_step, descent, remembered


class Adagrad(Optimizer):
    """p ← p - lr · g / (√s + eps), where s is the sum of every g² so far."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        fused: bool | None = None,
    ) -> None:
        settings = dict(lr=lr, lr_decay=lr_decay, eps=eps, weight_decay=weight_decay)
        options = dict(initial_accumulator_value=initial_accumulator_value, maximize=maximize)
        super().__init__(params, self._checked(settings | options))
        for p in self._parameters():  # in PyTorch, this optimiser alone has state from the start
            self.state[p] = {"step": tensor(0.0), "sum": full_like(p, initial_accumulator_value)}

    def _update(self, p: Tensor, g: Tensor, group: Group) -> None:
        step = count_step(self.state[p])
        s = remembered(self.state[p], "sum", p, self.defaults["initial_accumulator_value"])
        _adagrad(p, s, descent(p, g, group["maximize"], group["weight_decay"]), step, group)


@in_place(2)
def _adagrad(p: Array, s: Array, g: Array, step: Array, group: Group) -> None:
    lr = float(group["lr"]) / (1 + (step.item() - 1) * float(group["lr_decay"]))
    _adagrad_formula(p, s, g, lr, float(group["eps"]))


@fused
def _adagrad_formula(p: Array, s: Array, g: Array, lr: float, eps: float) -> None:
    s += g * g
    p -= lr * g / (np.sqrt(s) + eps)


class RMSprop(Optimizer):
    """p ← p - lr · g / (√v + eps), where v is a moving average of g²."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        settings = dict(lr=lr, momentum=momentum, alpha=alpha, eps=eps, centered=centered)
        options = dict(weight_decay=weight_decay, maximize=maximize)
        super().__init__(params, self._checked(settings | options))

    def _update(self, p: Tensor, g: Tensor, group: Group) -> None:
        state = self.state[p]
        count_step(state)
        v = remembered(state, "square_avg", p)
        velocity = remembered(state, "momentum_buffer", p) if group["momentum"] else None
        mean = remembered(state, "grad_avg", p) if group["centered"] else None
        g = descent(p, g, group["maximize"], group["weight_decay"])
        numbers = [float(group[name]) for name in ("lr", "alpha", "momentum", "eps")]
        _rmsprop(p, v, mean, velocity, g, *numbers)


@in_place(4)
@fused
def _rmsprop(
    p: Array,
    v: Array,
    mean: Array | None,
    velocity: Array | None,
    g: Array,
    lr: float,
    alpha: float,
    momentum: float,
    eps: float,
) -> None:
    v *= alpha
    v += (1 - alpha) * g * g
    if mean is not None:  # centered: use the variance of g
        mean += (1 - alpha) * (g - mean)
        v = v - mean * mean
    step = g / (np.sqrt(v) + eps)
    if velocity is not None:
        step = velocity[...] = momentum * velocity + step
    p -= lr * step


class Adadelta(Optimizer):
    """p ← p - lr · Δ, with Δ = g · √(u + eps) / √(v + eps). u and v are moving averages of Δ² and
    of g²."""

    def __init__(
        self,
        params: Params,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
    ) -> None:
        if rho > 1:
            raise ValueError(f"rho must be between 0 and 1, not {rho}")
        settings = dict(lr=lr, rho=rho, eps=eps, weight_decay=weight_decay, maximize=maximize)
        super().__init__(params, self._checked(settings))

    def _update(self, p: Tensor, g: Tensor, group: Group) -> None:
        state = self.state[p]
        count_step(state)
        v, u = remembered(state, "square_avg", p), remembered(state, "acc_delta", p)
        g = descent(p, g, group["maximize"], group["weight_decay"])
        _adadelta(p, v, u, g, float(group["lr"]), float(group["rho"]), float(group["eps"]))


@in_place(3)
@fused
def _adadelta(p: Array, v: Array, u: Array, g: Array, lr: float, rho: float, eps: float) -> None:
    v[...] = rho * v + (1 - rho) * g * g
    delta = g * np.sqrt((u + eps) / (v + eps))
    u[...] = rho * u + (1 - rho) * delta * delta
    p -= lr * delta
