"""Looking inside a model while it runs, and leaving no trace."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any

from ..nn import Module
from ..tensors.generator import get_rng_state, set_rng_state
from ..tensors.tensor import Tensor
from .text import printable


def layer_names(model: Module) -> dict[Module, str]:
    """Such as "encoder.0 (Linear)"."""
    names = {module: f"{path} ({type(module).__name__})" for path, module in model.named_modules()}
    names[model] = type(model).__name__
    return {module: printable(name) for module, name in names.items()}


@contextlib.contextmanager
def following(
    model: Module, on_output: Callable[[Module, Any], None] | None = None
) -> Iterator[list[Module]]:
    """Give a list that always holds the modules that are running, outermost first."""
    running: list[Module] = []

    def leave(module: Module, args: Any, output: Any) -> None:
        if on_output:
            on_output(module, output)
        del running[running.index(module) :]  # with any that an exception left behind

    with contextlib.ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module.register_forward_pre_hook(lambda m, args: running.append(m)))
            hooks.enter_context(module.register_forward_hook(leave))
        yield running


@contextlib.contextmanager
def rehearsal(model: Module) -> Iterator[None]:
    """Run on copies of the tensors. Afterwards, put back every attribute and the random state."""
    with contextlib.ExitStack() as undo:
        undo.callback(set_rng_state, get_rng_state())
        for module in model.modules():
            names = {"_names": module._names, "_unsaved_buffers": module._unsaved_buffers}
            undo.callback(_restore, module, vars(module) | copy.deepcopy(names))
            for tensor in vars(module).values():
                if isinstance(tensor, Tensor):
                    saved = tensor._array, tensor._node, tensor._base
                    undo.callback(_restore_tensor, tensor, *saved)
                    tensor._array, tensor._base = tensor._array.copy(), None
        yield


def _restore(module: Module, attributes: dict[str, Any]) -> None:
    vars(module).clear()
    vars(module).update(attributes)


def _restore_tensor(tensor: Tensor, *saved: Any) -> None:
    tensor._array, tensor._node, tensor._base = saved


def tensors_in(value: Any) -> list[Tensor]:
    """The tensors in any nesting of tuples, lists and dicts."""
    if isinstance(value, (tuple, list, dict)):
        parts = value.values() if isinstance(value, dict) else value
        return [tensor for part in parts for tensor in tensors_in(part)]
    return [value] if isinstance(value, Tensor) else []


def call(model: Module, x: Any) -> Any:
    """A tuple holds several arguments. They are copied, since a layer may work in place."""
    args = x if isinstance(x, tuple) else (x,)
    if args and all(isinstance(arg, int) for arg in args):
        raise TypeError(f"pass an input, such as zeros{args}, and not its shape")
    return model(*[_copy(arg) if isinstance(arg, Tensor) else arg for arg in args])


def _copy(x: Tensor) -> Tensor:
    """A leaf stays in the graph, since a loss may take a derivative with respect to it."""
    return (x if x.is_leaf else x.detach()).clone()
