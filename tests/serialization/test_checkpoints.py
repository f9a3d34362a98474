import gzip
import io
import os
import threading
import tracemalloc
import zipfile
from collections import Counter, OrderedDict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from reference import assert_same, import_torch
from serialization.files import saved

import tinygrad_edu as tg

DTYPES = ["float32", "float64", "int64", "int32", "int16", "int8", "uint8", "uint16", "bool"]


def everything(lib):
    grid = lib.arange(24.0).reshape(2, 3, 4)
    return {
        "types": {name: lib.tensor([0, 1, 100]).to(getattr(lib, name)) for name in DTYPES},
        "views": [grid, grid.permute(2, 0, 1), grid[1, 1:, ::2], grid[0, 0].expand(5, 4)],
        "edges": (lib.tensor(2.5), lib.zeros(0, 3), lib.zeros(0, dtype=lib.int64), grid.flip(1)),
        "images": grid.reshape(1, 2, 3, 4).permute(0, 3, 1, 2) * 2,
        "plain": [None, True, -1, 255, -(2**70), 0.1, float("inf"), "", "数字", b"", b"\0\xff"],
        "containers": [(), {1, "a"}, {(1, 2): [3]}, OrderedDict(b=1, a=2), Counter([30, 30, 80])],
    }


def test_every_kind_of_value_arrives(journey, tmp_path):
    writer, reader = journey
    path = tmp_path / os.fsdecode("模型.pt".encode())  # a name that every locale can write
    writer.save(everything(writer), path)
    loaded = reader.load(path)
    assert_same(loaded, everything(reader), rtol=0, atol=0)
    assert list(map(type, loaded["containers"])) == [tuple, set, dict, OrderedDict, Counter]


def test_parameters_and_pytorchs_own_values_arrive(journey):
    def values(lib):
        return [lib.Size([2, 3]), lib.device("cpu"), lib.float64, lib.bool, lib.Size]

    writer, reader = journey
    w = writer.nn.Parameter(writer.ones(2))
    frozen = writer.nn.Parameter(writer.ones(2), requires_grad=False)
    tensors, rest = reader.load(saved([[w, frozen, w * 2, w.detach()], values(writer)], writer))
    assert [type(t).__name__ for t in tensors] == ["Parameter", "Parameter", "Tensor", "Tensor"]
    assert [t.requires_grad for t in tensors] == [True, False, True, False]
    assert all(t.is_leaf for t in tensors)
    assert rest == values(reader) and type(rest[0]) is reader.Size


def test_what_was_shared_is_stored_once_and_stays_shared(journey):
    writer, reader = journey
    w, cycle = writer.zeros(100, 100), []
    cycle.append(cycle)
    file = saved([w[50:], w, w, w.detach().T, w.clone(), cycle], writer)
    assert len(file.getvalue()) < 2.1 * 40_000
    half, whole, again, transposed, copy, cycle = reader.load(file)
    half[0, 1] = 7
    assert (whole[50, 1], transposed[1, 50], copy.sum()) == (7, 7, 0)
    assert whole is again and cycle[0] is cycle


def test_views_of_uint16_share_their_bytes(journey):
    writer, reader = journey
    x = writer.tensor([[1, 65535, 3], [4, 5, 40000]]).to(writer.uint16)
    whole, column = reader.load(saved([x, x[:, 2]], writer))
    assert column.dtype is reader.uint16 and column.tolist() == [3, 40000]
    assert whole.tolist() == x.tolist() and np.shares_memory(whole.numpy(), column.numpy())


def test_a_tensors_own_attributes_arrive(journey):
    writer, reader = journey
    x, w = writer.ones(2, requires_grad=True), writer.nn.Parameter(writer.ones(1))
    x.label, w._no_decay = "cat", True
    x, w = reader.load(saved([x, w], writer))
    assert (x.label, x.requires_grad, x.tolist(), w._no_decay) == ("cat", True, [1, 1], True)
    assert (type(x), type(w)) == (reader.Tensor, reader.nn.Parameter)


def test_a_generator_goes_on_where_it_was(journey):
    writer, reader = journey
    generator = writer.Generator().manual_seed(5)
    writer.rand(3, generator=generator)
    loaded = reader.load(saved(generator, writer), weights_only=reader is tg)
    assert reader.rand(4, generator=loaded).tolist() == writer.rand(4, generator=generator).tolist()


def test_a_slice_does_not_bring_the_rest_of_its_base():
    file = saved(tg.arange(100_000)[500:503])
    assert len(file.getvalue()) < 2000
    assert tg.load(file).tolist() == [500, 501, 502]


