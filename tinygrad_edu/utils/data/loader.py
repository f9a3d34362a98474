"""DataLoader: ask the sampler for indices, the dataset for examples, and collate them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic

from ...tensors.generator import Generator
from .collate import default_collate, default_convert
from .datasets import Example, IterableDataset, examples, whole_batch
from .samplers import BatchSampler, RandomSampler, SequentialSampler, batches_of, draw_seed

# The order of the batches is built from these, once.
_FIXED = {"dataset", "batch_size", "sampler", "batch_sampler", "drop_last", "persistent_workers"}


class DataLoader(Generic[Example]):
    """Batches of a dataset, in PyTorch's order for the same seed. Everything runs in this process,
    as with `num_workers=0`, so the options for workers and pinned memory have nothing to act on.

    >>> list(tg.utils.data.DataLoader(range(5), batch_size=3))
    [tensor([0, 1, 2]), tensor([3, 4])]
    """

    _is_built = False

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        *,
        generator: Generator | None = None,
        worker_init_fn: Callable[[int], None] | None = None,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
    ) -> None:
        self.dataset = dataset
        orders = bool(shuffle) + (sampler is not None) + (batch_sampler is not None)
        if orders > 1:
            raise ValueError("shuffle, sampler and batch_sampler each set the order: pass only one")
        if orders and isinstance(dataset, IterableDataset):
            raise ValueError("an IterableDataset has no indices, so it takes no shuffle or sampler")
        if batch_sampler is not None and (batch_size != 1 or drop_last):
            raise ValueError("batch_sampler makes the batches: leave out batch_size and drop_last")
        if batch_size is None and drop_last:
            raise ValueError("drop_last needs a batch_size")

        if isinstance(dataset, IterableDataset):
            sampler = dataset  # a stream hands out examples where a sampler hands out indices
        elif shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        elif sampler is None:
            sampler = SequentialSampler(dataset)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        self.sampler: Any = sampler
        self.batch_sampler: Any = batch_sampler
        self.batch_size, self.drop_last, self.generator = batch_size, drop_last, generator
        self.num_workers, self.pin_memory = num_workers, pin_memory
        default = default_collate if self._auto_collation else default_convert
        self.collate_fn: Callable[[Any], Any] = collate_fn or default
        self._is_built = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_built and name in _FIXED:
            raise ValueError(f"a DataLoader's {name} cannot be changed. Make a new DataLoader")
        super().__setattr__(name, value)

    def __iter__(self) -> Iterator[Any]:
        return self._get_iterator()

    def __len__(self) -> int:
        return len(self._index_sampler)

    @property
    def _auto_collation(self) -> bool:
        """Whether examples are gathered into batches."""
        return self.batch_sampler is not None

    @property
    def _index_sampler(self) -> Any:
        return self.batch_sampler if self._auto_collation else self.sampler

    def _get_iterator(self) -> Iterator[Any]:
        # PyTorch starts the sampler, draws a seed for its workers even when there are none, and
        # then starts a stream. Each may draw numbers. `map` starts its iterable at once.
        if not isinstance(self.dataset, IterableDataset):
            batches = map(self._fetch, self._index_sampler)
            draw_seed(self.generator)
            return batches
        draw_seed(self.generator)
        if not self._auto_collation or self.batch_size is None:
            return map(self.collate_fn, self.dataset)
        started = map(lambda example: example, self.dataset)
        return map(self.collate_fn, batches_of(started, self.batch_size, self.drop_last))

    def _fetch(self, indices: Any) -> Any:
        dataset, collate = self.dataset, self.collate_fn
        if not self._auto_collation:  # this is one index
            return collate(dataset[indices])
        if collate is default_collate and (batch := whole_batch(dataset, indices)):
            return batch
        return collate(examples(dataset, indices))
