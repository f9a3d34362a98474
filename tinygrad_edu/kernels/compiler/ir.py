"""Writing a function in LLVM's language, one line of text for each instruction.

Python runs once, to write the function. So `a + b` on Values adds nothing: it writes an addition,
and returns the name of its result. A `for` over a Python range writes its body several times, and
`with loop(...)` writes a loop. Addresses are plain 64-bit integers.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

import numpy as np


class Type(NamedTuple):
    """A number such as "float" or "i64", or a vector of `lanes` of them."""

    scalar: str
    lanes: int = 0

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.scalar}>" if self.lanes else self.scalar

    @property
    def is_float(self) -> bool:
        return self.scalar in ("float", "double")

    @property
    def bits(self) -> int:
        """Of one lane."""
        return {"float": 32, "double": 64}.get(self.scalar) or int(self.scalar[1:])

    @property
    def suffix(self) -> str:
        """As the names of LLVM's own functions spell it: v16f32."""
        return f"v{self.lanes}" * bool(self.lanes) + f"{'f' if self.is_float else 'i'}{self.bits}"


INT, INT32, BOOL, VOID, POINTER = Type("i64"), Type("i32"), Type("i1"), Type("void"), Type("ptr")
FLOATS = {4: "float", 8: "double"}  # by their size in bytes

Operand: TypeAlias = "Value | float"


def _operator(for_integers: str, for_floats: str = "") -> Callable[[Value, Operand], Value]:
    def write(a: Value, b: Operand) -> Value:
        name = for_floats if a.type.is_float else for_integers
        result = Type("i1", a.type.lanes) if "cmp" in name else a.type
        return let(result, f"{name} {a}, {as_value(b, a.type).name}")

    return write


class Value:
    """Something that the function will compute. As text, it is its type and then its name."""

    def __init__(self, type: Type, name: str) -> None:
        self.type, self.name = type, name

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    __add__ = __radd__ = _operator("add", "fadd")
    __sub__ = _operator("sub", "fsub")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __truediv__ = _operator("", "fdiv")
    __floordiv__, __mod__ = _operator("udiv"), _operator("urem")  # of integers that are ≥ 0
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")
    __lt__, __le__ = _operator("icmp slt", "fcmp olt"), _operator("icmp sle", "fcmp ole")
    __gt__, __ge__ = _operator("icmp sgt", "fcmp ogt"), _operator("icmp sge", "fcmp oge")
    equals, differs = _operator("icmp eq", "fcmp oeq"), _operator("icmp ne", "fcmp une")

    def __invert__(self) -> Value:
        return self ^ -1

    def __getitem__(self, index: Value | int) -> Value:
        """An entry of the table of int64 at this address."""
        return load(INT, self + index * 8)

    def at_most(self, limit: Value | int) -> Value:
        return intrinsic("smin", self, limit)


def as_value(x: Operand, type: Type = INT) -> Value:
    """A Python number becomes a constant of this type, the same in every lane."""
    if isinstance(x, Value):
        return x
    if type.is_float:  # LLVM spells both kinds as the bits of a double
        rounded = float(np.float32(x)) if type.bits == 32 else x
        text = "0x" + struct.pack(">d", rounded).hex()
    else:
        text = str(int(x))
    return Value(type, f"splat ({type.scalar} {text})" if type.lanes else text)


def integers(values: Sequence[int], scalar: str = "i32") -> Value:
    """A constant vector."""
    lanes = ", ".join(f"{scalar} {value}" for value in values)
    return Value(Type(scalar, len(values)), f"<{lanes}>")


# The function that is being written. `jit.build` lets one thread write at a time.
_variables: list[str] = []
_lines: list[str] = []
_numbers = itertools.count()


def function(body: Callable[..., object], arity: int) -> tuple[str, str]:
    """The name and text of the function of `arity` integers that `body` writes."""
    _variables.clear()
    _lines.clear()
    name = f"kernel{next(_numbers)}"
    parameters = [Value(INT, f"%p{i}") for i in range(arity)]
    body(*parameters)
    head = f"define void @{name}({', '.join(map(str, parameters))}) nounwind {{"
    return name, "\n".join([head, *_variables, *_lines, "ret void", "}"])


def do(instruction: str) -> None:
    _lines.append(instruction)


def let(type: Type, instruction: str) -> Value:
    """Write an instruction, and name its result."""
    result = Value(type, f"%v{next(_numbers)}")
    do(instruction if type == VOID else f"{result.name} = {instruction}")
    return result


def call(target: Value | int | str, *arguments: Operand, returns: Type = VOID) -> Value:
    """Call the function at an address, or one of LLVM's own by its name."""
    name = f"@llvm.{target}" if isinstance(target, str) else pointer(target).name
    listed = ", ".join(str(as_value(argument)) for argument in arguments)
    return let(returns, f"call {returns} {name}({listed})")


def intrinsic(name: str, first: Value, *others: Operand) -> Value:
    """One of LLVM's functions whose arguments and result have one type: sqrt, fmuladd, smin…"""
    rest = [as_value(other, first.type) for other in others]
    return call(f"{name}.{first.type.suffix}", first, *rest, returns=first.type)


