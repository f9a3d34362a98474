"""Whether large jobs are compiled, or run on NumPy alone. The results are the same."""

import functools
import importlib
import os

MODES = ("on", "off", "always")
mode = "on"
stand_ins: list[object] = []  # whoever has stand-ins about that must meet even tiny formulas whole


def set_compiler(new_mode: str, /) -> None:
    """Choose how products and formulas run. The variable `TINYGRAD_EDU_COMPILER` does the same.

    "on", the default, compiles large jobs if llvmlite is installed. "off" leaves everything to
    NumPy. "always" compiles tiny jobs too, which is slower, and meant for testing the compiler.
    """
    global mode
    if new_mode not in MODES:
        raise ValueError(
            f"set_compiler and TINYGRAD_EDU_COMPILER take one of {MODES}, not {new_mode!r}"
        )
    mode = new_mode


def compiler_is_on() -> bool:
    """Whether large jobs are compiled: llvmlite is installed, works here, and is not turned off."""
    return mode != "off" and _compiler_works()


@functools.cache
def _compiler_works() -> bool:
    from .compiler.interrupts import ctrl_c_waits

    try:
        with ctrl_c_waits():
            importlib.import_module(".compiler.pool", __package__)  # which compiles its own loops
    except (ImportError, OSError, RuntimeError, AttributeError):  # absent, forbidden, or too old
        return False
    return True


set_compiler(os.environ.get("TINYGRAD_EDU_COMPILER") or "on")
