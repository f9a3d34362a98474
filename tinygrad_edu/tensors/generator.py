"""Seeding a stream of random numbers, and saving its state."""

from typing import Any, Self

import numpy as np

from .devices import CPU, Device, require_cpu
from .stream import Stream, global_stream
from .tensor import Tensor

__all__ = [
    "Generator", "default_generator", "get_rng_state", "initial_seed", "manual_seed",
    "set_rng_state",
]  # fmt: skip

# PyTorch's layout for a saved state, so that checkpoints can carry one in either direction.
_STATE = np.dtype(
    {
        "names": ["seed", "left", "seeded", "next", "words", "spare", "has_spare"],
        "formats": ["<u8", "<i4", "<i4", "<u8", ("<u8", 624), "<f8", "<i4"],
        "offsets": [0, 8, 12, 16, 24, 5024, 5040],
        "itemsize": 5056,
    }
)


class Generator(Stream):
    """A stream of random numbers from the Mersenne Twister. Pass one as `generator=` to leave the
    global stream alone."""

    device = CPU

    def __init__(self, device: Device = None) -> None:
        require_cpu(device)
        self.manual_seed(67280421310721)

    def get_state(self) -> Tensor:
        twister: Any = self._twister.get_state()
        _, words, used, *_ = twister
        state = np.zeros(1, _STATE)
        state["seed"], state["seeded"] = self._seed, 1
        state["words"], state["next"], state["left"] = words, used, 625 - used
        if self._spare is not None:
            state["spare"], state["has_spare"] = self._spare, 1
        return Tensor._wrap(state.view(np.uint8))

    def set_state(self, new_state: Tensor) -> Self:
        raw = np.ascontiguousarray(new_state)
        fits = raw.dtype == np.uint8 and raw.shape == (_STATE.itemsize,)
        if not fits or not 1 <= raw.view(_STATE)[0]["left"] <= 625:
            raise RuntimeError("this is not a state that get_state or get_rng_state returned")
        state = raw.view(_STATE)[0]
        words = state["words"].astype(np.uint32)
        self._twister.set_state(("MT19937", words, 625 - int(state["left"]), 0, 0.0))
        self._seed = int(state["seed"])
        self._spare = float(state["spare"]) if state["has_spare"] else None
        return self


# Tensor's own methods draw from `global_stream`. This is that stream, with a Generator's methods.
default_generator = Generator()
default_generator.__dict__ = global_stream.__dict__


def manual_seed(seed: int) -> Generator:
    """Start the global random stream from `seed`. The values are PyTorch's for that seed.

    >>> _ = tg.manual_seed(0)
    >>> tg.rand(2)
    tensor([0.4963, 0.7682])
    """
    return default_generator.manual_seed(seed)


def initial_seed() -> int:
    """The seed that the global random stream started from."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The state of the global random stream, as a tensor of bytes."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Take the global random stream back to a state from `get_rng_state`."""
    default_generator.set_state(new_state)
