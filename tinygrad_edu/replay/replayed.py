"""When to watch a step, when to replay it, and when simply to call it."""

import functools
import threading
import types
import warnings
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from ..core import watching
from ..core.mistakes import MistakeWarning, warn
from ..kernels.compiler.interrupts import ctrl_c_waits
from ..kernels.switch import compiler_is_on
from ..optim import Optimizer
from ..tensors.gradients import adding_to_grads
from .arguments import Arguments
from .listing import describe
from .names import Names
from .reach import Reach
from .reasons import CannotReplay
from .recording import Recording, grad_of
from .replayer import Replayer
from .watcher import is_watching
from .watchlist import Watch

P = ParamSpec("P")
R = TypeVar("R")

MOST_CASES = 8
MOST_MISSES = 20  # calls in a row that found a case out of date, before it is dropped
# A watched call is slow, so it must be earned, by replays or by many more eager calls.
MOST_CREDIT, FOR_A_REPLAY, FOR_AN_EAGER_CALL = 24.0, 0.02, 0.001
CHECKS_PER_CALL = 50  # as many objects can be checked in the time of one eager op
NOT_REPLAYED: Any = object()
SHORT_LIFE = 100  # replays. If an optimiser's settings change sooner, they will keep changing.


class Case:
    """Calls that have the same arguments and find the same objects. Within a case, recordings
    differ by which tensors have a gradient at the start."""

    def __init__(self, arguments: Arguments, reach: Reach, tuned: list[Optimizer]) -> None:
        self.tuned, self.misses, self.touches_grads = tuned, 0, False
        self.key, self.objects, self.reach = arguments.key, arguments.objects, reach
        self.drafts: dict[tuple[type, ...], Recording] = {}
        self.replayers: dict[tuple[type, ...], Replayer] = {}

    def start(self) -> tuple[type, ...]:
        return tuple(map(type, map(grad_of, self.reach.tensors)))

    def add(self, start: tuple[type, ...], replayer: Replayer) -> None:
        if not self.replayers:
            self.reach.watched.speed_up()
        self.touches_grads |= replayer.touches_grads
        self.replayers[start] = replayer

    def replay(self, arguments: Arguments) -> Any:
        replayer = self.replayers.get(self.start())
        is_ready = replayer and replayer.count < replayer.next_audit
        return replayer.run(arguments) if replayer and is_ready else NOT_REPLAYED


