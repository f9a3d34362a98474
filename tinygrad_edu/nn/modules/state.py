"""A module's state dict: saving it, and loading all of it or none."""

import contextlib
import copy
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...tensors.tensor import Tensor
from .members import BUFFERS, MODULES, PARAMETERS, Members

EXTRA_STATE = "_extra_state"  # the key for what `get_extra_state` returns


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        missing, unexpected = self
        return f"IncompatibleKeys(missing_keys={missing}, unexpected_keys={unexpected})"


class Stateful:
    """The part of Module that saves and loads. Each module handles its own tensors, in methods
    that have PyTorch's names and arguments, since subclasses override them."""

    _version = 1  # saved beside the state, so that a subclass can tell an older layout of its own
    _unsaved_buffers: set[str]

    def state_dict(
        self, *, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """Every parameter and buffer by name, on the module's own memory."""
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        if hasattr(destination, "_metadata"):
            destination._metadata[prefix.removesuffix(".")] = {"version": self._version}
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in Members(self, MODULES).present():
            child.state_dict(
                destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars
            )
        state: dict[str, Any] = destination
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True
    ) -> IncompatibleKeys:
        """Copy a `state_dict` in. If anything does not fit, list it all and change nothing."""
        if not isinstance(state_dict, Mapping):
            raise TypeError(
                f"load_state_dict takes a dict of tensors, not a {type(state_dict).__name__}"
            )
        versions = getattr(state_dict, "_metadata", {})
        keys = IncompatibleKeys([], [])
        problems: list[str] = []

        def load(module: Stateful, given: Mapping[str, Any], prefix: str) -> None:
            own = {key: value for key, value in given.items() if key.startswith(prefix)}
            version = versions.get(prefix.removesuffix("."), {})
            module._load_from_state_dict(own, prefix, version, True, *keys, problems)
            for name, child in Members(module, MODULES).present():
                load(child, own, f"{prefix}{name}.")

        with _undone_on_error(self):
            load(self, {str(key): value for key, value in state_dict.items()}, "")
            if strict:
                problems += [f"missing key {key!r}" for key in keys.missing_keys]
                problems += [f"unexpected key {key!r}" for key in keys.unexpected_keys]
            if problems:
                listed = "".join(f"\n  {problem}" for problem in problems)
                raise RuntimeError(
                    f"cannot load this state dict into {type(self).__name__}:{listed}"
                )
        return keys

    def get_extra_state(self) -> Any:
        """Define this to save something that is neither a parameter nor a buffer."""
        raise NotImplementedError(f"{type(self).__name__} has no get_extra_state method")

    def set_extra_state(self, state: Any) -> None:
        """Define this to load what `get_extra_state` saved."""
        raise NotImplementedError(f"{type(self).__name__} has no set_extra_state method")

    def _saved_tensors(self) -> dict[str, Tensor]:
        buffers = Members(self, BUFFERS).present()
        saved = [(name, buffer) for name, buffer in buffers if name not in self._unsaved_buffers]
        return dict(Members(self, PARAMETERS).present() + saved)

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        for name, tensor in self._saved_tensors().items():
            destination[prefix + name] = tensor if keep_vars else tensor.detach()
        if type(self).get_extra_state is not Stateful.get_extra_state:
            destination[prefix + EXTRA_STATE] = self.get_extra_state()

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Load this module's own state, and add whatever does not fit to the three lists."""
        wanted = []
        for name, tensor in self._saved_tensors().items():
            key = prefix + name
            wanted.append(key)
            if key in state_dict:
                if problem := _misfit(key, tensor, state_dict[key]):
                    error_msgs.append(problem)
                else:
                    tensor.detach().copy_(state_dict[key].detach().reshape(tensor.shape))
        if type(self).set_extra_state is not Stateful.set_extra_state:
            wanted.append(prefix + EXTRA_STATE)
            if prefix + EXTRA_STATE in state_dict:
                self.set_extra_state(state_dict[prefix + EXTRA_STATE])
        if strict:
            below = tuple(f"{prefix}{name}." for name in Members(self, MODULES))
            given = [k for k in state_dict if k.startswith(prefix) and not k.startswith(below)]
            missing_keys += [key for key in wanted if key not in state_dict]
            unexpected_keys += [key for key in given if key not in wanted]


def _misfit(key: str, own: Tensor, given: Any) -> str | None:
    if not isinstance(given, Tensor):
        return f"{key!r} holds a {type(given).__name__}, not a tensor"
    is_old_scalar = own.ndim == 0 and given.shape == (1,)  # as early PyTorch saved one number
    if given.shape != own.shape and not is_old_scalar:
        return (
            f"size mismatch for {key!r}: {tuple(given.shape)} in the state dict, "
            f"{tuple(own.shape)} in the model"
        )
    return None


@contextlib.contextmanager
def _undone_on_error(model: Stateful) -> Iterator[None]:
    """Whether a state fits shows only while it loads, since a subclass may rewrite it on the way.
    So keep each module's attributes and each tensor's values, to put back."""
    with contextlib.ExitStack() as undo:
        modules = [model]
        for module in modules:
            children = [child for _, child in Members(module, MODULES).present()]
            modules += [child for child in children if child not in modules]
            attributes = vars(module) | {"_names": copy.deepcopy(vars(module)["_names"])}
            undo.callback(object.__setattr__, module, "__dict__", attributes)
            for tensor in module._saved_tensors().values():
                undo.callback(_put_back, tensor, tensor.detach(), tensor.detach().clone())
        yield
        undo.pop_all()


def _put_back(tensor: Tensor, memory: Tensor, values: Tensor) -> None:
    tensor.data = memory
    if not memory.equal(values):
        memory.copy_(values)
