import itertools
from collections import namedtuple

import numpy as np
import pytest
from reference import assert_same, import_torch

import tinygrad_edu as tg
from tinygrad_edu.utils import data

Pair = namedtuple("Pair", "left right")


def table(lib, rows=10):
    x = lib.arange(rows * 6.0).reshape(rows, 2, 3)
    return lib.utils.data.TensorDataset(x, lib.arange(rows))


def stream(lib):
    class Stream(lib.utils.data.IterableDataset):
        def __iter__(self):
            return iter([(lib.rand(2), i) for i in range(7)])

        def __len__(self):
            return 7

    return Stream()


def compare(make_loader):
    """Two passes, with draws from the global stream between the batches and after them."""

    def run(lib):
        lib.manual_seed(3)
        generator = lib.Generator().manual_seed(5)
        loader = make_loader(lib, lib.utils.data, generator)
        passes = [[(batch, lib.rand(1)) for batch in loader] for _ in range(2)]
        return len(loader), passes, lib.rand(2), lib.rand(2, generator=generator)

    assert_same(run(tg), run(import_torch()), rtol=0, atol=0)


@pytest.mark.parametrize("batch_size", [1, 4, 5, 11])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("own", [False, True])
def test_batches_are_pytorchs(batch_size, shuffle, drop_last, own):
    compare(
        lambda lib, d, g: d.DataLoader(
            table(lib), batch_size, shuffle, drop_last=drop_last, generator=g if own else None
        )
    )


SAMPLERS = {
    "more than the data": lambda d, g: d.RandomSampler(range(10), num_samples=23, generator=g),
    "fewer": lambda d, g: d.RandomSampler(range(10), num_samples=3, generator=g),
    "replacement": lambda d, g: d.RandomSampler(range(10), True, 70, g),
    "subset": lambda d, g: d.SubsetRandomSampler(np.array([7, 1, 4, 9]), g),
    "weighted": lambda d, g: d.WeightedRandomSampler(list(range(10)), 12, generator=g),
    "weighted once": lambda d, g: d.WeightedRandomSampler(list(range(10)), 5, False, g),
    "list": lambda d, g: [3, -1, 3],
}


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize("own", [False, True])
def test_samplers_are_pytorchs(name, own):
    compare(
        lambda lib, d, g: d.DataLoader(table(lib), 4, sampler=SAMPLERS[name](d, g if own else None))
    )


LOADERS = {
    "stream": lambda lib, d, g: d.DataLoader(stream(lib), 3),
    "stream, drop_last": lambda lib, d, g: d.DataLoader(stream(lib), 3, drop_last=True),
    "stream, no batches": lambda lib, d, g: d.DataLoader(stream(lib), None),
    "no batches": lambda lib, d, g: d.DataLoader([{"a": (np.ones(2), 1, "s")}] * 3, None, True),
    "batch_sampler": lambda lib, d, g: d.DataLoader(table(lib), batch_sampler=[[4, 1], [0]]),
    "tensor indices": lambda lib, d, g: d.DataLoader(table(lib), 3, sampler=lib.arange(5)),
    "collate_fn": lambda lib, d, g: d.DataLoader(table(lib), 4, collate_fn=lambda b: b[::-1]),
    "split": lambda lib, d, g: d.DataLoader(d.random_split(table(lib), [6, 4])[1], 3, True),
    "fractions": lambda lib, d, g: d.DataLoader(
        d.random_split(table(lib), [0.35, 0.35, 0.3], g)[0], 3
    ),
    "nested subsets": lambda lib, d, g: d.DataLoader(
        d.Subset(d.Subset(table(lib), lib.tensor([8, 2, 5, 1])), range(1, 4)), 2, True
    ),
}


@pytest.mark.parametrize("name", LOADERS)
def test_other_loaders_are_pytorchs(name):
    compare(LOADERS[name])


def test_a_shuffle_without_pytorch():
    (batch,) = data.DataLoader(range(8), 8, shuffle=True)
    assert batch.tolist() == [2, 0, 5, 3, 1, 4, 7, 6]


