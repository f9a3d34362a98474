"""Input that would lose a file or give a wrong result is refused, and the old file stays."""

import os
from pathlib import Path

import pytest

import tinygrad_edu as tg
from tinygrad_edu.vision.utils import save_image

CALLS = [
    ("save_image(tg.rand(4, 8, 8), 'old.jpg')", "RGBA"),
    ("save_image(tg.rand(9, 8, 8), 'old.jpg')", "unsqueeze"),
    ("save_image(digits.data[:4, None], 'old.jpg')", "by 255"),
    ("tg.save({}, 'old.jpg' + os.sep)", "no file name"),
    ("with open('new.safetensors', 'wb') as file: tg.save({}, file)", "pass the path"),
    ("tg.zeros(3).fill_(tg.ones(3))", "one value"),
    ("tg.zeros(3).masked_fill(tg.ones(3) > 0, tg.ones(3))", "one value"),
    ("tg.autograd.grad(1.0, tg.ones(1, requires_grad=True))", "not float"),
    ("tg.explain.summary(tg.nn.ReLU(), (1, 784))", "not its shape"),
    ("tg.vision.datasets.MNIST('.', transform=tg.vision.transforms.ToTensor)", "made first"),
    ("digits[:5]", "one item at a time"),
]


@pytest.mark.parametrize(("call", "cause"), CALLS)
def test_refusal(call, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.jpg").write_bytes(b"old")
    names = dict(tg=tg, os=os, save_image=save_image, digits=tg.vision.datasets.mnist_sample())
    with pytest.raises((OSError, RuntimeError, TypeError, ValueError), match=cause):
        exec(call, names)
    assert Path("old.jpg").read_bytes() == b"old"