def convert(instruction: str, x: Value, type: Type) -> Value:
    return let(type, f"{instruction} {x} to {type}")


def select(condition: Value, a: Value, b: Operand) -> Value:
    return let(a.type, f"select {condition}, {a}, {as_value(b, a.type)}")


# Vectors


def shuffle(a: Value, b: Value, picks: Sequence[int]) -> Value:
    """The chosen lanes, counting through a's and then b's."""
    return let(Type(a.type.scalar, len(picks)), f"shufflevector {a}, {b}, {integers(picks)}")


def splat(x: Value, lanes: int) -> Value:
    single = Type(x.type.scalar, 1)
    vector = let(single, f"insertelement {single} poison, {x}, i32 0")
    return shuffle(vector, vector, [0] * lanes)


def from_lanes(values: Sequence[Value]) -> Value:
    vector = Value(Type(values[0].type.scalar, len(values)), "poison")
    for index, x in enumerate(values):
        vector = let(vector.type, f"insertelement {vector}, {x}, i32 {index}")
    return vector


def lane(vector: Value, index: int) -> Value:
    return let(Type(vector.type.scalar), f"extractelement {vector}, i32 {index}")


def first_lanes(count: Value, lanes: int) -> Value:
    """A mask that is true in the first `count` lanes: in all, or in none, if it is out of range."""
    count = convert("trunc", intrinsic("smax", count.at_most(lanes), 0), INT32)
    return integers(range(lanes)) < splat(count, lanes)


# Memory. No address need be aligned. Lanes that a mask leaves out are not touched, and read as 0.

_UNALIGNED = Value(INT32, "1")


def pointer(address: Value | int) -> Value:
    address = as_value(address)
    return convert("inttoptr", address, Type("ptr", address.type.lanes))


def load(type: Type, address: Value, mask: Value | None = None) -> Value:
    """With a vector of addresses, each lane comes from its own. That needs a mask."""
    if mask is None:
        return let(type, f"load {type}, {pointer(address)}, align 1")
    name = _masked("gather" if address.type.lanes else "load", type, address)
    return call(name, pointer(address), _UNALIGNED, mask, as_value(0, type), returns=type)


def store(x: Value, address: Value, mask: Value | None = None) -> None:
    if mask is None:
        do(f"store {x}, {pointer(address)}, align 1")
    else:
        name = _masked("scatter" if address.type.lanes else "store", x.type, address)
        call(name, x, pointer(address), _UNALIGNED, mask)


def _masked(action: str, type: Type, address: Value) -> str:
    return f"masked.{action}.{type.suffix}." + (f"v{type.lanes}p0" if address.type.lanes else "p0")


def array_data(arrays: Value, index: Value | int) -> Value:
    """Where the numbers of `arrays[index]` begin, given the address of a Python tuple of arrays.
    A tuple's items follow its header, and so does an array's pointer to its data."""
    array = (arrays + tuple.__basicsize__)[index]
    return load(INT, array + object.__basicsize__)


# Control flow


class Variable:
    """A value that changes, in a loop or a branch. LLVM keeps it in a register if it can."""

    def __init__(self, initial: Operand, type: Type = INT) -> None:
        initial = as_value(initial, type)
        self.type, self.slot = initial.type, f"%s{next(_numbers)}"
        _variables.append(f"{self.slot} = alloca {self.type}")
        self.set(initial)

    def get(self) -> Value:
        return let(self.type, f"load {self.type}, ptr {self.slot}")

    def set(self, x: Operand) -> None:
        do(f"store {as_value(x, self.type)}, ptr {self.slot}")


@contextmanager
def when(condition: Value) -> Iterator[None]:
    n = next(_numbers)
    do(f"br {condition}, label %then{n}, label %end{n}\nthen{n}:")
    yield
    do(f"br label %end{n}\nend{n}:")


def either(
    condition: Value, then: Callable[[], list[Value]], otherwise: Callable[[], list[Value]]
) -> list[Value]:
    """`then() if condition else otherwise()`"""
    n = next(_numbers)
    do(f"br {condition}, label %then{n}, label %else{n}\nthen{n}:")
    results = [Variable(x) for x in then()]
    do(f"br label %end{n}\nelse{n}:")
    for result, x in zip(results, otherwise(), strict=True):
        result.set(x)
    do(f"br label %end{n}\nend{n}:")
    return [result.get() for result in results]


@contextmanager
def as_long_as(condition: Callable[[], Value]) -> Iterator[None]:
    n = next(_numbers)
    do(f"br label %top{n}\ntop{n}:")
    do(f"br {condition()}, label %body{n}, label %end{n}\nbody{n}:")
    yield
    do(f"br label %top{n}\nend{n}:")


@contextmanager
def loop(start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
    """`for i in range(start, stop, step)`"""
    counter = Variable(start)
    with as_long_as(lambda: counter.get() < stop):
        i = counter.get()
        yield i
        counter.set(i + step)
