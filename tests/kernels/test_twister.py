"""Draws give NumPy's own words, and leave its generator as its own draws would."""

import numpy as np
import pytest
from kernels.guarded import guarded

from tinygrad_edu.kernels import twister

COUNTS = [0, 1, 623, 1, 624, 7, 311, 312, 2048, 4096, 4097, 15, 16, 70_001, 1248]


@pytest.mark.parametrize("seed", range(4))
def test_draws_follow_numpys_stream(route, seed, monkeypatch):
    monkeypatch.setattr(twister, "empty", lambda *like: guarded(np.empty(*like)))
    ours, theirs, rng = (
        np.random.RandomState(seed),
        np.random.RandomState(seed),
        np.random.default_rng(seed),
    )
    for count in COUNTS:
        if rng.random() < 0.5:
            got = twister.random_words(ours, count)
            expected = theirs.randint(0, 2**32, count, np.uint32)
        else:
            high, low = theirs._bit_generator.random_raw(2 * count).reshape(-1, 2).T
            bits = (high << 32 | low) % 2**53
            limit = int(rng.choice([0, 2**53, *bits[:3].tolist(), *(bits[:3] + 1).tolist()]))
            got, expected = twister.coin_flips(ours, count, limit), bits < limit
        assert got.tobytes() == expected.tobytes()
        np.testing.assert_equal(ours.get_state(), theirs.get_state())
