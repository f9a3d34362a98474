"""Why a step is not replayed, and where in the user's code that shows."""

from typing import NamedTuple


class Line(NamedTuple):
    file: str
    number: int


class CannotReplay(Exception):
    """`cause` continues the sentence "The step runs eagerly, because"."""

    def __init__(self, cause: str, line: Line | None = None) -> None:
        super().__init__(cause)
        self.line = line
