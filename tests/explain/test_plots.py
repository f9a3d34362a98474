from matplotlib.colors import to_hex

import tinygrad_edu as tg
from tinygrad_edu.explain import plots

IMAGES = tg.ones(3, 4, 4)
OUTPUTS = tg.tensor([[0.9, 0.1, 0.0], [0.3, 0.1, 0.8], [0.0, 0.2, 0.7]], requires_grad=True)
LABELS = tg.tensor([0, 1, 2])


def test_curves_draw_each_run_and_the_baselines():
    figure = plots.curves({"a": [(1, 0.5, 0.6), (2, 0.4, 0.7)]}, ("zeros", 0.2), ("guess", 0.1))
    drawn = [[list(line.get_ydata()) for line in axes.lines] for axes in figure.axes]
    assert drawn == [[[0.5, 0.4], [0.2, 0.2]], [[0.6, 0.7], [0.1, 0.1]]]


def test_a_figure_renders_in_a_notebook_without_pyplot():
    assert plots.confusion_matrix(OUTPUTS, LABELS)._repr_png_().startswith(b"\x89PNG")


def test_only_mistakes_are_framed():
    (axes,) = plots.predictions(IMAGES, OUTPUTS, LABELS).axes
    assert [text.get_text() for text in axes.texts] == ["0", "2 (truth 1)", "2"]
    (frame,) = axes.lines
    assert frame.get_xdata()[0] == axes.images[1].get_extent()[0]


def test_a_mistake_has_its_top_two_marked():
    (axes,) = [axes for axes in plots.mistakes(IMAGES, OUTPUTS, LABELS).axes if axes.axison]
    assert axes.get_title() == "predicted 2, truth 1"
    colours = [to_hex(bar.get_facecolor()) for bar in axes.patches]
    assert colours == [plots.ORANGE, plots.GREY, plots.RED]


def test_no_mistakes_still_make_a_picture():
    assert "0 mistakes" in plots.mistakes(IMAGES, OUTPUTS, OUTPUTS.argmax(1)).get_suptitle()


def test_confusion_has_a_row_for_each_truth():
    counts = plots.confusion_matrix(OUTPUTS, LABELS).axes[0].images[0].get_array()
    assert counts.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 1]]


def test_class_counts_include_absent_classes():
    figure = plots.class_counts({"all": LABELS, "some": tg.tensor([1, 1])})
    heights = [[bar.get_height() for bar in axes.patches] for axes in figure.axes]
    assert heights == [[1, 1, 1], [0, 2, 0]]
