"""Recording a forward and a backward pass. The engine itself keeps only what its rules read."""

import contextlib
import operator
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from ..core.arrays import Array, Value, quiet
from ..core.memory import tick, written_since
from ..core.mistakes import users_frame
from ..core.op import Op
from ..core.rule import Rule
from ..core.tracked import Tracked
from ..core.watching import as_array, watch_rules, watching
from ..nn import Module
from ..tensors.tensor import Tensor
from .graph import Graph
from .probing import following, layer_names
from .text import printable
from .trace import Trace
from .values import Share, Snapshot, Step, Vertex

MOST_OPS = 200_000


class _Source(NamedTuple):
    """A tensor that no recorded op made."""

    vertex: Vertex
    tensor: Tracked  # kept, so that no other tensor gets its id
    time: int  # of the snapshot. After a later write, it needs a new vertex.


class record:
    """Watch the ops in a `with` block, for `graph()` and `trace()`. With a model, parameters have
    their names and ops are grouped by module. Other values take your variables' names.

    >>> x = tg.tensor(3.0, requires_grad=True)
    >>> with tg.explain.record() as run:
    ...     y = x.sin()
    ...     y.backward()
    >>> run.trace().steps[0].shares[0].formula
    'g · cos x'
    """

    def __init__(self, model: Module | None = None) -> None:
        self._model = Module() if model is None else model
        self._vertices: list[Vertex] = []
        self._ops: dict[Any, Vertex] = {}  # by their node's time
        self._sources: dict[Any, _Source] = {}
        self._counts: Counter[str] = Counter()
        self._log = _BackwardLog()

    def __enter__(self) -> Self:
        self._names = layer_names(self._model)
        self._parameters = {}
        for path, parameter in self._model.named_parameters():
            owners = [self._model]
            for part in path.split(".")[:-1]:
                owners.append(owners[-1]._modules[part])
            self._parameters[id(parameter)] = printable(path), self._grouping(owners)
        self._hooks = contextlib.ExitStack()
        self._running = self._hooks.enter_context(following(self._model))
        self._hooks.enter_context(watching(self._note_op))
        return self

    def __exit__(self, *error: object) -> None:
        self._hooks.close()
        frame, _ = users_frame()
        for name, value in reversed(list(frame.f_locals.items())):  # so that the first name wins
            if isinstance(value, Tensor) and name[0] != "_" and id(value) not in self._parameters:
                key = _key(value)
                if key in self._ops:
                    self._ops[key].name = printable(name)
                elif key in self._sources:  # the user's own, so it lies in no module
                    vertex = self._sources[key].vertex
                    vertex.name, vertex.modules = printable(name), ()
        self._sources.clear()

    def graph(self, max_nodes: int = 60) -> Graph:
        """The computation as a picture, folded to about `max_nodes` if it is larger."""
        if not self._ops:
            raise RuntimeError(
                "nothing was recorded: no op in the block had an input that requires grad"
            )
        return Graph(self._vertices, max_nodes)

    def trace(self) -> Trace:
        """The backward pass, step by step in the order that it ran."""
        if not self._log.steps:
            raise RuntimeError("there is nothing to trace: run forward and backward() in the block")
        return Trace(self._log.steps)

    def _grouping(self, modules: Sequence[Module]) -> tuple[str, ...]:
        """A container that is never called, such as a ModuleList, makes no group."""
        called = [m for m in modules if type(m).forward is not Module.forward]
        return tuple(self._names[module] for module in called if module is not self._model)

    def _add(self, kind: str, name: str, array: Array, modules: tuple[str, ...]) -> Vertex:
        self._vertices.append(Vertex(kind, name, Snapshot(array), None, modules))
        return self._vertices[-1]

    def _numbered(self, name: str) -> str:
        self._counts[name] += 1
        return f"{name}_{self._counts[name]}"

    def _note_op(self, op: Op, args: Sequence[Value], result: Tracked) -> None:
        if not op.has_gradient or (node := result._node) is None:  # an update keeps its old node
            return
        if len(self._ops) >= MOST_OPS:
            raise RuntimeError(f"a recording holds at most {MOST_OPS:,} ops. Record a single step")
        inputs = {}
        for position, arg in enumerate(args):
            if (op.rules.get(position) or isinstance(arg, Tracked)) and as_array(arg) is not None:
                inputs[position] = self._vertex_of(arg)
                inputs[position].is_used = True
        vertex = self._add(
            "op", self._numbered(op.name), result._array, self._grouping(self._running)
        )
        vertex.op, vertex.inputs = op.name, inputs
        self._ops[node.time] = vertex
        watch_rules(node, partial(self._log.note_rule, vertex))

    def _vertex_of(self, value: Value) -> Vertex:
        array: Any = as_array(value)
        here = self._grouping(self._running)
        if not isinstance(value, Tracked):
            name = "constant" if array.ndim else str(Snapshot(array))
            return self._add("input", name, array, here)
        key = _key(value)
        if key in self._ops:
            return self._ops[key]
        if key not in self._sources or written_since(array, self._sources[key].time):
            kind, unnamed = ("parameter", "leaf") if value._history() else ("input", "input")
            name, modules = self._parameters.get(id(value)) or (self._numbered(unnamed), here)
            self._sources[key] = _Source(self._add(kind, name, array, modules), value, tick())
        return self._sources[key].vertex


def _key(tensor: Tracked) -> Any:
    node = tensor._history()
    return ("untracked", id(tensor)) if node is None else node.time


class _BackwardLog:
    """The steps. It adds the shares up as the engine does, to show where paths meet."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._totals: dict[Vertex, Array] = {}

    def note_rule(
        self, at: Vertex, rule: Rule, saved: Sequence[Value], g: Array | None, share: Array | None
    ) -> None:
        if not self._continues_step(at, rule, share):
            self._begin_step(at, g)
        if share is not None:
            self.steps[-1].shares.append(self._send(at, rule, saved, share))

    def _continues_step(self, at: Vertex, rule: Rule, share: Array | None) -> bool:
        """An op's rules run in a row. When the first comes round again, so has backward."""
        if not self.steps or self.steps[-1].at is not at:
            return False
        shares = self.steps[-1].shares
        return not shares or (share is not None and shares[0].position != rule.position)

    def _begin_step(self, at: Vertex, g: Array | None) -> None:
        received = self._totals.pop(at, None)
        is_first = received is None and g is not None
        if is_first and all(vertex.kind != "op" for vertex in self._totals):
            self._totals.clear()  # no op is waiting, so these are left from an earlier pass
        at.grad = None if g is None else Snapshot(g)
        self.steps.append(Step(at, at.grad, is_first))

    def _send(self, at: Vertex, rule: Rule, saved: Sequence[Value], share: Array) -> Share:
        to = at.inputs[rule.position]
        if to in self._totals:
            earlier = Snapshot(self._totals[to])
            self._totals[to] = quiet().run(operator.add, share, self._totals[to])
        else:
            earlier = None
            self._totals[to] = share.copy()
        to.grad = Snapshot(self._totals[to])
        origins = {name: at.inputs[i] for name, i in rule.reads.items() if i in at.inputs}
        reads = _values_in_formula(rule, saved)
        return Share(
            to, rule.position, rule.formula, reads, origins, Snapshot(share), earlier, to.grad
        )


def _values_in_formula(rule: Rule, saved: Sequence[Value]) -> dict[str, Snapshot]:
    words = re.findall("[A-Za-z_]+", rule.formula)
    arrays = zip(rule.reads, map(as_array, saved), strict=False)
    return {name: Snapshot(array) for name, array in arrays if array is not None and name in words}
