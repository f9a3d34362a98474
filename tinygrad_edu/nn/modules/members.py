"""A module's parameters, buffers and children. They are ordinary attributes, so that reading one
costs nothing extra. The module notes only which attributes they are, and in what order."""

from collections.abc import Iterator, MutableMapping
from typing import Any, TypeAlias

# `module._names` holds the names of each kind of member, in this order. Pickled models contain it.
PARAMETERS, BUFFERS, MODULES = range(3)
Names: TypeAlias = dict[str, None]  # a set that keeps its order


def forgot_init(module: object) -> AttributeError:
    name = type(module).__name__
    return AttributeError(f"{name}.__init__ must call super().__init__() before anything else")


def hide_members(subclass: Any) -> None:
    """In PyTorch a member is no attribute, so a subclass's `__getattr__` is asked for it. To the
    same end, make the ordinary search in this subclass miss its members."""
    search = subclass.__getattribute__

    def __getattribute__(module: object, name: str) -> Any:
        if any(name in names for names in search(module, "__dict__").get("_names", ())):
            raise AttributeError(name)
        return search(module, name)

    subclass.__getattribute__ = __getattribute__


class Members(MutableMapping[str, Any]):
    """One kind of member, as a dict that reads and writes the module's attributes."""

    def __init__(self, module: object, kind: int) -> None:
        self.attributes = vars(module)
        if "_names" not in self.attributes:
            raise forgot_init(module)
        self.names: Names = self.attributes["_names"][kind]

    def __getitem__(self, name: str) -> Any:
        if name not in self.names:
            raise KeyError(name)
        return self.attributes[name]

    def __setitem__(self, name: str, member: Any) -> None:
        for names in self.attributes["_names"]:
            if names is not self.names:  # a name belongs to one kind only
                names.pop(name, None)
        self.names[name] = None
        self.attributes[name] = member

    def __delitem__(self, name: str) -> None:
        del self.names[name], self.attributes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return repr(dict(self))

    def present(self) -> list[tuple[str, Any]]:
        """The names and members, without those that are None."""
        attributes = self.attributes
        return [(name, attributes[name]) for name in self.names if attributes[name] is not None]
