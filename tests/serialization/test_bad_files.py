import io
import os
import pickle
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from reference import import_torch

import tinygrad_edu as tg

ONE_TWO = struct.pack("<2f", 1, 2)


def zipped(pickled, compression=zipfile.ZIP_STORED, **changes):
    file = io.BytesIO()
    records = {"data.pkl": b"\x80\x02" + pickled + b".", "data/0": ONE_TWO, "version": b"3\n"}
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in (records | changes).items():
            if data is not None:
                archive.writestr(f"any name/{name}", data)
    return file.getvalue()


def code(value):
    return pickle.dumps(value, 2)[2:-1]


def storage(kind=b"Float", key="0", count=2):
    label = code("storage") + b"ctorch\n" + kind + b"Storage\n" + code(key) + code("cpu")
    return b"(" + label + code(count) + b"tQ"


def tensor(offset=0, sizes=(2,), strides=(1,), tracked=False, **stored):
    layout = b"".join(map(code, (offset, sizes, strides, tracked, None)))
    return b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage(**stored) + layout + b"tR"


def claiming(size):
    data = bytearray(zipped(tensor(count=size // 4)))
    struct.pack_into("<2I", data, data.rindex(b"any name/data/0") - 26, size, size)
    return bytes(data)


GOOD = zipped(tensor())
COPIES = b"(c__builtin__\nset\nqA" + code((list(range(200)),)) + b"qB" + b"hAhBR" * 999
BAD = {
    "empty": (b"", "it is empty"),
    "text": (b"epoch,loss", "not a checkpoint"),
    "web page": (b"<!DOCTYPE html>", "web page"),
    "lfs": (b"version https://", "git lfs pull"),
    "pickle": (pickle.dumps({}), "plain pickle"),
    "safetensors": (b"\x02\0\0\0\0\0\0\0{}", r"ends in \.safetensors"),
    "cut": (GOOD[:-30], "cut short"),
    "flipped bit": (GOOD.replace(ONE_TWO, struct.pack("<2f", 1, 3)), "CRC"),
    "two in one": (GOOD + GOOD, "more than one"),
    "other zip": (zipped(b"", **{"data.pkl": None}), "zip file, but not"),
    "torchscript": (zipped(b"N", **{"constants.pkl": b""}), "TorchScript"),
    "compressed": (zipped(tensor(), zipfile.ZIP_DEFLATED), "compressed"),
    "no version": (zipped(b"N", version=None), "'version' is missing"),
    "later version": (zipped(b"N", version=b"99\n"), "format version"),
    "byte order": (zipped(b"N", byteorder=b"middle"), "byte order"),
    "no storage": (zipped(tensor(key="1")), "'data/1' is missing"),
    "huge record": (claiming(2**31), "claims more bytes"),
    "huge storage": (zipped(tensor(count=2**40)), "size it claims"),
    "huge tensor": (zipped(tensor(sizes=(2**40,))), "elements of 2 stored"),
    "huge string": (zipped(b"X\xff\xff\xff\x7f"), "cut short"),
    "past the end": (zipped(tensor(offset=1)), "needs 3 elements of 2"),
    "backwards": (zipped(tensor(strides=(-1,))), "not valid"),
    "before the start": (zipped(tensor(offset=-1)), "not valid"),
    "two types": (zipped(b"(" + tensor() + tensor(kind=b"Int") + b"t"), "two ways"),
    "tracked integers": (zipped(tensor(kind=b"Int", tracked=True)), "requires_grad"),
    "bare storage": (zipped(b"]" + storage() + b"\x85a"), "bare storage"),
    "attributes": (zipped(b"ctorch\nfloat32\n" + code({"numpy": 1}) + b"b"), "sets attributes"),
    "deep key": (zipped(b"})" + b"\x85" * 2000 + b"Ns"), "key is too large"),
    "doubling key": (zipped(b"})" + b"q\0h\0\x86" * 99 + b"Ns"), "key is too large"),
    "copies": (zipped(COPIES), "expand"),
    "endless list": (
        zipped(b"ctorch\nSize\n" + tensor(sizes=(2**30 // 4,), strides=(0,)) + b"\x85R"),
        "list is missing",
    ),
}


def test_the_file_that_the_bad_ones_are_made_from_is_good():
    assert tg.load(io.BytesIO(GOOD)).tolist() == [1, 2]
    big_endian = zipped(tensor(), byteorder=b"big", **{"data/0": struct.pack(">2f", 1, 2)})
    assert tg.load(io.BytesIO(big_endian)).tolist() == [1, 2]
    assert tg.load(io.BytesIO(zipped(b"K\x05r\xff\xff\xff\xff"))) == 5  # a huge slot in the memo


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_cause_before_memory_is_spent(name, tmp_path):
    data, cause = BAD[name]
    tg.load(io.BytesIO(GOOD))  # imports
    (tmp_path / "bad.pt").write_bytes(data)
    with open(tmp_path / "bad.pt", "rb") as file:  # its buffer's size depends on the Python
        tracemalloc.start()
        try:
            with pytest.raises(RuntimeError, match=rf"cannot load .*bad\.pt: .*{cause}"):
                tg.load(file)
            assert tracemalloc.get_traced_memory()[1] < 1e6
        finally:
            tracemalloc.stop()


def test_code_is_never_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(RuntimeError, match=r"mkdir.*never runs code"):
        tg.load(io.BytesIO(zipped(code(MakesAFolder()))), weights_only=False)
    assert not (tmp_path / "ran").exists()


def test_what_pytorch_can_save_and_we_cannot_load(tmp_path):
    torch, path = import_torch(), tmp_path / "a.pt"
    for obj, options, cause in [
        (torch.nn.Linear(1, 1), {}, r"Linear.*state_dict\(\)"),
        (np.ones(1), {}, "numpy"),
        (torch.eye(2).to_sparse(), {}, "sparse"),
        (torch.ones(1, dtype=torch.complex64), {}, "Complex"),
        (torch.ones(1)._neg_view(), {}, "negated"),
        (torch.ones(1), {"pickle_protocol": 4}, "protocol 4"),
        (torch.ones(1), {"_use_new_zipfile_serialization": False}, r"before PyTorch 1\.6"),
    ]:
        torch.save(obj, path, **options)
        with pytest.raises(RuntimeError, match=cause):
            tg.load(path)


def test_fuzz():
    pytest.importorskip("resource")
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), "2000"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
