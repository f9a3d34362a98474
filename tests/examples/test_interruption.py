"""Ctrl-C during training keeps the results so far."""

import runpy
import sys
from pathlib import Path

import pytest

import tinygrad_edu as tg


@pytest.mark.parametrize(
    ("name", "options", "kept"),
    [
        ("oscillator", [], "oscillator.png"),
        ("char_gpt", ["--length", "2"], "interrupted.pt"),
        ("mnist_cnn", [], "interrupted.pt"),
    ],
)
def test_an_interrupted_example_writes_its_results(name, options, kept, monkeypatch, tmp_path):
    def interrupt(optimizer):
        raise KeyboardInterrupt

    digits = tg.utils.data.TensorDataset(tg.rand(8, 1, 28, 28), tg.arange(8))
    monkeypatch.setattr(tg.vision.datasets, "MNIST", lambda *args, **kwargs: digits)
    monkeypatch.setattr(tg.optim.Optimizer, "step", interrupt)
    script = str(Path(__file__).parents[2] / "examples" / f"{name}.py")
    monkeypatch.setattr(sys, "argv", [script, "--out", str(tmp_path), *options])
    runpy.run_path(script, run_name="__main__")
    assert (tmp_path / kept).stat().st_size > 1000 and not (tmp_path / "model.pt").exists()
