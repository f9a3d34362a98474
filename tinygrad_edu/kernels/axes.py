"""Any product of two arrays is a stack of matrix products, once its axes are sorted into groups.

    out[batch, row, column] = Σ a[batch, row, inner] · b[batch, inner, column]

A transpose, a slice or a sliding window changes only the strides along those axes.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

Shape: TypeAlias = tuple[int, ...]
Layout: TypeAlias = tuple[Shape, Shape]  # an array's shape and strides


class Axis(NamedTuple):
    """One letter of a spec: its size, and its stride in bytes in each array, or 0 if absent."""

    size: int
    a: int
    b: int
    out: int

    def swapped(self) -> "Axis":
        return Axis(self.size, self.b, self.a, self.out)


class Groups(NamedTuple):
    """In each, the outermost axis comes first."""

    batch: list[Axis]
    rows: list[Axis]
    columns: list[Axis]
    inner: list[Axis]

    def swapped(self) -> "Groups":
        """For b times a: (a·b)ᵀ = bᵀ·aᵀ."""
        groups = self.batch, self.columns, self.rows, self.inner
        return Groups(*([axis.swapped() for axis in group] for group in groups))

    @property
    def kept(self) -> list[Axis]:
        """The axes of the result."""
        return self.batch + self.rows + self.columns


def split_spec(spec: str) -> tuple[str, str, str]:
    """The letters of a, of b and of the result."""
    in_a, in_b, in_out = spec.replace("->", ",").split(",")
    return in_a, in_b, in_out


def letter_sizes(spec: str, a: Shape, b: Shape) -> dict[str, int]:
    in_a, in_b, in_out = split_spec(spec)
    if (len(in_a), len(in_b)) != (len(a), len(b)):
        raise ValueError(f"{spec!r} needs a letter for each axis of the shapes {a} and {b}")
    sizes: dict[str, int] = {}
    for letter, size in zip(in_a + in_b, a + b, strict=True):
        if sizes.setdefault(letter, size) == 1:
            sizes[letter] = size
        elif size not in (1, sizes[letter]):
            raise ValueError(f"in {spec!r}, the shapes {a} and {b} give {letter} different sizes")
    if len(sizes.keys() & in_out) != len(in_out):
        raise ValueError(f"in {spec!r}, each letter after -> must be an operand's, and come once")
    return sizes


def sort_axes(spec: str, a: Layout, b: Layout, out: Layout) -> Groups:
    """Axes of size 1 are dropped, and neighbours that can be walked as one are merged."""
    sizes = letter_sizes(spec, a[0], b[0])
    letters = split_spec(spec)
    strides = {letter: [0, 0, 0] for letter in sizes}
    for array, layout in enumerate((a, b, out)):
        for letter, size, stride in zip(letters[array], *layout, strict=True):
            strides[letter][array] += stride if size > 1 else 0  # a repeated letter is a diagonal
    axes = {letter: Axis(size, *strides[letter]) for letter, size in sizes.items() if size > 1}

    groups = Groups([], [], [], [])
    for letter in letters[2]:
        if axis := axes.pop(letter, None):
            group = groups.rows if not axis.b else groups.columns if not axis.a else groups.batch
            group.append(axis)
    groups.inner.extend(sorted(axes.values(), key=lambda axis: -abs(axis.a) - abs(axis.b)))
    return Groups(*map(_merged, groups))


def _merged(axes: list[Axis]) -> list[Axis]:
    merged: list[Axis] = []
    for axis in axes:
        if merged and merged[-1][1:] == tuple(axis.size * stride for stride in axis[1:]):
            axis = axis._replace(size=merged.pop().size * axis.size)
        merged.append(axis)
    return merged


def count(axes: Iterable[Axis]) -> int:
    return math.prod([axis.size for axis in axes])


def overlapping(axes: Sequence[Axis], itemsize: int) -> list[Axis]:
    """The axes along which two steps may reach one place in the result, as h and i do in sliding
    windows. Each of the others strides over all that lies inside it."""
    axes = sorted(axes, key=lambda axis: abs(axis.out))
    extent, last = itemsize, 0
    for i, axis in enumerate(axes, 1):
        if abs(axis.out) < extent:
            last = i
        extent += abs(axis.out) * (axis.size - 1)
    return list(axes[:last])
