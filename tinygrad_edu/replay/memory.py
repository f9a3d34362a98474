"""The memory that a program works on. Temporary results share one arena, and take turns in it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..kernels.storage import ALIGNMENT


@dataclass(eq=False)
class Memory:
    """It is given to the program, comes from a call in Python, is constant, or is temporary."""

    kind: Literal["given", "returned", "constant", "temporary"]
    size: int
    start: int = 0  # the offset of its first byte, which is below 0 for a reversed array
    contents: bytes = b""

    @staticmethod
    def constant(contents: bytes, start: int = 0) -> "Memory":
        return Memory("constant", len(contents), start, contents)


class Place(NamedTuple):
    memory: Memory
    offset: int


def share_arena(uses: Sequence[Collection[Memory]]) -> tuple[dict[Memory, int], int]:
    """Given what each step uses: where each memory begins, and the size of the arena.

    A result takes the room of one of its size that is needed no more. The latest of those may still
    be in the cache.
    """
    last_use = {memory: step for step, used in enumerate(uses) for memory in used}
    free: dict[int, list[int]] = defaultdict(list)  # by size
    starts, end = {}, 0
    for step, used in enumerate(uses):
        sizes = {memory: memory.size + -memory.size % ALIGNMENT for memory in used}
        for memory, size in sizes.items():
            if memory not in starts and free[size]:
                starts[memory] = free[size].pop()
            elif memory not in starts:
                starts[memory], end = end, end + size
        for memory, size in sizes.items():
            if last_use[memory] == step:
                free[size].append(starts[memory])
    return starts, end
