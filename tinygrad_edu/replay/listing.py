"""A recording as text."""

import itertools
from collections import Counter

from .log import View, leaves
from .replayer import Replayer


def describe(replayer: Replayer) -> str:
    """A line for each op and rule that does some work. Views need none, and are left out."""
    steps = replayer.program.steps
    numbers: dict[int, int] = {}  # of the blocks, in the order that they come up

    def shown(tree: object) -> str:
        return ", ".join(
            f"t{numbers.setdefault(view.block, len(numbers))}{list(view.shape)}"
            for view in leaves(tree, View)
        )

    lines = []
    for _, group in itertools.groupby(steps, lambda step: id(step.call)):
        first, *others = group
        call = f"{first.call.name}({shown(first.call.args)})"
        how = f"{1 + len(others)} kernel{'s' * bool(others)}" if first.kernel else "Python"
        lines.append(f"{how:10} {' = '.join(filter(None, [shown(first.call.result), call]))}")
    kinds = Counter(bool(step.kernel) for step in steps)
    head = f"Kernels: {kinds[True]}. Calls in Python: {kinds[False]}. Replays: {replayer.count}."
    return "\n".join([head, *lines])
