"""The order in which examples are visited. Each sampler draws the numbers that PyTorch's draws."""

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import numpy as np

from ...core.dtypes import float64
from ...tensors.factories import as_tensor, randperm
from ...tensors.generator import Generator, default_generator
from ...tensors.sampling import multinomial

Index = TypeVar("Index", covariant=True)


def _count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)) or value < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")
    return int(value)


def draw_seed(generator: Generator | None = None) -> int:
    return int((generator or default_generator).bits64(1)[0])


def batches_of(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    """Lists of `size` items. Some streams rewind when they end, or whenever `iter` is called on
    them. `chain` calls it once, and never reads past the end."""
    stream = itertools.chain(items)
    batches: Iterator[list[Any]] = iter(lambda: list(itertools.islice(stream, size)), [])
    return filter(lambda batch: len(batch) == size or not drop_last, batches)


class Sampler(Generic[Index]):
    """An order of indices. A subclass defines `__iter__`, and usually `__len__`."""

    def __iter__(self) -> Iterator[Index]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ method")


class SequentialSampler(Sampler[int]):
    """0, 1, 2, and so on."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """A new shuffle on each pass, or, with `replacement`, independent draws. Indices are made as
    they are needed, so `num_samples` may be huge."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        if not len(data_source):
            raise ValueError("cannot draw from an empty dataset")
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = None if num_samples is None else _count("num_samples", num_samples)

    @property
    def num_samples(self) -> int:
        """The length of one pass."""
        return self._num_samples or len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        n, wanted = len(self.data_source), self.num_samples
        source = self.generator or Generator().manual_seed(draw_seed())
        if self.replacement:
            for left in range(wanted, 0, -32):  # PyTorch draws 32 at a time
                yield from source.integers(min(left, 32), n).tolist()
            return
        for left in range(wanted, 0, -n):
            yield from source.permutation(n)[: min(left, n)].tolist()
        if self.generator and wanted % n == 0:
            source.permutation(n)  # PyTorch shuffles once more, which moves the user's generator

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, shuffled on each pass."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        for position in randperm(len(self.indices), generator=self.generator).tolist():
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Index i is drawn in proportion to `weights[i]`, for instance to balance rare classes."""

    def __init__(
        self,
        weights: Sequence[float],
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        self.weights = as_tensor(weights, float64)
        if self.weights.ndim != 1:
            raise ValueError(f"weights needs one number per example, not {self.weights.shape}")
        self.num_samples = _count("num_samples", num_samples)
        self.replacement, self.generator = replacement, generator

    def __iter__(self) -> Iterator[int]:
        drawn = multinomial(
            self.weights, self.num_samples, self.replacement, generator=self.generator
        )
        yield from drawn.tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[Any]]):
    """Another sampler's indices, in lists of `batch_size`.

    >>> list(tg.utils.data.BatchSampler(range(5), 2, drop_last=False))
    [[0, 1], [2, 3], [4]]
    """

    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool) -> None:
        self.sampler: Any = sampler
        self.batch_size, self.drop_last = _count("batch_size", batch_size), drop_last

    def __iter__(self) -> Iterator[list[Any]]:
        yield from batches_of(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        full, rest = divmod(len(self.sampler), self.batch_size)
        return full + 1 if rest and not self.drop_last else full
