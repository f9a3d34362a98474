"""Why the recipe matters: the experiment of mnist.py, and three small changes that ruin it."""

import csv
import sys
from pathlib import Path

from mnist import Parser, error, load_digits, make_network, one_hot, train

import tinygrad_edu as tg
from tinygrad_edu.explain import diagnose, plots

RECIPES = {  # name: (starting weights, whether the pixels are scaled to [0, 1])
    "N(0, 1) weights, scaled pixels": ("normal", True),
    "raw 0-255 pixels": ("normal", False),
    "all-zero weights": ("zeros", True),
    "U(0, 1) weights": ("uniform", True),
}


def prepare(recipe, seed):
    """A recipe's untrained model, training set and check set."""
    init, normalize = RECIPES[recipe]
    tg.manual_seed(seed)
    # float64, because on some processors float32 rounds identical neurons differently, and so
    # rescues the all-zero weights by accident.
    sets = [(pixels.double(), labels) for pixels, labels in load_digits(normalize=normalize)]
    return make_network(init=init).double(), *sets


def write_report(out, histories):
    with open(out / "history.csv", "w", newline="", encoding="utf-8") as file:
        rows = [(recipe, *row) for recipe, history in histories.items() for row in history]
        csv.writer(file).writerows([("recipe", "epoch", "loss", "accuracy"), *rows])
    # One of ten targets is 1, so ten zeros have a mean squared error of 1/10.
    baselines = ("answering all zeros", 0.1), ("guessing", 0.1)
    plots.curves(histories, *baselines, "Mean squared error").savefig(out / "ablation.png")


def main(argv=None):
    parser = Parser(__doc__, out=Path("out", "mnist_ablation"))
    args = parser.parse_args(argv)
    try:
        args.out.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        parser.error(problem)

    histories, status = {}, 0
    try:
        for recipe in RECIPES:
            print(f"\n== {recipe} ==")
            model, training_set, check_set = prepare(recipe, args.seed)
            pixels, labels = training_set
            print(diagnose(model, error, pixels[:100], one_hot(labels[:100]).double()).verdict())
            for row in train(model, training_set, check_set, args.epochs):
                histories.setdefault(recipe, []).append(row)
            print("After epoch {}: mean squared error {:.4f}, accuracy {:.2f}".format(*row))
    except KeyboardInterrupt:
        print("Interrupted.")
        status = 130
    if histories:
        write_report(args.out, histories)
        print(f"The results are in {args.out}")
    return status


if __name__ == "__main__":
    sys.exit(main())
