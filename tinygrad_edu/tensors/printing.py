"""A tensor as text, laid out as PyTorch lays it out."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.dtypes import BY_NUMPY, bool_, get_default_dtype, int64
from ..core.node import Node

__all__ = ["set_printoptions"]


@dataclasses.dataclass
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_options = _Options()
_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=math.inf),
}
_OPENING = "tensor("


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set the decimals shown, the size above which only `edgeitems` from each end are shown, the
    line width and scientific notation. A profile is "default", "short" or "full"."""
    global _options
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"profile must be one of {list(_PROFILES)}, not {profile!r}")
    given: dict[str, Any] = dict(
        precision=precision, threshold=threshold, edgeitems=edgeitems, linewidth=linewidth
    )
    _options = dataclasses.replace(
        _PROFILES[profile] if profile else _options,
        sci_mode=sci_mode,
        **{name: value for name, value in given.items() if value is not None},
    )


def describe(array: Array, node: Node | None) -> str:
    kind = BY_NUMPY[array.dtype]
    notes = []
    if not array.size and array.ndim != 1:
        notes.append(f"size={array.shape}")
    if kind is not get_default_dtype() and not (array.size and kind in (int64, bool_)):
        notes.append(f"dtype={kind}")
    if node is not None:
        notes.append("requires_grad=True" if node.op is None else f"grad_fn={node}")

    text = _OPENING + (_elements(array) if array.size else "[]")
    used = len(text.rpartition("\n")[2]) + 2
    for note in notes:
        if used + len(note) + 2 > _options.linewidth:
            text, used = f"{text},\n{' ' * len(_OPENING)}{note}", len(_OPENING) + len(note)
        else:
            text, used = f"{text}, {note}", used + len(note) + 2
    return text + ")"


def _elements(array: Array) -> str:
    edge = _options.edgeitems
    gaps = [array.size > _options.threshold and size > 2 * edge for size in array.shape]
    for axis in np.flatnonzero(gaps):
        array = array.take([*range(edge), *range(-edge, 0)], int(axis))
    spell, width = _number_format(array)

    def block(part: Any, depth: int) -> str:
        if depth == array.ndim:
            return spell(part).rjust(width)
        indent = len(_OPENING) + depth
        items = [block(item, depth + 1) for item in part]
        below = array.ndim - depth - 1
        if gaps[depth]:
            items.insert(edge, "..." if below else " ...")
        if not below:  # a row of numbers, which wraps
            fit = max(1, (_options.linewidth - indent) // (width + 2))
            items = [", ".join(items[i : i + fit]) for i in range(0, len(items), fit)]
        return "[" + ("," + "\n" * max(below, 1) + " " * (indent + 1)).join(items) + "]"

    return block(array.tolist(), 0)


def _number_format(array: Array) -> tuple[Callable[[Any], str], int]:
    """One notation and one width for all the numbers, so that columns line up."""
    if array.dtype.kind != "f":
        return str, max((len(str(value)) for value in array.ravel().tolist()), default=1)
    values = array[np.isfinite(array) & (array != 0)].tolist()
    sizes = [abs(value) for value in values] or [1.0]
    scientific = _options.sci_mode
    if scientific is None:
        scientific = max(sizes) / min(sizes) > 1000 or max(sizes) > 1e8 or min(sizes) < 1e-4
    if scientific and values:
        style = f".{_options.precision}e"
    else:
        style = "#.0f" if all(size.is_integer() for size in sizes) else f".{_options.precision}f"

    def spell(value: float) -> str:
        return format(value, style)

    return spell, max((len(spell(value)) for value in values), default=1)
