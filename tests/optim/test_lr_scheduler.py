import pytest
from reference import import_torch

import tinygrad_edu as tg

SCHEDULES = [
    "[StepLR(o, 3, 0.5)]",
    "[MultiStepLR(o, [0, 2, 2, 7])]",
    "[ExponentialLR(o, 0.9)]",
    "[CosineAnnealingLR(o, 5, 0.01)]",
    "[LambdaLR(o, lambda t: 1 / (t + 2))]",
    "[LambdaLR(o, [lambda t: t, lambda t: 2])]",
    "[ExponentialLR(o, 0.9), CosineAnnealingLR(o, 20), StepLR(o, 4)]",
]


def start(lib, schedule):
    groups = [{"params": lib.ones(1, requires_grad=True), "lr": lr} for lr in (0.1, 2)]
    optimizer = lib.optim.SGD(groups)
    return optimizer, eval(schedule, vars(lib.optim.lr_scheduler) | {"o": optimizer})


def rates(optimizer, schedulers, epochs):
    seen = []
    for _ in range(epochs):
        seen += [group["lr"] for group in optimizer.param_groups] + schedulers[-1].get_last_lr()
        optimizer.zero_grad()
        optimizer.param_groups[0]["params"][0].backward()
        optimizer.step()
        for scheduler in schedulers:
            scheduler.step()
    return seen


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_rates_equal_pytorchs(schedule):
    ours, theirs = (rates(*start(lib, schedule), 18) for lib in (tg, import_torch()))
    assert ours == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_resumed_schedule_carries_on(schedule):
    (optimizer, schedulers), (fresh, fresh_schedulers) = start(tg, schedule), start(tg, schedule)
    rates(optimizer, schedulers, 4)
    for new, old in zip([fresh, *fresh_schedulers], [optimizer, *schedulers], strict=True):
        new.load_state_dict(old.state_dict())
    assert rates(fresh, fresh_schedulers, 8) == rates(optimizer, schedulers, 8)


def test_steps_by_hand():
    assert rates(*start(tg, "[StepLR(o, 2, 0.5)]"), 5)[1::4] == [2, 2, 1, 1, 0.5]
