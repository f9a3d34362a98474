import runpy
import sys
from pathlib import Path

import pytest

import tinygrad_edu as tg

SCRIPT = str(Path(__file__).parents[2] / "examples" / "oscillator.py")


def run(monkeypatch, *options):
    monkeypatch.setattr(sys, "argv", [SCRIPT, *options])
    runpy.run_path(SCRIPT, run_name="__main__")


def test_the_exact_solution_has_no_loss():
    example = runpy.run_path(SCRIPT)
    t = tg.linspace(0, 1, 20, dtype=tg.float64).requires_grad_()
    assert example["physics_loss"](example["exact"], t) < 1e-20
    assert example["physics_loss"](lambda t: tg.cos(20 * t), t) > 1e-2


def test_it_learns_the_motion_and_draws_it(monkeypatch, tmp_path, capsys):
    run(monkeypatch, "--steps", "800", "--out", str(tmp_path))
    assert float(capsys.readouterr().out.split()[2].rstrip(";")) < 0.02
    assert (tmp_path / "oscillator.png").read_bytes().startswith(b"\x89PNG")


def test_a_bad_option_gets_one_line(monkeypatch):
    with pytest.raises(SystemExit, match="--steps must be at least 1"):
        run(monkeypatch, "--steps", "0")
