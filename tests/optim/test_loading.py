"""Whatever an optimiser remembers survives saving and loading."""

import copy

import pytest
from reference import assert_same, import_torch

import tinygrad_edu as tg


def descend(optimizer):
    optimizer.zero_grad()
    w = optimizer.param_groups[0]["params"][0]
    w.sum().backward()
    optimizer.step()
    return w.tolist()


def weight(lib=tg, **options):
    return lib.ones(1, requires_grad=True, **options)


class Own(tg.optim.Optimizer):
    def __init__(self, params):
        super().__init__(params, {"lr": 1, "added": "new"})

    def step(self):
        raise NotImplementedError

    def __setstate__(self, state):
        super().__setstate__(state)
        for group in self.param_groups:
            group.setdefault("added", "old")


def test_state_under_a_name_is_kept():
    old, new = tg.optim.SGD([weight()]), tg.optim.SGD([weight()])
    old.state["steps"] = 0
    old.state["shared"]["scale"] = tg.tensor([2.0, 3.0])
    new.load_state_dict(old.state_dict())
    assert new.state["steps"] == 0 and new.state["shared"]["scale"].tolist() == [2, 3]


def test_nested_state_takes_the_parameters_dtype_and_integers_stay():
    v, w = weight(), weight(dtype=tg.float64)
    old, new = Own([v]), Own([w])
    old.state[v] = {"history": [(tg.ones(3), 1)], "seen": tg.tensor(2**24 + 1), "name": "abc"}
    new.load_state_dict(old.state_dict())
    history = [(tg.ones(3, dtype=tg.float64), 1)]
    assert_same(new.state[w], old.state[v] | {"history": history})


def test_state_need_not_be_a_dict():
    v, w = weight(), weight()
    old, new = Own([v]), Own([w])
    old.state[v] = tg.zeros(2)
    new.load_state_dict(old.state_dict())
    assert new.state[w].tolist() == [0, 0]


def test_state_that_cannot_be_saved_is_refused():
    optimizer = Own([weight()])
    optimizer.state[weight()]["slow"] = 1
    with pytest.raises(KeyError, match="none of its groups"):
        optimizer.state_dict()


def test_setstate_runs_on_loading_and_copying():
    optimizer = Own([weight()])
    optimizer.load_state_dict({"state": {}, "param_groups": [{"lr": 2, "params": [0]}]})
    assert optimizer.param_groups[0].pop("added") == "old"
    assert copy.deepcopy(optimizer).param_groups[0]["added"] == "old"


def test_a_momentum_buffer_of_none_is_no_buffer():
    optimizer = tg.optim.SGD([weight()], lr=1, momentum=0.5, dampening=0.5)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": {0: {"momentum_buffer": None}}})
    assert [descend(optimizer), descend(optimizer)] == [[0], [-1]]


def test_loading_replaces_every_setting():
    optimizer = tg.optim.SGD([weight()], lr=1, maximize=True)
    saved = optimizer.state_dict()
    del saved["param_groups"][0]["maximize"]
    tg.optim.lr_scheduler.StepLR(optimizer, 1)
    optimizer.load_state_dict(saved)
    assert "initial_lr" not in optimizer.param_groups[0]
    assert descend(optimizer) == [0]


def test_adamw_stays_decoupled_on_adams_state():
    optimizer = tg.optim.AdamW([weight()])
    optimizer.load_state_dict(tg.optim.Adam([weight()], 0.1, weight_decay=1).state_dict())
    assert descend(optimizer) == pytest.approx([0.8])


def test_adagrad_has_state_from_the_start():
    ours, theirs = (
        lib.optim.Adagrad([weight(lib)], initial_accumulator_value=2).state_dict()["state"]
        for lib in (tg, import_torch())
    )
    assert_same(ours, theirs)
