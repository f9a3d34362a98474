"""What one call of a step did to arrays: a list of calls, in which an array is a place in memory.

The log keeps no array of the step alive, so recording takes no more memory than the step does.
"""

import ctypes
import enum
import functools
import inspect
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..core.arrays import Array, Shape, bytes_of
from ..core.dtypes import NumpyType
from ..core.memory import block_of
from ..core.shares import Sparse
from ..core.tracked import Tracked
from .names import is_users
from .reasons import CannotReplay

MOST_CALLS = 50_000
# Values that hold nothing which could change.
ATOMS = (
    *(type(None), bool, int, float, complex, str, bytes, range, type(...)),
    *(np.generic, np.dtype, enum.Enum),
)


def is_atomic(x: Any) -> bool:
    """A user's own kind of number or enum is not, since it may have attributes and methods."""
    return type(x) in ATOMS or (isinstance(x, ATOMS) and not is_users(type(x).__module__))


class View(NamedTuple):
    block: int  # its number in the log
    offset: int  # in bytes, from the first element of the array that the block came with
    shape: Shape
    strides: Shape
    dtype: NumpyType
    is_writable: bool


class Block(NamedTuple):
    """The memory under one array. It was given to the step, or is a call's result, or was taken
    empty, or holds a constant that the step made, such as `arange(3)`."""

    origin: Literal["given", "result", "empty", "constant"]
    whole: View
    start: int  # as offsets
    stop: int
    contents: bytes = b""  # of a constant


class Call(NamedTuple):
    name: str
    function: Callable[..., Any]
    args: Any  # with a View for each array, as the result has too
    result: Any
    written: tuple[int, ...]  # the blocks that it may change in place
    needs_python: bool  # it does more than its arrays show, as a random draw does


def swapped(tree: Any, kinds: Any, swap: Callable[[Any], Any]) -> Any:
    """A copy of nested tuples, lists and sparse shares, with leaves of these kinds swapped."""
    if isinstance(tree, kinds):
        return swap(tree)
    if type(tree) in (tuple, list):
        return type(tree)([swapped(item, kinds, swap) for item in tree])
    if isinstance(tree, Sparse):
        twin = object.__new__(type(tree))
        vars(twin).update({name: swapped(x, kinds, swap) for name, x in vars(tree).items()})
        return twin
    return tree


def leaves(tree: Any, kinds: Any) -> Iterator[Any]:
    """Those that `swapped` would swap."""
    if isinstance(tree, kinds):
        yield tree
    elif type(tree) in (tuple, list) or isinstance(tree, Sparse):
        for item in vars(tree).values() if isinstance(tree, Sparse) else tree:
            yield from leaves(item, kinds)


def view_on(base: Array, start: int, view: View) -> Array:
    """The array that `view` stands for, if `base` covers its block from the offset `start` on."""
    memory = base if base.flags.c_contiguous else bytes_of(base)
    offset = view.offset - start if all(view.shape) else 0
    array: Array = np.ndarray(view.shape, view.dtype, memory, offset, view.strides)
    if not view.is_writable:
        array.flags.writeable = False
    return array


