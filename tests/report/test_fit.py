import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from swarmfit.report import report_files, write_report
from swarmfit.report.charts import figure_of, styled
from swarmfit.report.fit import page_of
from swarmfit.report.style import Lettering

OF_A_TARGET = (
    "predicted_vs_actual error_histogram test_by_sample train_by_sample error percent_error"
)
OF_CLASSES = "confusion_test confusion_train roc precision_recall calibration classes_by_sample"
OF_BP = "convergence training_loss weights"
CHARTS = {
    "regression": f"{OF_A_TARGET} {OF_BP} comparison comparison_by_sample comparison_convergence "
    "comparison_loss intervals partial_dependence taylor",
    "classes": f"{OF_CLASSES} {OF_BP} partial_dependence",
    "targets": " ".join(f"{stem}_{n}" for stem in OF_A_TARGET.split() for n in (1, 2))
    + " weights intervals_1 intervals_2 partial_dependence_1 partial_dependence_2 taylor",
    "kernel": f"{OF_CLASSES} convergence partial_dependence",
    "large": f"{OF_A_TARGET} partial_dependence taylor",
    "many_classes": "confusion_test confusion_train partial_dependence",
}


def numbers(folder, name, **options):
    return pd.read_csv(folder / "figures" / f"{name}.csv", **options)


def svg_texts(folder, name):
    root = ElementTree.parse(folder / "figures" / f"{name}.svg").getroot()
    return [node.text for node in root.iter("{http://www.w3.org/2000/svg}text")]


def charts_of(result):
    return {chart.name: chart for section in page_of(result).sections for chart in section.charts}


def test_each_fit_gets_the_charts_that_apply(report, kind):
    _, folder = report(kind)
    names = ["importance", "correlations", *CHARTS[kind].split()]
    files = {path for path in folder.rglob("*") if path.is_file()}
    wanted = {f"{name}.{extension}" for name in names for extension in ("png", "svg", "csv")}
    assert {path.name for path in files} == wanted | {"report.html"}
    assert files <= set(report_files(folder))


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("kind", ["regression", "classes", "many_classes"])
def test_no_label_is_cut_off(report, kind):
    with styled():
        for name, chart in charts_of(report(kind)[0]).items():
            figure = figure_of(chart, Lettering())
            (left, bottom), (right, top) = figure.get_tightbbox().get_points()
            width, height = figure.get_size_inches()
            assert min(left, bottom, width - right, height - top) >= 0, name
            assert min(figure.axes[0].get_position().size) > 0.4, name


def test_a_regressions_numbers_are_the_results(report):
    result, folder = report("targets")
    test = result.parts["test"]
    by_sample = numbers(folder, "test_by_sample_2", index_col="row")
    assert by_sample["Actual"].to_dict() == pytest.approx(test.actual["often zero"].to_dict())
    assert by_sample["Predicted"].to_dict() == pytest.approx(test.predicted["often zero"].to_dict())
    assert list(numbers(folder, "error_1")["Error"]) == pytest.approx(list(test.errors["sum"]))
    assert numbers(folder, "error_histogram_1")["rows"].sum() == len(test.actual)
    undefined = numbers(folder, "percent_error_2")["Error %"].isna()
    assert undefined.any()
    assert list(undefined) == list(test.actual["often zero"] == 0)


def test_actual_values_run_across_and_predictions_up(report):
    result, _ = report("targets")
    with styled():
        (axes,) = figure_of(charts_of(result)["predicted_vs_actual_1"], Lettering()).axes
    test = result.parts["test"]
    assert np.array_equal(axes.lines[1].get_data(), [test.actual["sum"], test.predicted["sum"]])
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Actual sum", "Predicted sum")


def test_curves_and_runs_are_the_results(report):
    result, folder = report("regression")
    assert list(numbers(folder, "convergence")["best"]) == pytest.approx(result.curves.best)
    losses = numbers(folder, "training_loss").query("line == 'Training'")
    assert list(losses["loss"]) == pytest.approx(result.curves.loss)
    runs = numbers(folder, "comparison").groupby("model")["rmse"].agg(list).to_dict()
    for each in result.comparison.contenders:
        assert runs[each.name] == pytest.approx([run["rmse"] for run in each.runs])


def test_the_confusion_matrix_has_actual_classes_in_rows(report):
    result, folder = report("classes")
    written = numbers(folder, "confusion_test", index_col="actual")
    assert np.array_equal(written, result.parts["test"].confusion)
    assert not np.array_equal(written, written.T)


def test_names_stay_text_in_figures_and_their_numbers(report, awkward_names):
    _, folder = report("regression")
    texts = svg_texts(folder, "importance")
    assert {"=1+1", "$x_1$", awkward_names[3], "two lines", "_抗压强度"} <= set(texts)
    assert any(text.startswith("<script>") for text in texts)
    assert r"Actual $\y{$" in svg_texts(folder, "predicted_vs_actual")
    wanted = {name.replace("=1+1", "'=1+1") for name in awkward_names}
    assert wanted <= set(numbers(folder, "importance")["input"])

    _, folder = report("classes")
    assert wanted == set(numbers(folder, "confusion_test")["actual"])
    assert sum("AUC" in text for text in svg_texts(folder, "roc")) == len(awkward_names)


def test_a_large_table_gives_a_small_report(report):
    result, folder = report("large")
    assert (folder / "report.html").stat().st_size < 600_000
    assert sum(path.stat().st_size for path in (folder / "figures").iterdir()) < 2_500_000
    assert numbers(folder, "error_histogram")["rows"].sum() == len(result.parts["test"].actual)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "The first 150 of 4,000 rows are drawn." in page
    assert "The first 60 of 70 rows." in page


def test_an_earlier_reports_figures_do_not_pass_for_this_ones(report, tmp_path):
    shutil.copytree(report("classes")[1], tmp_path, dirs_exist_ok=True)
    stale, own = tmp_path / "figures" / "roc.png", tmp_path / "figures" / "roc.svg"
    assert stale.exists()
    own.write_text("edited")
    result, first = report("many_classes")
    assert write_report(result, str(tmp_path)) == []
    assert (stale.exists(), own.exists()) == (False, True)
    assert (tmp_path / "report.html").read_bytes() == (first / "report.html").read_bytes()


@pytest.mark.parametrize("error", [0.0, 0.1 + np.arange(12) * 1e-17, np.inf, np.nan])
def test_degenerate_errors_are_drawn_or_left_out(report, error):
    result, _ = report("targets")
    test = result.parts["test"]
    test = replace(test, errors=test.errors.assign(sum=error))
    charts = charts_of(replace(result, parts=result.parts | {"test": test}))
    assert ("error_histogram_1" in charts) == np.isfinite(error).all()
    with styled():
        for name in {"error_1", "error_histogram_1"} & set(charts):
            assert np.isfinite(figure_of(charts[name], Lettering()).axes[0].viewLim.bounds).all()


def test_near_twins_and_wild_cells_are_on_the_page(flattered):
    page = page_of(flattered)
    tables = {table.title: table.rows for section in page.sections for table in section.tables}
    assert page.headlines[1][:2] == ("RMSE, no twin", flattered.untwinned.metrics["rmse"])
    assert tables["Test rows with no near twin"][0][1] == flattered.untwinned.metrics["rmse"]
    wild = tables["Wild cells (outliers), whose rows are left out of training and scoring"]
    assert wild[0][1:3] == ["y", 4321]
    assert tables["Test rows"][-1][1] > 500 > tables["Test rows"][0][1]
