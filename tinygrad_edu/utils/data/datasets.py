"""Collections of examples, and parts of them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ... import ops
from ...core.arrays import Array
from ...core.mistakes import warn
from ...tensors.factories import randperm
from ...tensors.generator import Generator
from ...tensors.tensor import Tensor

Example = TypeVar("Example", covariant=True)


class Dataset(Generic[Example]):
    """Examples by index. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> Example:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__ method")


class IterableDataset(Dataset[Example]):
    """A stream of examples. A subclass defines `__iter__`."""

    def __iter__(self) -> Iterator[Example]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ method")


def examples(dataset: Any, indices: Sequence[Any]) -> Any:
    """The examples at `indices`. A dataset with `__getitems__` is asked for all of them at once."""
    if getattr(dataset, "__getitems__", None):
        return dataset.__getitems__(indices)
    return [dataset[index] for index in indices]


def whole_batch(dataset: Any, indices: Sequence[Any]) -> list[Tensor] | None:
    """What collating `dataset[i]` for each index would give, in one step, or None.

    Only the class that defines `__getitem__` knows what an example is. So its `_whole_batch` is
    not inherited by a subclass that makes examples in its own way.
    """
    for kind in type(dataset).__mro__:
        if "__getitem__" in vars(kind) or "__getitems__" in vars(kind):
            fetch = vars(kind).get("_whole_batch")
            if fetch and set(map(type, indices)) <= {int, np.int32, np.int64}:
                batch: list[Tensor] | None = fetch(dataset, np.array(indices, np.intp))
                return batch
            break
    return None


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Example i is row i of each tensor.

    >>> tg.utils.data.TensorDataset(tg.eye(2), tg.tensor([7, 8]))[1]
    (tensor([0., 1.]), tensor(8))
    """

    def __init__(self, *tensors: Tensor) -> None:
        if not tensors or not all(isinstance(x, Tensor) for x in tensors):
            raise TypeError("TensorDataset takes tensors. Convert an array with tensor(array)")
        lengths = [len(x) for x in tensors]
        if len(set(lengths)) > 1:
            raise ValueError(f"each tensor needs one row per example, but the rows are {lengths}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(x[index] for x in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])

    def _whole_batch(self, indices: Array) -> list[Tensor]:
        return [ops.index(x, indices).contiguous() for x in self.tensors]


class Subset(Dataset[Example]):
    """The examples of `dataset` at `indices`."""

    def __init__(self, dataset: Dataset[Example], indices: Sequence[int] | Array | Tensor) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> Example:
        if isinstance(index, list):
            return self.dataset[[self.indices[i] for i in index]]
        return self.dataset[self.indices[index]]

    def __getitems__(self, indices: Sequence[Any]) -> Any:
        kind = type(self)
        if kind.__getitem__ is not Subset.__getitem__ and kind.__getitems__ is Subset.__getitems__:
            return [self[index] for index in indices]  # a subclass that makes its own examples
        return examples(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)

    def _whole_batch(self, indices: Array) -> list[Tensor] | None:
        chosen = self.indices.numpy() if isinstance(self.indices, Tensor) else self.indices
        return whole_batch(self.dataset, [chosen[i] for i in indices.tolist()])


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[Any]]:
    """Shuffle a dataset into parts. `lengths` holds their sizes, or fractions that sum to 1.

    >>> [len(part) for part in tg.utils.data.random_split(range(10), [0.8, 0.2])]
    [8, 2]
    """
    total = len(dataset)
    if math.isclose(sum(lengths), 1):
        sizes = [math.floor(total * fraction) for fraction in lengths]
        for part in range(total - sum(sizes)):  # deal out what rounding left over
            sizes[part % len(sizes)] += 1
        if 0 in sizes:
            warn(f"splitting {total} examples by {list(lengths)} leaves a part empty")
    else:
        sizes = [int(length) for length in lengths]
    if sum(sizes) != total or min(lengths) < 0:
        raise ValueError(
            f"lengths must not be negative, and must sum to 1 or to the dataset's {total} "
            f"examples, but are {list(lengths)}"
        )
    order = iter(randperm(total, generator=generator).tolist())
    return [Subset(dataset, list(itertools.islice(order, size))) for size in sizes]