class Log:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.calls: list[Call] = []
        self.addresses: list[int] = []  # of each block's offset 0, in this call of the step
        self.constants: list[weakref.ref[Array]] = []
        self._held: dict[int, bytes] = {}  # what each constant holds, unless NumPy has changed it
        # By id: each array that has been seen, and each owner of memory with its blocks.
        self._views: dict[int, tuple[Callable[[], Any], View]] = {}
        self._owners: dict[int, tuple[weakref.ref[Array], list[int]]] = {}

    def add_block(self, x: Any, origin: Any) -> View:
        array, number = np.asarray(x), len(self.blocks)
        address, (start, stop) = array.ctypes.data, byte_bounds(array)
        self.addresses.append(address)
        contents = bytes_of(array).tobytes() if origin == "constant" else b""
        whole = self._remember(x, number)
        self.blocks.append(Block(origin, whole, start - address, stop - address, contents))
        owner = block_of(array)
        self._owners[id(owner)] = weakref.ref(owner), [*self._blocks_in(owner), number]
        if origin == "constant":
            self.constants.append(weakref.ref(owner))
            self._held[number] = contents
        return whole

    def add_call(self, call: Call) -> None:
        if len(self.calls) >= MOST_CALLS:
            raise CannotReplay(f"it takes more than {MOST_CALLS:,} ops and rules")
        self.calls.append(call)
        for number in self._held.keys() & call.written:
            start = self.addresses[number] + self.blocks[number].start
            self._held[number] = ctypes.string_at(start, len(self._held[number]))

    def known(self, x: Any) -> View | None:
        find, view = self._views.get(id(x), (None, None))
        return view if find and find() is x else None

    def argument(self, tree: Any) -> Any:
        """`tree` with its arrays and tensors as Views. Memory not seen so far holds a constant."""

        def view_of(x: Any) -> Any:
            x = x._array if isinstance(x, Tracked) else x
            if isinstance(x, np.generic):
                return self.known(x) or x
            view = self.known(x) or self._within(x, self._blocks_in(block_of(x)))
            if view and view.block in self._held:
                start = (
                    byte_bounds(x)[0] - self.addresses[view.block] - self.blocks[view.block].start
                )
                if not self._held[view.block].startswith(bytes_of(x).tobytes(), start):
                    raise CannotReplay("it changes an array through NumPy, after using it")
            return view or self.add_block(x, "constant")

        return swapped(tree, (np.ndarray, np.generic, Tracked), view_of)

    def result(self, tree: Any, args: Any) -> Any:
        """The same for what a call gave, which is either new or a part of its arguments."""
        blocks = [view.block for view in leaves(args, View)]

        def view_of(x: Any) -> View:
            x = x._array if isinstance(x, Tracked) else x
            return self.known(x) or self._within(x, blocks) or self.add_block(x, "result")

        return swapped(tree, (np.ndarray, np.generic, Tracked), view_of)

    def _blocks_in(self, owner: Array) -> list[int]:
        find, blocks = self._owners.get(id(owner), (None, []))
        return blocks if find and find() is owner else []

    def _within(self, x: Any, blocks: list[int]) -> View | None:
        if isinstance(x, np.ndarray):
            start, stop = byte_bounds(x)
            for number in blocks:
                address, block = self.addresses[number], self.blocks[number]
                if address + block.start <= start < stop <= address + block.stop:
                    return self._remember(x, number)
        return None

    def _remember(self, x: Any, block: int) -> View:
        if isinstance(x, np.generic):  # a scalar has no address, and cannot be held weakly
            view = View(block, 0, (), (), x.dtype, True)
            self.addresses[block] = -1 << 62
            self._views[id(x)] = functools.partial(lambda kept: kept, x), view
        else:
            offset = x.ctypes.data - self.addresses[block]
            view = View(block, offset, x.shape, x.strides, x.dtype, x.flags.writeable)
            self._views[id(x)] = weakref.ref(x), view
        return view

    def repeats(self, other: "Log") -> bool:
        """Whether both calls of the step did the same, with the same constants."""
        calls = [[call._replace(function=None) for call in log.calls] for log in (self, other)]  # type: ignore[arg-type]
        return self.blocks == other.blocks and is_same(*calls)


def is_same(a: Any, b: Any) -> bool:
    """Unlike ==, it tells 1 from 1.0 and 0.0 from -0.0, and looks into closures."""
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, View):
        return bool(a == b)
    if isinstance(a, (tuple, list)):
        return len(a) == len(b) and all(map(is_same, a, b))
    if isinstance(a, (dict, Sparse)):
        return is_same(*[list((x if isinstance(x, dict) else vars(x)).items()) for x in (a, b)])
    if inspect.isfunction(a):
        held = [[cell.cell_contents for cell in f.__closure__ or ()] for f in (a, b)]
        return a.__code__ is b.__code__ and is_same(*held)
    if isinstance(a, (float, np.floating)):
        return repr(a) == repr(b)
    return not isinstance(a, (np.ndarray, Tracked)) and bool(a == b)
