"""Pictures of a classifier's results. Each is a matplotlib Figure that needs no display: write it
with `.savefig(path)`. `images` is (N, H, W), `outputs` (N, classes) and `labels` (N,)."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.extras import needs_extras
from ..tensors.tensor import Tensor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RED, ORANGE, BLUE, GREY = "#c1121f", "#f4a261", "#1f77b4", "#c8c8c8"
MOST_SHOWN = 100


def new_figure(
    title: str, width: float, height: float, rows: int = 1, columns: int = 1
) -> tuple[Figure, list[Any]]:
    """An empty figure with a title, and its panels row by row. The sizes are in inches."""
    with needs_extras("Drawing"):
        from matplotlib.figure import Figure
    figure = Figure((width, height), layout="constrained")
    figure.suptitle(title)
    vars(figure)["_repr_png_"] = partial(_png, figure)  # or a notebook shows it only after pyplot
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def _first(shown: int, total: int) -> str:
    return f"The first {shown} of {total:,}" if shown < total else str(total)


def curves(
    histories: Mapping[str, Sequence[tuple[int, float, float]]],
    baseline_loss: tuple[str, float] | None = None,
    baseline_accuracy: tuple[str, float] | None = None,
    loss_name: str = "Loss",
) -> Figure:
    """Loss and accuracy side by side, from each named run's rows of (epoch, loss, accuracy).
    A baseline is a name and a level, drawn as a broken line."""
    figure, (left, right) = new_figure("Learning, epoch by epoch", 10, 4.4, columns=2)
    for name, history in histories.items():
        epochs, losses, accuracies = np.reshape(history, (-1, 3)).T
        left.plot(epochs, losses, marker=".", label=name)
        right.plot(epochs, accuracies, marker=".")
    for axes, baseline, dashes in [(left, baseline_loss, "--"), (right, baseline_accuracy, ":")]:
        if baseline:
            name, level = baseline
            axes.axhline(level, label=name, color="black", ls=dashes)
        axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.grid(alpha=0.3)
    left.set(title=f"{loss_name} while training", xlabel="epoch", ylim=(0, None))
    right.set(title="Accuracy on the check set", xlabel="epoch", ylim=(0, 1))
    if len(histories) > 1 or baseline_loss or baseline_accuracy:
        figure.legend(loc="outside lower center", ncols=3)
    return figure


def predictions(images: Tensor, outputs: Tensor, labels: Tensor) -> Figure:
    """The first 100 images, ten to a row, each with its prediction. Mistakes are framed."""
    guesses, truths = outputs.argmax(1)[:MOST_SHOWN].tolist(), labels[:MOST_SHOWN].tolist()
    wrong = np.not_equal(guesses, truths)
    rows = math.ceil(len(guesses) / 10)
    title = f"{_first(len(guesses), len(labels))} images, with the prediction under each"
    title += f"\n{wrong.sum()} wrong, framed in red"
    figure, (axes,) = new_figure(title, 7, 0.6 + 0.85 * rows)
    for place, (guess, truth) in enumerate(zip(guesses, truths, strict=True)):
        x, y = place % 10 * 1.15, place // 10 * 1.4
        axes.imshow(images[place].detach(), cmap="gray_r", extent=(x, x + 1, y + 1, y))
        caption, colour = (f"{guess} (truth {truth})", RED) if wrong[place] else (guess, BLUE)
        axes.text(x + 0.5, y + 1.07, caption, color=colour, ha="center", va="top", size=8)
        if wrong[place]:
            axes.plot([x, x + 1, x + 1, x, x], [y, y, y + 1, y + 1, y], color=RED)
    axes.set(xlim=(-0.1, 11.5), ylim=(rows * 1.4, -0.1))
    axes.set_axis_off()
    return figure


def mistakes(images: Tensor, outputs: Tensor, labels: Tensor) -> Figure:
    """Each mistake, up to 100, beside a bar for each output. The two largest are marked."""
    wrong = (outputs.argmax(1) != labels).nonzero().flatten().tolist()
    shown, classes = wrong[:MOST_SHOWN], outputs.shape[1]
    title = f"{_first(len(shown), len(wrong))} mistakes on {len(labels):,} images"
    title += "\nThe bars are the outputs: the largest in red, the second in orange"
    rows = max(math.ceil(len(shown) / 3), 1)
    figure, panels = new_figure(title, 10.5, 0.7 + 1.6 * rows, rows, 3)
    low, high = min(outputs.min().item(), 0), max(outputs.max().item(), 1)
    for axes, index in zip(panels, shown, strict=False):
        scores = outputs[index].detach().numpy()
        first, second = np.argsort(-scores, kind="stable")[:2]
        colours = [{first: RED, second: ORANGE}.get(label, GREY) for label in range(classes)]
        marks = [f"{x:.2f}" if i in (first, second) else "" for i, x in enumerate(scores)]
        axes.bar_label(axes.bar(range(classes), scores, color=colours), marks, size=8)
        axes.set_title(f"predicted {first}, truth {labels[index].item()}", size=10)
        axes.set(xticks=range(classes), yticks=[], ylim=(low, high + (high - low) * 0.2))
        axes.set_xlim(-0.6 * classes - 0.5, classes - 0.3)  # room for the image, left of the bars
        picture = axes.inset_axes((0.01, 0.02, 0.35, 0.96))
        picture.imshow(images[index].detach(), cmap="gray_r")
        picture.set_axis_off()
    for axes in panels[len(shown) :]:
        axes.set_axis_off()
    return figure


def confusion_matrix(outputs: Tensor, labels: Tensor) -> Figure:
    """How often each true class (row) got each prediction (column)."""
    classes = range(outputs.shape[1])
    counts = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(counts, (labels.numpy(), outputs.argmax(1).numpy()), 1)
    figure, (axes,) = new_figure("Confusion matrix: mistakes lie off the diagonal", 5.5, 5.5)
    axes.imshow(counts, cmap="Blues")
    for truth, guess in np.argwhere(counts):
        count = counts[truth, guess]
        colour = "black" if truth == guess else RED
        if count > counts.max() / 2:  # a dark square
            colour = "white"
        axes.text(guess, truth, count, color=colour, ha="center", va="center", size=9)
    axes.set(xlabel="prediction", ylabel="truth", xticks=classes, yticks=classes)
    return figure


def class_counts(label_sets: Mapping[str, Tensor]) -> Figure:
    """How many examples each class has, in each named set of labels."""
    classes = range(1 + max(int(labels.max()) for labels in label_sets.values()))
    figure, panels = new_figure("Examples per class", 5 * len(label_sets), 3.4, 1, len(label_sets))
    for axes, (name, labels) in zip(panels, label_sets.items(), strict=True):
        counts = labels.bincount(minlength=len(classes)).tolist()
        axes.bar_label(axes.bar(classes, counts, color=BLUE), size=8)
        axes.set(title=f"{name}: {len(labels):,}", xlabel="class", xticks=classes, ymargin=0.1)
        axes.locator_params("y", integer=True)
    return figure