def test_numpy_memory_of_any_layout():
    table = np.array([(1, 2.5), (3, 4.5)], [("a", "i1"), ("b", "f8")])
    raw = np.arange(4, dtype=np.int32)
    arrays = [table["b"], table["a"], raw, raw.view(np.uint8), np.broadcast_to(raw, (2, 4))]
    loaded = tg.load(saved([tg.from_numpy(array) for array in arrays]))
    assert [t.tolist() for t in loaded] == [array.tolist() for array in arrays]
    with pytest.raises(RuntimeError, match="expanded"):
        loaded[-1].zero_()


def test_numpy_numbers_become_python_numbers():
    loaded = tg.load(saved([np.float32(0.5), np.float64(2), np.int8(3), np.True_]))
    assert repr(loaded) == "[0.5, 2.0, 3, True]"


def test_a_checkpoint_from_the_first_release_opens():
    checkpoint = tg.load(Path(__file__).with_name("version_0_1.pt"))
    assert (checkpoint["epoch"], checkpoint["note"]) == (3, "数字")
    weight, bias = checkpoint["model"]["weight"], checkpoint["model"]["bias"]
    assert (weight.tolist(), bias.tolist()) == ([[0.5, 1.0], [2.5, 3.0]], [-0.5, -1.5])
    assert checkpoint["optimizer"]["state"][0]["momentum_buffer"].tolist() == [[1, 2], [1, 2]]
    assert checkpoint["optimizer"]["param_groups"][0]["momentum"] == 0.9
    assert checkpoint["labels"].dtype is tg.int64 and checkpoint["labels"].tolist() == [7, 2**40]
    weight[0, 1] = 9
    assert checkpoint["tied"].tolist() == [[0.5, 2.5], [9.0, 3.0]]
    tg.set_rng_state(checkpoint["rng"])
    assert tg.rand(2).tolist() == pytest.approx([0.4962566, 0.7682218])


class Run:
    def __init__(self, lib, seed):
        lib.manual_seed(seed)
        nn, self.lib = lib.nn, lib
        model = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8, affine=False), nn.Dropout(0.3))
        model[0].bias.requires_grad_(False)  # its gradient is rounding noise, which Adam magnifies
        optimizer = lib.optim.Adam(model.parameters(), lr=0.05)
        scheduler = lib.optim.lr_scheduler.MultiStepLR(optimizer, [2, 4], 0.5)
        self.parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler}

    def train(self, steps):
        model, optimizer, scheduler = self.parts.values()
        for _ in range(steps):
            optimizer.zero_grad()
            (model(self.lib.randn(6, 3)) - self.lib.rand(6, 8)).square().mean().backward()
            optimizer.step()
            scheduler.step()
        return model.state_dict()


def test_a_resumed_run_equals_one_that_never_stopped(journey):
    writer, reader = journey
    first = Run(writer, seed=1)
    first.train(3)
    states = {name: part.state_dict() for name, part in first.parts.items()}
    file = saved(states | {"rng": writer.get_rng_state()}, writer)
    never_stopped = first.train(4)

    second, checkpoint = Run(reader, seed=2), reader.load(file)
    for name, part in second.parts.items():
        part.load_state_dict(checkpoint[name])
    reader.set_rng_state(checkpoint["rng"])
    assert_same(
        second.train(4), never_stopped, **({"rtol": 0, "atol": 0} if writer is reader else {})
    )


def test_pytorchs_version_arrives_as_a_string():
    torch = import_torch()
    assert tg.load(saved(torch.__version__, torch)) == str(torch.__version__)


def test_layer_versions_survive_a_visit():
    torch = import_torch()
    state = torch.nn.BatchNorm1d(2).state_dict()
    assert torch.load(saved(tg.load(saved(state, torch))))._metadata == state._metadata


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
def test_half_precision_from_a_gpu(half, monkeypatch):
    torch = import_torch()
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    x = torch.tensor([[1.1, -3e4], [torch.inf, 1e-7]]).to(getattr(torch, half))
    file = saved([x, x.T, x.dtype, torch.device("cuda", 1)], torch)
    assert b"cuda:0" in file.getvalue()
    assert_same(
        tg.load(file, weights_only=half == "float16"),
        [x.float(), x.T.float(), tg.float32, tg.device("cpu")],
        0,
        0,
    )


def test_pytorch_can_map_our_file_into_memory(tmp_path):
    tg.save([tg.ones(3, dtype=tg.uint8), tg.arange(5.0)], tmp_path / "a.pt")
    loaded = import_torch().load(tmp_path / "a.pt", mmap=True)
    assert [t.data_ptr() % 64 for t in loaded] == [0, 0]
    assert loaded[1].tolist() == [0, 1, 2, 3, 4]


