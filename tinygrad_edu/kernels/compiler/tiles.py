"""The heart of a product: a tile of sums that stays in registers.

A CPU multiplies faster than it loads. So each step of the sum loads a few vectors of a and a few
of b, and multiplies every pair. `direct` and `packed` differ in where those vectors come from.
"""

from collections.abc import Iterator, Sequence

from . import cpu, ir
from .ir import Type, Value, Variable, loop

# The rows of a tile, by its width in vectors. Its sums, and one row of b, must fit the registers.
HEIGHTS = {1: 8, 2: 8, 3: 8, 4: 6} if cpu.REGISTERS == 32 else {1: 8, 2: 6, 3: 4}
# Smaller tiles finish the last rows. It takes 8 independent sums to keep the multipliers busy.
LAST_HEIGHTS = {1: 8, 2: 4, 3: 4 if cpu.REGISTERS == 32 else 2, 4: 2}
WIDEST = max(HEIGHTS)


class Tile:
    def __init__(self, vector: Type, top: Value, height: int, width: int) -> None:
        self.rows = [top + i for i in range(height)]
        self.sums = [[Variable(0, vector) for _ in range(width)] for _ in range(height)]

    def add_products(self, row: int, lefts: Sequence[Value], rights: Sequence[Value]) -> None:
        for total, left, right in zip(self.sums[row], lefts, rights, strict=True):
            total.set(ir.intrinsic("fmuladd", left, right, total.get()))


def tiles_down(vector: Type, count: Value, width: int, tall: int) -> Iterator[Tile]:
    """Write the loops that cover `count` rows. The last tile may hang over the end."""
    short = min(tall, LAST_HEIGHTS[width])
    end = count - count % tall if short < tall else count
    with loop(0, end, tall) as top:
        yield Tile(vector, top, tall, width)
    if short < tall:
        with loop(end, count, short) as top:
            yield Tile(vector, top, short, width)
