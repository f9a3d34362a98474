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


def test_a_subclass_sees_what_it_would_in_pytorch():
    def observe(lib):
        class Warmup(lib.optim.lr_scheduler.LRScheduler):
            def _initial_step(self):
                super()._initial_step()
                self.step_size = 10

            def get_lr(self):
                assert self._get_lr_called_within_step
                return [lr * self._step_count * vars(self).get("step_size", 1) for lr in (1, 2)]

        optimizer, _ = start(lib, "[]")
        return rates(optimizer, [Warmup(optimizer)], 3)

    assert observe(tg) == observe(import_torch())


def test_an_override_that_would_be_ignored_is_refused():
    with pytest.raises(TypeError, match="Mine defines _update_lr"):
        type("Mine", (tg.optim.lr_scheduler.StepLR,), {"_update_lr": lambda self: None})


def test_a_group_with_no_rate_is_refused():
    optimizer, (scheduler,) = start(tg, "[LambdaLR(o, lambda t: t)]")
    optimizer.add_param_group({"params": tg.ones(1, requires_grad=True)})
    with pytest.raises(ValueError, match="2 rates for 3"):
        scheduler.step()
