"""Reading a checkpoint's pickle without trusting it.

A pickle is a program for a stack machine, and Python's own machine lets it call any function and
claim any amount of memory. This one builds plain containers, and asks `Objects` for all else.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .instructions import Latin1, Source, instructions
from .limits import Unreadable, require
from .objects import Objects
from .python_values import ENCODE, Builder
from .storages import Storage, Storages, view
from .tensor_values import StorageClass


class _Arguments(tuple[Any, ...]):
    """A tuple that holds machinery, and so is only fit to be passed to a function."""


_MACHINERY = (Builder, Latin1, Storage, StorageClass, _Arguments)
_BARE_STORAGE = "it holds a bare storage or function. In PyTorch, save tensors and plain values"
_LITERALS = {
    "INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT", "UNICODE",
    "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "SHORT_BINBYTES", "BINBYTES", "BINBYTES8",
    "BYTEARRAY8",
}  # fmt: skip
_SINGLETONS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}
# How many values an instruction collects. None is all since the last mark.
_COLLECTS = {
    "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3, "APPEND": 1, "SETITEM": 2, "TUPLE": None, "LIST": None,
    "DICT": None, "FROZENSET": None, "APPENDS": None, "SETITEMS": None, "ADDITEMS": None,
}  # fmt: skip
_SIZED = (str, bytes, bytearray, list, tuple, dict)
_REPLACED = (np.dtype, np.random.SeedSequence)  # BUILD makes a new one of these


def unpickle(source: Source, storages: Storages, *, is_trusted: bool, encoding: str) -> Any:
    """Run the next pickle in `source`. `encoding` is that of the strings of Python 2."""
    machine = _Machine(source, storages, Objects(is_trusted), encoding)
    for op, argument in instructions(source):
        machine.step(op, argument)
        source.expects_latin1 = bool(machine.stack) and machine.stack[-1] is ENCODE
    require(len(machine.stack) == 1 and not machine.outer, "it is inconsistent: values are left")
    require(_is_data(machine.stack), _BARE_STORAGE)
    return machine.stack[0]


def _is_data(values: Iterable[Any]) -> bool:
    return not any(type(value) in _MACHINERY for value in values)


class _Machine:
    def __init__(self, source: Source, storages: Storages, objects: Objects, encoding: str) -> None:
        self.storages, self.objects, self.encoding = storages, objects, encoding
        self.stack: list[Any] = []
        self.outer: list[list[Any]] = []  # the stacks that marks have set aside
        self.memo: dict[int, Any] = {}
        self.slots: dict[int, int] = {}  # where the memo has each value that BUILD will replace
        self.source, self.copied = source, 0

    def step(self, op: str, argument: Any) -> None:
        stack = self.stack
        match op:
            case _ if op in _LITERALS:
                stack.append(argument)
            case "BINPUT" | "LONG_BINPUT" | "PUT" | "MEMOIZE":
                slot = len(self.memo) if op == "MEMOIZE" else argument
                require(0 <= slot < 2**32, "it is inconsistent: a slot is not valid")
                self.memo[slot] = stack[-1]
                if isinstance(stack[-1], _REPLACED):
                    self.slots[id(stack[-1])] = slot
            case "BINGET" | "LONG_BINGET" | "GET":
                stack.append(self.memo[argument])
            case _ if op in _SINGLETONS:
                stack.append(_SINGLETONS[op])
            case _ if op in _EMPTY:
                stack.append(_EMPTY[op]())
            case "MARK":
                self.outer.append(stack)
                self.stack = []
            case _ if op in _COLLECTS:
                self.collect(op, self.take(_COLLECTS[op]))
            case "GLOBAL":
                stack.append(self.objects.look_up(*argument.split(" ")))
            case "STACK_GLOBAL":
                module, name = self.take(2)
                require(type(module) is type(name) is str, "it is inconsistent: a name is missing")
                self.charge([module, name], cost=1 / 64)
                stack.append(self.objects.look_up(module, name))
            case "REDUCE":
                function, arguments = self.take(2)
                stack.append(self.objects.call(function, self.arguments(arguments)))
            case "NEWOBJ" | "NEWOBJ_EX":
                keywords = stack.pop() if op == "NEWOBJ_EX" else {}
                kind, arguments = self.take(2)
                require(type(keywords) is dict, "it has a broken call")
                stack.append(self.objects.new(kind, self.arguments(arguments), keywords))
            case "BUILD":
                self.build(*self.take(2))
            case "BINPERSID":
                stack.append(self.persistent(stack.pop()))
            case "POP" | "POP_MARK":  # a tuple that contains itself is written twice
                self.take(1 if op == "POP" and stack else None)
            case "STRING" | "SHORT_BINSTRING" | "BINSTRING":
                stack.append(self.old_string(argument.encode("latin1")))
            case "PROTO":
                require(argument <= 5, f"it uses pickle protocol {argument}. Save it with 2")
            case "FRAME":
                pass
            case "PERSID":
                raise Unreadable("pickle protocol 0 cannot hold tensors. Save it with protocol 2")
            case _:
                raise Unreadable(f"it uses the pickle instruction {op}, which data does not need")

    def take(self, count: int | None) -> list[Any]:
        if count is None:
            items, self.stack = self.stack, self.outer.pop()
            return items
        return [self.stack.pop() for _ in range(count)][::-1]

    def collect(self, op: str, items: list[Any]) -> None:
        stack = self.stack
        if op.startswith("TUPLE"):
            stack.append(tuple(items) if _is_data(items) else _Arguments(items))
            return
        require(_is_data(items), _BARE_STORAGE)
        match op:
            case "LIST":
                stack.append(items)
            case "FROZENSET":
                stack.append(frozenset(self.objects.keys(items)))
            case "ADDITEMS":
                set.update(stack[-1], self.objects.keys(items))
            case "APPEND" | "APPENDS":
                self.objects.extend(stack[-1], items)
            case _:
                if op == "DICT":
                    stack.append({})
                self.objects.update(stack[-1], items[::2], items[1::2])

    def arguments(self, arguments: Any) -> tuple[Any, ...]:
        require(type(arguments) in (tuple, _Arguments), "it has a broken call")
        self.charge([arguments, *arguments])
        return tuple(arguments)

    def charge(self, values: Iterable[Any], cost: float = 1) -> None:
        """Calls copy their arguments, and a few bytes could have one copied over and over."""
        self.copied += int(cost * sum(len(value) for value in values if type(value) in _SIZED))
        is_in_proportion = self.copied <= 8 * (self.source.size - self.source.left)
        require(is_in_proportion or self.objects.is_trusted, "it would expand far beyond its size")

    def build(self, target: Any, state: Any) -> None:
        require(_is_data([target, state]), _BARE_STORAGE)
        self.charge([state, *state] if type(state) is tuple else [state])
        finished = self.objects.finish(target, state)
        slot = self.slots.pop(id(target), None)
        if slot is not None and self.memo[slot] is target:
            self.memo[slot] = finished
        self.stack.append(finished)

    def persistent(self, label: Any) -> Any:
        """What the file keeps outside the pickle: a storage or, before 1.6, a class's source."""
        require(type(label) in (tuple, _Arguments), "a storage's label is broken")
        if type(label[0]) is str and label[0] == "module":
            return label[1]
        kinds = list(map(type, label[:5]))
        require(kinds == [str, StorageClass, str, str, int], "a storage's label is broken")
        _, storage_class, key, saved_on, count = label[:5]
        storage = self.storages.get(storage_class.element, key, saved_on, count)
        if len(label) == 5 or label[5] is None:
            return storage
        require(type(label[5]) is tuple, "a storage's label is broken")
        _, offset, size = label[5]  # before 0.4, a storage could be a part of another
        return Storage(view(storage.array, offset, (size,), (1,)), storage.element, saved_on)

    def old_string(self, data: bytes) -> str:
        try:
            return data.decode(self.encoding)
        except UnicodeDecodeError:
            raise Unreadable('Python 2 saved it. Pass encoding="latin1"') from None
