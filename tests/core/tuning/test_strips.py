import itertools

import numpy as np
import pytest

from tinygrad_edu.core.tuning import products


@pytest.fixture
def strips(monkeypatch):
    """Cut products into strips on any CPU, and count them."""
    heights, cut = [], products._strips
    monkeypatch.setattr(products, "has_direct_kernel", lambda: True)
    monkeypatch.setattr(products, "_strips", lambda x, n: heights.append(n) or cut(x, n))
    products._strip_height.cache_clear()
    yield heights
    products._strip_height.cache_clear()


@pytest.mark.parametrize("batch", [(), (2,), (3, 1)])
@pytest.mark.parametrize("sizes", [(64, 784, 128), (333, 300, 17), (5, 700, 1001), (999, 400, 60)])
def test_strips_give_the_plain_product(strips, two_threads, batch, sizes):
    random, (rows, inner, columns) = np.random.default_rng(0), sizes
    a = random.integers(-9, 9, (*batch, rows, inner)).astype(np.float32)  # so sums are exact
    b = random.integers(-9, 9, (*batch[1:], inner, columns)).astype(np.float32)
    for x, y in itertools.product([a, a.mT.copy().mT], [b, b.mT.copy().mT]):
        assert np.array_equal(products.shared_product(x, y), a @ b)
    assert strips
