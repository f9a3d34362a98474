"""What people keep beside their tensors. It is data, and so loads by default."""

import io
import os
import pickle
import random
from argparse import Namespace
from collections import Counter, defaultdict, deque
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest
from reference import import_torch
from serialization.files import legacy, saved

import tinygrad_edu as tg

GRID = np.arange(24.0).reshape(2, 3, 4)
ARRAYS = [
    *(GRID.astype(kind) for kind in "?bBhHiIlLefdgFD"),
    GRID.T, GRID.transpose(1, 0, 2), GRID[::-1, :, ::2], GRID[:0], np.array(2.5),
    np.arange(70_000.0), np.array(["cat", "数字"]), np.array([b"ab", b""]),
    np.array([None, "a", [1], {"b": 2}], object).reshape(2, 2).T,
    np.array(["2020-01-02"], "M8[D]"), np.array([3], "m8[25ms]"),
    np.array([(1, [2.5, 3], "x")], [("a", "i1"), ("b", ">f4", 2), ("c", "U2")]),
]  # fmt: skip
SCALARS = [
    np.float32(0.1), np.float64(0.1), np.float16(2), np.int64(-3), np.uint64(2**63), np.True_,
    np.complex64(1j), np.str_("a"), np.str_(""), np.bytes_(b"a"), np.datetime64("2020-01-02"),
]  # fmt: skip
PLAIN = [
    Namespace(lr=0.1, out=Path("runs/a"), inner=Namespace(sizes=[1, 2])), SimpleNamespace(a=1),
    Path("/a/b.pt"), PurePosixPath("a"), PureWindowsPath("C:/runs/a"),
    defaultdict(list, loss=[0.5]), defaultdict(int, a=1), defaultdict(None), defaultdict(Counter),
    defaultdict(deque, a=deque([1])), deque([1, "a"]), deque(range(5), maxlen=3),
    frozenset([1]), {frozenset([1]): 2}, {1, 2}, 1 + 2j, range(1, 9, 2), bytearray(b"a"), b"\xff",
    np.dtype("f4"), np.float32, float, random.Random(0).getstate(), "é" * 300_000,
]  # fmt: skip


def generators():
    kinds = ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"]
    made = [np.random.Generator(getattr(np.random, kind)(1)) for kind in kinds]
    made += [np.random.default_rng([1, 2]).spawn(2)[1], np.random.RandomState(1)]
    for generator in made:
        generator.standard_normal(3)
    return made


def assert_equal(loaded, original):
    assert type(loaded) is type(original) and repr(loaded) == repr(original)
    if isinstance(original, np.ndarray):
        assert loaded.dtype == original.dtype and loaded.flags.writeable
        np.testing.assert_array_equal(loaded, original)


def load_as_data(reader, file):
    """PyTorch takes these for code, and we do not."""
    return tg.load(file) if reader is tg else reader.load(file, weights_only=False)


def test_arrays_and_pythons_own_values_arrive(journey):
    writer, reader = journey
    loaded = load_as_data(reader, saved(ARRAYS + PLAIN, writer))
    for value, original in zip(loaded, ARRAYS + PLAIN, strict=True):
        assert_equal(value, original)


@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize("protocol", range(6))
def test_every_protocol_gives_the_same_values(protocol, weights_only):
    values = ARRAYS + SCALARS + PLAIN
    file = saved([values, generators()], import_torch(), pickle_protocol=protocol)
    loaded, twins = tg.load(file, weights_only=weights_only)
    for value, original in zip(loaded, values, strict=True):
        assert_equal(value, original)
    assert [twin.random() for twin in twins] == [original.random() for original in generators()]


def test_numpy_scalars_keep_their_values(journey):
    writer, reader = journey
    assert load_as_data(reader, saved(SCALARS, writer)) == SCALARS


def test_pytorch_opens_our_numpy_numbers_by_default():
    assert import_torch().load(saved({"best": np.mean([0.5, 1])})) == {"best": 0.75}


def test_random_streams_go_on_where_they_were(journey):
    writer, reader = journey
    originals = generators()
    state, twins = load_as_data(reader, saved([originals[-1].get_state(), originals], writer))
    for twin, original in zip(twins, generators(), strict=True):
        assert twin.standard_normal(3).tolist() == original.standard_normal(3).tolist()
    assert twins[5].spawn(1)[0].random() == originals[5].spawn(1)[0].random()
    resumed = np.random.RandomState()
    resumed.set_state(state)
    assert resumed.standard_normal() == originals[-1].standard_normal()


def test_tensors_sharing_and_cycles_inside_them(journey):
    writer, reader = journey
    args, array = Namespace(w=writer.ones(2)), np.ones(2)
    args.history = deque([args, array, array])
    args = load_as_data(reader, saved(args, writer))
    assert args.w.tolist() == [1, 1]
    assert args.history[0] is args and args.history[1] is args.history[2]


@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize("module", [b"pathlib", b"pathlib._local"])
def test_a_path_of_the_other_system_becomes_a_pure_path(module, weights_only):
    pure = PurePosixPath if os.name == "nt" else PureWindowsPath
    name = pure.__name__.removeprefix("Pure").encode()
    data = legacy(b"c%s\n%s\n(Vruns\nVa\ntR" % (module, name), {})
    assert_equal(tg.load(io.BytesIO(data), weights_only=weights_only), pure("runs/a"))


def test_values_as_numpy_1_saved_them():
    state = np.random.RandomState(3).get_state(legacy=False)
    ctor = b"cnumpy.random._pickle\n__randomstate_ctor\n(VMT19937\ntR"
    pickled = b"(" + pickle.dumps(np.float32(2), 2)[2:-1] + ctor + pickle.dumps(state, 2)[2:-1]
    data = legacy(pickled.replace(b"numpy._core", b"numpy.core") + b"bt", {})
    number, generator = tg.load(io.BytesIO(data))
    assert_equal(number, np.float32(2))
    assert generator.rand() == np.random.RandomState(3).rand()


def test_other_numpy_objects_load_when_trusted():
    file = saved(np.ma.array([1, 2], mask=[0, 1]))
    with pytest.raises(RuntimeError, match="weights_only=False"):
        tg.load(file)
    file.seek(0)
    assert tg.load(file, weights_only=False).tolist() == [1, None]