@pytest.mark.parametrize(
    "example",
    [1, 0.5, True, "s", np.float32(2), np.float64(2), np.uint8(3), np.ones((2, 1), np.int32),
     np.array(1.5), [1, 2.0], {"a": (1, "s"), "b": np.ones(2)}, Pair(1, [2.0])],
)  # fmt: skip
def test_collate_is_pytorchs(example):
    ours = data.default_collate([example] * 3)
    theirs = import_torch().utils.data.default_collate([example] * 3)
    assert_same(ours, theirs)
    assert type(ours).__name__ == type(theirs).__name__


def test_a_huge_sampler_is_lazy():
    sampler = data.RandomSampler(range(10), replacement=True, num_samples=int(1e10))
    loader = data.DataLoader(table(tg), 4, sampler=sampler, num_workers=4, pin_memory=True)
    assert [len(x) for x, _ in itertools.islice(loader, 3)] == [4, 4, 4]


def test_a_whole_batch_is_fetched_at_once_and_is_a_copy(monkeypatch):
    dataset, asked = table(tg), []
    original = data.TensorDataset.__getitem__
    monkeypatch.setattr(
        data.TensorDataset, "__getitem__", lambda s, i: asked.append(i) or original(s, i)
    )
    ((x, _),) = data.DataLoader(data.Subset(dataset, [1, 2, 3]), 3)
    assert asked == [] and tg.equal(x, dataset.tensors[0][1:4])
    x.zero_()
    assert_same(dataset.tensors, table(tg).tensors)


class Doubling:
    def __getitem__(self, index):
        return [2 * field for field in super().__getitem__(index)]


def test_a_subclass_makes_its_own_examples():
    class Table(Doubling, data.TensorDataset):
        pass

    class Part(Doubling, data.Subset):
        pass

    class Bulk(data.TensorDataset):
        def __getitems__(self, indices):
            return [[2 * field for field in self[i]] for i in indices]

    numbers = tg.arange(3)
    plain = data.TensorDataset(numbers)
    inner = data.Subset(Table(numbers), range(3))
    for dataset in (Table(numbers), inner, Part(plain, range(3)), Bulk(numbers)):
        assert next(iter(data.DataLoader(dataset, 3)))[0].tolist() == [0, 2, 4]


def test_gradients_reach_the_dataset():
    x = tg.ones(3, requires_grad=True)
    next(iter(data.DataLoader(data.TensorDataset(x), 3, sampler=[2, 0, 2])))[0].sum().backward()
    assert x.grad.tolist() == [1, 0, 2]


def test_an_empty_part_gets_a_warning():
    with pytest.warns(tg.MistakeWarning, match="empty"):
        data.random_split(range(2), [0.9, 0.1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: data.TensorDataset(tg.ones(2), tg.ones(3)), r"rows are \[2, 3\]"),
        (lambda: data.TensorDataset(np.ones(2)), "takes tensors"),
        (lambda: data.random_split(range(5), [2, 2]), "5 examples"),
        (lambda: data.random_split(range(5), [1.5, -0.3, -0.2]), "negative"),
        (lambda: data.DataLoader([1], 0), "batch_size"),
        (lambda: data.DataLoader([1], 2.5), "batch_size"),
        (lambda: data.DataLoader([], shuffle=True), "empty"),
        (lambda: data.DataLoader([1], shuffle=True, sampler=[0]), "only one"),
        (lambda: data.DataLoader([1], 2, batch_sampler=[[0]]), "leave out"),
        (lambda: data.DataLoader([1], None, drop_last=True), "needs a batch_size"),
        (lambda: data.DataLoader(stream(tg), shuffle=True), "no indices"),
        (lambda: data.WeightedRandomSampler([[1]], 1), "one number per example"),
        (lambda: data.default_collate([[1], [1, 2]]), "pads"),
        (lambda: data.default_collate([object()]), "ToTensor"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        call()