def test_map_location():
    seen = []
    for place in ("cpu", tg.device("cpu"), {"cuda:0": "cpu"}, lambda s, at: seen.append(at) or s):
        assert tg.load(saved(tg.ones(1)), place, weights_only=False).tolist() == [1]
    assert seen == ["cpu"]
    for place in ("cuda", {"cpu": "cuda:0"}, lambda s, at: s.cuda(), lambda s, at: s * 2):
        with pytest.raises(RuntimeError, match=r"CPU alone|must return its storage"):
            tg.load(saved(tg.ones(1)), map_location=place)


def test_open_files_of_every_kind(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b"header")
    with path.open("ab") as file:
        tg.save([tg.ones(2)], file)
    with path.open("rb") as file:
        file.seek(6)
        assert tg.load(file)[0].tolist() == [1, 1]
    with gzip.open(path, "wb") as file:
        tg.save(5, file)
    with gzip.open(path) as file:
        assert tg.load(file) == 5
        with pytest.raises(RuntimeError, match=r"seek\(0\)"):
            tg.load(file)
    pipe = saved(6)
    pipe.seekable, pipe.seek = lambda: False, None
    assert tg.load(pipe) == 6
    with pytest.raises(TypeError, match='"wb"'):
        tg.save(1, io.StringIO())
    with pytest.raises(TypeError, match="path"):
        tg.save("model.pt", {})


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda: 1, r"obj\['a'\]\[0\]: it needs <lambda>"),
        (SimpleNamespace(lock=threading.Lock()), r"obj\['a'\]\[0\]\.lock, of type lock"),
        ([2**3000], "too large"),
        ({tuple(range(99)): 1}, "a key has over 64 parts"),
        ({2**80}, "over 64 bits"),
        (nested(200), "nested over 100"),
    ],
)
def test_save_refuses_what_load_could_not_read(value, message):
    file = io.BytesIO()
    with pytest.raises((TypeError, ValueError), match=message):
        tg.save({"a": [value]}, file)
    assert file.getvalue() == b""


def test_tensors_are_not_copied_on_the_way(tmp_path):
    x = tg.ones(2000, 2000)
    tg.load(saved(0))  # imports
    tracemalloc.start()
    try:
        tg.save([x, x.T], tmp_path / "big.pt")
        while_saving = tracemalloc.get_traced_memory()[1]
        tg.load(tmp_path / "big.pt")
        while_loading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert while_saving < 1e6 and while_loading < 17e6
    with zipfile.ZipFile(tmp_path / "big.pt") as archive:
        assert archive.testzip() is None


def flat(lib):
    values = everything(lib)
    return values["types"] | {str(i): t for i, t in enumerate([*values["views"], *values["edges"]])}


def test_safetensors_keeps_order_views_and_tied_weights(tmp_path):
    tg.save(flat(tg), tmp_path / "a.safetensors")
    loaded = tg.load(tmp_path / "a.safetensors")
    assert_same(loaded, flat(tg), rtol=0, atol=0)
    assert loaded["float32"].add_(1).tolist() == [1, 2, 101]


def test_safetensors_to_and_from_pytorch(tmp_path):
    torch, path = import_torch(), tmp_path / "a.safetensors"
    from safetensors.torch import load_file, save_file

    tg.save(flat(tg), path)
    theirs = load_file(path)
    assert_same({name: theirs[name] for name in flat(tg)}, flat(torch), rtol=0, atol=0)
    x = torch.tensor([[1.1, -3e4]])
    halves = {"a": x.half(), "b": x.bfloat16(), "c": x[0, 0].bfloat16(), "d": x[:0].bfloat16()}
    save_file(halves, tmp_path / "b.safetensors")
    loaded = tg.load(tmp_path / "b.safetensors")
    assert_same(dict(sorted(loaded.items())), {k: t.float() for k, t in halves.items()}, 0, 0)
    save_file({"z": x.to(torch.complex64)}, tmp_path / "c.safetensors")
    with pytest.raises(RuntimeError, match="'z' holds C64"):
        tg.load(tmp_path / "c.safetensors")


def test_safetensors_loads_from_an_open_file(tmp_path):
    tg.save(flat(tg), tmp_path / "a.safetensors")
    assert_same(tg.load(io.BytesIO((tmp_path / "a.safetensors").read_bytes())), flat(tg), 0, 0)


@pytest.mark.parametrize("obj", [tg.ones(1), {"model": {"w": tg.ones(1)}}, {0: tg.ones(1)}])
def test_safetensors_refuses_nesting(obj, tmp_path):
    with pytest.raises(TypeError, match="one flat dict"):
        tg.save(obj, tmp_path / "a.safetensors")
    assert list(tmp_path.iterdir()) == []
