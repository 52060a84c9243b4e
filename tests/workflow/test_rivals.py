"""What `--compare` takes, and whether scikit-learn's models get a fair chance."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import swarmfit as sf
from swarmfit.workflow.fit import baselines
from swarmfit.workflow.fit.baselines import make_peer
from swarmfit.workflow.fit.comparison import make_entrants


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr(baselines, "FOREST_TREES", 20)


@pytest.mark.parametrize(
    ("asked", "names"),
    [
        ("gwo,KELM,gbm", "HHO-BP GWO-BP KELM GBM BP Linear"),
        ("bp,elm,svr,svm,rf", "HHO-BP ELM SVR RF Linear"),
        ("none,pso-kelm,gwo+levy", "HHO-BP BP PSO-KELM GWO+LEVY-BP Linear"),
    ],
)
def test_a_name_is_a_swarm_a_model_or_both(asked, names):
    own = sf.BPRegressor(3, drop_outliers=False)
    entrants = make_entrants(own, "bp", asked.split(","), "regression", 0)
    assert [each.name for each in entrants] == names.split()
    assert not any(getattr(each.estimator, "drop_outliers", False) for each in entrants)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"compare": "gmb"}, "Unknown optimizer or model 'gmb'. Did you mean 'gbm'"),
        ({"compare": "gow-kelm"}, "Unknown optimizer 'gow'"),
        ({"compare": "gwo", "model": Ridge()}, "takes no optimizer"),
        ({"model": "rf"}, "Give it to --compare"),
    ],
)
def test_a_name_that_cannot_work_is_refused(table, options, words):
    with pytest.raises(sf.InputError, match=words):
        sf.fit_table(table, **options)


def test_other_models_get_the_same_splits(table):
    metrics = sf.fit_table(table, model=Ridge(), compare="elm,gbm", runs=2).metrics
    contenders = metrics["comparison"]["contenders"]
    alone = sf.fit_table(table, model="elm", seed=1).metrics
    assert contenders["ELM"]["runs"][1] == alone["test"]
    assert contenders["GBM"]["runs"] == [metrics["gbm"]["test"], alone["gbm"]["test"]]


@pytest.mark.parametrize("name", ["svr", "rf", "gbm"])
def test_a_peer_learns_a_small_table_whatever_its_units(name):
    X = np.random.default_rng(0).uniform(-2, 2, (160, 2))
    y = np.column_stack([1e-9 * np.sin(2 * X[:, 0]), 1e9 * X[:, 1] ** 2])
    X *= 1e5, 1e-3
    model = make_peer(name, "regression", 0).fit(X[:60], y[:60])
    assert np.all((model.predict(X[60:]) - y[60:]).std(axis=0) < 0.35 * y.std(axis=0))

    labels = np.where(y[:, 0] > 0, "up", "down")
    labels[0] = "odd"
    model = make_peer(name, "classification", 0).fit(X[:60], labels[:60])
    assert model.score(X[60:], labels[60:]) > 0.8


def test_a_note_says_when_boosting_is_ahead(table):
    table["y"] += (
        6 * table["a"].clip(-0.3, 0.3) + 9 * (table["kind"] == "fine") + 4 * table["a"].abs()
    )
    fit = sf.fit_table(table, "y", model=Ridge())
    assert any("gradient boosting" in note and "better RMSE" in note for note in fit.notes)
