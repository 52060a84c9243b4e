"""Fits of every kind that a report must show, each made and written once."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

import swarmfit as sf
from swarmfit import workflow
from swarmfit.report import write_report
from swarmfit.tables import Reading

NAMES = ["<script>alert(1)</script>", "=1+1", "$x_1$", "a \"b\" & 'c'", "two\nlines", "_抗压强度"]
QUICK = {"search_iter": 3, "epochs": 10, "random_state": 0}


class BareRegressor(RegressorMixin, BaseEstimator):
    """As a plugin's model may be: no curves, no weights."""

    def fit(self, X, y):
        self.answer_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.answer_)


class BareClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.repeat(self.classes_[:1], len(X))


def table_of(names, rows=60):
    values = np.random.default_rng(0).uniform(1, 2, (rows, len(names)))
    return pd.DataFrame(values, pd.RangeIndex(2, rows + 2), names)


def evaluated(estimator, table, target, folds=None, **options):
    reading = Reading(table, "a table in memory")
    splitting = workflow.Splitting(workflow.choose_samples(reading, target=target), folds=folds)
    data = workflow.data_account("<b>mixes</b>.csv", reading, splitting, 0)
    return workflow.evaluate(estimator, splitting, data, command="swarmfit fit '<b>'", **options)


def regression():
    table = table_of([*NAMES, "long " * 30 + "name"])
    table["kind"] = np.resize(NAMES[:2], len(table))
    table[r"$\y{$"] = table["=1+1"] * table["$x_1$"]
    table.iloc[-2:, -1] = np.nan
    return evaluated(sf.BPRegressor(3, **QUICK), table, [r"$\y{$"], compare=["gwo"], runs=2)


def classes():
    table = table_of(["a", "b"], 120)
    table["label"] = pd.cut(table["a"], len(NAMES), labels=NAMES).astype(str)
    return evaluated(sf.BPClassifier(4, **QUICK), table, ["label"], folds=3)


@pytest.fixture
def flattered():
    """Most mixes are there at two ages, and one test row's target is a slip."""
    mixes = table_of(["a", "b", "c"], 90).eval("y = a * b")
    table = pd.concat([mixes, mixes[:70].eval("c = c + 1")], ignore_index=True).eval("y = y + c")
    splitting = workflow.Splitting(workflow.choose_samples(Reading(table, "")))
    table.loc[splitting.splits(0)[0].test.targets.index[0], "y"] = 4321
    return evaluated(BareRegressor(), table, ["y"], family="bare")


def targets():
    table = table_of(["a", "b"])
    table["sum"], table["often zero"] = table["a"] + table["b"], (table["a"] - 1.5).clip(0)
    return evaluated(
        sf.ELMRegressor(50, random_state=0), table, ["sum", "often zero"], family="elm"
    )


def kernel():
    table = table_of(["a", "b"]).eval("high = a > b").astype({"high": str})
    model = sf.KELMClassifier(optimizer="gwo", pop_size=4, search_iter=2, random_state=0)
    return evaluated(model, table, ["high"], family="kelm")


def large():
    table = table_of([f"x{place}" for place in range(70)], 20_000).eval("y = x0 * x1")
    return evaluated(BareRegressor(), table, ["y"], family="bare")


def many_classes():
    table = table_of(["a", "b"], 500)
    table["label"] = [f"kind {place % 25}" for place in range(len(table))]
    return evaluated(BareClassifier(), table, ["label"], family="bare")


FITS = {fit.__name__: fit for fit in (regression, classes, targets, kernel, large, many_classes)}


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    """A fit's result and its report's folder, by the name of the fit."""

    @cache
    def written(name):
        result, folder = FITS[name](), tmp_path_factory.mktemp(name)
        write_report(result, folder)
        return result, folder

    return written


@pytest.fixture(params=list(FITS))
def kind(request):
    return request.param


@pytest.fixture
def awkward_names():
    return NAMES
