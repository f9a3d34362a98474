"""The same checkpoint, as other releases, options and programs write it."""

import io
import struct
import tracemalloc
import zipfile
from collections import OrderedDict

import numpy as np
import pytest
from reference import assert_same, import_torch
from serialization.files import legacy, saved

import tinygrad_edu as tg

OLD = {"_use_new_zipfile_serialization": False}


def checkpoint(lib):
    grid = lib.arange(6.0).reshape(2, 3)
    model = OrderedDict(w=lib.nn.Parameter(grid), t=grid.T[1:], none=lib.zeros(0))
    return {"model": model, "mask": grid > 2, "wide": grid.to(lib.uint16), "epoch": 3}


def assert_whole(loaded):
    assert_same(loaded, checkpoint(tg), rtol=0, atol=0)
    loaded["model"]["w"].data[0, 1] = 9
    assert loaded["model"]["t"][0, 0] == 9


@pytest.mark.parametrize("options", [{}, OLD], ids=["zip", "before 1.6"])
@pytest.mark.parametrize("protocol", range(1, 6))
def test_every_protocol_in_both_formats(protocol, options):
    torch = import_torch()
    assert_whole(tg.load(saved(checkpoint(torch), torch, pickle_protocol=protocol, **options)))


def test_old_checkpoints_in_a_row_and_in_half_precision():
    torch, file = import_torch(), io.BytesIO()
    for half in (torch.float16, torch.bfloat16):
        torch.save(torch.tensor([1.5, -3]).to(half), file, **OLD)
    file.seek(0)
    assert [tg.load(file).tolist(), tg.load(file).tolist()] == [[1.5, -3]] * 2


def test_a_file_as_python_2_and_pytorch_0_3_wrote_it():
    part = b"(U\x011K\x01K\x01t"  # the second element of the storage
    storage = b"(U\x07storagectorch\nFloatStorage\nU\x010U\x06cuda:0\x8a\x01\x02" + part + b"tQ"
    tensor = b"ctorch._utils\n_rebuild_tensor\n(" + storage + b"K\x00K\x01\x85K\x01\x85tR"
    data = legacy(b"ccollections\nOrderedDict\n]](U\x01\xe9" + tensor + b"ea\x85R")
    with pytest.raises(RuntimeError, match='encoding="latin1"'):
        tg.load(io.BytesIO(data))
    assert_same(tg.load(io.BytesIO(data), encoding="latin1"), {"é": tg.tensor([2.0])})


def test_checksums_of_zero():
    torch = import_torch()
    torch.serialization.set_crc32_options(False)
    try:
        file = saved(checkpoint(torch), torch)
    finally:
        torch.serialization.set_crc32_options(True)
    assert zipfile.ZipFile(file).getinfo("archive/data/0").CRC == 0
    file.seek(0)
    assert_whole(tg.load(file))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("folder", ["model/", "", "runs/model/", "model\\"])
def test_a_zip_that_was_packed_again(folder, method):
    file = io.BytesIO()
    with zipfile.ZipFile(saved(checkpoint(tg))) as old, zipfile.ZipFile(file, "w", method) as new:
        for extra in ("model/", "model/data/", "__MACOSX/model/._data.pkl", "model/.DS_Store"):
            new.writestr(extra, b"")
        for name in sorted(old.namelist(), reverse=True):
            new.writestr(name.replace("archive/", folder), old.read(name))
    file.seek(0)
    assert_whole(tg.load(file))


def test_pytorchs_keywords_are_accepted():
    assert_whole(tg.load(saved(checkpoint(tg), pickle_protocol=4, **OLD), mmap=True))


def write_bfloat16(path):
    header = b'{"w":{"dtype":"BF16","shape":[2000000],"data_offsets":[0,4000000]}}'
    path.write_bytes(struct.pack("<q", len(header)) + header + bytes(4_000_000))


def by_pytorch(make, **options):
    return lambda path: import_torch().save({"w": make(import_torch())}, path, **options)


EIGHT_MEGABYTES = {
    "a.safetensors": lambda path: tg.save({"w": tg.ones(2_000_000)}, path),
    "bfloat16.safetensors": write_bfloat16,
    "bool": lambda path: tg.save({"w": tg.ones(8_000_000, dtype=tg.bool)}, path),
    "half": by_pytorch(lambda torch: torch.ones(2_000_000).half()),
    "before 1.6": by_pytorch(lambda torch: torch.ones(2_000_000), **OLD),
    "numpy": lambda path: tg.save({"w": np.arange(1e6)}, path),
    "numpy, protocol 4": by_pytorch(lambda torch: np.arange(1e6), pickle_protocol=4),
    "numpy, protocol 5": by_pytorch(lambda torch: np.arange(1e6), pickle_protocol=5),
}


@pytest.mark.parametrize("name", EIGHT_MEGABYTES)
def test_numbers_are_in_memory_once(name, tmp_path):
    EIGHT_MEGABYTES[name](tmp_path / name)
    tg.load(saved(0))  # imports
    tracemalloc.start()
    try:
        loaded = tg.load(tmp_path / name)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.asarray(loaded["w"]).nbytes == 8e6 and peak < 11e6
