"""Places that held certain objects, and a quick way to tell whether they still do."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from .log import is_atomic, is_same
from .reasons import Line


class Path(NamedTuple):
    """How the step got to an object."""

    text: str
    line: Line | None

    @property
    def shown(self) -> str:
        return f"`{self.text}`" if self.text else "an argument"


class Watch(NamedTuple):
    holder: Any
    look: str  # Python for a value, or for several, with {} in place of the holder
    has_items: bool  # whether it is several
    path: Path


@functools.lru_cache(1024)
def _looker(look: str, has_items: bool) -> Callable[[Any], list[Any]]:
    looker: Callable[[Any], list[Any]] = eval(f"lambda x: [{'*' * has_items}{look.format('x')}]")
    return looker


class Watchlist:
    def __init__(self) -> None:
        self.watches: list[Watch] = []
        self.values: list[list[Any]] = []  # what each one saw
        self.scope: dict[str, Any] = {"is_": operator.is_}
        self.is_unchanged: Callable[[], bool] = lambda: False  # as far as one glance can tell

    def attribute(self, owner: Any, name: str, path: Path) -> list[Any]:
        return self._add(Watch(owner, f"{{}}.{name}", False, path))

    def entry(self, space: Any, key: str, path: Path) -> list[Any]:
        """The value under this key, if there is one."""
        quoted = repr(key).replace("{", "{{").replace("}", "}}")
        look = f"{{}}[{quoted}]" if key in space else f"({quoted} in {{}})"
        return self._add(Watch(space, look, False, path))

    def size(self, container: Any, path: Path) -> None:
        self._add(Watch(container, "len({})", False, path))

    def items(self, container: Any, path: Path) -> list[Any]:
        """Those of a dict are its keys and its values."""
        self.size(container, path)
        looks = ["{}", "dict.values({})"] if isinstance(container, dict) else ["{}"]
        watches = [Watch(container, look, True, path) for look in looks if len(container)]
        return [x for watch in watches for x in self._add(watch)]

    def _add(self, watch: Watch) -> list[Any]:
        self.values.append(_looker(watch.look, watch.has_items)(watch.holder))
        self.watches.append(watch)
        return self.values[-1]

    def speed_up(self) -> None:
        """Write all the comparisons as one expression. It runs before every replay, and a loop over
        them would take longer than a small network's step."""
        tests = []
        for i, (holder, look, has_items, _) in enumerate(self.watches):
            self.scope[f"holder{i}"], seen = holder, look.format(f"holder{i}")
            self._expect(i, self.values[i])
            if has_items:
                tests.append(f"all(map(is_, {seen}, value{i}))")
            elif look == "len({})":
                tests.append(f"{seen} == value{i}" if len(holder) else f"not holder{i}")
            else:
                tests.append(f"{seen} is value{i}")
        self.is_unchanged = eval(f"lambda: {' and '.join(tests) or True}", self.scope)

    def _expect(self, i: int, values: list[Any]) -> None:
        self.values[i] = values
        self.scope[f"value{i}"] = values if self.watches[i].has_items else values[0]

    def changes(self) -> list[Watch]:
        try:
            if self.is_unchanged():
                return []
        except (AttributeError, KeyError, ValueError):  # something was deleted
            pass
        return [watch for i, watch in enumerate(self.watches) if not self._is_as_before(i, watch)]

    def _is_as_before(self, i: int, watch: Watch) -> bool:
        try:
            values = _looker(watch.look, watch.has_items)(watch.holder)
        except (AttributeError, KeyError, ValueError):
            return False
        if len(values) != len(self.values[i]):
            return False
        for now, before in zip(values, self.values[i], strict=True):
            if now is not before and not (is_atomic(now) and is_same(now, before)):
                return False
        self._expect(i, values)  # a number may have been computed again, and come out the same
        return True
