"""Adam's forerunners. Each divides the gradient by a measure of its past size."""

import numpy as np

from ..tensors.factories import full_like, tensor
from .optimizer import Optimizer, Params
from .updates import Group, Work, count_step, descent, remembered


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

    def _update(self, work: Work, group: Group) -> None:
        for p, g, state in work:
            g = descent(p, g, group)
            lr = float(group["lr"]) / (1 + (count_step(state) - 1) * group["lr_decay"])
            s = remembered(state, "sum", p, self.defaults["initial_accumulator_value"])
            s += g * g
            p -= lr * g / (np.sqrt(s) + group["eps"])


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

    def _update(self, work: Work, group: Group) -> None:
        alpha = group["alpha"]
        for p, g, state in work:
            count_step(state)
            g = descent(p, g, group)
            v = remembered(state, "square_avg", p)
            v *= alpha
            v += (1 - alpha) * g * g
            if group["centered"]:  # use the variance of g
                mean = remembered(state, "grad_avg", p)
                mean += (1 - alpha) * (g - mean)
                v = v - mean * mean
            step = g / (np.sqrt(v) + group["eps"])
            if group["momentum"]:
                velocity = remembered(state, "momentum_buffer", p)
                step = group["momentum"] * velocity + step
                velocity[...] = step
            p -= float(group["lr"]) * step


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

    def _update(self, work: Work, group: Group) -> None:
        rho, eps = group["rho"], group["eps"]
        for p, g, state in work:
            count_step(state)
            g = descent(p, g, group)
            v, u = remembered(state, "square_avg", p), remembered(state, "acc_delta", p)
            v *= rho
            v += (1 - rho) * g * g
            delta = g * np.sqrt((u + eps) / (v + eps))
            u *= rho
            u += (1 - rho) * delta * delta
            p -= float(group["lr"]) * delta
