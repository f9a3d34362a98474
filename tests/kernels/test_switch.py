import importlib.util
import os
import subprocess
import sys

import pytest

from tinygrad_edu.kernels import switch

needs_llvmlite = pytest.mark.skipif(not importlib.util.find_spec("llvmlite"), reason="no llvmlite")


def multiply(size, first="", mode=""):
    """In a new process: the product, whether it was compiled, and what the user is told."""
    code = f"""
import sys, numpy as np
{first}
from tinygrad_edu.kernels import contract, switch
x = np.ones(({size}, {size}), np.float32)
print(contract("ij,jk->ik", x, x).min(), "tinygrad_edu.kernels.compiler.products" in sys.modules)
print(switch.compiler_is_on())
"""
    environment = os.environ | {"TINYGRAD_EDU_COMPILER": mode}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).split()


@needs_llvmlite
def test_only_large_jobs_are_compiled_unless_told_otherwise():
    assert multiply(200) == ["200.0", "True", "True"]
    assert multiply(20) == ["20.0", "False", "True"]
    assert multiply(20, mode="always") == ["20.0", "True", "True"]
    assert multiply(200, mode="off") == ["200.0", "False", "False"]


@pytest.mark.parametrize(
    "fault",
    [
        "sys.modules['llvmlite'] = None",
        pytest.param(
            "import os, llvmlite.binding as b; b.check_jit_execution = lambda: os.close(-1)",
            marks=needs_llvmlite,
        ),
        pytest.param(
            "import llvmlite.binding as b; b.get_process_triple = lambda: 'riscv64-linux-gnu'",
            marks=needs_llvmlite,
        ),
    ],
)
def test_numpy_does_the_work_where_the_compiler_cannot(fault):
    assert multiply(200, first=fault) == ["200.0", "False", "False"]


def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="'off', 'always'\\), not False"):
        switch.set_compiler(False)
