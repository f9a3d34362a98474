import ast
import doctest
import importlib
import importlib.util
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import tinygrad_edu as tg

MODULES = [m.name for m in pkgutil.walk_packages(tg.__path__, "tinygrad_edu.")]
MODULES = [name for name in MODULES if not name.endswith("__main__")]
LAYERS = [
    {"kernels"},
    {"core"},
    {"ops"},
    {"tensors"},
    {"autograd", "hardware"},
    {"nn", "optim", "distributions"},
    {"utils"},
    {"vision"},
    {"serialization"},
    {"explain"},
    {"runner"},
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}


def imported_names(module):
    for node in ast.walk(ast.parse(Path(module.__file__).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            source = importlib.util.resolve_name(relative, module.__package__)
            yield from (f"{source}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("name", MODULES)
def test_a_folder_imports_only_from_those_above_it(name):
    own = name.split(".")[1]
    for imported in imported_names(importlib.import_module(name)):
        package, folder, *_ = [*imported.split("."), None]
        if package == "tinygrad_edu" and folder != own:
            assert LEVEL[folder] < LEVEL[own], f"{name} imports {imported}"


def test_docstring_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"tg": tg, "nn": tg.nn, "F": tg.nn.functional}
    results = [doctest.testmod(importlib.import_module(m), extraglobs=names) for m in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_import_needs_numpy_alone():
    code = (
        "import sys, numpy.random; before = set(sys.modules); import tinygrad_edu;"
        "print({name.split('.')[0] for name in set(sys.modules) - before} "
        "- sys.stdlib_module_names - {'numpy'})"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == "{'tinygrad_edu'}"
