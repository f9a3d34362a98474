"""Random numbers, drawn as PyTorch draws them on a CPU, so that a seed gives the same values."""

from __future__ import annotations

import functools
import math
import os
from typing import Self

import numpy as np

from ..core.arrays import Array, Value
from ..core.dtypes import NumpyType
from ..kernels import twister


class Stream:
    """The arrays that a `Generator` draws, and its state between draws."""

    def manual_seed(self, seed: int) -> Self:
        self._seed = int(seed) % 2**64
        vars(self).pop("_twister", None)
        self._spare: float | None = None  # normal values come in pairs
        return self

    @functools.cached_property
    def _twister(self) -> np.random.RandomState:
        """Made at the first draw, since numpy.random is slow to import."""
        return np.random.RandomState(self._seed % 2**32)

    def seed(self) -> int:
        """Seed from the operating system, and return that seed."""
        return self.manual_seed(int.from_bytes(os.urandom(8)))._seed

    def initial_seed(self) -> int:
        return self._seed

    def bits32(self, count: int) -> Array:
        return twister.random_words(self._twister, count)

    def bits64(self, count: int) -> Array:
        return self._twister.randint(0, 2**64, count, np.uint64)  # two words, the high one first

    def uniform(self, count: int, kind: NumpyType) -> Value:
        """Values in [0, 1), each from as many low bits as the float type has digits."""
        if kind == np.float32:
            return (self.bits32(count) & (2**24 - 1)).view(np.int32).astype(kind) * 2.0**-24
        return (self.bits64(count) & (2**53 - 1)).view(np.int64) * 2.0**-53

    def coin_flips(self, count: int, p: float) -> Array:
        """`uniform(count, float64) < p`, without making the floats."""
        return twister.coin_flips(self._twister, count, math.ceil(float(p) * 2**53))

    def normal(self, count: int, kind: NumpyType, in_blocks: bool = True) -> Array:
        """Standard normal values, by the Box-Muller transform."""
        if count >= 16 and in_blocks:
            values: Array = self.uniform(count, kind)
            whole = count - count % 16
            values[:whole] = _blocks_of_normals(values[:whole])
            if whole < count:
                values[-16:] = _blocks_of_normals(self.uniform(16, kind))
            return values
        drawn = [] if self._spare is None else [self._spare]
        pairs = self.uniform((count - len(drawn) + 1) // 2 * 2, np.dtype(np.float64))
        cosines, sines = _box_muller(pairs[1::2], pairs[::2])
        values = np.concatenate([drawn, np.column_stack([cosines, sines]).ravel()])
        self._spare = float(values[count]) if len(values) > count else None
        return values[:count].astype(kind)

    def integers(self, count: int, span: int) -> Array:
        """Values in [0, span)."""
        bits = self.bits32(count) if span < 2**28 else self.bits64(count)
        return (bits % span).astype(np.int64)

    def permutation(self, n: int) -> Array:
        """A Fisher-Yates shuffle: turn i swaps place i with a random place from i on. A loop over
        the swaps would be slow, so trace where every value ends up, all at once."""
        turns = np.arange(n, dtype=np.int64)
        chosen = turns.copy()
        chosen[:-1] += self.bits32(max(n - 1, 0)) % (n - turns[:-1])
        # When its turn comes, a place holds what the last turn that chose it gave away.
        given, swaps = turns.copy(), np.flatnonzero(chosen != turns)
        given[chosen[swaps]] = swaps
        while (given != (earlier := given[given])).any():
            given = earlier
        # A turn gets the number of its chosen place, or what the turn before left there.
        place, turn = np.divmod(np.sort(chosen * n + turns), n or 1)
        again = np.flatnonzero(place[1:] == place[:-1])
        chosen[turn[again + 1]] = given[turn[again]]
        return chosen


def _box_muller(for_radius: Array, for_angle: Array) -> tuple[Array, Array]:
    radius, angle = np.sqrt(-2 * np.log(1 - for_radius)), 2 * math.pi * for_angle
    return radius * np.cos(angle), radius * np.sin(angle)


def _blocks_of_normals(uniform: Array) -> Array:
    """In each block of 16, the first 8 values give radii and the last 8 give angles."""
    for_radius, for_angle = np.ascontiguousarray(uniform.reshape(-1, 2, 8).swapaxes(0, 1))
    return np.concatenate(_box_muller(for_radius, for_angle), axis=1).ravel()


global_stream = Stream()
global_stream.seed()
