"""Check that tinygrad_edu works away from a developer's setup. See docs/development.md.

Each check installs into a new virtual environment, in a temporary folder.
"""

import argparse
import contextlib
import inspect
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYODIDE = "pyodide@314.0.7"
PYODIDE_NUMPY = "--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14", "numpy==2.6.0"
FOR_KERNELS = "llvmlite", "pytest", "hypothesis"
# QEMU is slow, so it gets only the tests of compiled code, with one seed for each random test.
LATER_SEEDS = [f"float{bits}-{seed}]" for bits in (32, 64) for seed in range(1, 6)]
LATER_SEEDS += [f"formulas[always-{first}]" for first in (40, 80, 120)]
MANY_PRODUCTS = ["several_threads", "forked", "never_lost"]
FOR_QEMU = " and not ".join(["(always or compiled or idle)", *LATER_SEEDS, *MANY_PRODUCTS])


def python():
    """The Python of the environment, which lies beside the folder that a check runs in."""
    return Path.cwd().parent / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, text=True, **options).stdout


def pip(*arguments):
    run(python(), "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)


def install(*requirements):
    pip("install", *requirements)
    run(python(), "-c", "import sys, numpy; print(sys.version, 'with NumPy', numpy.__version__)")


def build_wheel():
    pip("wheel", "--no-deps", "--wheel-dir=../wheels", ROOT)
    return next(Path("../wheels").glob("tinygrad_edu-*.whl")).resolve()


def run_tests():
    run(python(), "-m", "pytest", "-p", "no:cacheprovider", cwd=ROOT)


def run_example():
    run(python(), ROOT / "examples" / "mnist.py", env=os.environ | {"TQDM_DISABLE": "1"})
    history = Path("out/mnist/history.csv").read_text(encoding="utf-8")
    assert float(history.split(",")[-1]) > 0.8, "the network did not learn"
    assert Path("out/mnist/curves.png").exists()


def program(function):
    """The source of a program that calls `function`, for another Python to run."""
    return f"{inspect.getsource(function)}\n{function.__name__}()"


def train():
    """Train an MLP, a CNN and an LSTM, save and load them, and print their losses."""
    import json

    import tinygrad_edu as tg
    from tinygrad_edu import nn
    from tinygrad_edu.utils.data import DataLoader, TensorDataset
    from tinygrad_edu.vision.datasets import mnist_sample

    class Rows(nn.LSTM):
        def forward(self, images):
            return super().forward(images[:, 0, ::2])[0][:, -1]

    tg.manual_seed(0)
    digits = mnist_sample()
    chosen = tg.randperm(len(digits))[:1280]
    images, labels = digits.data[chosen, None] / 255, digits.targets[chosen]
    loader = DataLoader(TensorDataset(images, labels), batch_size=64, shuffle=True)
    networks = {
        "MLP": [nn.Flatten(), nn.Linear(784, 32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 10)],
        "CNN": [nn.Conv2d(1, 8, 5), nn.Tanh(), nn.MaxPool2d(4), nn.Flatten(), nn.Linear(288, 10)],
        "LSTM": [Rows(28, 32, batch_first=True), nn.Linear(32, 10)],
    }
    losses = {name: [] for name in networks}
    for name, layers in networks.items():
        model = nn.Sequential(*layers)
        optimizer = tg.optim.Adam(model.parameters(), lr=0.01)
        tg.save(model.state_dict(), "untrained.pt")
        untrained = model.eval()(images)
        model.train()
        for x, y in [*loader, *loader]:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            losses[name].append(loss.item())
        guesses = model.eval()(images).argmax(1)
        assert guesses.dtype == (guesses == labels).sum().dtype == tg.int64
        assert (guesses == labels).float().mean() > 0.5, f"the {name} did not learn"
        model.load_state_dict(tg.load("untrained.pt"))
        assert tg.equal(model(images), untrained)
    print(json.dumps(losses))


def explain_without_extras():
    """Reports print as text, and what needs an extra says how to install it."""
    import tinygrad_edu as tg
    from tinygrad_edu import explain, nn, vision

    model, x = nn.Sequential(nn.Linear(2, 2), nn.Sigmoid()), tg.randn(8, 2)
    with explain.record(model) as recording:
        model(x).sum().backward()
    diagnosis = explain.diagnose(model, nn.MSELoss(), x, tg.rand(8, 2))
    for report in recording.graph(), recording.trace(), explain.summary(model, x), diagnosis:
        assert "sigmoid" in str(report).lower()
    features = {
        "matplotlib": lambda: explain.plots.curves({"run": [(1, 0.5, 0.5)]}),
        "pygraphviz": lambda: recording.graph().save("graph.svg"),
        "pillow": lambda: vision.utils.save_image(x, "x.png"),
        "pooch": lambda: vision.datasets.MNIST("data", download=True),
        "safetensors": lambda: tg.save({"x": x}, "x.safetensors"),
    }
    for package, feature in features.items():
        try:
            feature()
        except ModuleNotFoundError as error:
            assert f"pip install {package}" in str(error), error
        else:
            raise AssertionError(f"{package} was not missed")


def oldest():
    run(python(), "-c", "import sys; assert sys.version_info[:2] == (3, 11), 'needs Python 3.11'")
    install(f"{ROOT}[test]", "numpy==2.0.0")
    run_tests()


def newest():
    install(f"{ROOT}[test]")
    run_tests()


def bare():
    install(ROOT)
    run(python(), "-c", program(train), stdout=subprocess.DEVNULL)
    run(python(), "-c", program(explain_without_extras))


def wheel():
    path = build_wheel()
    sample = "README.md", "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"
    with zipfile.ZipFile(path) as archive:
        for name in "py.typed", *(f"vision/datasets/sample/{name}" for name in sample):
            assert f"tinygrad_edu/{name}" in archive.namelist(), f"the wheel lacks {name}"
    install(f"{path}[all]")
    run_example()


def git():
    install(f"tinygrad_edu[all] @ git+{ROOT.as_uri().replace(':///', '://localhost/')}")
    run_example()


def pyodide():
    install(build_wheel())
    pip("download", "--only-binary=:all:", "--dest=../wheels", *PYODIDE_NUMPY, "threadpoolctl")
    run("npm", "install", "--silent", "--prefix=.", PYODIDE, shell=os.name == "nt")
    wheels = Path("../wheels").resolve().glob("*.whl")
    compare_losses(["node", ROOT / ".ci" / "pyodide.mjs", *wheels])


def compare_losses(command, **options):
    """Train here, and in the Python of `command`, which reads its program from standard input."""
    here, there = (
        json.loads(run(*each, input=program(train), stdout=subprocess.PIPE, **how))
        for each, how in [([python(), "-"], {}), (command, options)]
    )
    for name in here:
        pairs = list(zip(here[name], there[name], strict=True))
        print(f"{name}: {len(pairs)} losses, within {max(abs(a / b - 1) for a, b in pairs):.1e}")
        assert all(math.isclose(a, b, rel_tol=1e-4) for a, b in pairs)


def emulated(command, chosen="", **variables):
    """With the compiler on, test the kernels and train, in a Python that runs in an emulator."""
    env = os.environ | variables

    def python_says(*arguments, **options):  # through pipes, since Wine needs them
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        with subprocess.Popen([*command, *arguments], env=env, **pipes, **options) as process:
            process.stdin.close()
            while output := process.stdout.read1():
                os.write(1, output)
        assert process.returncode == 0, f"exit code {process.returncode}"

    python_says("-c", program(describe_compiler))
    python_says("-m", "pytest", "-p", "no:cacheprovider", "tests/kernels", "-k", chosen, cwd=ROOT)
    compare_losses([*command, "-"], stderr=subprocess.DEVNULL, env=env)


def describe_compiler():
    import tinygrad_edu as tg
    from tinygrad_edu.kernels.compiler import cpu

    assert tg.compiler_is_on()
    print(f"Compiling for {cpu.TRIPLE}, {cpu.NAME}, with vectors of {cpu.VECTOR_BYTES} bytes")


def under_qemu(qemu, executable):
    """A script that runs this Python in QEMU. It is also that Python's `sys.executable`, so that
    the processes which tests start are emulated too."""
    script = executable.with_name("emulated-python")
    command = shlex.join(map(str, [*qemu, "-0", script, executable]))
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n', encoding="utf-8")
    script.chmod(0o755)
    return [script]


def foreign_python(platform, version, *wheel_platforms):
    """The folders of another platform's Python, and of the packages for it."""
    home, packages = Path("../python").resolve(), Path("../packages").resolve()
    options = "--quiet", "--yes", f"--prefix={home}", f"--platform={platform}"
    run("micromamba", "create", *options, "--channel=conda-forge", f"python={version}")
    wheels = [f"--platform={name}" for name in wheel_platforms]
    wheels += [f"--python-version={version}", "--only-binary=:all:", "--no-compile"]
    install(path := build_wheel())
    pip("install", f"--target={packages}", *wheels, path, *FOR_KERNELS, "colorama")
    return home, packages


def windows():
    home, packages = foreign_python("win-64", "3.11", "win_amd64")  # later ones need a newer Wine
    wine = dict(WINEPREFIX=str(home.with_name("wine")), WINEDEBUG="-all")
    # Wine must set itself up with its own C runtime, and needs neither Mono nor Gecko.
    run("wine", "wineboot", env=os.environ | wine | dict(WINEDLLOVERRIDES="mscoree,mshtml="))
    wine |= dict(WINEDLLOVERRIDES="ucrtbase=n")  # NumPy needs the C runtime that Python brings
    emulated(["wine", home / "python.exe"], PYTHONPATH=f"Z:{packages}", **wine)


def arm():
    wheel_platforms = "manylinux_2_28_aarch64", "manylinux2014_aarch64"
    home, packages = foreign_python("linux-aarch64", "3.12", *wheel_platforms)
    qemu = "qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"
    libraries = dict(PYTHONPATH=str(packages), LD_LIBRARY_PATH=str(home / "lib"))
    emulated(under_qemu(qemu, home / "bin" / "python3.12"), FOR_QEMU, **libraries)


def avx2():
    install(build_wheel(), *FOR_KERNELS)
    # QEMU warns on stderr of each feature that it lacks, so those are left out.
    haswell = "Haswell-noTSX,-pcid,-x2apic,-tsc-deadline,-invpcid"
    command = under_qemu(["qemu-x86_64", "-cpu", haswell], python())
    # QEMU 7 reads the lanes that a masked load leaves out, and gets NumPy's own AVX2 code wrong.
    emulated(command, FOR_QEMU, WITHOUT_GUARD_PAGES="1", NPY_DISABLE_CPU_FEATURES="X86_V3")


def locale():
    install(f"{ROOT}[test]")
    os.environ.update(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    os.environ.update(PYTHONIOENCODING="cp1252")
    run_tests()
    for example in ROOT.glob("examples/*.py"):
        run(python(), example, "--help", stdout=subprocess.DEVNULL)


def main():
    functions = oldest, newest, bare, wheel, git, pyodide, locale, windows, arm, avx2
    checks = {f.__name__: f for f in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--python", default=sys.executable, help="the Python to use (this one)")
    args = parser.parse_args()
    for name in "CI", "DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND", "PYTHONPATH":
        os.environ.pop(name, None)  # without CI, the comparisons with PyTorch skip
    with tempfile.TemporaryDirectory() as folder:
        run(args.python, "-m", "venv", Path(folder, "venv"))
        Path(folder, "empty").mkdir()
        with contextlib.chdir(Path(folder, "empty")):
            checks[args.check]()
    print(f"{args.check}: passed")


if __name__ == "__main__":
    main()
