import errno
import gzip
import hashlib
import http.server
import os
import pickle
import random
import struct
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from reference import assert_same

import tinygrad_edu as tg
from tinygrad_edu.utils.data import DataLoader, Subset, default_collate
from tinygrad_edu.vision import transforms as T
from tinygrad_edu.vision.datasets import MNIST, FashionMNIST, idx, mnist_sample
from tinygrad_edu.vision.datasets.sources import FILES

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 28, 28), np.uint8)
LABELS = np.array([3, 0, 9], np.uint8)


def as_idx(array, shape=None):
    sizes = struct.pack(f">{array.ndim}I", *(shape or array.shape))
    return bytes([0, 0, 8, array.ndim]) + sizes + array.tobytes()


CONTENTS = dict(zip(FILES, map(as_idx, [IMAGES, LABELS, IMAGES[:2], LABELS[:2]]), strict=True))
ARCHIVES = {f"{name}.gz": gzip.compress(content) for name, content in CONTENTS.items()}


def write(root, pattern="{name}", packed=False):
    for name, content in CONTENTS.items():
        path = root / pattern.format(name=name, dotted=name.replace("-idx", ".idx"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(content) if packed else content)


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def copy_real_digits(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for path in Path(mnist_sample().root).glob("*.gz"):
        (folder / path.name).write_bytes(path.read_bytes())


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Two mirrors on this machine, in place of the real ones. `faults` says how each fails."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            _, mirror, name = self.path.split("/")
            site.asked.append(self.path)
            fault = site.faults.get(mirror) or site.faults.get(name)
            body = b"<html>Sign in</html>" if fault == "page" else ARCHIVES[name]
            self.send_response(404 if fault == "missing" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:9] if fault == "dropped" else body)

        def log_message(self, *args):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.asked, site.faults = [], {}
        mirrors = tuple(f"http://127.0.0.1:{site.server_port}/{m}/" for m in ("first", "second"))
        sums = tuple(hashlib.sha256(archive).hexdigest() for archive in ARCHIVES.values())
        for kind in (MNIST, FashionMNIST):
            monkeypatch.setattr(kind, "source", kind.source._replace(mirrors=mirrors, sha256=sums))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=site.serve_forever, args=(0.002,)).start()
        yield site
        site.shutdown()


# Files on disk


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    "pattern",
    ["{name}", "{name}.gz", "{dotted}", "{name}/{name}", "{name}/{dotted}", "{dotted}/{dotted}",
     "MNIST/raw/{name}", "MNIST/raw/{name}.gz", "MNIST/{name}", "mnist/{name}", "raw/{name}"],
)  # fmt: skip
def test_every_form_is_read_and_left_alone(tmp_path, server, pattern, packed):
    root = tmp_path / os.fsdecode("数字 é".encode())
    write(root, pattern, packed)
    before, digits = snapshot(root), MNIST(root, download=True)
    assert_same([digits.data, digits.targets], [tg.tensor(IMAGES), tg.tensor([3, 0, 9])])
    assert len(MNIST(str(root), train=False)) == 2
    assert snapshot(root) == before and not server.asked


GOOD = CONTENTS[FILES[0]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "cut short"),
        (GOOD[:-1], "cut short, at 2,351 of 2,352"),
        (gzip.compress(GOOD)[:-20], "cut short"),
        (gzip.compress(GOOD)[:-8] + bytes(8), "damaged"),
        (GOOD + b"x", "holds more"),
        (b"\n<!DOCTYPE html><html>404</html>", "web page"),
        (CONTENTS[FILES[1]] * 2, "not an IDX file"),
        (as_idx(IMAGES[:, :5]), r"shape \(5, 28\)"),
        (as_idx(IMAGES[:2]), "2 images, but .* 3 labels"),
        (as_idx(IMAGES, (2**32 - 1, 28, 28)), "over the limit"),
    ],
    ids=range(10),
)
def test_a_broken_file_is_named_and_kept(tmp_path, server, content, cause):
    write(tmp_path)
    (tmp_path / FILES[0]).write_bytes(content)
    before = snapshot(tmp_path)
    with pytest.raises(RuntimeError, match=f"{FILES[0]}.*{cause}"):
        MNIST(tmp_path, download=True)
    assert snapshot(tmp_path) == before and not server.asked


def test_a_label_that_is_no_class(tmp_path):
    write(tmp_path)
    (tmp_path / FILES[1]).write_bytes(as_idx(LABELS + 1))
    with pytest.raises(RuntimeError, match=f"{FILES[1]} has the label 10"):
        MNIST(tmp_path)


