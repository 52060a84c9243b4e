import numpy as np
import pandas as pd
import pytest

from swarmfit.models.bp import BPRegressor
from swarmfit.report import FIGURES, write_figures
from swarmfit.report.figures import convergence, predicted_against_actual
from swarmfit.workflow import choose_samples, evaluate, split_samples


def evaluated(target="y", optimizer="hho"):
    x = np.linspace(-1, 1, 30)
    samples = choose_samples(pd.DataFrame({"x": x, target: x**2}))
    estimator = BPRegressor(hidden=3, optimizer=optimizer, epochs=5, search_iter=3, random_state=0)
    return evaluate(estimator, *split_samples(samples))


@pytest.mark.parametrize(("optimizer", "stages"), [("hho", 2), (None, 1)])
def test_convergence_has_a_panel_for_each_stage(optimizer, stages):
    evaluation = evaluated(optimizer=optimizer)
    panels = convergence(evaluation).axes
    assert len(panels) == stages
    assert list(panels[-1].lines[0].get_ydata()) == list(evaluation.model.loss_curve_)


def test_actual_values_run_across_and_predictions_up():
    evaluation = evaluated("$x_1$")
    (panel,) = predicted_against_actual(evaluation).axes
    test = evaluation.parts["test"]
    assert panel.lines[1].get_xydata().T.tolist() == [list(test.actual), list(test.predicted)]
    assert panel.get_xlabel() == "Actual $x_1$"
    assert not panel.xaxis.label.get_parse_math()


@pytest.mark.parametrize("target", [r"$\broken{$", "抗压强度", "two\nlines " * 30])
def test_any_name_is_drawn_without_a_warning(tmp_path, caplog, target):
    write_figures(evaluated(target), tmp_path)
    assert {path.name: path.read_bytes()[1:4] for path in tmp_path.iterdir()} == dict.fromkeys(
        FIGURES, b"PNG"
    )
    assert not caplog.records
