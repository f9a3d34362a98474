"""The benchmarks' programs still run. Nothing is timed here."""

import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "examples" / "benchmarks"


@pytest.mark.skipif(sys.platform == "win32", reason="they need Linux or macOS")
@pytest.mark.parametrize("script", ["run.py", "per_op.py"])
def test_it_starts(script):
    command = [sys.executable, FOLDER / script, "--help"]
    assert "--rounds" in subprocess.check_output(command, encoding="utf-8", errors="replace")
