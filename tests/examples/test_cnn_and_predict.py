import contextlib
import importlib
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import tinygrad_edu as tg

DIGITS = tg.vision.datasets.mnist_sample()


@pytest.fixture(scope="module")
def example():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "examples")
        yield importlib.import_module


@pytest.fixture(scope="module")
def model(example, tmp_path_factory):
    """A briefly trained network, from IDX files with a few of the packaged digits."""
    folder = tmp_path_factory.mktemp("cnn")
    for name, part in [("train", slice(4000)), ("t10k", slice(4000, 4500))]:
        for kind, values in [("images-idx3", DIGITS.data), ("labels-idx1", DIGITS.targets)]:
            array = values[part].numpy().astype(np.uint8)
            header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
            (folder / f"{name}-{kind}-ubyte").write_bytes(header + array.tobytes())
    with open(folder / "log.txt", "w") as log, contextlib.redirect_stdout(log):
        example("mnist_cnn").main(["--data", str(folder), "--out", str(folder), "--epochs", "2"])
    return folder / "model.pt"


def test_the_cnn_learns(model):
    last_epoch = model.with_name("log.txt").read_text().splitlines()[-2]
    assert float(last_epoch.removeprefix("epoch 2: test accuracy ")) > 0.93


def placed(digit):
    """Large, off centre, on a page that is not square."""
    page = Image.new("L", (900, 600))
    page.paste(digit.resize((400, 400), Image.Resampling.BICUBIC), (430, 60))
    return page


def transparent(digit, colour):
    picture = Image.new("RGBA", digit.size, colour)
    picture.putalpha(digit)
    return picture


def photo(digit):
    light = np.linspace(130, 230, 900)[:, None] + np.random.default_rng(0).normal(
        0, 4, (600, 900, 3)
    )
    dimmed = light * (1 - np.asarray(placed(digit))[..., None] / 255 * [0.8, 0.8, 0.4])
    picture, exif = Image.fromarray(np.uint8(dimmed.clip(0, 255))), Image.Exif()
    exif[0x0112] = 6  # stored on its side
    picture = picture.rotate(90, expand=True)
    picture.info["exif"] = exif.tobytes()
    return picture


STYLES = {
    "as in MNIST": lambda digit: digit,
    "dark on light": lambda digit: ImageOps.invert(placed(digit)),
    "red on green": lambda digit: ImageOps.colorize(placed(digit), "green", "red"),
    "black on transparent": lambda digit: transparent(placed(digit), "black"),
    "white on transparent": lambda digit: transparent(digit, "white"),
    "16 bits": lambda digit: Image.fromarray(np.asarray(digit).astype(np.uint16) * 257),
    "photo": photo,
}


@pytest.mark.parametrize("style", STYLES)
def test_a_picture_in_any_style_is_read(example, model, style, tmp_path, capsys):
    paths = [tmp_path / f"{i}.png" for i in range(5)]
    for path, pixels in zip(paths, DIGITS.data[1:], strict=False):
        picture = STYLES[style](Image.fromarray(pixels.numpy()))
        picture.save(path, exif=picture.info.get("exif", b""), compress_level=1)
    example("mnist_predict").main([str(model), *map(str, paths)])
    answers = [line.split(": ")[1][0] for line in capsys.readouterr().out.splitlines()]
    assert answers == ["0", "4", "1", "9", "2"]


def test_the_sigmoid_network_is_read_too_and_bad_files_are_named(example, tmp_path, capsys):
    predict, small = example("mnist_predict").main, example("mnist").make_network([7], "zeros")
    small[2].bias.data[3] = 1
    model, picture, blank = (str(tmp_path / name) for name in ("m.pt", "digit.png", "blank.png"))
    tg.save(small.state_dict(), model)
    Image.fromarray(DIGITS.data[0].numpy()).save(picture)
    Image.new("RGB", (50, 50), "white").save(blank)
    predict([model, picture, "--show"])
    assert "digit.png: 3" in capsys.readouterr().out
    for arguments, cause in [
        ((model, blank), "looks blank"),
        ((model, model), "m.pt"),
        ((picture, picture), "digit.png"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            predict(list(arguments))
