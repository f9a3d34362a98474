import copy
import importlib
from pathlib import Path

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.explain import diagnose
from tinygrad_edu.nn import functional as F


def fatal_kinds(model, loss_fn, x, y):
    return [f.kind for f in diagnose(model, loss_fn, x, y).findings if f.is_fatal]


def network(activation, depth=2, weights=None, biases=None, width=64):
    layers = [nn.Linear(width, width) for _ in range(depth)]
    for layer in layers:
        if weights:
            weights(layer.weight)
        if biases is not None:
            nn.init.constant_(layer.bias, biases)
    return nn.Sequential(
        *[m for layer in layers for m in (layer, activation())], nn.Linear(width, 5)
    )


class Applies(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.first, self.function, self.last = nn.Linear(64, 64), function, nn.Linear(64, 5)

    def forward(self, x):
        return self.last(self.function(self.first(x)))


def with_last_layer_zeroed(model):
    nn.init.zeros_(model[-1].weight)
    return model


MODELS = {
    "network(nn.ReLU)": [],
    "network(nn.Tanh, 6)": [],
    "network(nn.ReLU, 20, nn.init.kaiming_normal_, 0)": [],
    "with_last_layer_zeroed(network(nn.ReLU))": [],
    "with_last_layer_zeroed(network(nn.ReLU, 0))": [],
    "nn.Sequential(network(nn.ReLU).requires_grad_(False), nn.Linear(5, 5))": [],
    "network(nn.Sigmoid, 12)": ["vanishing gradients"],
    "network(nn.ReLU, 6, nn.init.normal_)": ["exploding gradients"],
    "network(nn.ReLU, biases=-10)": ["dead ReLUs"],
    "network(nn.Tanh, biases=10)": ["saturation"],
    "with_last_layer_zeroed(network(nn.ReLU, 1, nn.init.ones_, 0))": ["identical neurons"],
    "network(nn.ReLU).requires_grad_(False)": ["no gradient"],
    "Applies(lambda h: F.relu(h - 10))": ["dead ReLUs"],
    "Applies(lambda h: tg.sigmoid(h * 1e4))": ["saturation"],
    "Applies(tg.Tensor.detach)": ["no gradient"],
    "Applies(lambda h: (h * 9).round())": ["no gradient"],
    "Applies(tg.log)": ["NaN"],
    "Applies(lambda h: (h * 0).sqrt())": ["NaN"],
}


@pytest.mark.parametrize(("model", "kinds"), MODELS.items())
def test_the_cause_is_named_and_a_sound_model_is_not_condemned(model, kinds):
    model = eval(model, globals() | {"F": F})
    assert fatal_kinds(model, F.cross_entropy, tg.randn(32, 64), tg.randint(5, (32,))) == kinds


def test_the_source_of_a_nan_is_named():
    x, y = tg.randn(32, 64), tg.randint(5, (32,))
    assert "`log` in Applies" in diagnose(Applies(tg.log), F.cross_entropy, x, y).verdict()
    x[3, 4] = tg.nan
    assert "The inputs hold NaN" in str(diagnose(network(nn.Tanh), F.cross_entropy, x, y))


def test_large_inputs_only_slow_a_relu_network():
    report = diagnose(
        network(nn.ReLU), F.cross_entropy, tg.rand(32, 64) * 255, tg.randint(5, (32,))
    )
    assert report.will_learn and report.findings[0].kind == "unscaled inputs"
    assert "could learn faster" in str(report) and "will not learn" not in str(report)
    assert len(report.plot().axes) == 2 * 5


def ending_in(*layers):
    return nn.Sequential(network(nn.ReLU), *layers)


def with_a_spare_layer():
    model = Applies(tg.tanh)
    model.spare = nn.Linear(2, 2)
    return model


@pytest.mark.parametrize(
    ("model", "x_scale", "y_scale", "found"),
    [
        ("ending_in()", 1, 1, []),
        ("ending_in()", 1, 1e6, [("unscaled targets", False)]),
        ("ending_in()", 1 / 255, 1, [("unscaled inputs", False)]),
        ("nn.Linear(64, 5)", 2e3, 1, [("unscaled inputs", False)]),
        ("ending_in(nn.Sigmoid())", 1, 1, []),
        ("ending_in(nn.Sigmoid())", 1, 9, [("unreachable targets", True)]),
        ("ending_in(nn.Tanh())", 1, 2, [("unreachable targets", False)]),
        ("Applies(lambda h: h.view(-1, 64))", 1, 1, [("no activation", False)]),
        ("Applies(tg.sin)", 1, 1, []),
        ("with_a_spare_layer()", 1, 1, [("no gradient", False)]),
        ("network(nn.ReLU, 8, nn.init.normal_)", 1, 9, [("exploding gradients", True)]),
    ],
)
def test_regression(model, x_scale, y_scale, found):
    x, y = tg.randn(32, 64) * x_scale, tg.rand(32, 5) * y_scale
    report = diagnose(eval(model), F.mse_loss, x, y)
    assert [(finding.kind, finding.is_fatal) for finding in report.findings] == found


def test_saturation_is_harmless_once_the_batch_is_fitted():
    model, x = Applies(lambda h: tg.tanh(h * 1e4)), tg.randn(32, 64)
    assert fatal_kinds(model, F.mse_loss, x, tg.randn(32, 5)) == ["saturation"]
    assert fatal_kinds(model, F.mse_loss, x, model(x).detach() + 0.01) == []


def test_infinite_inputs_are_blamed():
    x = tg.randn(32, 64)
    x[0, 0] = tg.inf
    assert "The inputs hold" in str(diagnose(network(nn.ReLU), F.mse_loss, x, tg.rand(32, 5)))


def test_a_loss_may_differentiate_the_output_by_the_input(example):
    model = nn.Sequential(nn.Linear(1, 32), nn.Tanh(), nn.Linear(32, 1))
    t = tg.linspace(0, 1, 64).unsqueeze(1).requires_grad_()
    physics_loss = example("oscillator").physics_loss
    assert diagnose(model, lambda u, t: physics_loss(lambda _: u, t), t, t).will_learn
    assert t.grad is None


def test_the_model_its_gradients_and_the_random_state_are_left_as_they_were():
    model = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout())
    x = tg.randn(16, 4)
    model[1].bias.grad = tg.ones(4)
    pending = model(x.clone()).sum()
    before = copy.deepcopy([x, tg.get_rng_state(), *model.state_dict().values()])
    with tg.no_grad():
        report = diagnose(model, nn.MSELoss(), x, x)
    assert all(map(tg.equal, before, [x, tg.get_rng_state(), *model.state_dict().values()]))
    assert model[1].weight.grad is None and model[1].bias.grad.tolist() == [1] * 4
    assert report.layers[1].gradient.shape == report.layers[1].values.shape == (16, 4)
    pending.backward()


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module