def test_missing_files_are_not_fetched_unasked(tmp_path, server):
    write(tmp_path, "FashionMNIST/raw/{name}")
    with pytest.raises(RuntimeError, match="download=True"):
        MNIST(tmp_path)
    assert len(FashionMNIST(tmp_path)) == 3 and not server.asked


def test_the_other_set_is_known_by_its_contents(tmp_path):
    copy_real_digits(tmp_path)
    with pytest.raises(RuntimeError, match="is MNIST's"):
        FashionMNIST(tmp_path)
    assert len(FashionMNIST(tmp_path, download=True)) == 3
    assert len(MNIST(tmp_path)) == 5100


def test_the_other_set_is_not_overwritten(tmp_path):
    copy_real_digits(tmp_path / "FashionMNIST" / "raw")
    before = snapshot(tmp_path)
    with pytest.raises(RuntimeError, match="not FashionMNIST's file"):
        FashionMNIST(tmp_path, download=True)
    assert before.items() <= snapshot(tmp_path).items()


def test_fuzzed_files_load_rightly_or_are_refused_in_little_memory(tmp_path):
    chance, path, loaded = random.Random(0), tmp_path / "fuzzed", 0

    def damaged(content):
        content = bytearray(content)
        place = chance.randrange(chance.choice([16, len(content)]))
        content[place : place + chance.choice([1, 1, 4, 9999])] = chance.randbytes(
            chance.choice([0, 1, 1, 4])
        )
        return bytes(content)

    tracemalloc.start()
    try:
        for trial in range(1500):
            plain = damaged(GOOD) if trial % 3 else GOOD
            if trial < 3:  # claims 784 MB, which is within the limit
                plain = as_idx(IMAGES, (10**6, 28, 28))
            packed = gzip.compress(plain, mtime=0)
            path.write_bytes([damaged(packed), packed, plain][trial % 3])
            try:
                assert as_idx(idx.read_idx(path, (28, 28))) == plain
                loaded += 1
            except RuntimeError as error:
                assert str(path) in str(error)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()
    assert 50 < loaded < 1000


# Downloads


def test_one_download_brings_both_splits(tmp_path, server, capsys):
    assert len(MNIST(tmp_path / "new", download=True)) == 3
    assert len(MNIST(tmp_path / "new", train=False)) == 2
    MNIST(tmp_path / "new", download=True)
    assert sorted(server.asked) == sorted(f"/first/{name}" for name in ARCHIVES)
    assert {path.name: content for path, content in snapshot(tmp_path).items()} == ARCHIVES
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["missing", "page", "dropped"])
def test_the_second_mirror_steps_in_and_no_half_file_stays(tmp_path, server, fault):
    server.faults = {"first": fault, "second": fault}
    with pytest.raises(RuntimeError, match=r"(?s)could not download.*/first/.*/second/"):
        MNIST(tmp_path, download=True)
    assert not snapshot(tmp_path)
    del server.faults["second"]
    assert len(MNIST(tmp_path, download=True)) == 3


@pytest.mark.parametrize("name", ARCHIVES)
def test_the_next_run_completes_a_download(tmp_path, server, name):
    server.faults = {name: "dropped"}
    with pytest.raises(RuntimeError, match=name):
        MNIST(tmp_path, download=True)
    server.faults = {}
    MNIST(tmp_path, download=True)
    assert {path.name for path in snapshot(tmp_path)} == set(ARCHIVES)


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt("stop"), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), RuntimeError)],
)
def test_ctrl_c_or_a_full_disk_leaves_nothing(tmp_path, monkeypatch, fault, raised):
    def fails_midway(response, chunk_size):
        yield b"half"
        response.close()
        raise fault

    monkeypatch.setattr("requests.Response.iter_content", fails_midway)
    with pytest.raises(raised, match=f"{fault.args[-1]}$"):
        MNIST(tmp_path, download=True)
    assert not snapshot(tmp_path)


def test_processes_share_a_folder(tmp_path):
    code = (
        "import pickle, sys, pooch, requests; from tinygrad_edu.vision.datasets import MNIST;"
        "print(flush=True); MNIST.source = pickle.load(sys.stdin.buffer);"
        "print(len(MNIST(sys.argv[1], download=True)))"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    runs = [subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) for _ in range(2)]
    for run in runs:
        run.stdout.readline()  # wait until both are ready, and then start them together
    for run in runs:
        run.stdin.write(pickle.dumps(MNIST.source))
        run.stdin.flush()
    assert [run.communicate(timeout=60)[0].strip() for run in runs] == [b"3", b"3"]
    assert {path.name: content for path, content in snapshot(tmp_path).items()} == ARCHIVES


