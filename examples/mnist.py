"""Teach a small network to read handwritten digits, and draw what it learned.

With no options, a 784-20-20-10 sigmoid network learns from 5,000 digits, one at a time, and is
checked on 100 others. The digits come with tinygrad_edu, so nothing is downloaded.
"""

import argparse
import csv
import math
import sys
from itertools import pairwise
from pathlib import Path

from tqdm import tqdm

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.explain import plots
from tinygrad_edu.vision.datasets import MNIST, mnist_sample

INITS = {"normal": nn.init.normal_, "uniform": nn.init.uniform_, "zeros": nn.init.zeros_}
squared_error = nn.MSELoss(reduction="sum")


def load_digits(folder=None, normalize=True):
    """The training set and the check set. Each is (rows of 784 pixels, labels)."""
    if folder is None:
        sample = mnist_sample()
        images, labels = sample.data, sample.targets
        sets = [(images[:5000], labels[:5000]), (images[5000:], labels[5000:])]
    else:
        full = [MNIST(folder, train, download=True) for train in (True, False)]
        sets = [(digits.data, digits.targets) for digits in full]
    scale = 255 if normalize else 1
    return [(images.flatten(1) / scale, labels) for images, labels in sets]


def make_network(hidden=(20, 20), init="normal"):
    """784 pixels in, a sigmoid after every layer, and one output for each digit."""
    layers = []
    for inputs, outputs in pairwise([784, *hidden, 10]):
        linear = nn.Linear(inputs, outputs)
        INITS[init](linear.weight)
        nn.init.zeros_(linear.bias)
        layers += [linear, nn.Sigmoid()]
    return nn.Sequential(*layers)


def one_hot(labels):
    """The outputs to aim for: 1 for the right digit, 0 for the other nine."""
    return tg.eye(10)[labels]


def error(outputs, targets):
    """E = ½ Σ (y − t)², averaged over the digits of the batch."""
    return squared_error(outputs, targets) / (2 * len(outputs))


@tg.no_grad()
def accuracy(model, pixels, labels):
    """The share of digits for which the right output is the largest."""
    return (model(pixels).argmax(dim=1) == labels).sum().item() / len(labels)


def train(model, training_set, check_set, epochs=20, lr=0.25, batch_size=1, verbose=False):
    """Gradient descent. After each epoch it yields (epoch, mean squared error, accuracy)."""
    pixels, labels = training_set
    batches = list(zip(pixels.split(batch_size), one_hot(labels).split(batch_size), strict=True))
    optimizer = tg.optim.SGD(model.parameters(), lr=lr)

    @tg.replay  # only for speed: without this line, it learns the same
    def update(x, targets):
        optimizer.zero_grad()  # forget the last gradients
        loss = error(model(x), targets)  # forward: how wrong is the network?
        loss.backward()  # backward: how does that depend on each weight?
        optimizer.step()  # move each weight a little way downhill
        return loss

    updates = 0
    with tqdm(total=epochs * len(batches), unit=" updates", leave=False) as progress:
        for epoch in range(1, epochs + 1):
            total_error = 0
            for x, targets in batches:
                loss = update(x, targets)
                total_error += loss.item() * len(x)
                updates += 1
                progress.update()
                if verbose and updates % 50 == 0:
                    tqdm.write(f"update {updates}: E = {loss.item():.4f}")
            # 2E is a sum over ten outputs, so 2E / 10 is their mean squared error.
            yield epoch, 2 * total_error / (10 * len(labels)), accuracy(model, *check_set)


@tg.no_grad()
def write_report(out, model, history, training_set, check_set):
    """The numbers, the model and the pictures."""
    with open(out / "history.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("epoch", "loss", "accuracy"), *history])
    tg.save(model.state_dict(), out / "model.pt")

    pixels, labels = check_set
    images, outputs = pixels.view(-1, 28, 28), model(pixels)
    pictures = {
        "curves": plots.curves({"this run": history}, loss_name="Mean squared error"),
        "predictions": plots.predictions(images, outputs, labels),
        "mistakes": plots.mistakes(images, outputs, labels),
        "confusion": plots.confusion_matrix(outputs, labels),
        "classes": plots.class_counts({"Training set": training_set[1], "Check set": labels}),
    }
    for name, figure in pictures.items():
        figure.savefig(out / f"{name}.png")


def positive(kind):
    """An option that is an int or a float above 0."""

    def number(text):
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be a number above 0, not {text}")
        return kind(text)

    number.__name__ = kind.__name__  # argparse names it in its own errors
    return number


class Parser(argparse.ArgumentParser):
    """The options that every experiment has. A bad one gets a one-line error."""

    def __init__(self, description, out):
        super().__init__(description=description)
        self.add_argument("--out", type=Path, default=out, help=f"folder for the results ({out})")
        self.add_argument("--seed", type=int, default=0, help="for the starting weights (0)")
        self.add_argument("--epochs", type=positive(int), default=20, help="passes (20)")

    def error(self, message):
        self.exit(2, f"{self.prog}: error: {message}\n")


def main(argv=None):
    parser = Parser(__doc__, out=Path("out", "mnist"))
    add = parser.add_argument
    add("--lr", type=positive(float), default=0.25, help="learning rate (0.25)")
    add("--batch-size", type=positive(int), default=1, help="digits per update (1)")
    add("--hidden", type=positive(int), nargs="+", default=[20, 20], help="layer sizes (20 20)")
    add("--init", choices=INITS, default="normal", help="weights from N(0, 1), U(0, 1) or all 0")
    add("--no-normalize", action="store_true", help="leave the pixels at 0-255")
    add("--data", metavar="DIR", help="use all of MNIST, from DIR; download it there if absent")
    add("-v", "--verbose", action="store_true", help="log the error every 50 updates")
    args = parser.parse_args(argv)
    try:
        training_set, check_set = load_digits(args.data, normalize=not args.no_normalize)
        args.out.mkdir(parents=True, exist_ok=True)
        tg.manual_seed(args.seed)
        model = make_network(args.hidden, args.init)
    except (OSError, RuntimeError, MemoryError) as problem:
        parser.error(problem)

    run = train(model, training_set, check_set, args.epochs, args.lr, args.batch_size, args.verbose)
    history = []
    try:
        for row in run:
            history.append(row)
            tqdm.write("epoch {:2}: mean squared error {:.4f}, accuracy {:.4f}".format(*row))
    except KeyboardInterrupt:
        print(f"Interrupted after {len(history)} of {args.epochs} epochs.")
    if history:
        write_report(args.out, model, history, training_set, check_set)
        print(f"The results are in {args.out}")
    return 0 if len(history) == args.epochs else 130  # 130 is the usual status for Ctrl-C


if __name__ == "__main__":
    sys.exit(main())
