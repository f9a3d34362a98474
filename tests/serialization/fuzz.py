"""Damage checkpoints at random: each must load or be refused clearly, within caps on memory and
time. Usage: python tests/serialization/fuzz.py [cases] [seed]"""

import faulthandler
import io
import os
import pickletools
import random
import resource
import sys
import tempfile
import zipfile
from collections import Counter, OrderedDict
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread reserves address space

import tinygrad_edu as tg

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


def with_damaged_pickle(data, damage, rng):
    """Zipped again, so that the checksums do not catch it first."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            record = old.read(name)
            new.writestr(name, damage(record, rng) if name.endswith(".pkl") else record)
    return file.getvalue()


def fuzz(folder, cases, seed):
    w = tg.nn.Parameter(tg.arange(6.0).reshape(2, 3))
    tensors = OrderedDict(w=w, t=w.detach().T, mask=w > 2, n=tg.tensor(3), none=tg.zeros(0))
    tensors._metadata = {"": {"version": 1}}
    checkpoint = [tensors, {(1, 2): {3}}, Counter("aab"), b"x", w.shape, w.dtype, w.device, 0.5]
    pt, safe = folder / "a.pt", folder / "a.safetensors"
    tg.save(checkpoint, pt)
    tg.save(tensors, safe)
    zipped, flat, expected = pt.read_bytes(), safe.read_bytes(), repr(tg.load(pt))
    outcomes = Counter()
    for case in range(cases):
        rng, kind = random.Random(f"{seed} {case}"), case % 4
        path = safe if kind == 1 else pt
        if kind < 2:
            path.write_bytes(damage_bytes([zipped, flat][kind], rng))
        else:
            damage = damage_bytes if kind == 2 else damage_instructions
            path.write_bytes(with_damaged_pickle(zipped, damage, rng))
        faulthandler.dump_traceback_later(SECONDS_PER_CASE, exit=True)
        try:
            loaded = tg.load(path)
            assert kind or repr(loaded) == expected, "damage got past the checksums"
            outcomes["loaded"] += 1
        except BaseException as error:
            if type(error) is not RuntimeError or not str(error).startswith("cannot load"):
                error.add_note(f"in case {case} of seed {seed}")
                raise
            outcomes["refused"] += 1
    return dict(outcomes)


if __name__ == "__main__":
    cases = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    seed = sys.argv[2] if len(sys.argv) > 2 else "0"
    if sys.platform == "linux":  # other systems do not enforce it
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    with tempfile.TemporaryDirectory() as folder:
        print(fuzz(Path(folder), cases, seed))
