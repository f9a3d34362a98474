"""Adam: momentum, with each element's step scaled to the usual size of its gradient."""

import math
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.tuning.blocks import in_blocks
from .optimizer import Optimizer, Params
from .updates import Group, Work, count_step, descent, remembered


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

    def _update(self, work: Work, group: Group) -> None:
        names = ["exp_avg", "exp_avg_sq"]
        if group["amsgrad"]:
            names.append("max_exp_avg_sq")
        for p, g, state in work:
            update = partial(_adam, group, count_step(state))
            in_blocks(update, p, g, *[remembered(state, name, p) for name in names])


def _adam(
    group: Group, t: float, p: Array, g: Array, m: Array, v: Array, v_max: Array | None = None
) -> None:
    lr = float(group["lr"])
    beta1, beta2 = map(float, group["betas"])
    if group["decoupled_weight_decay"]:
        p *= 1 - lr * group["weight_decay"]
        g = -g if group["maximize"] else g
    else:
        g = descent(p, g, group)
    # Each np call writes to its last argument. One array for all of them stays in the cache.
    term = np.empty_like(p)
    m *= beta1
    m += np.multiply(g, 1 - beta1, term)
    v *= beta2
    v += np.multiply(np.multiply(g, 1 - beta2, term), g, term)
    if v_max is not None:  # amsgrad divides by the largest v so far
        v = np.maximum(v_max, v, out=v_max)
    # m̂ = m / (1 - β₁ᵗ) and √v̂ = √v / root. The numbers are combined first, to spare the arrays.
    root = math.sqrt(1 - beta2**t)
    size = np.add(np.sqrt(v, term), group["eps"] * root, term)
    p -= np.multiply(np.divide(m, size, term), lr * root / (1 - beta1**t), term)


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
