import pickle
import tracemalloc

import numpy as np
import pytest

from tinygrad_edu.kernels import empty, storage

MB = 1 << 20


@pytest.fixture(autouse=True)
def _bare_shelves(monkeypatch):
    monkeypatch.setattr(storage, "_shelves", {})


@pytest.mark.parametrize("shape", [(), (0, 5), (3, 4), (123, 457), (1 << 16,)])
@pytest.mark.parametrize("dtype", [np.float32, np.dtype("float64"), bool])
def test_it_is_an_ordinary_array_at_the_root_of_its_views(shape, dtype):
    x = empty(shape, dtype)
    x[...] = 1
    assert (type(x), x.shape, x.dtype, x.flags.c_contiguous) == (np.ndarray, shape, dtype, True)
    assert x[...].T.base is x and not isinstance(x.base, np.ndarray)
    assert pickle.loads(pickle.dumps(x)).sum() == x.size


@pytest.mark.parametrize(
    "view", [lambda x: x[5:][::2], memoryview, np.lib.stride_tricks.as_strided, np.from_dlpack]
)
def test_a_block_is_reused_only_when_no_view_is_left(view):
    x = empty((MB,), np.uint8)
    address, kept = x.ctypes.data, view(x)
    del x
    other = empty((MB,), np.uint8)
    assert other.ctypes.data != address and address % 64 == 0
    del kept
    assert empty((MB // 4 - 9,), np.float32).ctypes.data == address


def test_changing_sizes_hold_little_more_than_is_in_use():
    tracemalloc.start()
    for size in range(1, 40):
        empty((size * MB,), np.uint8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 40 * MB + storage.MOST_IDLE


def test_what_is_kept_after_use_is_bounded(monkeypatch):
    monkeypatch.setattr(storage, "MOST_HELD", 8 * MB)
    tracemalloc.start()
    arrays = [empty((MB,), np.uint8) for _ in range(30)]
    del arrays
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 7 * MB < kept < 9 * MB
