"""Beginners' mistakes: each gets its error or warning, and its corrected form stays quiet.
Warnings are errors in this suite, so running is enough to show quiet."""

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn

SET_UP = """
model, x, labels = nn.Linear(3, 2), tg.rand(4, 3), tg.tensor([0, 1, 1, 0])
optimizer, w = tg.optim.SGD(model.parameters(), lr=0.1), tg.ones(3, requires_grad=True)
def backward(): model(x).pow(2).sum().backward()
"""
NET = "class Net(nn.Module):\n def __init__(self): {}\nlist(Net().parameters())"
STEPS = "for _ in range(3): "

ERRORS = [
    ("nn.MSELoss()(x[:, :1], x[:, 0])", r"\(4, 1\).*\(4,\).*reshape\(4, 1\)", "nn.MSELoss()(x[:, 0], x[:, 0])"),
    ("nn.L1Loss()(x[:, 0], x[:, :1])", r"\(4,\).*\(4, 1\)", "nn.L1Loss()(x, x[0])"),
    ("nn.BCELoss()(x[:, :1], x[:, 0])", "one to one", "nn.BCELoss()(x[:1, :1], x[0, :1])"),
    ("model(tg.rand(4, 5))", r"Linear\(in_features=3.*\(4, 5\).*in_features=5", "model(x)"),
    ("nn.Linear(6, 2)(tg.rand(4, 2, 3))", "Flatten", "nn.Linear(6, 2)(tg.rand(4, 2, 3).flatten(1))"),
    ("nn.Linear(7, 2)(tg.rand(4, 2, 3))", "in_features=6", "model(tg.rand(4, 2, 3))"),
    ("nn.Conv2d(3, 4, 1)(tg.rand(2, 1, 5, 5))", "in_channels=1", "nn.Conv2d(1, 4, 1)(tg.rand(2, 1, 5, 5))"),
    ("model(x.double())", r"Linear.*float64.*\.float\(\)", "model.double()(x.double())"),
    ("nn.Conv1d(4, 2, 1)(x.long())", r"Conv1d.*int64.*\.float\(\)", "nn.Conv1d(4, 2, 1)(x)"),
    ("nn.LSTM(3, 2)(x.double())", r"LSTM.*\.float\(\)", "nn.LSTM(3, 2)(x)"),
    ("F.cross_entropy(x, labels.float())", r"\(4,\).*0 to 2.*\.long\(\)", "F.cross_entropy(x, labels.byte())"),
    ("F.cross_entropy(x, labels[:, None])", r"\(4,\).*0 to 2.*\(4, 1\)", "F.cross_entropy(x, labels.int())"),
    ("F.cross_entropy(x, labels + 2)", "0 to 2, but got 3", "F.cross_entropy(x, labels + 1)"),
    ("F.nll_loss(x, labels - 1)", "0 to 2, but got -1", "F.nll_loss(x, labels - 1, ignore_index=-1)"),
    ("model(x).backward()", r"single number.*\.sum\(\)", "model(x).sum().backward()"),
    ("model(x).detach().sum().backward()", "cut by no_grad, detach", "backward()"),
    ("h = w\n" + STEPS + "h = h * w; h.sum().backward()", r"state\.detach\(\)", "h = w\n" + STEPS + "h = h.detach() * w; h.sum().backward()"),
    ("nn.Linear(1, 2)(w[0])", "reshape", "nn.Linear(1, 2)(w[:1])"),
    ("nn.MSELoss(x, x)", "make the loss first", "nn.MSELoss()(x, x)"),
    ("model(nn.GRU(3, 3)(x))", r"returns \(output, state\)", "model(nn.GRU(3, 3)(x)[0])"),
    ("w -= 1", r"with no_grad\(\):\s+w -= ", "with tg.no_grad(): w -= 1"),
    (NET.format("self.a = model"), r"Net.__init__ must call super", NET.format("super().__init__(); self.a = model")),
]  # fmt: skip

WARNINGS = [
    ("h = w * 2; h.sum().backward(); h.grad", r"`mul`.*retain_grad\(\)", "h = w * 2; h.retain_grad(); h.sum().backward(); h.grad"),
    (STEPS + "backward(); optimizer.step()", "earlier step has used", STEPS + "optimizer.zero_grad(); backward(); backward(); optimizer.step()"),
    (STEPS + "backward(); model.weight.grad.numpy().sum(); optimizer.step()", "zero_grad", STEPS + "backward(); optimizer.step(); [p.grad.numpy().fill(0) for p in model.parameters()]"),
    (STEPS + "backward(); model.weight.grad; optimizer.step()", "zero_grad", STEPS + "backward(); optimizer.step(); model.zero_grad(False)"),
    ("backward(); optimizer.step(); optimizer.step()", "zero_grad", STEPS + "backward(); optimizer.step(); [p.grad.data.zero_() for p in model.parameters()]"),
    ("backward()\n" + STEPS + "optimizer.step()", "zero_grad", "backward()\n" + STEPS + "model.weight.grad.copy_(w); optimizer.step()"),
    ("backward(); optimizer.zero_grad(); optimizer.step()", "no gradient", STEPS + "backward(); optimizer.step(); model.zero_grad()"),
    ("F.cross_entropy(model(x).softmax(1), labels)", "softmax.*raw scores", "F.cross_entropy(model(x), labels)"),
    ("nn.NLLLoss()(model(x).softmax(1).view(4, 2), labels)", "log_softmax", "nn.NLLLoss()(model(x).log_softmax(1), labels)"),
    (NET.format("super().__init__(); self.layers = []; self.layers.append(model)"), r"Net\.layers.*ModuleList", NET.format("super().__init__(); self.layers = [model, nn.ReLU()]; self.net = nn.Sequential(*self.layers)")),
    (NET.format("super().__init__(); self.heads = {'a': [model]}"), r"Net\.heads.*ModuleDict", NET.format("super().__init__(); self.frozen = [model.requires_grad_(False)]")),
]  # fmt: skip


def run(program):
    names = {"tg": tg, "nn": nn, "F": nn.functional, "__name__": "__main__"}
    exec(SET_UP, names)
    exec(compile(program, "student.py", "exec"), names)


@pytest.mark.parametrize(("wrong", "message", "right"), ERRORS)
def test_error(wrong, message, right):
    with pytest.raises((RuntimeError, IndexError, AttributeError, TypeError), match=message):
        run(wrong)
    run(right)


@pytest.mark.parametrize(("wrong", "message", "right"), WARNINGS)
def test_warning_points_at_the_users_line(wrong, message, right):
    with pytest.warns(tg.MistakeWarning, match=message) as caught:
        run(wrong)
    assert {warning.filename for warning in caught} == {"student.py"}
    run(right)
