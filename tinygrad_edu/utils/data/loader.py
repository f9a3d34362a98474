"""DataLoader: ask the sampler for indices, the dataset for examples, and collate them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic

from ...tensors.generator import Generator
from .collate import default_collate, default_convert
from .datasets import Example, IterableDataset, whole_batch
from .samplers import BatchSampler, RandomSampler, SequentialSampler, draw_seed


class DataLoader(Generic[Example]):
    """Batches of a dataset, in PyTorch's order for the same seed. Everything runs in this process,
    as with `num_workers=0`, so the options for workers and pinned memory have nothing to act on.

    >>> list(tg.utils.data.DataLoader(range(5), batch_size=3))
    [tensor([0, 1, 2]), tensor([3, 4])]
    """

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
        default = default_convert if batch_sampler is None else default_collate
        self.collate_fn: Callable[[Any], Any] = collate_fn or default

    def __iter__(self) -> Iterator[Any]:
        draw_seed(self.generator)  # PyTorch draws one for its workers, even when there are none
        fetch = self.collate_fn if isinstance(self.dataset, IterableDataset) else self._fetch
        return map(fetch, self._order())

    def __len__(self) -> int:
        return len(self._order())

    def _order(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def _fetch(self, indices: Any) -> Any:
        dataset, collate = self.dataset, self.collate_fn
        if self.batch_sampler is None:  # no batches: this is one index
            return collate(dataset[indices])
        if collate is default_collate and (batch := whole_batch(dataset, indices)):
            return batch
        if hasattr(dataset, "__getitems__"):
            return collate(dataset.__getitems__(indices))
        return collate([dataset[index] for index in indices])
