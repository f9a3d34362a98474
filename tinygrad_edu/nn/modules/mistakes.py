"""Noticing layers that a model holds but cannot see."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Protocol

from ...core.mistakes import warn
from ..parameter import Parameter

_PLAIN = {list, tuple, set, dict}
_FIRST_FEW = 8  # a long list is data, and is not worth searching


class Model(Protocol):
    def modules(self) -> Iterator[Any]: ...
    def named_parameters(self) -> Iterator[tuple[str, Parameter]]: ...


def warn_of_plain_lists(model: Model) -> None:
    for module in model.modules():
        for name, value in vars(module).items():
            if type(value) in _PLAIN and value and name != "_names":
                for item in _items(value):
                    if _is_lost(item, model):
                        _warn(f"{type(module).__name__}.{name}", value, item)
                        break


def _warn(attribute: str, container: Any, lost: Any) -> None:
    if isinstance(lost, Parameter):
        fix = "ParameterList"
    elif isinstance(container, dict):
        fix = "ModuleDict"
    else:
        fix = "ModuleList"
    warn(
        f"{attribute} is a plain {type(container).__name__}, so what it holds is neither trained "
        f"nor saved. Use nn.{fix}(...)."
    )


def _items(container: Any, depth: int = 2) -> list[Any]:
    """The first few items, and those of the containers among them."""
    items = list(islice(container.values() if type(container) is dict else container, _FIRST_FEW))
    nested = [item for item in items if type(item) in _PLAIN and depth > 1]
    return items + [inner for item in nested for inner in _items(item, depth - 1)]


def _is_lost(item: Any, model: Model) -> bool:
    """Whether `item` has parameters to train that `model` does not know of."""
    if isinstance(item, Parameter):
        trained = [item]
    elif getattr(item, "_is_child", True) or any(module is model for module in item.modules()):
        return False  # it is no module, or it has an owner, or it is the model's own owner
    else:
        trained = [p for _, p in item.named_parameters()]
    known = {p for _, p in model.named_parameters()}
    return any(p.requires_grad and p not in known for p in trained)
