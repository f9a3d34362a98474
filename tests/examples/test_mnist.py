import csv
import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = ["--epochs", "2", "--batch-size", "25"]


@pytest.fixture
def mnist(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module("mnist")


@pytest.fixture
def few_checks(mnist, monkeypatch):
    """An untrained network gets most digits wrong, and each mistake takes time to draw."""
    load = mnist.load_digits

    def load_fewer(*args, **kwargs):
        training_set, (pixels, labels) = load(*args, **kwargs)
        return training_set, (pixels[:3], labels[:3])

    monkeypatch.setattr(mnist, "load_digits", load_fewer)


def read_history(*folder):
    with Path("out", *folder, "history.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_one_step_is_the_delta_rule(mnist):
    tg.set_default_dtype(tg.float64)
    (pixels, labels), check_set = mnist.load_digits()
    model = mnist.make_network()
    start = [p.detach().numpy().copy() for p in model.parameters()]
    weights, biases = start[::2], start[1::2]

    outputs = [pixels[0].numpy()]
    for w, b in zip(weights, biases, strict=True):
        outputs.append(1 / (1 + np.exp(-(w @ outputs[-1] + b))))
    blame = outputs[-1] - (np.arange(10) == 5)  # ∂E/∂y; the first digit is a 5
    mean_squared_error, expected = np.mean(blame**2), []
    for layer in (2, 1, 0):
        x, y = outputs[layer], outputs[layer + 1]
        delta = blame * y * (1 - y)
        expected[:0] = [weights[layer] - 0.25 * np.outer(delta, x), biases[layer] - 0.25 * delta]
        blame = weights[layer].T @ delta

    ((_, loss, _),) = mnist.train(model, (pixels[:1], labels[:1]), check_set, epochs=1)
    assert loss == pytest.approx(mean_squared_error, abs=1e-12)
    for parameter, value, before in zip(model.parameters(), expected, start, strict=True):
        np.testing.assert_allclose(parameter.detach().numpy(), value, rtol=0, atol=1e-12)
        assert abs(value - before).max() > 1e-4


def test_the_script_alone_in_an_empty_folder(mnist):
    shutil.copy(EXAMPLES / "mnist.py", ".")
    expected = [] if tg.compiler_is_on() else ["-W", "ignore:`update` runs eagerly"]
    command = [sys.executable, "-W", "error", *expected, "mnist.py", "--epochs", "4"]
    subprocess.run(command, check=True, capture_output=True)
    history = read_history("mnist")
    assert list(history[0]) == ["epoch", "loss", "accuracy"] and len(history) == 4
    assert float(history[-1]["loss"]) < 0.03 and float(history[-1]["accuracy"]) > 0.8
    pictures = {path.stem for path in Path("out", "mnist").glob("*.png")}
    assert pictures == {"curves", "predictions", "mistakes", "confusion", "classes"}

    model = mnist.make_network()
    model.load_state_dict(tg.load(Path("out", "mnist", "model.pt")))
    assert mnist.accuracy(model, *mnist.load_digits()[1]) == float(history[-1]["accuracy"])


def test_each_option_changes_the_run(mnist, monkeypatch, capsys):
    histories = []
    monkeypatch.setattr(mnist, "write_report", lambda *args: histories.append(tuple(args[2])))
    changes = ["--seed 1", "--lr 1", "--hidden 7", "--init zeros", "--init uniform"]
    changes += ["--no-normalize", "--batch-size 64", "--epochs 1"]
    for change in ["-v", "", *changes]:
        assert mnist.main(QUICK + change.split()) == 0
    assert histories[0] == histories[1] and len(set(histories)) == len(changes) + 1
    assert capsys.readouterr().out.count("update ") == 400 // 50


def test_data_uses_the_folders_two_sets(mnist):
    Path("digits").mkdir()
    for path in Path(mnist.mnist_sample().root).glob("*.gz"):
        for split in ("train", "t10k"):
            shutil.copy(path, Path("digits", path.name.replace("train", split)))
    assert [pixels.shape for pixels, _ in mnist.load_digits("digits")] == [(5100, 784)] * 2


@pytest.mark.filterwarnings("ignore:`update` runs eagerly")  # it counts its calls
def test_ctrl_c_keeps_the_results_so_far(mnist, few_checks, monkeypatch):
    error, calls = mnist.error, iter(range(1000))

    def interrupted(*args):
        if next(calls) == 250:
            raise KeyboardInterrupt
        return error(*args)

    monkeypatch.setattr(mnist, "error", interrupted)
    assert mnist.main(QUICK) == 130
    assert len(read_history("mnist")) == 1 and Path("out", "mnist", "model.pt").exists()


@pytest.mark.parametrize(
    "options",
    ["--epochs 0", "--lr nan", "--lr x", "--batch-size 1.5", "--hidden 5 -1", "--init ones",
     "--colour", "--out taken"],
)  # fmt: skip
def test_a_bad_option_gets_one_line(mnist, capsys, options):
    Path("taken").touch()
    with pytest.raises(SystemExit, match="2"):
        mnist.main(options.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert options.split()[0] in line or "taken" in line


def test_only_the_right_recipe_learns(mnist):
    ablation = importlib.import_module("mnist_ablation")
    assert ablation.main(["--epochs", "1"]) == 0
    good, *bad = (float(row["accuracy"]) for row in read_history("mnist_ablation"))
    assert len(bad) == 3 and good > 0.5 > max(bad)
    assert Path("out", "mnist_ablation", "ablation.png").exists()
