"""One watched call of a step with its inputs and outputs."""

from collections.abc import Callable, Collection
from operator import attrgetter
from typing import Any, NamedTuple

from ..core import memory
from ..core.arrays import Array
from ..core.node import Node
from ..optim import Optimizer
from ..tensors.dims import Size
from ..tensors.tensor import Tensor
from .arguments import Arguments
from .log import ATOMS, Log, View, is_same
from .reasons import CannotReplay
from .watcher import Watcher

grad_of = attrgetter("_grad")


class Made(NamedTuple):
    """Stands for a tensor that the step makes."""

    output: int


class Given(NamedTuple):
    """Stands for one of the arguments' tensors, or of those in reach, which come after them."""

    position: int


class Recording:
    def __init__(self, arguments: Arguments, reached: list[Tensor], lasting: list[Any]) -> None:
        """Note the tensors that the step is about to find. It finds the `lasting` objects too."""
        self.lasting = {id(x) for x in [*lasting, *arguments.containers] if type(x) in (list, dict)}
        self.reached, self.log = reached, Log()
        self.with_grads = [x for x in reached if x._grad is not None]
        self.arrays = self.given(arguments)
        # An array that comes twice has one block. So it must come twice at each replay as well.
        self.positions: list[int] = []  # of each block's array
        self.twins: list[tuple[int, int]] = []
        first_reached, first_grad = len(arguments.tensors), len(self.arrays) - len(self.with_grads)
        for position, array in enumerate(self.arrays):
            if not (view := self.log.known(array)):
                self.log.add_block(array, "given")
                self.positions.append(position)
            elif (first := self.positions[view.block]) < first_reached or position >= first_grad:
                self.twins.append((first, position))

    def given(self, arguments: Arguments) -> list[Array]:
        tensors = [*arguments.tensors, *self.reached, *map(grad_of, self.with_grads)]
        return [x._array for x in tensors]

    def watch(
        self, call: Callable[[Watcher], Any], arguments: Arguments, tuned: Collection[Optimizer]
    ) -> tuple[Any, Watcher]:
        """Run the step. If it cannot be replayed, the watcher has the reason."""
        arrays = [self.arrays[position] for position in self.positions]
        watcher, began = Watcher(self.log, arrays, tuned), memory.tick()
        grads = list(map(grad_of, self.reached))
        passing = [*arguments.tensors, *map(grad_of, self.with_grads)]  # which `reach` cannot watch
        forms = list(map(_form, passing))
        result = call(watcher)
        self.streams = list(watcher.streams.values())
        self.changed = [i for i, array in enumerate(arrays) if memory.written_since(array, began)]
        self.outputs: list[View] = []
        self.graphs: list[tuple[int, str | None]] = []  # outputs with a used graph, and their ops
        given = [*arguments.tensors, *self.reached]
        found: dict[int, Any] = {id(x): Given(position) for position, x in enumerate(given)}
        try:
            if forms != list(map(_form, passing)):
                raise CannotReplay("it sets `.data` or the like on an argument or an old gradient")
            self.result = self._pattern(result, found)
            self.grads = [
                (x, self._pattern(x._grad, found))
                for x, before in zip(self.reached, grads, strict=True)
                if x._grad is not before
            ]
        except CannotReplay as refusal:
            watcher.refusal = watcher.refusal or refusal
        del self.arrays
        return result, watcher

    def _pattern(self, x: Any, found: dict[int, Any]) -> Any:
        """`x` with something to stand for each tensor."""
        if id(x) in found or isinstance(x, ATOMS):
            return found.get(id(x), x)
        if id(x) in self.lasting:
            raise CannotReplay(f"it returns a {type(x).__name__} from outside. Return a copy")
        if type(x) is not Tensor:
            return rebuilt(x, lambda item: self._pattern(item, found))
        view, node = self.log.argument(x), x._history()
        if self.log.blocks[view.block].origin == "given":
            raise CannotReplay("it hands out a view of a tensor from outside. Hand out a clone()")
        if node and not _is_used_up(node):
            raise CannotReplay(
                "a result or a gradient has a graph that backward could still use. Call backward "
                "within the step, or run it under no_grad"
            )
        if x._grad is not None or vars(x):
            raise CannotReplay("it returns a tensor that has a `.grad` or attributes of its own")
        found[id(x)] = Made(len(self.outputs))
        self.graphs += [(len(self.outputs), node.op)] if node else []
        self.outputs.append(view)
        return found[id(x)]

    def check_against(self, other: "Recording") -> None:
        ends = [(x.outputs, x.graphs, x.result, x.grads, x.twins) for x in (self, other)]
        if not (self.log.repeats(other.log) and is_same(*ends)):
            raise CannotReplay("its ops, shapes or constants differ from one call to the next")
        earlier = {id(owner) for find in other.log.constants if (owner := find()) is not None}
        if any(id(find()) in earlier for find in self.log.constants):
            raise CannotReplay("it uses a tensor that none of its variables leads to")


def _form(x: Tensor) -> list[int]:
    """What a tensor is made of, apart from its numbers."""
    return list(map(id, [x._array, x._node, x._grad, *vars(x).values()]))


def rebuilt(x: Any, change: Callable[[Any], Any]) -> Any:
    if type(x) is dict and all(isinstance(key, ATOMS) for key in x):
        return {key: change(value) for key, value in x.items()}
    if type(x) in (list, tuple, Size):
        return type(x)(map(change, x))
    if isinstance(x, tuple) and hasattr(x, "_make"):
        return x._make(map(change, x))
    raise CannotReplay(f"it returns a {type(x).__name__}. Return tensors, in a tuple or a dict")


def _is_used_up(node: Node) -> bool:
    """Whether backward from here would raise, since part of the graph has been freed."""
    nodes, seen = [node], {node}
    for each in nodes:  # which grows
        if each.edges is None:
            return True
        nodes += [parent for parent, _, _ in each.edges if parent not in seen]
        seen.update(parent for parent, _, _ in each.edges)
    return False
