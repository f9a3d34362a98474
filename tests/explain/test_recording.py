import gc
import io
import os
import sys
import threading
import weakref
from collections import OrderedDict
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import tinygrad_edu as tg
from tinygrad_edu import explain, nn
from tinygrad_edu.core.watching import watchers

AWKWARD = '<b>"q" &amp; \\N $x$ 日本語'


def test_every_number_of_a_2_2_2_network_can_be_checked_by_hand():
    model = nn.Sequential(nn.Linear(2, 2), nn.Sigmoid(), nn.Linear(2, 2), nn.Sigmoid()).double()
    x, t = tg.tensor([0.05, 0.1]).double(), tg.tensor([0.01, 0.99]).double()
    with explain.record(model) as run:
        y = model(x)
        nn.MSELoss(reduction="sum")(y, t).backward()

    w1, b1, w2, b2 = (p.detach().numpy() for p in model.parameters())
    h = 1 / (1 + np.exp(-(w1 @ x.numpy() + b1)))
    out = 1 / (1 + np.exp(-(w2 @ h + b2)))
    g_out = 2 * (out - t.numpy())
    delta2 = g_out * out * (1 - out)
    delta1 = delta2 @ w2 * h * (1 - h)
    expected = [
        ("mse_loss", 1, {"y": g_out}),
        ("sigmoid", g_out, {"linear_2": delta2}),
        (
            "linear",
            delta2,
            {"sigmoid_1": delta2 @ w2, "2.weight": np.outer(delta2, h), "2.bias": delta2},
        ),
        ("sigmoid", delta2 @ w2, {"linear_1": delta1}),
        ("linear", delta1, {"0.weight": np.outer(delta1, x.numpy()), "0.bias": delta1}),
    ]
    for step, (op, came_in, went_out) in zip(run.trace().steps, expected, strict=True):
        assert (step.at.op, [share.to.name for share in step.shares]) == (op, list(went_out))
        np.testing.assert_allclose(step.grad.tensor, came_in)
        for share in step.shares:
            np.testing.assert_allclose(share.grad.tensor, went_out[share.to.name])
    assert "y = sigmoid(linear_2)  in 3 (Sigmoid)" in str(run.trace())
    assert f"with out = [{out[0]:.5g}, {out[1]:.5g}]" in str(run.trace())


def test_the_trace_shows_where_paths_are_summed_in_each_pass():
    x = tg.tensor(3.0, requires_grad=True)
    with explain.record() as run:
        h = x * x
        y = h * h + h
        y.backward(retain_graph=True)
        y.backward()
    text = str(run.trace())
    assert text.count("paths meet at h: 10 + 9 = 19") == 2
    assert text.count("paths meet at x: 57 + 57 = 114") == text.count("backward starts here") == 2
    assert str(run.trace()[2]).count("3. h = mul(x, x)") == 1 and len(run.trace()[3:]) == 3


class Double(tg.autograd.Function):
    forward = staticmethod(lambda ctx, x: x * 2)
    backward = staticmethod(lambda ctx, g: g * 2)


def test_recording_changes_no_gradient():
    def gradients(x):
        y = Double.apply(x) * x
        y[1] = y[0].clone() * x[2]
        y[[0, 0]] += x[:2].sin()
        (slope,) = tg.autograd.grad(tg.cat([y, x]).pow(2).sum(), x, create_graph=True)
        return slope.tolist(), tg.autograd.grad(slope.sum(), x)[0].tolist()

    x = tg.tensor([1.0, 2.0, 3.0], requires_grad=True)
    with explain.record() as run:
        recorded = gradients(x)
    np.testing.assert_allclose(recorded, gradients(x), rtol=1e-6)
    step = next(step for step in run.trace().steps if step.at.op == "Double")
    assert step.shares[0].grad.tensor.tolist() == (2 * step.grad.tensor).tolist()
    assert "Double" in str(run.graph())


def test_a_recording_keeps_values_as_they_were_and_leaves_nothing_behind():
    model = nn.Linear(1, 1, bias=False)
    nn.init.ones_(model.weight)

    def observe():
        with explain.record(model) as run:
            for _ in range(2):
                model(tg.ones(1)).backward()
                model.weight.data += 1
            other = threading.Thread(target=model.weight.exp)
            other.start()
            other.join()
        assert [step.shares[0].to.value.tensor.item() for step in run.trace().steps] == [1, 2]
        assert "exp" not in str(run.graph())
        return weakref.ref(run)

    gc.disable()
    try:
        assert observe()() is None
    finally:
        gc.enable()
    assert not watchers and not model._forward_hooks and not model._forward_pre_hooks


