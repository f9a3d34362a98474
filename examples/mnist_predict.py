"""Read the digit in your own picture, with a model that mnist.py or mnist_cnn.py saved.

python examples/mnist_predict.py out/mnist_cnn/model.pt my_digit.png
"""

import argparse
from pathlib import Path

import mnist
import mnist_cnn
import numpy as np
from PIL import Image, ImageFilter, ImageOps

import tinygrad_edu as tg
from tinygrad_edu import nn

WORKING_SIZE = 200  # pixels


def load_model(path):
    """Either example's network, for images of shape (1, 1, 28, 28), with outputs from 0 to 1."""
    state = tg.load(path)
    if not isinstance(state, dict) or not isinstance(state.get("0.weight"), tg.Tensor):
        raise ValueError(f"{path} is not a model that mnist.py or mnist_cnn.py saved")
    if state["0.weight"].ndim == 4:
        model = mnist_cnn.build_model()
        model.load_state_dict(state)
        return nn.Sequential(model, nn.Softmax(dim=1)).eval()
    model = mnist.make_network([len(state[key]) for key in state if key.endswith("bias")][:-1])
    model.load_state_dict(state)
    return nn.Sequential(nn.Flatten(), model)


def fitted(picture, side):
    """As large as fits in a square, and at least one pixel each way."""
    size = [max(1, round(length * side / max(picture.size))) for length in picture.size]
    return picture.resize(size, Image.Resampling.LANCZOS)


def ink_of(path):
    """How much ink each pixel has, from 0 to 1, whatever the colours of ink and paper."""
    with Image.open(path) as file:
        picture = ImageOps.exif_transpose(file)  # a phone notes which way it was held
    if picture.mode.startswith(("I", "F")):  # more than 8 bits
        deep = np.asarray(picture, float)
        picture = Image.fromarray(np.uint8(255 * deep / max(deep.max(), 1e-9)))
    # With premultiplied alpha, the hidden colour of a transparent pixel does not count.
    picture = fitted(picture.convert("RGBA").convert("RGBa"), WORKING_SIZE)
    pixels = np.asarray(picture, float)

    # The paper is a plane through the pixels that are not ink, so that uneven light cancels.
    rows, columns = np.indices(pixels.shape[:2])
    places = np.stack([np.ones_like(rows), rows, columns], axis=-1).astype(float)
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    ink = np.linalg.norm(pixels - np.median(border, axis=0), axis=-1)
    for _ in range(2):
        blank = ink <= max(ink.max() / 3, np.median(ink) / 2, ink.min())
        plane = np.linalg.lstsq(places[blank], pixels[blank])[0]
        ink = np.linalg.norm(pixels - places @ plane, axis=-1)
    if ink.max() < 20:
        raise ValueError(f"{path} looks blank")
    return np.clip((ink / ink.max() - 0.2) / 0.6, 0, 1)


def like_mnist(ink):
    """As MNIST was made: the digit fits 20 by 20 pixels, with its centre of mass amid 28 by 28."""
    spans = []
    for axis in (0, 1):  # the box that holds all the ink but stray specks
        share = ink.sum(axis).cumsum() / ink.sum()
        spans.append(np.searchsorted(share, [0.003, 0.997]))
    (left, right), (top, bottom) = spans
    digit = Image.fromarray(np.uint8(255 * ink[top : bottom + 1, left : right + 1]))
    digit = ImageOps.expand(fitted(digit, 100), 10)
    for _ in range(5):  # a pen's line is far thinner than MNIST's
        if np.asarray(digit.filter(ImageFilter.MinFilter(7))).sum() < 0.2 * np.asarray(digit).sum():
            digit = digit.filter(ImageFilter.MaxFilter(3))
    digit = fitted(digit.crop(digit.getbbox()), 20)

    mass = np.asarray(digit, float)
    row, column = [(where * mass).sum() / mass.sum() for where in np.indices(mass.shape)]
    page = Image.new("L", (28, 28))
    page.paste(digit, (round(14 - column), round(14 - row)))
    return tg.tensor(np.asarray(page)).view(1, 1, 28, 28) / 255


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path, help="a model.pt")
    parser.add_argument("pictures", type=Path, nargs="+", help="each with one digit")
    parser.add_argument("--show", action="store_true", help="print what the network is given")
    args = parser.parse_args(argv)
    try:
        model = load_model(args.model)
        for path in args.pictures:
            pixels = like_mnist(ink_of(path))
            for row in pixels[0, 0].tolist() if args.show else []:
                print("".join(" .+#"[round(3 * value)] * 2 for value in row))
            outputs, digits = model(pixels)[0].topk(2)
            print(
                f"{path}: {digits[0]} (output {outputs[0]:.2f}; next {digits[1]}, {outputs[1]:.2f})"
            )
    except (OSError, RuntimeError, ValueError, Image.DecompressionBombError) as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
