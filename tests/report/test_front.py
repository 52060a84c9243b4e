"""The figure of a front."""

import xml.etree.ElementTree as ET

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import swarmfit as sf
from swarmfit.report.front import draw_front, front_axes
from swarmfit.report.parallel import told_apart


def front_of(values, maximize=None, violation=0.0):
    values = np.asarray(values, float)
    directions = tuple(maximize or [False] * values.shape[1])
    return sf.Front(values, values, 1, 1, not violation, "", violation, directions)


def sphere(count, objectives):
    rows = np.abs(np.random.default_rng(0).normal(size=(count, objectives)))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def texts(figure):
    return [each.get_text() for each in figure.findobj(Text)]


def test_it_marks_the_choice_and_keeps_names_as_text(tmp_path):
    front, names = front_of(sphere(30, 2), [True, False]), [r"$\y{$", "抗压强度"]
    settings = dict(matplotlib.rcParams.copy().items())
    figure = sf.plot_front(front, tmp_path / "new" / "a.SVG", names=names, weights=[3, 1])
    assert dict(matplotlib.rcParams.copy().items()) == settings
    drawn, marked = (each.get_offsets() for each in figure.axes[0].collections)
    assert np.array_equal(drawn, front.fun)
    assert np.array_equal(marked, [front.choose([3, 1]).fun])
    written = set(ET.parse(tmp_path / "new" / "a.SVG").getroot().itertext())
    assert {r"$\y{$ (maximized)", "抗压强度 (minimized)", "TOPSIS choice"} <= written


@pytest.mark.parametrize("objectives", [2, 3, 15])
def test_awkward_fronts_stay_within_the_figure(objectives):
    scales = np.resize([1e-9, 1e9, 0.0], objectives)
    for front, said in [
        (front_of(sphere(20, objectives) * scales), "Knee"),
        (front_of(sphere(1, objectives), violation=0.25), "Infeasible by 0.25"),
        (front_of(sphere(0, objectives), violation=np.inf), "The front is empty"),
    ]:
        figure = sf.plot_front(front)
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert said in texts(figure)
        box = figure.axes[0].get_tightbbox()
        assert figure.bbox.padded(1).count_contains(box.corners()) == 4


def test_parallel_axes_share_their_scales_between_calls():
    axes, names = front_axes(Figure(), 4, 1, 2, 2), list("abcd")
    draw_front(axes, [[0, 10, 5, 1], [1, 20, 5, 2]], names, reference=[[0, 10, 5, 1]])
    draw_front(axes, [[4, 30, 5, 3], [np.nan] * 4], names, reference=[[0, 10, 5, 1]])
    first = axes.bundles[1][0].get_segments()
    assert np.allclose(first[1][:, 1], [0.25, 0.5, 0.5, 0.5])
    assert [each.get_text() for each in axes.texts] == ["0", "4", "10", "30", "5", "5", "1", "3"]
    assert axes.get_legend_handles_labels()[1] == ["Reference front"]


def test_labels_have_the_digits_that_tell_them_apart():
    assert told_apart([1e6, 1e6 + 0.5]) == ["1000000", "1000000.5"]
    assert told_apart([1.2345e-9, 2e9]) == ["1.23e\u22129", "2e9"]


def test_a_name_that_no_font_has_gives_way(tmp_path):
    with pytest.warns(UserWarning, match="No installed font"):
        figure = sf.plot_front(front_of([[1, 2]]), tmp_path / "a.pdf", names=["\U00016fe4", "b"])
    assert "f1 (minimized)" in texts(figure)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"path": "front.csv"}, ".png, .svg or .pdf"),
        ({"names": ["a"]}, "one for each of 2"),
        ({"reference": np.ones((4, 3))}, "a row of 2 values"),
        ({"weights": [1]}, "2 finite numbers"),
    ],
)
def test_mistakes_are_named(keywords, message):
    with pytest.raises(sf.InputError, match=message):
        sf.plot_front(front_of([[1, 2]]), **keywords)
