"""Adam: momentum, with each element's step scaled to the usual size of its gradient."""

from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.op import in_place
from ..kernels import fused
from ..tensors.tensor import Tensor
from .optimizer import Optimizer, Params
from .updates import Group, count_step, descent, remembered


class Adam(Optimizer):
    """p ← p - lr · m̂ / (√v̂ + eps), where m and v are moving averages of g and g², and the hats
    make up for their having started at 0."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        decoupled_weight_decay: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
    ) -> None:
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"betas must be two numbers from 0 up to below 1, not {betas}")
        settings = dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, amsgrad=amsgrad)
        options = dict(maximize=maximize, decoupled_weight_decay=decoupled_weight_decay)
        super().__init__(params, self._checked(settings | options))

    def _update(self, p: Tensor, g: Tensor, group: Group) -> None:
        state, lr = self.state[p], float(group["lr"])
        step = count_step(state)
        m, v = remembered(state, "exp_avg", p), remembered(state, "exp_avg_sq", p)
        v_max = remembered(state, "max_exp_avg_sq", p) if group["amsgrad"] else None
        if group["decoupled_weight_decay"]:
            penalty, shrink = 0, 1 - lr * float(group["weight_decay"])
        else:
            penalty, shrink = group["weight_decay"], None
        g = descent(p, g, group["maximize"], penalty)
        _adam(p, m, v, v_max, g, step, shrink, group)


@in_place(4)
def _adam(
    p: Array,
    m: Array,
    v: Array,
    v_max: Array | None,
    g: Array,
    step: Array,
    shrink: float | None,
    group: Group,
) -> None:
    lr, eps, (beta1, beta2) = float(group["lr"]), float(group["eps"]), map(float, group["betas"])
    m_weight, v_weight = 1 - beta1 ** step.item(), 1 - beta2 ** step.item()
    _adam_formula(p, m, v, v_max, g, m_weight, v_weight, shrink, lr, beta1, beta2, eps)


@fused
def _adam_formula(
    p: Array,
    m: Array,
    v: Array,
    v_max: Array | None,
    g: Array,
    m_weight: float,  # 1 - β₁ᵗ, the part of m that is made of gradients and not of its first 0
    v_weight: float,
    shrink: float | None,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
) -> None:
    if shrink is not None:
        p *= shrink
    m += (1 - beta1) * (g - m)
    v *= beta2
    v += (1 - beta2) * g * g
    if v_max is not None:  # amsgrad divides by the largest v so far
        v = v_max[...] = np.maximum(v_max, v)
    p -= lr / m_weight * m / (np.sqrt(v * (1 / v_weight)) + eps)


class AdamW(Adam):
    """Adam, with weight decay that shrinks p directly and does not pass through the averages."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
    ) -> None:
        options = dict(maximize=maximize, decoupled_weight_decay=True)
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, **options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True  # even if Adam saved this state