def svg_text(graph, path):
    graph.save(path)
    return [node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_names_stay_text_in_every_form(tmp_path):
    model = nn.Sequential(OrderedDict({AWKWARD: nn.Linear(2, 1), "a\x1b\nb": nn.Tanh()}))
    x, y = tg.ones(16, 2), tg.ones(16, 1)
    with explain.record(model) as run:
        model(x).sum().backward()
    shown = svg_text(run.graph(), tmp_path / os.fsdecode("図.svg".encode()))
    assert {f"{AWKWARD}.weight", f"{AWKWARD} (Linear)", r"a\x1b\nb (Tanh)"} <= set(shown)
    assert any(text.startswith("grad [") for text in shown)

    diagnosis = explain.diagnose(model, nn.MSELoss(), x, y)
    for report in (run.graph(), run.trace(), explain.summary(model, x), diagnosis):
        assert AWKWARD in str(report) and "\x1b" not in str(report)
        page = ElementTree.fromstring(f"<div>{report._repr_html_()}</div>")
        assert AWKWARD in "".join(page.itertext())

    run.graph().save(tmp_path / "graph.png")
    run.graph().save(tmp_path / "graph.dot")
    with Image.open(tmp_path / "graph.png") as picture:
        assert picture.format == "PNG" and min(picture.size) > 100
    assert "subgraph cluster" in (tmp_path / "graph.dot").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match=r"\.svg, \.png or \.dot"):
        run.graph().save(tmp_path / "graph.txt")


def test_a_terminal_without_unicode_gets_ascii(monkeypatch):
    with explain.record() as run:
        tg.ones(1, requires_grad=True).sigmoid().backward()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert "g * out * (1 - out)" in str(run.trace())


@pytest.mark.parametrize("shape", ["deep", "wide", "modules"])
def test_thousands_of_ops_are_folded(shape, tmp_path):
    model = nn.Sequential(*[nn.TransformerEncoderLayer(4, 2, 4) for _ in range(30)])
    with explain.record(model) as run:
        y = tg.ones(3, 4, requires_grad=True)
        if shape == "deep":
            for _ in range(2000):
                y = y.tanh()
        elif shape == "wide":
            y = tg.stack([tg.ones(1, requires_grad=True) * 2 for _ in range(2000)])
        else:
            y = model(y)
        y.sum().backward()
    shown = svg_text(run.graph(), tmp_path / "graph.svg")
    assert len(shown) < 60 * 8 and any("×" in text for text in shown)
    assert ("29 (TransformerEncoderLayer)" in shown) == (shape == "modules")
    assert len(run.trace()) > 1000 > len(str(run.trace()).splitlines())


def test_an_empty_recording_says_why():
    with explain.record() as run:
        tg.ones(1) * 2
    with pytest.raises(RuntimeError, match="requires grad"):
        run.graph()
    with pytest.raises(RuntimeError, match=r"backward\(\)"):
        run.trace()


def test_summary_counts_shared_parameters_once_and_changes_nothing():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.norm = nn.LSTM(2, 3), nn.BatchNorm1d(3)
            self.twice, self.spare = nn.Linear(3, 3), nn.Linear(3, 3).requires_grad_(False)
            self.spare.bias = self.twice.bias

        def forward(self, x, scale):
            return self.twice(self.twice(self.norm(self.lstm(x)[0][-1]))) * scale

    model = Model()
    table = explain.summary(model, (tg.ones(5, 1, 2), 2))
    assert table.layers == [
        ("lstm (LSTM)", [(5, 1, 3), (1, 1, 3), (1, 1, 3)], 1, 84),
        ("norm (BatchNorm1d)", [(1, 3)], 1, 6),
        ("twice (Linear)", [(1, 3)], 2, 12),
        ("spare (Linear)", [], 0, 12),
    ]
    assert (table.parameters, table.trainable) == (111, 102)
    assert model.norm.training and model.norm.num_batches_tracked == 0


def test_a_formulas_letters_are_matched_with_the_users_names():
    w, x = tg.tensor(2.0, requires_grad=True), tg.tensor(3.0)
    with tg.explain.record() as run:
        (w * x * 5).backward()
    assert "with b = 3  (the value of x)" in str(run.trace())
    assert "with b = 5\n" in str(run.trace())


def test_an_update_in_the_block_is_no_part_of_the_graph():
    w = tg.tensor([1.0, 2.0], requires_grad=True)
    optimizer = tg.optim.SGD([w], lr=0.1)
    with explain.record() as run:
        y = w.sin()
        y += 1
        y.sum().backward()
        optimizer.step()
    assert [step.at.op for step in run.trace().steps] == ["sum", "add", "sin"]


def test_a_recorded_backward_pass_joins_the_forward_graph():
    x = tg.tensor(2.0, requires_grad=True)
    with explain.record() as run:
        (slope,) = tg.autograd.grad(x.sin(), x, create_graph=True)
        slope.backward()
    last = run.trace().steps[-1]
    assert (last.at.op, last.shares[0].to.name) == ("cos", "x")
