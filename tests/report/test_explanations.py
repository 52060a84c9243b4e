import re
from html import escape

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import QuadMesh
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from swarmfit.report.charts import figure_of, styled, without_glyph_warnings
from swarmfit.report.fit.explanations import NAMES, sections
from swarmfit.report.page import Page, write_page
from swarmfit.report.style import Lettering
from swarmfit.workflow import TableModel
from swarmfit.workflow.fit.explanations import explain
from swarmfit.workflow.fit.samples import Rows


def numbers(columns, rows=30):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("x")


def sections_of(estimator, X, y, predictions=None, **options):
    model = TableModel(estimator).fit(X, y.squeeze(axis=1))
    return sections(explain(model, Rows(X, y), list(X), y, predictions or {}, **options))


def charts_of(*arguments, **options):
    return {c.name: c for section in sections_of(*arguments, **options) for c in section.charts}


def drawn(chart):
    """Its axes, once it is known that nothing is cut off at the edge of the figure."""
    with styled(), without_glyph_warnings():
        figure = figure_of(chart, Lettering())
        figure.set_dpi(100)
        figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())
    assert pixels[[0, -1]].min() == pixels[:, [0, -1]].min() == 255, chart.name
    return figure.axes[0]


def test_a_page_keeps_names_as_text_and_shows_no_rounding(tmp_path, awkward_names):
    X = numbers(2).set_axis(["$x_1$", "抗压强度"], axis=1)
    X["<b>"] = np.resize(awkward_names[:3], len(X))
    y = pd.DataFrame({r"$\y{$": X["$x_1$"] + (X["<b>"] == "=1+1")})
    X.loc[:3, "抗压强度"] = np.nan
    predictions = {"Exact": y + 0.1, "Mean": 0 * y + 0.1}
    page = Page("", "", sections_of(LinearRegression(), X, y, predictions, shap=True))
    write_page(page, tmp_path)
    figures = {path.stem: path.read_text("utf-8") for path in tmp_path.glob("figures/*.svg")}
    assert len(figures) == 7
    assert set(figures) <= set(NAMES)
    for name in "partial_dependence", "shap_summary", "correlations":
        assert all(f">{escape(column)}" in figures[name] for column in X)
    html = re.sub(
        r'base64,[^"]*|<!--.*', "", (tmp_path / "report.html").read_text("utf-8"), flags=re.S
    )
    assert "<b>" not in html
    texts = re.findall(r">([^<]*)</text>", "".join(figures.values()))
    assert not re.search(r"\de[-−]\d|−0\.0+\b|\bnan\b", " ".join([html, *texts]))


def taylor(**answers):
    X = numbers(2)
    y = X[["x0"]].set_axis(["y"], axis=1)
    predictions = {name: y.assign(y=X.eval(text)) for name, text in answers.items()}
    chart = charts_of(LinearRegression(), X, y, predictions)["taylor"]
    axes = drawn(chart)
    return X, chart, axes, {line.get_label(): line.get_xydata()[0] for line in axes.lines}


def test_distances_in_the_taylor_diagram_are_centred_errors():
    X, _, axes, points = taylor(good="x0 + x1 / 2 + 7", opposite="-x0 + x1", mean="0 * x0 + 0.1")
    for name, error in {"good": "x1 / 2", "opposite": "x1 - 2 * x0", "mean": "x0"}.items():
        distance = np.hypot(*points[name] - points["Actual"])
        assert distance == pytest.approx(X.eval(error).std(ddof=0))
    assert axes.get_xlim()[0] < points["opposite"][0] < 0
    assert points["mean"].tolist() == [0, 0]


def test_a_wild_model_is_named_and_not_drawn():
    _, chart, axes, points = taylor(good="x0", wild="-1e9 * x0", broken="x0 / 0")
    assert list(points) == ["Actual", "good"]
    assert chart.caption.endswith("Off the scale: wild, broken.")
    assert axes.get_xlim() == pytest.approx((0, 1.15 * points["Actual"][0]))


def test_several_targets_share_a_taylor_diagram_and_have_their_own_dependence():
    X = numbers(3)
    y = pd.DataFrame({"small": X["x0"], "large": -1000 * X["x0"]})
    charts = charts_of(LinearRegression(), X, y, {"Half": y / 2}, shap=True)
    assert set(charts) <= set(NAMES)
    np.testing.assert_allclose(drawn(charts["taylor"]).lines[1].get_xdata(), [0.5, 0.5])
    x, means = drawn(charts["partial_dependence_2"]).child_axes[0].lines[0].get_data()
    np.testing.assert_allclose(means, -1000 * x, atol=1e-6)
    dots = charts["shap_dependence_a_2"].numbers
    np.testing.assert_allclose(dots["shap"], -1000 * (X["x0"] - X["x0"].mean()))
    drawn(charts["shap_dependence_a_2"])


def test_a_wide_matrix_keeps_the_classes_and_says_what_it_leaves_out():
    X = numbers(70, 100).add_prefix("a rather long name of ")
    y = pd.DataFrame({"kind": pd.qcut(X.iloc[:, 0], 10, labels=False)})
    charts = charts_of(LogisticRegression(), X, y)
    assert list(charts) == ["partial_dependence", "correlations"]
    assert "first 8 of 10 classes" in charts["partial_dependence"].caption
    drawn(charts["partial_dependence"])
    axes = drawn(chart := charts["correlations"])
    assert "most important inputs" in chart.caption
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert (len(labels), labels[-1]) == (19, "kind=5")
    (mesh,) = axes.findobj(lambda it: isinstance(it, QuadMesh) and it.axes is axes)
    assert mesh.get_array()[-1, 0] == pytest.approx(X.iloc[:, 0].corr(y["kind"] == 5))


def test_the_summary_colours_each_dot_by_its_own_value():
    X = numbers(2)
    y = pd.DataFrame({"y": X["x0"] / 10 - X["x1"]})
    axes = drawn(charts_of(LinearRegression(), X, y, shap=True)["shap_summary"])
    assert [label.get_text() for label in axes.get_yticklabels()] == ["x1", "x0"]
    (x, rows), shades = axes.collections[-1].get_offsets().T, axes.collections[-1].get_array()
    for row, sign in enumerate([-1, 1]):
        own = rows.round() == row
        assert own.sum() == len(X)
        assert sign * np.corrcoef(x[own], shades[own])[0, 1] > 0.95


def test_the_base_value_of_a_centred_target_is_zero():
    X = numbers(2)
    y = pd.DataFrame({"y": X["x0"] - X["x0"].mean()})
    (text,) = sections_of(LinearRegression(), X, y, shap=True)[1].paragraphs
    assert text.endswith(
        "all coalitions of inputs. The base value is the mean over 30 background rows: 0."
    )


def test_a_constant_model_of_one_input_is_drawn_flat():
    X, y = numbers(1), pd.DataFrame({"y": [0.1] * 30})
    charts = charts_of(DummyRegressor(), X, y, {"Mean": y}, shap=True)
    axes = {name: drawn(chart) for name, chart in charts.items()}
    assert list(axes) == ["partial_dependence", "shap_summary", "shap_dependence_a", "correlations"]
    assert np.ptp(axes["partial_dependence"].get_ylim()) > 1e-6
    assert not charts_of(DummyRegressor(), 0 * X, y)
