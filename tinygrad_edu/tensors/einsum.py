"""Einstein summation, as a chain of products of two operands."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from .. import ops
from . import indexing, reductions, views
from .base import T, TensorBase
from .operands import array_of, listed, promote

__all__ = ["einsum"]

Term: TypeAlias = tuple[T, str]  # a tensor, and a label for each of its dimensions
_LABELS = r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*"
_UNNAMED = "αβγδεζηθικλμνξοπρστυφχψω"  # labels for the dimensions that "..." stands for


def einsum(equation: str, *operands: T | Sequence[T]) -> T:
    """Multiply the operands, and sum over every label that the output does not have.

    >>> tg.einsum("ij,j->i", tg.eye(2), tg.tensor([3.0, 4.0]))
    tensor([3., 4.])
    """
    tensors = listed(operands)
    inputs, output = _parse(equation, tensors)
    sizes: dict[str, int] = {}
    for x, labels in zip(tensors, inputs, strict=True):
        for label, size in zip(labels, x.shape, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                name = "..." if label in _UNNAMED else label
                raise RuntimeError(f"einsum got sizes {sizes[label]} and {size} for {name!r}")

    terms = [
        _diagonal(views.expand(x, [sizes[label] for label in labels]), labels)
        for x, labels in zip(promote(*tensors), inputs, strict=True)
    ]
    result = terms[0]
    for i in range(1, len(terms)):
        needed_later = output + "".join(inputs[i + 1 :])
        result = _contract(result, terms[i], needed_later)
    out = _arranged(result, output)
    return out if len(terms) > 1 else indexing.get(out, ...)  # one operand gives a view


def _parse(equation: str, tensors: Sequence[TensorBase]) -> tuple[list[str], str]:
    left, arrow, output = equation.replace(" ", "").partition("->")
    inputs = left.split(",")
    if len(inputs) != len(tensors) or not all(re.fullmatch(_LABELS, s) for s in [*inputs, output]):
        raise RuntimeError(f"{equation!r} is not an einsum equation for {len(tensors)} tensors")
    most = 0
    for i, (labels, x) in enumerate(zip(inputs, tensors, strict=True)):
        unnamed = array_of(x).ndim - len(labels.replace("...", ""))
        if unnamed < 0 or (unnamed and "..." not in labels):
            raise RuntimeError(f"einsum got the labels {labels!r} for a tensor of {x.shape}")
        inputs[i] = _spelled_out(labels, unnamed)
        most = max(most, unnamed)
    if not arrow:  # the output is then every label that is used once, in alphabetical order
        output = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    output = _spelled_out(output, most)
    if len(set(output)) < len(output) or not set(output) <= set("".join(inputs)):
        raise RuntimeError(f"in {equation!r}, each output label must be an input's, and used once")
    return inputs, output


def _spelled_out(labels: str, count: int) -> str:
    """With `count` labels for the "...". They run backwards, as broadcasting aligns the ends."""
    return labels.replace("...", _UNNAMED[:count][::-1])


def _diagonal(x: T, labels: str) -> Term[T]:
    """A label that one operand has twice, as in "ii", picks its diagonal."""
    sizes = dict(zip(labels, x.shape, strict=True))
    if len(sizes) == len(labels):
        return x, labels
    grid = dict(zip(sizes, np.indices(tuple(sizes.values()), sparse=True), strict=True))
    return ops.index(x, *[grid[label] for label in labels]), "".join(sizes)


def _arranged(term: Term[T], order: str) -> T:
    """The term with its dimensions in this order, and summed over the others."""
    x, labels = term
    if unwanted := [axis for axis, label in enumerate(labels) if label not in order]:
        x, labels = (
            reductions.sum(x, unwanted),
            "".join(label for label in labels if label in order),
        )
    return x if labels == order else views.permute(x, [labels.index(label) for label in order])


def _contract(a: Term[T], b: Term[T], needed: str) -> Term[T]:
    """One product, which sums over the labels that are not `needed` later."""
    left = "".join(label for label in a[1] if label in b[1] + needed)
    right = "".join(label for label in b[1] if label in a[1] + needed)
    labels = "".join(dict.fromkeys(label for label in needed if label in left + right))
    # A sum on one side alone makes its integers int64.
    first, second = promote(_arranged(a, left), _arranged(b, right))
    used = "".join(dict.fromkeys(left + right))
    in_ascii = str.maketrans(used, string.ascii_letters[: len(used)])
    return ops.einsum(f"{left},{right}->{labels}".translate(in_ascii), first, second), labels
