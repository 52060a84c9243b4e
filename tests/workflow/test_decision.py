"""Thresholds, and probabilities under class weights."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

import swarmfit as sf
from swarmfit.workflow import predict_rows
from swarmfit.workflow.decision import best_threshold, inner_folds

QUICK = {"hidden": 3, "optimizer": None, "penalty": 0.1, "random_state": 0}


def faults(rows=600, seed=0):
    """A table in which the rare class sorts first, and its true probabilities."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    chances = expit(1.5 * table["a"] - 2.5)
    return table.assign(state=np.where(rng.random(rows) < chances, "faulty", "sound")), chances


@pytest.mark.parametrize("threshold", ["0.2", "Balanced accuracy"])
def test_every_way_to_predict_obeys_the_threshold(threshold, tmp_path):
    table, _ = faults()
    fit = sf.fit_table(table, model="elm", hidden=10, threshold=threshold)
    level, rows = fit.metrics["threshold"]["value"], fit.predictions
    wanted = np.where(rows["probability_faulty"] >= level, "faulty", "sound")
    assert 0.05 < level <= 0.2
    assert (wanted != fit.model.estimator_.predict(table[["a", "b"]].to_numpy())).any()
    sf.save(fit.model, tmp_path / "model")
    loaded = sf.load(tmp_path / "model")
    assert (loaded.threshold, loaded.positive) == (fit.model.threshold, "faulty")
    added, _ = predict_rows(loaded, table)
    for found in rows["predicted_state"], loaded.predict(table), added["predicted_state"]:
        assert list(found) == list(wanted)
    plain = sf.fit_table(table, model="elm", hidden=10)
    assert plain.predictions["probability_faulty"].equals(rows["probability_faulty"])
    for baseline in "linear", "gbm":
        assert fit.metrics[baseline]["test"]["recall"] > plain.metrics[baseline]["test"]["recall"]


def test_a_tuned_threshold_is_near_the_best_for_true_probabilities():
    table, chances = faults(20_000)
    truths = (table["state"] == "faulty").to_numpy()

    def best(score):
        return best_threshold(chances.to_numpy(), truths, score)

    assert best("balanced_accuracy") == pytest.approx(truths.mean(), abs=0.02)
    assert best("accuracy") == pytest.approx(0.5, abs=0.06)
    guessed = chances >= best("f1")  # The best threshold for F1 is half of the best F1.
    assert best("f1") == pytest.approx(
        (guessed & truths).sum() / (guessed.sum() + truths.sum()), abs=0.03
    )


def test_the_test_rows_have_no_say_in_the_threshold():
    table, _ = faults(300)
    options = {"model": LogisticRegression(), "threshold": "mcc", "shuffle": False}
    before = sf.fit_table(table, **options).metrics
    table.loc[240:, "a"] *= -1
    after = sf.fit_table(table, **options).metrics
    assert before["threshold"] == after["threshold"]
    assert before["test"] != after["test"]


def test_a_threshold_is_tuned_on_subjects_that_the_model_has_not_met():
    table, _ = faults(150)
    subjects = np.repeat(np.arange(150), 6)
    X = table[["a", "b"]].to_numpy()[subjects] + np.random.default_rng(1).normal(0, 1e-4, (900, 2))
    model = sf.TableModel(KNeighborsClassifier(60, weights="distance"), threshold="f1")
    y = table["state"][subjects]
    assert model.fit(X, y, groups=subjects).decision_.threshold < 0.35
    assert model.fit(X, y).decision_.threshold > 0.35


def test_folds_keep_groups_and_copies_whole_and_train_on_every_class():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(30, 2)), (2, 1)), np.tile([0] * 24 + [1] * 5 + [2], 2)
    for groups in None, np.arange(60) % 30 // 2:
        folds = inner_folds(X, y, groups, has_classes=True)
        labels = np.arange(60) % 30 if groups is None else groups
        assert len(folds) == 5
        for train, held in folds:
            assert not set(labels[train]) & set(labels[held])
            assert set(y[train]) == {0, 1, 2}


def test_class_weights_choose_the_class_and_leave_the_probabilities_true(tmp_path):
    (table, _), (new, truth) = faults(1000), faults(2000, seed=1)
    sf.save(sf.fit_table(table, class_weight="balanced", **QUICK).model, tmp_path / "model")
    model, X = sf.load(tmp_path / "model"), new[["a", "b"]].to_numpy()
    assert abs(model.estimator_.predict_proba(X)[:, 0] - truth).mean() > 0.15
    assert abs(model.predict_proba(new)[:, 0] - truth).mean() < 0.04
    assert list(model.predict(new)) == list(model.estimator_.predict(X))


def test_rivals_without_class_weights_weigh_the_classes_too():
    options = {"class_weight": "balanced", "compare": "elm", "runs": 2}
    metrics = sf.fit_table(faults(300)[0], **options, **QUICK).metrics
    assert metrics["gbm"]["test"]["recall"] > 0.5
    assert metrics["comparison"]["contenders"]["ELM"]["spread"]["recall"]["mean"] > 0.5


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({}, {"threshold": 30}, "above 0 and below 1"),
        ({}, {"threshold": "auc"}, "f1, balanced_accuracy, mcc, accuracy; not 'auc'"),
        ({}, {"threshold": 0.3, "model": RidgeClassifier()}, "RidgeClassifier gives none"),
        ({"state": np.arange(60) % 3}, {"threshold": 0.3}, "has 3 classes"),
        ({"state": np.arange(60) % 7 / 3}, {"threshold": 0.3}, "is a quantity"),
        (
            {"state": np.arange(60) == 3},
            {"threshold": "f1", "model": "elm"},
            "at least two training",
        ),
    ],
)
def test_a_threshold_that_cannot_work_is_refused(change, options, words):
    with pytest.raises(sf.InputError, match=words):
        sf.fit_table(faults(60)[0].assign(**change), **options)
