"""From the text of a function to machine code in this process."""

import os
import threading
from collections.abc import Callable

import llvmlite.binding as llvm

from . import cpu, ir
from .interrupts import ctrl_c_waits

llvm.check_jit_execution()  # some systems forbid running code that a program wrote

_target = llvm.Target.from_triple(cpu.TRIPLE)
_machine = _target.create_target_machine(cpu=cpu.NAME, features=cpu.FEATURES, opt=2, jit=True)
_modules = [llvm.parse_assembly("")]  # all are kept, since the engine points into them
_engine = llvm.create_mcjit_compiler(_modules[0], _machine)

_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit half a compilation
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def build(body: Callable[..., object], arity: int) -> int:
    """Compile the function of `arity` integers that `body` writes, and return its address.
    The code is never freed. Build what `body` calls first: it must not call `build` itself."""
    with _lock, ctrl_c_waits():
        name, text = ir.function(body, arity)
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = _machine.triple, str(_machine.target_data)
        module.verify()
        _tidy(module)
        _modules.append(module)
        _engine.add_module(module)
        _engine.finalize_object()
        return int(_engine.get_function_address(name))


def _tidy(module: llvm.ModuleRef) -> None:
    """Kernels are written as they should run, so LLVM's slow optimisations are not needed."""
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()  # puts variables in registers
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()  # tests a loop's condition at its end
    passes.run(module, llvm.create_pass_builder(_machine, llvm.create_pipeline_tuning_options(1)))
