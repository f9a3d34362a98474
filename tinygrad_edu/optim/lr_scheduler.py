"""Schedules for the learning rate. Call `scheduler.step()` after each epoch's updates."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..core.misuse import refuse_override
from .optimizer import Optimizer


class LRScheduler:
    """The base of the schedules. A subclass defines `get_lr`, from the count `last_epoch`."""

    _step_count = 0
    _is_initial = False  # in the first step, a schedule that builds on the present rate leaves it
    _get_lr_called_within_step = True  # schedules written for PyTorch read this

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        refuse_override(cls, "_update_lr", "Override step or get_lr.")

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"a schedule needs an optimiser, not a {type(optimizer).__name__}")
        for group in optimizer.param_groups:
            if last_epoch != -1 and "initial_lr" not in group:
                raise KeyError("to start from last_epoch, first load the optimiser's saved state")
            group.setdefault("initial_lr", group["lr"])
        self.optimizer, self.last_epoch = optimizer, last_epoch
        self.base_lrs = [group["initial_lr"] for group in optimizer.param_groups]
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count = 0
        self._is_initial = True
        self.step()
        self._is_initial = False

    def get_lr(self) -> list[float]:
        """The rate of each group for epoch `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} has no get_lr method")

    def step(self) -> None:
        """Move on one epoch, and set the optimiser's rates."""
        self._step_count += 1
        self.last_epoch += 1
        groups, rates = self.optimizer.param_groups, list(self.get_lr())
        if len(rates) != len(groups):
            raise ValueError(
                f"{type(self).__name__} gave {len(rates)} rates for {len(groups)} parameter "
                "groups. After add_param_group, make a new schedule"
            )
        for group, lr in zip(groups, rates, strict=True):
            group["lr"] = lr
        self._last_lr = rates

    def get_last_lr(self) -> list[float]:
        """The rates that the last step set."""
        return self._last_lr

    def state_dict(self) -> dict[str, Any]:
        """What is needed to resume. The rates in use are in the optimiser's own state."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from a `state_dict`."""
        vars(self).update(copy.deepcopy(state_dict))

    def _scaled(self, factor: float) -> list[float]:
        return [group["lr"] * factor for group in self.optimizer.param_groups]


_LRScheduler = LRScheduler


class StepLR(LRScheduler):
    """Multiply the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        is_due = self.last_epoch > 0 and self.last_epoch % self.step_size == 0
        return self._scaled(self.gamma if is_due else 1)


class MultiStepLR(LRScheduler):
    """Multiply the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._scaled(self.gamma ** self.milestones.get(self.last_epoch, 0))


class ExponentialLR(LRScheduler):
    """Multiply the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._scaled(1 if self._is_initial else self.gamma)


class CosineAnnealingLR(LRScheduler):
    """lr = eta_min + (initial - eta_min) · (1 + cos(π · epoch / T_max)) / 2"""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        if self._is_initial:
            return self._scaled(1)
        previous = self.last_epoch - 1
        before = (1 + math.cos(math.pi * previous / self.T_max)) / 2
        now = (1 + math.cos(math.pi * self.last_epoch / self.T_max)) / 2
        rates, low = self._scaled(1), self.eta_min
        if previous % (2 * self.T_max) == self.T_max:  # from the bottom there is no ratio
            return [lr + (base - low) * now for lr, base in zip(rates, self.base_lrs, strict=True)]
        # As a ratio, so that it combines with other changes to the rate.
        return [low + (lr - low) * now / before for lr in rates]


class LambdaLR(LRScheduler):
    """lr = initial · lr_lambda(epoch), with one function for all groups or one for each."""

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        count = len(optimizer.param_groups)
        if not isinstance(lr_lambda, Sequence):
            lr_lambda = [lr_lambda] * count
        self.lr_lambdas = list(lr_lambda)
        if len(self.lr_lambdas) != count:
            raise ValueError(f"got {len(self.lr_lambdas)} functions for {count} parameter groups")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        pairs = zip(self.base_lrs, self.lr_lambdas, strict=True)
        return [base * factor(self.last_epoch) for base, factor in pairs]

    def state_dict(self) -> dict[str, Any]:
        """A function is code, and is not saved. A callable object's attributes are."""
        attributes = [dict(getattr(f, "__dict__", {})) or None for f in self.lr_lambdas]
        return super().state_dict() | {"lr_lambdas": attributes}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for function, attributes in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=True):
            if attributes:
                vars(function).update(attributes)
        super().load_state_dict({k: v for k, v in state_dict.items() if k != "lr_lambdas"})
