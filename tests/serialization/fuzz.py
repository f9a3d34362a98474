"""Damage checkpoints at random: each must load or be refused clearly, within caps on memory and
time. Usage: python tests/serialization/fuzz.py [cases] [seed]"""

import faulthandler
import io
import os
import pickle
import pickletools
import random
import resource
import sys
import tempfile
import zipfile
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread reserves address space

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn

PICKLE = "archive/data.pkl"
MEMORY_CAP, SECONDS_PER_CASE = 2**30, 10
EXTREMES = [b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\xff" * 8, b"99999999999", b"-1"]
NUMBERS = [-1, 0, 1, 2, 7, 2**31, 2**62, 2**64]
INTEGERS = [b"\x8a\x09" + n.to_bytes(9, "little", signed=True) for n in NUMBERS]


def damage_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, patch = rng.randrange(len(data) + 1), rng.choice([rng.randbytes(1), *EXTREMES])
        data[at : at + rng.choice([len(patch)] * 6 + [0, 9, len(data)])] = patch
    return bytes(data)


def damage_instructions(data, rng):
    starts = [position for _, _, position in pickletools.genops(data)]
    steps = [data[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
    for _ in range(rng.randint(1, 3)):
        at, source = rng.randrange(len(steps)), rng.randrange(len(steps))
        others = [[], [rng.choice(INTEGERS)], steps[source : source + rng.choice([1, 1, 30])]]
        steps[at : at + rng.randint(0, 1)] = rng.choice(others)
    return b"".join(steps)


def packed(records, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in records.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


def records_of(obj):
    file = io.BytesIO()
    tg.save(obj, file)
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def without_checksums(records):
    data = packed(records)
    for record in records.values():
        data = data.replace(zipfile.crc32(record).to_bytes(4, "little"), bytes(4))
    return data


def before_1_6(records):
    """For tensors of float32 alone."""
    numbers = {name.rpartition("/")[2]: data for name, data in records.items() if "/data/" in name}
    head = [pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {})]
    tail = [(len(data) // 4).to_bytes(8, "little") + data for data in numbers.values()]
    return b"".join([*head, records[PICKLE], pickle.dumps(list(numbers), 2), *tail])


def samples(folder):
    """Whole files, each with whether it has checksums; and records, each with how to pack them."""
    w = nn.Parameter(tg.arange(6.0).reshape(2, 3))
    tensors = OrderedDict(w=w, t=w.detach().T, mask=w > 2, n=tg.tensor(3), none=tg.zeros(0))
    tensors["wide"] = tensors["n"].to(tg.uint16)
    tensors._metadata = {"": {"version": 1}}
    tensors["t"].note = w.note = "a"
    plain = records_of(
        [tensors, {(1, 2): {3}}, Counter("aab"), b"x", w.shape, w.dtype, w.device, 0.5]
    )
    floats = records_of([w, tensors["t"], tg.ones(2)])
    tg.save(tensors, folder / "a.safetensors")
    files = {
        "zip": (packed(plain), True),
        "deflated": (packed(plain, zipfile.ZIP_DEFLATED), True),
        "no checksums": (without_checksums(plain), False),
        "before 1.6": (before_1_6(floats), False),
        "safetensors": ((folder / "a.safetensors").read_bytes(), False),
    }

    values = {
        "python": [
            Namespace(a=Path("a/b")), defaultdict(list, a=[1]), deque([deque([1])], 3), range(3),
            frozenset([1]), {2}, bytearray(b"a"), 1j, "a", -(2**70),
        ],
        "numpy": [
            np.ones((2, 3), ">f4").T, np.float32(1), np.array([None, [1]], object), np.array(["a"]),
            np.zeros(1, [("a", "i1", 2), ("b", "M8[s]")]), np.ones((1, 2, 2)).transpose(1, 0, 2),
        ],
        "random": [np.random.default_rng(0), np.random.Philox(0), np.random.RandomState(0)],
    }  # fmt: skip
    layers = [nn.BatchNorm1d(1), nn.LSTM(1, 1), nn.Embedding(1, 1), nn.MultiheadAttention(1, 1)]
    pickles = {
        "tensors": (plain, packed),
        "generator": (records_of(tg.Generator()), packed),
        "old tensors": (floats, before_1_6),
        "modules": (records_of(nn.Sequential(*layers)), packed),
    }
    tg.serialization.add_safe_globals([nn.Sequential, nn.Linear, *map(type, layers)])
    for name, value in values.items():
        for protocol in (0, 2, 4, 5):
            records = plain | {PICKLE: pickle.dumps(value, protocol)}
            pickles[f"{name} {protocol}"] = (records, packed)
    return files, pickles


def fuzz(folder, cases, seed):
    files, pickles = samples(folder)
    whole = {name: data for name, (data, _) in files.items()}
    whole |= {name: pack(records) for name, (records, pack) in pickles.items()}
    expected = {name: repr(tg.load(io.BytesIO(data))) for name, data in whole.items()}
    path, outcomes = folder / "damaged", Counter()
    for case in range(cases):
        rng = random.Random(f"{seed} {case}")
        name, has_checksums = rng.choice(list(whole)), False
        if name in files:
            data, has_checksums = files[name]
            path.write_bytes(damage_bytes(data, rng))
        else:  # packed after the damage, so that the checksums do not catch it first
            records, pack = pickles[name]
            damage = rng.choice([damage_bytes, damage_instructions, damage_instructions])
            path.write_bytes(pack(records | {PICKLE: damage(records[PICKLE], rng)}))
        faulthandler.dump_traceback_later(SECONDS_PER_CASE, exit=True)
        try:
            loaded = tg.load(path)
            assert not has_checksums or repr(loaded) == expected[name], "damage got past"
            if name.startswith("random") and type(loaded) is list:
                draw_from(loaded)
            outcomes["loaded"] += 1
        except BaseException as error:
            if not isinstance(error, RuntimeError) or not str(error).startswith("cannot load"):
                error.add_note(f"in case {case} of seed {seed}, which damages {name!r}")
                raise
            outcomes["refused"] += 1
    return dict(outcomes)


def draw_from(values):
    """A position outside a generator's state would crash only now."""
    for value in values:
        if isinstance(value, (np.random.RandomState, np.random.Generator)):
            value.random(700)


if __name__ == "__main__":
    cases = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    seed = sys.argv[2] if len(sys.argv) > 2 else "0"
    if sys.platform == "linux":  # other systems do not enforce it
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder:
        print(fuzz(Path(folder), cases, seed))
