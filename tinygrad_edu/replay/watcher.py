"""Watches one call of a step through Python's own hook for debuggers, so the engine needs none.

All work on numbers happens within an op, a rule, or one of the few formulas that the backward walk
applies itself. The outermost of those calls go into the log.
"""

import functools
import gc
import inspect
import sys
from collections.abc import Callable, Collection, Sequence
from types import CodeType, FrameType
from typing import Any

import numpy as np

from .. import ops
from ..autograd import Function
from ..core.memory import tick, written_since
from ..core.node import Node
from ..core.op import Op, Update
from ..core.rule import OUT, SHAPE, Rule
from ..core.shares import Sparse
from ..core.tracked import Tracked
from ..kernels import empty, fused
from ..kernels.fusion.constants import UNTRUSTED_NAMES
from ..optim import Optimizer
from ..tensors import conversion
from ..tensors.stream import Stream
from ..tensors.tensor import Tensor
from .log import Call, Log, View, leaves
from .names import PURE_MODULES, Names, is_ours, is_users, users_line
from .reasons import CannotReplay

_FORMULAS = {code for code in fused.__code__.co_consts if isinstance(code, CodeType)}
_EXITS = {
    function.__code__
    for function in (
        *(Tensor._number, Tensor.tolist, Tensor.numpy, Tensor.__bool__, Tensor.__repr__),
        *(Tensor.__getstate__, ops.recorded.Recorded.__bool__),
        *(inspect.unwrap(conversion.to_array), conversion._unwrap),
    )
}
# The package's other folders read files, draw and print.
_PURE_FOLDERS = "kernels core ops tensors autograd nn optim distributions hardware replay runner"
LIVE_STEP = "optimizer.step"  # in the log, for an optimiser that runs as it is


