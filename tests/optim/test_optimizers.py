import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_same, import_torch

import tinygrad_edu as tg

flag = st.booleans()
some = lambda *options: st.sampled_from(options)  # noqa: E731
ADAM = dict(betas=some((0.5, 0.6)), amsgrad=flag, eps=some(1e-3))
OPTIONS = {
    "SGD": dict(momentum=some(0.9), dampening=some(0.3)),
    "Adam": ADAM,
    "AdamW": ADAM,
    "RMSprop": dict(alpha=some(0.8), momentum=some(0.5), centered=flag, eps=some(1e-3)),
    "Adagrad": dict(lr_decay=some(0.1), initial_accumulator_value=some(0.5), eps=some(1e-3)),
    "Adadelta": dict(rho=some(0.5), eps=some(1e-3)),
}
COMMON = dict(lr=some(0.05), weight_decay=some(0.1), maximize=flag)


def start(lib, name, options, size=5):
    lib.manual_seed(0)
    params = [
        lib.randn(shape, dtype=lib.float64).requires_grad_() for shape in ((size, 2), (), (3,))
    ]
    groups = [{"params": params[:2]}, {"params": params[2], "lr": 0.2}]
    return params, getattr(lib.optim, name)(groups, **options)


def train(params, optimizer, steps):
    path = []
    for step in steps:
        optimizer.zero_grad()
        sum((p * (step + 1)).sin().sum() for p in params[: 2 + step % 2]).backward()
        optimizer.step()
        path.append([p.detach().clone() for p in params])
    return path


@pytest.mark.parametrize("name", OPTIONS)
@given(data=st.data())
def test_trajectory_equals_pytorchs(name, data):
    options = data.draw(st.fixed_dictionaries({}, optional=OPTIONS[name] | COMMON))
    if options.keys() & {"momentum", "dampening"} == {"momentum"} and name == "SGD":
        options["nesterov"] = data.draw(flag)
    ours, theirs = (train(*start(lib, name, options), range(6)) for lib in (tg, import_torch()))
    assert_same(ours, theirs, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", OPTIONS)
def test_large_parameters_and_saved_state_equal_pytorchs(name):
    def observe(lib):
        options = {"momentum": 0.9} if name == "SGD" else {}
        params, optimizer = start(lib, name, options, size=100_000)
        path = train(params, optimizer, range(2))
        return path, [dict(sorted(s.items())) for s in optimizer.state_dict()["state"].values()]

    assert_same(observe(tg), observe(import_torch()), rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_resumed_run_equals_one_that_never_stopped(name):
    params, optimizer = start(tg, name, {"momentum": 0.9} if name == "SGD" else {})
    train(params, optimizer, range(3))
    fresh_params, fresh = start(tg, name, {})
    fresh.load_state_dict(optimizer.state_dict())
    for new, old in zip(fresh_params, params, strict=True):
        new.data.copy_(old.data)
    assert_same(
        train(fresh_params, fresh, range(3, 6)), train(params, optimizer, range(3, 6)), 0, 0
    )


def test_state_that_does_not_fit_is_refused_whole():
    params, adam = start(tg, "Adam", {})
    train(params, adam, range(2))
    for (_, other), cause in [
        (start(tg, "Adam", {"lr": 1}, size=6), "exp_avg"),
        (start(tg, "SGD", {"lr": 1}), "another kind"),
        ((None, tg.optim.Adam(params, lr=1)), "groups"),
    ]:
        with pytest.raises(ValueError, match=cause):
            other.load_state_dict(adam.state_dict())
        assert other.param_groups[0]["lr"] == 1 and not other.state


def test_first_steps_by_hand():
    for make, expected in [(tg.optim.SGD, 0.4), (tg.optim.Adam, 0.9), (tg.optim.AdamW, 0.899)]:
        w = tg.tensor(1.0, requires_grad=True)
        optimizer = make([w, w], lr=0.1)  # listed twice, updated once

        def closure(w=w):
            (loss := 6 * w).backward()
            return loss

        with tg.no_grad():
            assert optimizer.step(closure).item() == 6
        assert w.item() == pytest.approx(expected)


def test_a_subclass_and_changed_settings_work():
    class Sign(tg.optim.Optimizer):
        def __init__(self, params):
            super().__init__(params, {"lr": 1})

        @tg.no_grad()
        def step(self):
            for group in self.param_groups:
                for p in group["params"]:
                    self.state[p]["steps"] = self.state[p].get("steps", 0) + 1
                    p.add_(p.grad.sign(), alpha=-group["lr"])

    w = tg.zeros(2, requires_grad=True)
    optimizer = Sign([w])
    optimizer.param_groups[0]["lr"] = 0.5
    (w * tg.tensor([3.0, -2.0])).sum().backward()
    optimizer.step()
    assert w.tolist() == [-0.5, 0.5]
    assert copy.deepcopy(optimizer).state_dict()["state"] == {0: {"steps": 1}}


def test_backward_after_a_step_is_refused():
    w = tg.ones(2, requires_grad=True)
    loss = (w * w).sum()
    loss.backward(retain_graph=True)
    tg.optim.SGD([w], lr=1).step()
    with pytest.raises(RuntimeError, match=r"before step\(\)"):
        loss.backward()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("SGD([])", "no parameters"),
        ("SGD(w)", "list of tensors"),
        ("SGD([w * 2])", "only leaves"),
        ("SGD([w], lr=-1)", "lr must be"),
        ("SGD([w], lr=w.expand(2))", "one number"),
        ("SGD([w], nesterov=True)", "momentum"),
        ("SGD([{'params': w}, {'params': w}])", "more than one group"),
        ("Adam([w], betas=(0.9, 1))", "betas"),
    ],
)
def test_bad_arguments_name_the_cause(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        eval(call, vars(tg.optim) | {"w": tg.ones(1, requires_grad=True)})


def test_an_override_that_would_be_ignored_is_refused():
    methods = {"_init_group": lambda self: None}
    with pytest.raises(TypeError, match="Mine defines _init_group"):
        type("Mine", (tg.optim.Adam,), methods)
    assert type("Mine", (tg.optim.Optimizer,), methods)  # only its own step can call it


@pytest.mark.parametrize(
    "call",
    [
        "nn.utils.clip_grad_norm_(spent, 0.01)",
        "nn.utils.clip_grad_value_(spent, 0.01)",
        "optim.SGD([{'params': spent}])",
    ],
)
def test_a_spent_generator_gets_a_warning(call):
    spent = tg.nn.Linear(1, 1).parameters()
    tg.optim.SGD(spent, 0.1)
    with pytest.warns(UserWarning, match="used up"):
        eval(call, vars(tg) | {"spent": spent})
    eval(call, vars(tg) | {"spent": tg.nn.ReLU().parameters()})  # one that is only empty gets none
