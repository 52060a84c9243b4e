import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from methods import FOR_ONE_OBJECTIVE
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarmfit as sf

X, y = make_regression(60, 4, noise=20, random_state=0)
ALPHAS = {"alpha": sf.Real(1e-3, 1e3, log=True)}


class Peak(RegressorMixin, BaseEstimator):
    """Scores best at ``place=3``, and below zero. Beyond `limit`, it fails in the way named."""

    def __init__(self, place=0, limit=np.inf, failure="fit", log=None):
        self.place, self.limit, self.failure, self.log = place, limit, failure, log

    def fit(self, X, y):
        if self.log:
            self.log(self.place, X)
        if self.place > self.limit and self.failure == "fit":
            raise RuntimeError("past the limit")
        self.fitted_ = True
        return self

    def score(self, X, y):
        return self.failure if self.place > self.limit else -1 - (self.place - 3) ** 2


def tuner(estimator, space, **settings):
    small = {"pop_size": 4, "max_evals": 12, "cv": 2, "random_state": 0}
    return sf.SwarmSearchCV(estimator, space, **small | settings)


# The checks feed in bad rows, about which the wrapped estimator and the scorer warn.
@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Scoring failed")
@parametrize_with_checks(
    [
        tuner(Ridge(), {"alpha": (0.1, 1)}, max_evals=2),
        tuner(GaussianNB(), {"var_smoothing": [1e-9]}, max_evals=2),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("optimizer", FOR_ONE_OBJECTIVE)
def test_every_optimizer_finds_the_peak(optimizer):
    space = {"place": sf.Integer(0, 6)}
    tuned = sf.SwarmSearchCV(Peak(), space, optimizer=optimizer, cv=2, random_state=0).fit(X, y)
    assert tuned.best_params_ == tuned.search_.x == {"place": 3}
    assert tuned.best_score_ == tuned.search_.fun == -1
    assert tuned.search_.nfev <= 100


def test_agrees_with_grid_search_given_groups_weights_and_several_metrics():
    space = {"alpha": [0.1, 10, 1000], "fit_intercept": [True, False]}
    settings = {
        "cv": GroupKFold(3),
        "scoring": ["neg_mean_absolute_error", "r2"],
        "refit": "r2",
        "return_train_score": True,
    }
    extras = {"groups": np.arange(60) // 10, "sample_weight": np.linspace(0.1, 2, 60)}
    grid = GridSearchCV(Ridge(), space, **settings).fit(X, y, **extras)
    tuned = tuner(Ridge(), space, optimizer="random", max_evals=80, **settings).fit(X, y, **extras)
    assert tuned.cv_results_.keys() == grid.cv_results_.keys()
    for column in ("mean_test_r2", "mean_train_r2", "rank_test_neg_mean_absolute_error"):
        assert sorted(tuned.cv_results_[column]) == sorted(grid.cv_results_[column])
    assert tuned.best_params_ == grid.best_params_
    assert tuned.search_.fun == tuned.best_score_ == grid.best_score_
    np.testing.assert_array_equal(tuned.predict(X), grid.predict(X))


def test_without_refit_the_first_metric_leads():
    tuned = tuner(Ridge(), ALPHAS, scoring=["r2", "neg_mean_squared_error"], refit=False).fit(X, y)
    assert tuned.search_.fun == tuned.cv_results_["mean_test_r2"].max()
    assert not hasattr(tuned, "predict")


@pytest.mark.parametrize(
    "make_cv", [lambda: KFold(2, shuffle=True), lambda: KFold(2, shuffle=True).split(X)]
)
def test_each_candidate_is_fitted_once_on_the_same_folds(make_cv):
    fits = []
    estimator = Peak(log=lambda place, rows: fits.append((place, rows.tobytes())))
    tuned = tuner(estimator, {"place": range(20)}, cv=make_cv(), max_evals=60, refit=False)
    candidates = len(tuned.fit(X, y).cv_results_["params"])
    assert 4 < candidates < tuned.search_.nfev
    assert len(fits) == len(set(fits)) == 2 * candidates
    assert len({rows for _, rows in fits}) == 2


@pytest.mark.parametrize("error_score", [np.nan, 0])
@pytest.mark.parametrize("failure", ["fit", np.nan, np.inf])
def test_a_failure_is_listed_and_never_wins(failure, error_score):
    # With one candidate a batch, whole batches fail.
    settings = {"optimizer": "random", "pop_size": 1, "max_evals": 40, "error_score": error_score}
    tuned = tuner(Peak(limit=1, failure=failure), {"place": sf.Integer(0, 4)}, **settings)
    with pytest.warns(FitFailedWarning, match="3 of 5 candidates failed") as caught:
        tuned.fit(X, y)
    assert len(caught) == 1
    assert tuned.best_params_ == tuned.search_.x == {"place": 1}
    assert tuned.error_score is error_score
    table = pd.DataFrame(tuned.cv_results_).sort_values("param_place")
    assert list(table.rank_test_score) == [2, 1, 3, 3, 3]
    shown = np.inf if failure == np.inf else error_score
    np.testing.assert_array_equal(table.mean_test_score, [-10, -5, shown, shown, shown])


def test_the_cause_is_shown_when_everything_fails():
    with pytest.raises(ValueError, match=r"(?s)No candidate.*past the limit"):
        tuner(Peak(limit=-1), {"place": (0, 1)}).fit(X, y)
    with pytest.raises(ValueError, match="scores are NaN"):
        tuner(Peak(limit=-1, failure=np.nan), {"place": (0, 1)}).fit(X, y)
    with pytest.raises(RuntimeError, match="past the limit"):
        tuner(Peak(limit=0.1), {"place": (0, 1)}, error_score="raise").fit(X, y)


def test_a_tuple_meant_as_whole_numbers_is_pointed_out():
    with pytest.raises(ValueError, match=r"space\['max_depth'\].*use Integer\(2, 9\)"):
        tuner(DecisionTreeRegressor(), {"max_depth": (2, 9)}).fit(X, y)


def test_of_equal_candidates_the_swarm_and_the_table_name_the_same():
    tuned = tuner(Peak(), {"limit": (1, 9)}).fit(X, y)
    assert tuned.best_params_ == tuned.search_.x


def test_the_estimators_own_warnings_get_through():
    estimator = Peak(log=lambda *_: warnings.warn("slow to converge", stacklevel=1))
    with pytest.warns(UserWarning, match="slow to converge"):
        tuner(estimator, {"place": [1]}, refit=False).fit(X, y)


@pytest.mark.parametrize(
    ("space", "settings", "message"),
    [
        ({"plaec": (0, 1)}, {}, "Invalid parameter 'plaec'"),
        ({}, {}, "space is empty"),
        ([{"place": [1]}], {}, "space must be a dict"),
        ({"place": ("a", "b")}, {}, r"space\['place'\].*list of options"),
        ({"place": (2, 1)}, {}, r"space\['place'\].*low must not be above"),
        ({"place": []}, {}, "at least one option"),
        ({"place": [1]}, {"optimizer": "hoo"}, "hoo"),
        ({"place": [1]}, {"max_evals": None}, "max_evals"),
        ({"place": [1]}, {"random_state": "one"}, "random_state"),
        ({"place": [1]}, {"error_score": "skip"}, "error_score"),
    ],
)
def test_mistakes_are_named_before_any_fit(space, settings, message):
    fits = []
    with pytest.raises((TypeError, ValueError), match=message):
        tuner(Peak(log=lambda *fit: fits.append(fit)), space, **settings).fit(X, y)
    assert not fits


def test_a_pipeline_on_a_frame_gives_one_result_whatever_the_jobs():
    frame = pd.DataFrame(X, columns=list("abcd"))
    space = {"ridge__alpha": ALPHAS["alpha"], "standardscaler": [StandardScaler(), "passthrough"]}
    tuned = tuner(make_pipeline(StandardScaler(), Ridge()), space).fit(frame, y)
    parallel = clone(tuned).set_params(n_jobs=2).fit(frame, y)
    for column in ("param_ridge__alpha", "mean_test_score"):
        np.testing.assert_array_equal(tuned.cv_results_[column], parallel.cv_results_[column])
    assert list(tuned.feature_names_in_) == list("abcd")
    assert pickle.loads(pickle.dumps(tuned)).score(frame, y) == tuned.score(frame, y)
    nested = [cross_val_score(tuned, frame, y, cv=2, n_jobs=jobs) for jobs in (1, 2)]
    np.testing.assert_array_equal(*nested)


def test_save_points_to_skops(tmp_path):
    with pytest.raises(TypeError, match="skops"):
        sf.save(tuner(Ridge(), ALPHAS).fit(X, y), tmp_path / "model.swarmfit")
