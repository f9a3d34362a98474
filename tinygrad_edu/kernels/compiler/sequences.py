"""Many kernels, one after another, in a single native call."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..storage import Array
from . import ir, pool
from .ir import Value, Variable, loop
from .jit import build

MOST_OPERANDS = 64
ARRAY, NUMBER, STORED_NUMBER = range(3)


class Operand(NamedTuple):
    """An array that begins at an offset in one of the arrays, or a float64 that is stored there.
    A plain number has its bits for an offset."""

    kind: int
    position: int
    offset: int  # in bytes

    @staticmethod
    def number(x: float) -> "Operand":
        return Operand(NUMBER, 0, int(np.float64(x).view(np.int64)))


class Launch(NamedTuple):
    kernel: int
    plan: Array
    tasks: int
    operands: Sequence[Operand]


class Launches:
    """Call it with the tuple of arrays that the operands' positions refer to."""

    def __init__(self, launches: Sequence[Launch]) -> None:
        words = []
        for kernel, plan, tasks, operands in launches:
            words += [kernel, plan.ctypes.data, tasks, len(operands)]
            words += [word for operand in operands for word in operand]
        self.launches, self.table = launches, np.array(words, np.int64)  # the plans must live on
        self.address, self.most_tasks = self.table.ctypes.data, max(x.tasks for x in launches)

    def __call__(self, arrays: tuple[Any, ...]) -> None:
        pool.run(len(self.launches), self.address, arrays, self.most_tasks, _LAUNCH_EACH)


def _launch_each(launches: Value, table: Value, arrays: Value, _: Value, *crew: Value) -> None:
    # A kernel expects a tuple of arrays, but reads only their addresses: see `ir.array_data`.
    # So two rows of words will do for one, the first pointing into the second.
    rows = ir.let(ir.POINTER, f"alloca i64, i64 {2 * MOST_OPERANDS}")
    items = ir.convert("ptrtoint", rows, ir.INT)
    addresses = items + 8 * MOST_OPERANDS
    with loop(0, 8 * MOST_OPERANDS, 8) as at:
        ir.store(addresses + at - object.__basicsize__, items + at)

    record = Variable(table)
    with loop(0, launches):
        kernel, plan, tasks, count = (record.get()[i] for i in range(4))
        operands = record.get() + 32
        with loop(0, count) as i:
            kind, position, offset = (operands[3 * i + j] for j in range(3))
            word = Variable(offset)
            with ir.when(kind.differs(NUMBER)):
                word.set(ir.array_data(arrays, position) + offset)
            with ir.when(kind.equals(STORED_NUMBER)):
                word.set(word.get()[0])
            ir.store(word.get(), addresses + 8 * i)
        ir.call(pool.LAUNCH, kernel, plan, items - tuple.__basicsize__, tasks, *crew)
        record.set(operands + 24 * count)


_LAUNCH_EACH = pool.Launcher(build(_launch_each, 7))
