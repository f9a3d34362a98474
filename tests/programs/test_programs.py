"""The scripts beside this file are ordinary PyTorch. Each must print the same under both."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from reference import import_torch

SCRIPTS = ["mlp.py", "cnn.py", "lstm.py", "gan.py", "gpt.py"]


@pytest.mark.parametrize("name", SCRIPTS)
def test_losses_follow_pytorchs(name, capsys):
    script = str(Path(__file__).with_name(name))
    command = [sys.executable, "-W", "error", "-m", "tinygrad_edu", "run", script]
    ours = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (ours.returncode, ours.stderr) == (0, "")

    import_torch()
    runpy.run_path(script)
    expected = [float(number) for number in capsys.readouterr().out.split()]
    assert len(expected) >= 12
    assert [float(number) for number in ours.stdout.split()] == pytest.approx(expected, rel=1e-4)
