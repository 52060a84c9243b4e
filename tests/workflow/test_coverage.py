"""Prediction intervals, from a raw table to the fit's predictions and scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import swarmfit as sf

ELM = {"model": "elm", "hidden": 20}


def test_the_predictions_the_scores_and_the_model_agree(table):
    table.loc[61, "y"] = np.nan
    fit = sf.fit_table(table, level=70, **ELM)
    rows, found = fit.predictions, fit.model.predict_interval(table.iloc[:, ::-1], level=70)
    assert found.index.equals(table.index)
    np.testing.assert_allclose(rows[["predicted_y", "lower", "upper"]], found)
    test = rows.query("set == 'test'")
    scores = {
        "coverage": pytest.approx(100 * test["y"].between(test["lower"], test["upper"]).mean()),
        "mean_width": pytest.approx((test["upper"] - test["lower"]).mean()),
    }
    assert fit.metrics["intervals"] == {"level": 70, **scores, "by_target": {"y": scores}}
    assert (fit.model.predict_interval(table)["upper"] > found["upper"]).all()


def test_with_folds_each_target_s_interval_is_from_the_model_that_held_the_row_out(table):
    table["z"] = 100 * table["a"] + np.random.default_rng(1).normal(size=60)
    fit = sf.fit_table(table, ["y", "z"], folds=3, **ELM)
    rows, of_all = fit.predictions, fit.model.predict_interval(table)
    for target, scores in fit.metrics["intervals"]["by_target"].items():
        lower, upper = rows[f"lower_{target}"], rows[f"upper_{target}"]
        assert rows[f"predicted_{target}"].between(lower, upper).all()
        assert scores["coverage"] == pytest.approx(100 * rows[target].between(lower, upper).mean())
        assert not np.allclose(lower, of_all[f"lower_{target}"])


def test_notes_say_when_the_intervals_cannot_be_trusted(table):
    fit = sf.fit_table(table, level=99.9, **ELM)
    assert any("assume that the errors have a normal tail" in note for note in fit.notes)
    fit = sf.fit_table(table, test_file=table.assign(y=table["y"] + 30), **ELM)
    assert any("90% intervals of 'y' hold only 0%" in note for note in fit.notes)


def test_a_level_is_refused_where_there_are_no_intervals(table):
    assert "intervals" not in sf.fit_table(table, model=Ridge()).metrics
    with pytest.raises(sf.InputError, match="Ridge gives no intervals"):
        sf.fit_table(table, model=Ridge(), level=90)
    with pytest.raises(sf.InputError, match="gives probabilities instead"):
        sf.fit_table(table.assign(y=pd.cut(table["y"], 2, labels=["a", "b"])), level=90)
    with pytest.raises(sf.InputError, match="percentage"):
        sf.fit_table(table, level=0.9)
