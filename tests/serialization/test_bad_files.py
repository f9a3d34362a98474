import io
import json
import pickle
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
from reference import import_torch
from serialization.files import legacy, saved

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


def call(name, *arguments):
    return b"c%s\n" % name.replace(" ", "\n").encode() + code(arguments) + b"R"


def array(shape, kind, data):
    state = (1, shape, kind, False, data)
    return call("numpy._core.multiarray _reconstruct", np.ndarray, (0,), b"b") + code(state) + b"b"


def random_state(position):
    state = np.random.RandomState(0).get_state(legacy=False)
    state["state"]["pos"] = position
    return call("numpy.random._pickle __randomstate_ctor", "MT19937") + code(state) + b"b"


def safetensors(shape, offsets):
    header = json.dumps({"w": {"dtype": "F32", "shape": shape, "data_offsets": offsets}}).encode()
    return len(header).to_bytes(8, "little") + header + ONE_TWO


def claiming(size, compression=zipfile.ZIP_STORED):
    data = bytearray(zipped(tensor(count=size // 4), compression))
    struct.pack_into("<2I", data, data.rindex(b"any name/data/0") - 26, size, size)
    return bytes(data)


GOOD = zipped(tensor())
COPIES = b"(c__builtin__\nset\nqA" + code((list(range(200)),)) + b"qB" + b"hAhBR" * 999
DEQUE = call("collections deque")
DOUBLED_PATH = code(("a",)) + b"RqA" + b"0hPhAhA\x86RqA" * 9
EMPTY_ARRAY = call("numpy._core.multiarray _reconstruct", np.ndarray, (0,), b"b")
BIG_STATE = code((1, (4000,), np.dtype(">i2"), False, bytes(8000)))
ARRAY_COPIES = BIG_STATE + b"qZ" + (EMPTY_ARRAY + b"hZb") * 200
BAD = {
    "empty": (b"", "it is empty"),
    "text": (b"epoch,loss", "not a checkpoint"),
    "web page": (b"<!DOCTYPE html>", "web page"),
    "lfs": (b"version https://", "git lfs pull"),
    "pickle": (pickle.dumps({}), "plain pickle"),
    "cut": (GOOD[:-30], "cut short"),
    "flipped bit": (GOOD.replace(ONE_TWO, struct.pack("<2f", 1, 3)), "CRC"),
    "two in one": (GOOD + GOOD, "more than one"),
    "other zip": (zipped(b"", **{"data.pkl": None}), "zip file, but not"),
    "torchscript": (zipped(b"N", **{"constants.pkl": b""}), "TorchScript"),
    "bzip2": (zipped(tensor(), zipfile.ZIP_BZIP2), "other than deflate"),
    "packed storage": (claiming(2**29, zipfile.ZIP_DEFLATED), "it would unpack.*256 MiB"),
    "packed pickle": (zipped(b"]" * 2**22, zipfile.ZIP_DEFLATED), "pickle would unpack.*2 MiB"),
    "old and cut": (legacy(tensor())[:-1], "cut short"),
    "old and huge": (legacy(tensor(count=2**40)), "claims more bytes"),
    "old without a storage": (legacy(tensor(key="1")), "do not match"),
    "old with two sizes": (legacy(tensor(count=1, sizes=(1,))), "two sizes"),
    "huge safetensor": (safetensors([2**40], [0, 2**42]), "size it claims"),
    "misplaced safetensor": (safetensors([1], [4, 8]), "size it claims"),
    "negative safetensor": (safetensors([-1, -2], [0, 8]), "shape of 'w'"),
    "long safetensors": (safetensors([1], [0, 4]), "left over"),
    "huge bytes": (zipped(b"\x8e" + (2**50).to_bytes(8, "little")), "cut short"),
    "huge bytearray": (zipped(call("builtins bytearray", 2**40)), "bytes are missing"),
    "list of a range": (zipped(call("builtins list", range(2**40))), "calls list"),
    "raw array": (zipped(call("numpy ndarray", (1,), "O", b"8 bytes!")), "calls ndarray"),
    "huge array": (zipped(array((2**40,), np.dtype("f8"), b"")), "NumPy value is not valid"),
    "bytes as objects": (zipped(array((1,), np.dtype("O"), b"8 bytes!")), "NumPy value"),
    "huge and empty": (zipped(array((2**62, 2**62, 0), np.dtype("O"), [])), "NumPy value"),
    "no such character": (zipped(code(np.str_("a")).replace(b"a\0\0\0", b"aaaa")), "utf-32"),
    "too few objects": (zipped(array((9,), np.dtype("O"), [1])), "NumPy value"),
    "objects in records": (zipped(code(np.zeros(1, [("a", "O")]))), "objects in them"),
    "copies of an array": (zipped(b"(" + ARRAY_COPIES + b"t"), "expand"),
    "random position": (zipped(random_state(position=10**6)), "NumPy value"),
    "doubling path": (zipped(b"cpathlib\nPurePosixPath\nqP" + DOUBLED_PATH), "path is not valid"),
    "chain of deques": (zipped(DEQUE * 99 + b"a" * 98), "nests deques"),
    "chain from its top": (zipped(DEQUE + DEQUE + b"qAahA" + DEQUE + b"a"), "nests deques"),
    "shadowed method": (zipped(code(OrderedDict()) + code({"items": 1}) + b"b"), "has already"),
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
    assert tg.load(io.BytesIO(legacy(tensor()))).tolist() == [1, 2]
    assert tg.load(io.BytesIO(safetensors([2], [0, 8])))["w"].tolist() == [1, 2]
    assert tg.load(io.BytesIO(zipped(array((1,), np.dtype("O"), [7])))).tolist() == [7]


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


@pytest.mark.parametrize("wrapped", [zipped, legacy])
def test_code_runs_only_when_the_user_says_so(wrapped, tmp_path):
    data = wrapped(b"(" + tensor() + call("os mkdir", str(tmp_path / "ran")) + b"t")
    for options in ({}, {"weights_only": None}, {"weights_only": True}):
        with pytest.raises(pickle.UnpicklingError, match=r"mkdir.*never runs code.*weights_only"):
            tg.load(io.BytesIO(data), **options)
    assert not (tmp_path / "ran").exists()
    tg.load(io.BytesIO(data), weights_only=False)
    assert (tmp_path / "ran").exists()


def test_by_default_nothing_is_imported(tmp_path, monkeypatch):
    (tmp_path / "side_effect.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match=r"side_effect\.f"):
        tg.load(io.BytesIO(zipped(call("side_effect f"))))


def test_a_damaged_pickle_does_not_start_to_run(tmp_path):
    data = zipped(b"(" + call("os mkdir", str(tmp_path / "ran")) + code("x" * 10**6) + b"t")
    with pytest.raises(RuntimeError, match="CRC"):
        tg.load(io.BytesIO(data.replace(b"xxxx", b"xyxx", 1)), weights_only=False)
    assert not (tmp_path / "ran").exists()


def test_a_large_pickle_must_be_mostly_arrays(monkeypatch):
    from tinygrad_edu.serialization import instructions, pickling

    for module in (instructions, pickling):
        monkeypatch.setattr(module, "LARGE_PICKLE_BYTES", 2000)
    monkeypatch.setattr(instructions, "LARGE_PICKLE_INSTRUCTIONS", 200)
    assert tg.load(saved(np.ones(9000))).sum() == 9000
    with pytest.raises(ValueError, match="so many Python values"):
        saved([0.5] * 300)
    with pytest.raises(RuntimeError, match="over 200 instructions"):
        tg.load(io.BytesIO(zipped(code([0.5] * 300))))


def test_what_pytorch_can_save_and_we_cannot_load(tmp_path):
    torch, path = import_torch(), tmp_path / "a.pt"
    for obj, options, cause in [
        (torch.optim.SGD([torch.ones(1)]), {}, r"SGD.*state_dict\(\)"),
        (torch.ones(1).untyped_storage(), {}, "bare storage"),
        (torch.ones(1, dtype=torch.uint64), {}, "uint64"),
        (torch.eye(2).to_sparse(), {}, "sparse"),
        (torch.ones(1, dtype=torch.complex64), {}, "Complex"),
        (torch.ones(1)._neg_view(), {}, "negated"),
        (torch.ones(1), {"pickle_protocol": 0}, "protocol 0"),
    ]:
        torch.save(obj, path, **options)
        for weights_only in (True, False):
            with pytest.raises(RuntimeError, match=cause):
                tg.load(path, weights_only=weights_only)


def test_fuzz():
    pytest.importorskip("resource")
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), "2000"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