@pytest.mark.parametrize("seed", range(3))
def test_the_recipes_of_the_ablation(example, seed):
    ablation, mnist, found = example("mnist_ablation"), example("mnist"), []
    for recipe in ablation.RECIPES:
        model, (pixels, labels), _ = ablation.prepare(recipe, seed)
        found.append(fatal_kinds(model, mnist.error, pixels[:64], mnist.one_hot(labels[:64])))
    assert found == [[], ["unscaled inputs"], ["identical neurons"], ["saturation"]]


def test_the_other_examples_will_learn(example):
    digits = tg.vision.datasets.mnist_sample()
    images, labels = digits.data[:32, None] / 255, digits.targets[:32]
    assert not fatal_kinds(example("mnist_cnn").build_model(), F.cross_entropy, images, labels)
    text = tg.randint(30, (4, 17))
    gpt, loss_fn = example("char_gpt").GPT(30), lambda out, y: F.cross_entropy(out.mT, y)
    assert not fatal_kinds(gpt, loss_fn, text[:, :-1], text[:, 1:])


def test_a_forward_that_changes_the_model_leaves_no_trace():
    def meddle(h):
        model.last.weight.data.clamp_(-0.001, 0.001)
        model.count += 1
        return h.relu()

    model = Applies(meddle)
    model.count, before = tg.zeros(1), model.last.weight.tolist()
    diagnose(model, F.cross_entropy, tg.randn(32, 64), tg.randint(5, (32,)))
    tg.explain.summary(model, tg.randn(2, 64))
    assert model.last.weight.tolist() == before and model.count == 0


def test_constant_weights_ignored_outputs_and_infinite_inputs():
    x, y = tg.rand(32, 64), tg.randint(5, (32,))
    constant = network(nn.ReLU, 1)
    for p in constant.parameters():
        nn.init.constant_(p, 0.01)
    assert fatal_kinds(constant, F.cross_entropy, x, y) == ["identical neurons"]

    class TwoHeads(Applies):
        def forward(self, x):
            return self.last(x), self.first(x)

    assert not fatal_kinds(TwoHeads(None), lambda out, y: F.cross_entropy(out[0], y), x, y)
    assert "The inputs hold" in str(diagnose(network(nn.ReLU), F.cross_entropy, x.round().log(), y))