class replay(Generic[P, R]):
    """The same function of tensors, which after three calls runs as a recording of its ops, without
    Python's cost. If that could give another result, it runs as it is written, and says why once.

    >>> step = tg.replay(lambda x: (x * x).sum())
    >>> [step(tg.full((2,), float(n))).item() for n in range(5)]
    [0.0, 2.0, 8.0, 18.0, 32.0]
    """

    def __init__(self, step: Callable[P, R]) -> None:
        if not callable(step):
            raise TypeError(f"replay takes a function, not a {type(step).__name__}")
        functools.update_wrapper(self, step, updated=())
        self.__wrapped__ = step
        self.replays = 0  # how many calls have been replayed
        self._cases: list[Case] = []  # the latest first
        self._tuned: list[Optimizer] = []  # their settings keep changing
        self._credit = MOST_CREDIT
        self._reason: CannotReplay | None = None
        self._has_warned = False
        self._is_watched = threading.Lock()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """So that it can decorate a method."""
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        """A copy starts without recordings."""
        return replay, (self.__wrapped__,)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R
        if watching.watchers or is_watching():  # a tool, or an outer step, must see every op
            return self.__wrapped__(*args, **kwargs)
        arguments = Arguments(args, kwargs)
        case = self._case_of(arguments)
        try:
            if case and case.touches_grads:
                with adding_to_grads:
                    result = case.replay(arguments)
            else:
                result = case.replay(arguments) if case else NOT_REPLAYED
        except CannotReplay as refusal:  # the eager run has the right result, or error
            self._reason = CannotReplay(str(refusal))
            self._spend_credit()
            if self._credit < 1:
                self._drop(case)
        else:
            if result is not NOT_REPLAYED:
                self.replays += 1
                self._credit += FOR_A_REPLAY
                return result
            if self._may_watch(case):
                with self._is_watched, ctrl_c_waits(only_once=True):
                    result = self._watch(case, arguments, args, kwargs)
                    return result
        self._credit += FOR_AN_EAGER_CALL
        return self.__wrapped__(*args, **kwargs)

    def _spend_credit(self) -> None:
        self._credit = min(self._credit, MOST_CREDIT) - 1

    def _may_watch(self, case: Case | None) -> bool:
        is_audit = case and case.start() in case.replayers
        if not compiler_is_on():
            self._refuse(CannotReplay("the compiler is off, or llvmlite is not installed"))
        elif self._credit < 1 and not is_audit:
            self._refuse(self._reason or CannotReplay("its arguments differ at nearly every call"))
        elif not self._is_watched.locked():  # by another thread
            self._spend_credit()
            return True
        return False

    def _case_of(self, arguments: Arguments) -> Case | None:
        cases, stale = self._cases, None
        for case in cases:
            if case.key == arguments.key:
                if not (changes := case.reach.watched.changes()):
                    if case is not cases[0]:
                        self._cases = [case, *[other for other in cases if other is not case]]
                    case.misses = 0
                    return case
                stale = stale or (case, changes)
                case.misses += 1
                if case.misses > MOST_MISSES:
                    self._drop(case)
        if stale:
            self._note_changes(*stale)
        return None

    def _note_changes(self, case: Case, changes: list[Watch]) -> None:
        path = changes[0].path
        self._reason = CannotReplay(f"{path.shown} keeps changing between calls", path.line)
        if sum(replayer.count for replayer in case.replayers.values()) < SHORT_LIFE:
            holders = {id(change.holder) for change in changes}
            for optimizer in case.reach.found(Optimizer):
                if holders & set(map(id, optimizer.param_groups)) and optimizer not in self._tuned:
                    self._tuned.append(optimizer)

    def _watch(self, case: Case | None, arguments: Arguments, args: Any, kwargs: Any) -> Any:
        """The first call shows what the step can reach, and the next two must do the same."""
        start = case.start() if case else ()
        reached, lasting = (case.reach.tensors, case.reach.found(object)) if case else ([], [])
        recording = Recording(arguments, reached, lasting)
        tuned = case.tuned if case else []
        result, watcher = recording.watch(
            lambda watcher: watcher.run(self.__wrapped__, args, kwargs), arguments, tuned
        )
        replayer = case.replayers.pop(start, None) if case else None
        try:
            if watcher.refusal and (case or watcher.refusal.line):
                raise watcher.refusal
            if not Arguments(args, kwargs).is_same(arguments):
                raise CannotReplay("it changes an argument, other than in its numbers, or a mode")
            if case is None or not case.reach.names.covers(watcher.names):
                self._add_case(case, arguments, watcher.names)
            elif changes := case.reach.watched.changes():
                self._drop(case)
                raise CannotReplay(f"it changes {changes[0].path.shown}", changes[0].path.line)
            elif replayer:
                recording.check_against(replayer.recording)
                replayer.next_audit *= 10
                case.replayers[start] = replayer
            elif draft := case.drafts.pop(start, None):
                recording.check_against(draft)
                if sum(map(len, case.reach.watched.values)) > CHECKS_PER_CALL * (
                    10 + len(recording.log.calls)
                ):
                    raise CannotReplay("it can reach so much that checking it would take longer")
                case.add(start, Replayer(recording, arguments))
            else:
                case.drafts = {start: recording, **dict(list(case.drafts.items())[:3])}
        except CannotReplay as refusal:
            self._refuse(refusal)
        except Exception as error:  # from some odd object. The step has run, and its result counts.
            self._refuse(CannotReplay(f"recording it failed: {error!r}"))
        return result

    def _add_case(self, old: Case | None, arguments: Arguments, names: Names) -> None:
        if old:
            names.update(old.reach.names)
            self._drop(old)
        for case in self._cases:  # the step may have put things as they were, as train() does
            is_alike = case.key == arguments.key and case.reach.names.covers(names)
            if is_alike and not case.reach.watched.changes():
                return
        loose = [group for optimizer in self._tuned for group in optimizer.param_groups]
        reach = Reach(names, [self.__wrapped__, *arguments.objects], loose)
        self._cases = [Case(arguments, reach, list(self._tuned)), *self._cases[: MOST_CASES - 1]]

    def _drop(self, case: Case | None) -> None:
        self._cases = [other for other in self._cases if other is not case]

    def _refuse(self, reason: CannotReplay) -> None:
        self._reason = CannotReplay(str(reason), reason.line)  # without the frames that it holds
        if not self._has_warned:
            self._has_warned = True
            if reason.line:
                warnings.warn_explicit(self._explain(), MistakeWarning, *reason.line)
            else:
                warn(self._explain())

    def _explain(self) -> str:
        name = getattr(self, "__name__", type(self.__wrapped__).__name__)
        return f"`{name}` runs eagerly, and is not replayed, because {self._reason}."

    def __str__(self) -> str:
        """The latest recording: each op and rule, with what it came to."""
        for case in self._cases:
            for replayer in case.replayers.values():
                return describe(replayer)
        return self._explain() if self._has_warned else "Nothing is recorded before the third call."
