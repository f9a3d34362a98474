"""`python -m tinygrad_edu run script.py [args]`: as `python script.py [args]`, with this library
as `torch` and `torchvision`."""

import builtins
import importlib
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType

from ..core.mistakes import PACKAGE
from ..tensors.tensor import Tensor
from . import finder, names
from .versions import VERSIONS, Installed, Version

USAGE = f"""usage: python -m {PACKAGE} run script.py [args]

Runs a PyTorch script as it is, with this library in place of torch and torchvision."""


def main(arguments: list[str]) -> int:
    if arguments[:1] != ["run"] or len(arguments) < 2 or arguments[1].startswith("-"):
        asked = "-h" in arguments or "--help" in arguments
        print(USAGE, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    path = os.path.abspath(arguments[1])
    loader = SourceFileLoader("__main__", path)
    try:
        source = loader.get_data(path)
    except OSError as error:
        print(f"{PACKAGE}: cannot open {path!r}: {error.strerror}", file=sys.stderr)
        return 2

    stand_in_for_pytorch()
    sys.argv = arguments[1:]
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    # runpy would take the module away at its last line, while threads and atexit still need it.
    script = sys.modules["__main__"] = ModuleType("__main__")
    vars(script).update(__file__=path, __loader__=loader, __builtins__=builtins)
    try:
        exec(compile(source, path, "exec"), vars(script))
    except SystemExit:
        raise
    except BaseException as error:
        _report(error)
        sys.excepthook = lambda *reported: None
        raise  # Python knows how to exit for each error: Ctrl-C, for one, ends with a signal
    return 0


def stand_in_for_pytorch() -> None:
    """From now on, `torch` and `torchvision` are this library."""
    roots = {"torch": PACKAGE, "torchvision": f"{PACKAGE}.vision"}
    for name, own_name in roots.items():
        vars(importlib.import_module(own_name))["__version__"] = Version(VERSIONS[name])
        sys.meta_path.insert(0, Installed(name))
    sys.meta_path.insert(0, finder.Finder(roots))
    for module in names.public_modules():
        # Python asks the finder about `import module.name` only if the module has a path.
        vars(module).setdefault("__path__", [])


def _report(error: BaseException) -> None:
    # Said here, because a `__getattr__` on Tensor would slow every attribute that it does have.
    if isinstance(error, AttributeError) and isinstance(error.obj, Tensor):
        error.add_note(names.lacks(f"Tensor.{error.name}"))
    trace = _without_runner(error.__traceback__)
    sys.excepthook(type(error), error.with_traceback(trace), trace)


def _without_runner(trace: TracebackType | None) -> TracebackType | None:
    """The traceback less the frames of this folder and of the import system."""
    kept, ours = [], (__file__, finder.__file__, names.__file__)
    while trace:
        file = trace.tb_frame.f_code.co_filename
        if file not in ours and not file.startswith("<frozen importlib"):
            kept.append(trace)
        trace = trace.tb_next
    relinked = None
    for entry in reversed(kept):
        entry.tb_next = relinked
        relinked = entry
    return relinked