# Examples and batches


def test_the_sample_is_the_start_of_mnist():
    digits = mnist_sample(target_transform=str)
    image, label = digits[0]
    assert (len(digits), image.mode, image.size, label) == (5100, "L", (28, 28), "5")
    assert np.asarray(image, np.int64).sum() == 27525
    assert digits.class_to_idx["7 - seven"] == 7
    assert "by-sa/3.0" in Path(digits.root, "README.md").read_text(encoding="utf-8")


class Inverted(T.Normalize):
    def forward(self, tensor):
        return tensor.max() - tensor


class Relabelled(MNIST):
    def __getitem__(self, index):
        return super().__getitem__(index)[0], index


NORMALIZED = T.Compose([T.Compose([T.ToTensor()]), T.Normalize((0.1307,), (0.3081,))])


@pytest.mark.parametrize(
    ("kind", "transform", "target_transform"),
    [
        (MNIST, T.ToTensor(), None),
        (MNIST, NORMALIZED, None),
        (MNIST, NORMALIZED, float),
        (Relabelled, NORMALIZED, None),
        (MNIST, T.Compose([T.ToTensor(), Inverted(0, 1)]), None),
        (MNIST, T.Compose([T.ToTensor(), T.Lambda(tg.flatten)]), None),
        (MNIST, T.Compose([T.ToTensor(), T.RandomHorizontalFlip()]), None),
        (MNIST, T.Compose([T.RandomCrop(28, 2), T.Resize(14), T.ToTensor()]), None),
    ],
)
@pytest.mark.parametrize("dtype", [tg.float32, tg.float64])
def test_a_batch_equals_its_examples(tmp_path, kind, transform, target_transform, dtype):
    tg.set_default_dtype(dtype)
    write(tmp_path)
    part = Subset(kind(tmp_path, True, transform, target_transform), [2, 0, 1, 2])
    batches = iter(DataLoader(part, 4))
    tg.manual_seed(1)
    batch = next(batches)
    tg.manual_seed(1)
    assert_same(batch, default_collate([part[i] for i in range(4)]), rtol=0, atol=0)
    assert batch[0].dtype == dtype


@pytest.mark.parametrize("container", [tg.tensor, np.array, list])
def test_assigned_data_and_targets_are_used(container):
    digits = mnist_sample(T.ToTensor())
    digits.data, digits.targets = digits.data[:2], container([1, 1])
    ((images, labels),) = DataLoader(digits, 5)
    assert_same([images, labels], [digits.data[:, None] / 255, tg.tensor([1, 1])])
    assert digits[1][1] == 1


def test_to_tensor_needs_no_pillow():
    code = (
        "import sys; sys.modules['PIL'] = None; from tinygrad_edu.vision import *;"
        "print(datasets.mnist_sample(transforms.ToTensor())[0][0].shape);"
        "datasets.mnist_sample()[0]"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "[1, 28, 28]" in result.stdout and "pip install pillow" in result.stderr


class KMNIST(MNIST):
    pass


def test_a_subclass_reads_its_own_folder_and_never_mixes_in_another(tmp_path):
    copy_real_digits(tmp_path / "MNIST" / "raw")
    assert len(KMNIST(tmp_path)) == 5100
    write(tmp_path / "KMNIST" / "raw")
    assert KMNIST(tmp_path).targets.tolist() == [3, 0, 9] and len(MNIST(tmp_path)) == 5100
    (tmp_path / "KMNIST" / "raw" / FILES[1]).unlink()
    with pytest.raises(RuntimeError, match=r"not in .*KMNIST"):
        KMNIST(tmp_path, download=True)


@pytest.mark.parametrize("own", [{"resources": []}, {"raw_folder": "no/such/folder"}])
def test_a_subclass_that_declares_its_own_data_never_gets_its_parents(own, tmp_path):
    write(tmp_path / "MNIST" / "raw")
    with pytest.raises(RuntimeError, match="Put it there"):
        type("Own", (MNIST,), own)(tmp_path, download=True)


def test_a_subclass_may_fetch_and_read_in_its_own_way(tmp_path):
    class Halved(MNIST):
        def download(self):
            write(Path(self.raw_folder))

        def _load_data(self):
            return [part[:2] for part in super()._load_data()]

    assert Halved(tmp_path, download=True).targets.tolist() == [3, 0]