class _LoggedRule(Rule):
    """A twin of a rule, which the watcher can tell by the code of `_apply`."""

    def __init__(self, rule: Rule, name: str) -> None:
        vars(self).update(vars(rule), original=rule)
        self.derivative = functools.partial(_apply, rule, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is vars(self)["original"]


def _apply(rule: Rule, name: str, *args: Any) -> Any:
    share = rule.derivative(*args)
    return np.asarray(share) if isinstance(share, np.generic) else share


def _spread(run: Callable[..., Any], *args: Any) -> Any:
    return run(args)


def _step_on(optimizer: Optimizer, *grads: Any) -> None:
    """The optimiser's own step, which reads its settings afresh."""
    parameters = optimizer._parameters()
    before = [p._grad for p in parameters]
    try:
        for p, g in zip(parameters, grads, strict=True):
            p._grad = None if g is None else Tensor._wrap(g)
        Optimizer.step(optimizer)
    finally:
        for p, grad in zip(parameters, before, strict=True):
            p._grad = grad


def _is_incidental(frame: FrameType) -> bool:
    """Whether Python's own machinery called it, as an import calls its hooks."""
    assert frame.f_back
    caller = frame.f_back.f_globals.get("__name__")
    if is_users(caller):
        return frame.f_back.f_trace is None
    return not is_ours(caller) and str(caller).partition(".")[0] not in PURE_MODULES


def is_watching() -> bool:
    return isinstance(getattr(sys.gettrace(), "__self__", None), Watcher)


class Watcher:
    def __init__(self, log: Log, given: Sequence[Any], tuned: Collection[Optimizer]) -> None:
        """`given` has the array of each of the log's blocks so far. The step of a `tuned`
        optimiser is logged as one call."""
        self.log, self.given, self.tuned = log, given, tuned
        self.names = Names()
        self.streams: dict[int, Stream] = {}
        self.refusal: CannotReplay | None = None
        self.frame: FrameType | None = None  # of the call that is being logged
        self.call: Call
        self.began = 0

    def run(self, step: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        before, was_collecting = sys.gettrace(), gc.isenabled()
        gc.disable()  # or it would run code that is no part of the step
        sys.settrace(self._on_call)
        try:
            return step(*args, **kwargs)
        finally:
            sys.settrace(before)
            if was_collecting:
                gc.enable()

    def _on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        module = frame.f_globals.get("__name__")
        if is_users(module):
            return None if _is_incidental(frame) else self._on_users_event
        if is_ours(module):
            self._safely(self._enter, frame)
            if frame is self.frame:
                frame.f_trace_lines = False
                return self._on_logged_event
        return None

    def _on_users_event(self, frame: FrameType, event: str, _: Any) -> Any:
        if event == "line" and not self.refusal:
            names = self.names.note_line(frame)
            if self.frame and names & UNTRUSTED_NAMES:  # an op that could tell it has a ghost
                self.call = self.call._replace(needs_python=True)
        return self._on_users_event

    def _on_logged_event(self, frame: FrameType, event: str, result: Any) -> Any:
        if event == "return":
            self._safely(self._leave, frame, result)
            self.frame = None
        return self._on_logged_event

    def _safely(self, action: Callable[..., None], frame: FrameType, *args: Any) -> None:
        """An error must not escape from here: it would end the user's step halfway."""
        try:
            if not self.refusal:
                action(frame, *args)
        except CannotReplay as refusal:
            self.refusal = CannotReplay(str(refusal), users_line(frame))
        except Exception as error:
            self.refusal = CannotReplay(f"recording it failed: {error!r}", users_line(frame))

    def _enter(self, frame: FrameType) -> None:
        code, (_, folder, *_) = frame.f_code, f"{frame.f_globals['__name__']}.".split(".")
        if folder not in ("kernels", "core", "ops"):  # which look at no model and no optimiser
            self.names.note_our_code(code, frame.f_globals)
        if code in _FORMULAS:
            self._note_formula(frame, frame.f_locals["formula"])
        first = frame.f_locals[code.co_varnames[0]] if code.co_argcount else None
        if isinstance(first, Stream):
            if not self.frame:
                raise CannotReplay("it seeds, makes or reads a random generator")
            self.streams[id(vars(first))] = first
            self.call = self.call._replace(needs_python=True)
        if self.frame:
            return
        if code in _EXITS and isinstance(first, Tracked):
            raise CannotReplay("it reads a tensor's numbers into Python, as item() and `if` do")
        if code is vars(Function)["apply"].__func__.__code__:
            raise CannotReplay("it calls a custom Function")
        if folder not in _PURE_FOLDERS.split():
            raise CannotReplay(f"it calls {code.co_qualname}, which does more than compute")
        if found := self._what_is_called(code, frame.f_locals):
            name, function, args = found
            for closure in [x for x in args if inspect.isfunction(x)]:
                held = [cell.cell_contents for cell in closure.__closure__ or ()]
                if any(True for _ in leaves(held, (np.ndarray, Tracked))):
                    raise CannotReplay(f"it hands `{name}` a function that holds an array")
            self.frame, self.began = frame, tick()
            self.call = Call(name, function, self.log.argument(tuple(args)), None, (), False)

    def _note_formula(self, frame: FrameType, formula: Any) -> None:
        """A user's formula may be compiled already. Then none of its lines would be seen."""
        if is_users(formula.__globals__.get("__name__")):
            self.names.note_function(formula, frame)

    def _what_is_called(self, code: CodeType, local: Any) -> tuple[str, Any, Any] | None:
        """The name, function and arguments of a call that belongs in the log."""
        if code in (Op.__call__.__code__, Update.__call__.__code__):
            return local["self"].name, local["self"].forward, local["args"]
        if code is _apply.__code__:
            rule, args = local["rule"], local["args"]
            if not any(True for _ in leaves(args, Tracked)):
                return local["name"], rule.derivative, args
            # With create_graph, a rule's steps are ops. But its `*key` stays bare.
            if any(isinstance(x, np.ndarray) for x in args):
                raise CannotReplay("it uses create_graph through an index that is a tensor")
        if code in _FORMULAS:
            args = local.get("args") or [local[x] for x in code.co_varnames[: code.co_argcount]]
            if not any(isinstance(x, (Tracked, Sparse)) for x in args):
                run = functools.partial(_spread, local["in_one_pass"])
                return local["formula"].__name__, run, args
        if code is empty.__code__:
            return "empty", empty, ()
        if code is Optimizer.step.__code__ and local["self"] in self.tuned:
            if local["closure"]:
                raise CannotReplay("its optimiser has a closure, and settings that keep changing")
            grads = [p._grad for p in local["self"]._parameters()]
            return LIVE_STEP, functools.partial(_step_on, local["self"]), grads
        return None

    def _leave(self, frame: FrameType, result: Any) -> None:
        call, code, local = self.call, frame.f_code, frame.f_locals
        targets: Any = ()
        if code is empty.__code__:
            self.log.add_block(result, "empty")
            return
        if code is Optimizer.step.__code__:
            updated = [i for i, x in enumerate(self.given) if written_since(x, self.began)]
            self.log.add_call(call._replace(written=tuple(updated), needs_python=True))
            return
        if code is Update.__call__.__code__:
            result, targets = None, call.args[: local["self"].count]
        elif code is Op.__call__.__code__ and result is None and any(leaves(call.args, View)):
            raise CannotReplay(f"it catches an error of `{call.name}`")
        elif code in _FORMULAS and result is None:
            targets = call.args[0]
        views = self.log.result(result, call.args)
        # A result that lies in an argument may be a view of it, or that argument changed.
        given = {view.block for view in leaves(call.args, View)}
        written = given & {view.block for view in leaves((targets, views), View)}
        self.log.add_call(call._replace(result=views, written=tuple(sorted(written))))
        if isinstance(result, Tracked) and result._node:
            self._watch_rules(result._node, local["self"], [*local["values"], result._array])

    def _watch_rules(self, node: Node, op: Op, values: list[Any]) -> None:
        """`values` has the op's arguments, and its result at the position `OUT`."""
        edges = []
        for parent, rule, saved in node.edges or ():
            read = [None if at == SHAPE else values[at] for at in rule.reads.values()]
            read += [] if rule.reads_from is None else values[rule.reads_from : OUT]
            saved = [
                # Memory that is shared with NumPy was copied. Do that again, in the open.
                self._copy(x) if isinstance(x, np.ndarray) and x is not kept else kept
                for x, kept in zip(read, saved, strict=True)
            ]
            edges.append((parent, _LoggedRule(rule, f"{op.name} backward"), saved))
        node.edges = edges

    def _copy(self, array: Any) -> Any:
        args = array, array.dtype, "K"
        views, twin = self.log.argument(args), ops.copy(*args)
        result = self.log.result(twin, views)
        self.log.add_call(Call("copy", ops.copy.forward, views, result, (), False))
        return twin
