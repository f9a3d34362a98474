"""Module: a function with parameters, which may contain other modules."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from ...core import dtypes
from ...core.grad_mode import no_grad
from ...core.misuse import refuse_override
from ...tensors.factories import empty
from ...tensors.gradients import RemovableHandle, clear_grads
from ...tensors.tensor import Tensor
from ..parameter import Parameter
from .members import BUFFERS, MODULES, PARAMETERS, Members, Names, forgot_init, hide_members
from .mistakes import warn_of_plain_lists
from .state import Stateful


class Module(Stateful):
    """The base of every layer and model. Assign parameters and modules in `__init__`, and compute
    in `forward`.

    >>> class Scale(nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.factor = nn.Parameter(tg.tensor(2.0))
    ...
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> [name for name, _ in Scale().named_parameters()]
    ['factor']
    """

    _shown = ""  # how a built-in layer prints its settings, as a format string on `m`
    _is_child = False  # whether some module has registered it
    # What PyTorch would look for in a subclass, and nothing here does. Defining one is an error.
    _not_overridable: tuple[str, ...] = ("_call_impl", "call_super_init")

    def __init__(self) -> None:
        self.training = True
        self._names: tuple[Names, ...] = ({}, {}, {})  # of the parameters, buffers and modules
        self._unsaved_buffers: set[str] = set()
        self._forward_pre_hooks: dict[object, Callable[..., Any]] = {}
        self._forward_hooks: dict[object, Callable[..., Any]] = {}

    # Calling

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The computation. Call the module itself, and not this, so that its hooks run."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """What `module(x)` runs: `forward`, between any hooks."""
        if not self._forward_pre_hooks and not self._forward_hooks:
            return self.forward(*args, **kwargs)
        for hook in list(self._forward_pre_hooks.values()):
            changed = hook(self, args)
            if changed is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        output = self.forward(*args, **kwargs)
        for hook in list(self._forward_hooks.values()):
            changed = hook(self, args, output)
            if changed is not None:
                output = changed
        return output

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, args)` before each forward. It may return other arguments."""
        return RemovableHandle(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, args, output)` after each forward. It may return another output."""
        return RemovableHandle(self._forward_hooks, hook)

    # Registering members

    @property
    def _parameters(self) -> Members:
        return Members(self, PARAMETERS)

    @property
    def _buffers(self) -> Members:
        return Members(self, BUFFERS)

    @property
    def _modules(self) -> Members:
        return Members(self, MODULES)

    def __setattr__(self, name: str, value: Any) -> None:
        parameters, buffers, modules = vars(self).get("_names", ((), (), ()))
        if isinstance(value, Parameter) or name in parameters:
            self.register_parameter(name, value)
        elif isinstance(value, Module) or name in modules:
            Module.add_module(self, name, value)  # as in PyTorch, past any override
        elif name in buffers:
            self.register_buffer(name, value, persistent=name not in self._unsaved_buffers)
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        for names in self._names:
            names.pop(name, None)

    def __getattr__(self, name: str) -> Any:
        """Runs when an attribute is not found, or when a subclass's `__getattr__` asks."""
        if "_names" not in vars(self):
            raise forgot_init(self)
        return object.__getattribute__(self, name)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter, as assigning one does."""
        _check_member(name, param, Parameter)
        self._parameters[name] = param

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that is part of the module's state but is not learned."""
        if name in self._parameters or name in self._modules:
            raise KeyError(f"{name!r} is already a parameter or a module. Delete that first")
        _check_member(name, tensor, Tensor)
        self._buffers[name] = tensor
        if persistent:
            self._unsaved_buffers.discard(name)
        else:
            self._unsaved_buffers.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a child module, as assigning one does."""
        _check_member(name, module, Module)
        self._modules[name] = module
        if module is not None:
            vars(module)["_is_child"] = True

    # Listing members

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first, with dotted names. Skips those in `memo`."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.present():
            yield from child.named_modules(memo, _join(prefix, name), remove_duplicate)

    def _named_members(
        self,
        get_members_fn: Callable[[Module], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[Any]:
        owners: Iterable[tuple[str, Module]] = [(prefix, self)]
        if recurse:
            owners = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate)
        seen = set()
        for path, module in owners:
            for name, member in get_members_fn(module):
                if member is None or (remove_duplicate and id(member) in seen):
                    continue
                seen.add(id(member))
                yield _join(path, name), member

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter with its dotted name. One that is shared comes once."""
        return self._named_members(
            lambda m: m._parameters.items(), prefix, recurse, remove_duplicate
        )

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Each buffer with its dotted name."""
        return self._named_members(lambda m: m._buffers.items(), prefix, recurse, remove_duplicate)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Each module directly below this one, with its name."""
        return self._named_members(lambda m: m._modules.items(), recurse=False)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Each parameter, for an optimiser."""
        if recurse:
            warn_of_plain_lists(self)
        return (member for _, member in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Each buffer."""
        return (member for _, member in self.named_buffers(recurse=recurse))

    def children(self) -> Iterator[Module]:
        """Each module directly below this one."""
        return (member for _, member in self.named_children())

    def modules(self) -> Iterator[Module]:
        """This module and all below it."""
        return (member for _, member in self.named_modules())

    # Changing every member

    def apply(self, fn: Callable[[Module], Any]) -> Self:
        """Call `fn` on every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Switch to training, where dropout drops and batch norm uses the batch."""
        if not isinstance(mode, bool):
            raise ValueError(f"train takes True or False, not {mode!r}. It runs no training itself")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Switch to evaluation: `train(False)`."""
        return self.train(False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear every parameter's gradient."""
        clear_grads(self.parameters(), set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Put `fn` of each tensor in its place. A parameter stays the same object, which an
        optimiser may hold."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        with no_grad():
            for _, parameter in self._parameters.present():
                grad = parameter.grad
                parameter.data = fn(parameter)
                if grad is not None:
                    parameter.grad = fn(grad)
        for name, buffer in self._buffers.present():
            self._buffers[name] = fn(buffer)
        return self

    def to(self, *targets: Any, **options: Any) -> Self:
        """Convert the float parameters and buffers, in place, as `Tensor.to` would."""
        if not empty(0).to(*targets, **options).is_floating_point():
            raise TypeError("a module can be converted only to a float dtype")
        return self._apply(lambda x: x.to(*targets, **options) if x.is_floating_point() else x)

    def cpu(self) -> Self:
        """This module: there is no other device."""
        return Module.to(self, "cpu")

    def cuda(self, device: Any = None) -> Self:
        """Raises: there is no GPU."""
        return Module.to(self, "cuda")

    def float(self) -> Self:
        """`to(float32)`"""
        return Module.to(self, dtypes.float32)

    def double(self) -> Self:
        """`to(float64)`"""
        return Module.to(self, dtypes.float64)

    # Subclassing and copying

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for base in cls.__mro__:
            for name in vars(base).get("_not_overridable", ()):
                refuse_override(cls, name, "Do its work in __init__ or forward.")
        if cls.__getattr__ is not Module.__getattr__:
            hide_members(cls)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    # Showing

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """The settings to show between the brackets when the module is printed."""
        return self._shown.format(m=self)

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        lines = [self.extra_repr(), *self._child_lines()]
        inside = "\n".join(line for line in lines if line)
        if self._modules or "\n" in inside:
            inside = f"\n{textwrap.indent(inside, '  ')}\n"
        return f"{self._get_name()}({inside})"


def _check_member(name: str, value: Any, kind: type) -> None:
    if value is not None and not isinstance(value, kind):
        problem = f"{name!r} must be a {kind.__name__} or None, not a {type(value).__name__}"
        if type(value) is list:
            problem += ". For a list of layers, write Sequential(*layers)"
        raise TypeError(problem)
    if not name or "." in name or hasattr(Module, name):
        raise KeyError(f"{name!r} cannot name a member: it is empty, has a dot or is taken")


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
