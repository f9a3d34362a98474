"""Each measurement runs in a Python process of its own."""

import os
import subprocess
import sys
from pathlib import Path

# Where these are set, they hold BLAS to an older CPU's code, or make every import compile afresh.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


def run_script(name, *arguments):
    """What a script in this folder prints."""
    command = [sys.executable, Path(__file__).with_name(name), *map(str, arguments)]
    variables = {key: value for key, value in os.environ.items() if key not in UNSET}
    return subprocess.check_output(command, env=variables, text=True)
