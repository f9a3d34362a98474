"""Every optimiser on PyTorch's `optim_db`: each step's parameters, state and settings."""

import copy
import itertools

import pytest
import torch
from reference import assert_same
from torch.testing._internal.common_optimizers import optim_db
from torch.utils._pytree import tree_map_only

import tinygrad_edu as tg

INFOS = [info for info in optim_db if hasattr(tg.optim, info.name)]
TOLERANCES = {"float32": (1e-5, 1e-6), "float64": (1e-8, 1e-10)}
HINTS = {"foreach", "fused", "capturable", "differentiable"}  # settings that only PyTorch keeps
SCHEDULES = [None, ("StepLR", 2, 0.5), ("ExponentialLR", 0.9), ("CosineAnnealingLR", 4)]


def translate(value, lib):
    return tree_map_only(torch.Tensor, lambda x: lib.tensor(x.detach().numpy()), value)


def snapshot(optimizer):
    saved = copy.deepcopy(optimizer.state_dict())
    state = {i: dict(sorted(values.items())) for i, values in sorted(saved["state"].items())}
    settings = [sorted(group.keys() - HINTS) for group in saved["param_groups"]]
    rates = [torch.tensor(float(group["lr"])) for group in saved["param_groups"]]
    params = [p.detach().clone() for group in optimizer.param_groups for p in group["params"]]
    return params, state, settings, rates


def observe(lib, name, options, dtype, schedule):
    """Six steps, with a new optimiser that loads the old one's state after the third. The last
    parameter gets a gradient only in every other step."""
    lib.manual_seed(0)
    shapes = [(3, 2), (), (0,), (4,)]
    params = [lib.rand(shape, dtype=getattr(lib, dtype), requires_grad=True) for shape in shapes]

    def start():
        groups = [{"params": params[:2]}, {"params": params[2:], "lr": 0.05}]
        optimizer = getattr(lib.optim, name)(groups, **translate(options, lib))
        if schedule is None:
            return [optimizer]
        return [optimizer, getattr(lib.optim.lr_scheduler, schedule[0])(optimizer, *schedule[1:])]

    steppers = start()
    seen = [snapshot(steppers[0])]
    for step in range(6):
        if step == 3:
            old, steppers = steppers, start()
            for new, used in zip(steppers, old, strict=True):
                new.load_state_dict(used.state_dict())
        steppers[0].zero_grad()
        sum((p * (step + 1)).sin().sum() for p in params[: 3 + step % 2]).backward()
        for stepper in steppers:
            stepper.step()
        seen.append(snapshot(steppers[0]))
    return seen


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.name)
def test_optimizer(info, tally):
    samples, differences = info.optim_inputs_func(device="cpu"), []
    for sample, dtype, schedule in itertools.product(samples, TOLERANCES, SCHEDULES):
        case = (info.name, sample.kwargs, dtype, schedule)
        theirs = observe(torch, *case)
        try:
            assert_same(observe(tg, *case), theirs, *TOLERANCES[dtype])
        except Exception as error:
            tally["differ"] += 1
            differences.append(f"{case}: {error!r:.300}")
        else:
            tally["agree"] += 1
    assert samples and not differences, "\n".join([f"{len(differences)} differ", *differences[:5]])
