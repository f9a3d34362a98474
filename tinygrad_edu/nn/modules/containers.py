"""Modules that hold other modules, or parameters, as a list or a dict does."""

import itertools
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Self

from ...tensors.tensor import Tensor
from ..parameter import Parameter
from .members import MODULES, PARAMETERS, Members
from .module import Module


class _Listing(Module):
    """Members under the names "0", "1", ..., with the methods of a list."""

    _holds = MODULES
    _not_overridable = ("_get_item_by_idx", "_get_abs_string_index")

    def __init__(self, members: Iterable[Any] | None = None) -> None:
        super().__init__()
        if members is not None:
            self += members

    def _items(self) -> Members:
        return Members(self, self._holds)

    def _put(self, name: str, member: Any) -> None:
        self.add_module(name, member)

    def _refill(self, members: list[Any]) -> None:
        self._items().clear()
        self._items().update((str(number), member) for number, member in enumerate(members))

    def append(self, member: Any) -> Self:
        """Add one member at the end."""
        number = len(self)
        while str(number) in self._items():
            number += 1
        self._put(str(number), member)
        return self

    def extend(self, members: Iterable[Any]) -> Self:
        """Add several members at the end."""
        for member in list(members):
            self.append(member)
        return self

    def __iadd__(self, members: Iterable[Any]) -> Self:
        return self.extend(members)

    def insert(self, index: int, member: Any) -> Self:
        """Add a member before position `index`."""
        _Listing.append(self, member)  # refuses a bad member before anything has changed
        members = list(self._items().values())
        members.insert(index, members.pop())
        self._refill(members)
        return self

    def __len__(self) -> int:
        return len(self._items())

    def __iter__(self) -> Iterator[Any]:
        return map(vars(self).__getitem__, self._names[self._holds])

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self._items().values())[index])
        return self._items()[list(self._items())[index]]

    def __setitem__(self, index: int, member: Any) -> None:
        self._put(list(self._items())[index], member)

    def __delitem__(self, index: int | slice) -> None:
        members = list(self._items().values())
        del members[index]
        self._refill(members)


class Sequential(_Listing):
    """Modules that run in turn, each on the output of the last. An OrderedDict names them.

    >>> nn.Sequential(nn.Linear(4, 2), nn.Sigmoid())(tg.ones(3, 4)).shape
    torch.Size([3, 2])
    """

    def __init__(self, *modules: Any) -> None:
        super().__init__()
        is_named = len(modules) == 1 and isinstance(modules[0], Mapping)
        for name, module in modules[0].items() if is_named else enumerate(modules):
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(OrderedDict(list(self._modules.items())[index]))
        return super().__getitem__(index)


class ModuleList(_Listing):
    """A list of modules whose parameters count as its owner's."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__(modules)

    def extend(self, members: Iterable[Any]) -> Self:
        """Add several modules at the end."""
        for module in list(members):
            super().append(module)  # as in PyTorch, past any override
        return self

    def _child_lines(self) -> list[str]:
        lines, start = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            label = f"({start}):" if count == 1 else f"({start}-{start + count - 1}): {count} x"
            lines.append(f"{label} {text}")
            start += count
        return lines


class ParameterList(_Listing):
    """A list of parameters that count as its owner's. A plain tensor becomes a Parameter."""

    _holds = PARAMETERS

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        super().__init__(values)

    def _put(self, name: str, member: Any) -> None:
        parameter = member if isinstance(member, Parameter) else Parameter(member)
        self.register_parameter(name, parameter)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def extra_repr(self) -> str:
        return "\n".join(
            f"({i}): Parameter containing: [{p.dtype} of size {'x'.join(map(str, p.shape))}]"
            for i, p in enumerate(self)
        )


class ModuleDict(Module):
    """A dict of modules whose parameters count as its owner's."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def update(self, modules: Any) -> None:
        """Add the modules of a dict, or of (name, module) pairs."""
        for name, module in dict(modules).items():
            self[name] = module

    def __setitem__(self, key: str, module: Module) -> None:
        if hasattr(ModuleDict, key):
            raise KeyError(f"{key!r} cannot name a member: it is one of ModuleDict's methods")
        self.add_module(key, module)

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __delitem__(self, key: str) -> None:
        delattr(self, key)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def keys(self) -> KeysView[str]:
        """The names."""
        return self._modules.keys()

    def values(self) -> ValuesView[Any]:
        """The modules."""
        return self._modules.values()

    def items(self) -> ItemsView[str, Any]:
        """The (name, module) pairs."""
        return self._modules.items()
