"""Users' own datasets, samplers and loaders behave as they do in PyTorch."""

import itertools

import pytest
from reference import assert_same, import_torch

import tinygrad_edu as tg
from tinygrad_edu.utils import data


def first_few(batches):
    return [list(map(int, batch)) for batch in itertools.islice(batches, 9)]


class Rewinding(data.IterableDataset):
    """0 to 4. It rewinds when it stops, and when it is started."""

    def __iter__(self):
        self.position = 0
        return self

    def __next__(self):
        self.position = (self.position + 1) % 6
        if not self.position:
            raise StopIteration
        return self.position - 1


@pytest.mark.parametrize("batched", [data.DataLoader, data.BatchSampler])
@pytest.mark.parametrize(("drop_last", "rest"), [(False, [[4]]), (True, [])])
def test_a_stream_is_started_once_and_not_read_past_its_end(batched, drop_last, rest):
    batches = iter(batched(Rewinding(), 2, drop_last=drop_last))
    assert first_few(batches) == [[0, 1], [2, 3], *rest]
    assert first_few(batches) == []


def test_a_stream_carries_on_after_a_bad_example():
    class Faulty(data.IterableDataset):
        def __iter__(self):
            return map(int, "1x2")

    batches = iter(data.DataLoader(Faulty()))
    next(batches)
    with pytest.raises(ValueError, match="'x'"):
        next(batches)
    assert first_few(batches) == [[2]]


def test_a_sampler_starts_before_the_loader_draws_its_seed():
    class Eager:
        def __iter__(self):
            return iter(tg.randperm(8).view(2, 4).tolist())

    assert first_few(data.DataLoader(range(8), batch_sampler=Eager()))[0] == [4, 0, 7, 3]


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_stream_starts_when_the_loader_does(batch_size):
    def observe(lib):
        class Eager(lib.utils.data.IterableDataset):
            def __iter__(self):
                return iter(lib.rand(4))

        lib.manual_seed(0)
        batches = iter(lib.utils.data.DataLoader(Eager(), batch_size))
        return lib.rand(1), list(batches)

    assert_same(observe(tg), observe(import_torch()))


@pytest.mark.parametrize("name", ["dataset", "sampler", "batch_sampler", "batch_size", "drop_last"])
def test_what_the_order_was_built_from_cannot_be_replaced(name):
    loader = data.DataLoader(range(3), 2)
    with pytest.raises(ValueError, match=f"{name} cannot be changed"):
        setattr(loader, name, None)
    loader.collate_fn = lambda batch: batch[::-1]
    assert first_few(loader) == [[1, 0], [2]]


class AtOnce(list):
    def __getitems__(self, indices):
        return [10 * self[index] for index in indices]


class OneByOne(AtOnce):
    __getitems__ = None


class OwnItem(data.Subset):
    def __getitem__(self, index):
        return -super().__getitem__(index)


class OwnItems(OwnItem):
    def __getitems__(self, indices):
        return [-example for example in super().__getitems__(indices)]


@pytest.mark.parametrize(
    ("dataset", "batch"),
    [
        (OneByOne([1, 2]), [1, 2]),
        (data.Subset(OneByOne([1, 2]), [1, 0]), [2, 1]),
        (data.Subset(data.Subset(AtOnce([1, 2, 3]), [2, 0]), [1, 0]), [10, 30]),
        (OwnItem([1, 2], [1, 0]), [-2, -1]),
        (OwnItems([1, 2], [1, 0]), [-2, -1]),
    ],
)
def test_getitems_is_used_wherever_it_is_defined(dataset, batch):
    assert first_few(data.DataLoader(dataset, 2)) == [batch]


@pytest.mark.parametrize(
    ("base", "name", "override", "args"),
    [
        ("SequentialSampler", "__len__", lambda self: 2, [range(4)]),
        ("SubsetRandomSampler", "__len__", lambda self: 2, [range(4)]),
        ("WeightedRandomSampler", "__len__", lambda self: 2, [[1, 2, 3], 4]),
        ("RandomSampler", "num_samples", property(lambda self: 2), [range(4)]),
        ("DataLoader", "_get_iterator", lambda self: iter([7]), [range(4)]),
        ("DataLoader", "_index_sampler", property(lambda self: [[3, 1]]), [range(4)]),
        ("DataLoader", "_auto_collation", property(lambda self: False), [range(4), 2]),
    ],
)
def test_an_override_acts_as_in_pytorch(base, name, override, args):
    def observe(lib):
        lib.manual_seed(0)
        return list(type("Sub", (getattr(lib.utils.data, base),), {name: override})(*args))

    assert_same(observe(tg), observe(import_torch()))
