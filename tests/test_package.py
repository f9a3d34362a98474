import ast
import doctest
import graphlib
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
    {"replay"},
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


def imported_files(name):
    """The package's files that a file imports, at its top, for type checkers or in a function."""
    for imported in imported_names(importlib.import_module(name)):
        file = imported if imported in MODULES else imported.rpartition(".")[0]
        if file in ("tinygrad_edu", *MODULES):
            yield file


def test_no_files_import_each_other_in_a_cycle():
    imports = {name: set(imported_files(name)) for name in ("tinygrad_edu", *MODULES)}
    assert "tinygrad_edu.tensors.pointwise" in imports["tinygrad_edu.tensors.tensor"]
    graphlib.TopologicalSorter(imports).prepare()  # raises, and lists the files of a cycle


def test_tensor_has_two_ancestors():
    assert [kind.__name__ for kind in tg.Tensor.__mro__[1:-1]] == ["TensorBase", "Tracked"]


def test_import_installs_no_finder():
    code = (
        "import sys, numpy; before = sys.meta_path[:], sys.path_hooks[:]; import tinygrad_edu;"
        "print(before == (sys.meta_path, sys.path_hooks))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"


def test_a_star_import_gives_every_public_name_and_no_other():
    folders = {"core", "hardware", "kernels", "ops", "runner", "tensors"}
    public = {name for name in vars(tg) if not name.startswith("_")} - folders
    assert sorted(tg.__all__) == sorted(public)
    assert not public & {"np", "T", "TensorBase", "array_of"}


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
