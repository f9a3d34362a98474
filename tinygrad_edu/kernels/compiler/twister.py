"""The Mersenne Twister, a vector at a time.

It is a sequence of words, x[k + 624] = x[k + 397] ^ twist(x[k], x[k + 1]), each of which is
scrambled on its way out. No word needs any of the 226 before it, so many can be made at once.
NumPy's state is the latest block of 624 words, followed by how many of those have been used.
"""

import functools
from typing import Any

import numpy as np

from ..storage import Array
from . import cpu, ir, pool
from .ir import INT, INT32, Type, Value, convert, let, load, loop, store
from .jit import build

BLOCK, MIDDLE, TWIST = 624, 397, 0x9908B0DF
BATCH = 4096  # words made before they are used, so that they stay in the cache
WORDS = Type("i32", cpu.VECTOR_BYTES // 4)


def fill(bit_generator: Any, out: Array, limit: int) -> None:
    """Fill a flat array of uint32 with words, or one of bools with coin flips."""
    kernel = _kernel(out.dtype == bool)
    with bit_generator.lock:
        state = bit_generator.ctypes.state_address
        pool.run(kernel, state, (out, np.array([out.size, limit], np.int64)), 1)


@functools.cache
def _kernel(makes_flips: bool) -> int:
    return build(functools.partial(_write, makes_flips), 4)


def _write(makes_flips: bool, state: Value, arrays: Value, task: Value, sequence: Value) -> None:
    out, numbers = ir.array_data(arrays, 0), ir.array_data(arrays, 1)
    count, limit = numbers[0], numbers[1]
    words_each, item_size = (2, 1) if makes_flips else (1, 4)
    lanes = WORDS.lanes // words_each
    with loop(0, count, BATCH // words_each) as first:
        size = (count - first).at_most(BATCH // words_each)
        start = convert("zext", load(INT32, state + 4 * BLOCK), INT)
        end = start + size * words_each
        made = (end - 1) // BLOCK * BLOCK
        _copy_block(state, sequence)
        _extend(sequence, made)
        _copy_block(sequence + made * 4, state)
        store(convert("trunc", end - made, INT32), state + 4 * BLOCK)

        def give(i: Value, mask: Value | None) -> None:
            words = _scrambled(load(WORDS, sequence + (start + i * words_each) * 4))
            store(
                _flips(words, limit) if makes_flips else words, out + (first + i) * item_size, mask
            )

        whole = size - size % lanes
        with loop(0, whole, lanes) as i:
            give(i, None)
        give(whole, ir.first_lanes(size - whole, lanes))


def _copy_block(source: Value, target: Value) -> None:
    with loop(0, 4 * BLOCK, cpu.VECTOR_BYTES) as at:
        store(load(WORDS, source + at), target + at)


def _extend(sequence: Value, count: Value) -> None:
    with loop(sequence, sequence + count * 4, cpu.VECTOR_BYTES) as at:
        joined = load(WORDS, at) & 0x80000000 | load(WORDS, at + 4) & 0x7FFFFFFF
        if_odd = joined << 31 >> 31  # all ones, or 0
        store(load(WORDS, at + 4 * MIDDLE) ^ _down(joined, 1) ^ if_odd & TWIST, at + 4 * BLOCK)


def _down(x: Value, places: int) -> Value:
    """x >> places, for a number without a sign."""
    return let(x.type, f"lshr {x}, {ir.as_value(places, x.type).name}")


def _scrambled(x: Value) -> Value:
    x ^= _down(x, 11)
    x ^= (x << 7) & 0x9D2C5680
    x ^= (x << 15) & 0xEFC60000
    return x ^ _down(x, 18)


def _flips(words: Value, limit: Value) -> Value:
    swapped = ir.shuffle(words, words, [i ^ 1 for i in range(WORDS.lanes)])
    pairs = convert("bitcast", swapped, Type("i64", WORDS.lanes // 2))
    is_below = (pairs & 2**53 - 1) < ir.splat(limit, pairs.type.lanes)
    return convert("zext", is_below, Type("i8", pairs.type.lanes))
