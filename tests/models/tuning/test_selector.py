import pickle

import numpy as np
import pandas as pd
import pytest
from methods import FOR_ONE_OBJECTIVE
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarmfit as sf


def table(rows, columns):
    """Only columns 1 and 3 matter."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, 2 * X[:, 1] - X[:, 3] + rng.normal(0, 0.5, rows)


X, y = table(80, 4)


class Counter(BaseEstimator):
    """Scores `score_of` its number of columns."""

    def __init__(self, score_of=float, log=None):
        self.score_of, self.log = score_of, log

    def fit(self, X, y):
        if self.log:
            self.log(X)
        return self

    def score(self, X, y):
        return self.score_of(X.shape[1])


def selector(estimator, **settings):
    return sf.SwarmFeatureSelector(estimator, **{"cv": 2, "random_state": 0} | settings)


@parametrize_with_checks([selector(LinearRegression(), max_evals=2)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_defaults_find_the_informative_columns_and_beat_keeping_all():
    X, y = table(1100, 12)
    chooser = sf.SwarmFeatureSelector(LinearRegression(), random_state=0)
    model = make_pipeline(chooser, LinearRegression()).fit(X[:100], y[:100])
    assert chooser.support_[[1, 3]].all()
    assert chooser.support_.sum() <= 4
    with_all = LinearRegression().fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > with_all.score(X[100:], y[100:])


@pytest.mark.parametrize("optimizer", FOR_ONE_OBJECTIVE)
def test_every_optimizer_prefers_the_smaller_subset_but_never_none(optimizer):
    chosen = selector(Counter(lambda _: 0.5), optimizer=optimizer).fit(X, y)
    assert chosen.support_.sum() == 1
    np.testing.assert_array_equal(chosen.search_.x, chosen.support_)


def test_without_a_penalty_size_still_breaks_ties():
    assert selector(DummyRegressor(), penalty=0).fit(X, y).support_.sum() == 1


@pytest.mark.parametrize("optimizer", FOR_ONE_OBJECTIVE)
def test_all_the_columns_are_tried_first(optimizer):
    assert selector(Counter(), optimizer=optimizer, max_evals=1).fit(*table(9, 30)).support_.all()


def test_max_features_is_kept():
    assert selector(Counter(), max_features=2).fit(X, y).support_.sum() == 2


def test_the_units_of_the_score_do_not_matter():
    chooser = selector(LinearRegression(), scoring="neg_mean_squared_error")
    for unit in (1e-6, 1e6):
        assert list(chooser.fit(X, y * unit).get_support(indices=True)) == [1, 3]


def test_best_score_is_the_plain_score_on_the_groups_folds():
    groups, weights = np.arange(80) // 10, np.linspace(0.1, 2, 80)
    chosen = selector(LinearRegression(), cv=GroupKFold(2))
    kept = chosen.fit_transform(X, y, groups=groups, sample_weight=weights)
    scores = [
        LinearRegression().fit(kept[a], y[a], weights[a]).score(kept[b], y[b], weights[b])
        for a, b in GroupKFold(2).split(X, y, groups)
    ]
    assert chosen.best_score_ == pytest.approx(np.mean(scores))


def test_each_subset_is_fitted_once_on_the_same_folds():
    fits = []
    estimator = Counter(log=lambda part: fits.append((tuple(part.columns), tuple(part.index))))
    chosen = selector(estimator, optimizer="pso", cv=KFold(2, shuffle=True)).fit(pd.DataFrame(X), y)
    assert len(set(fits)) == len(fits) < chosen.search_.nfev
    assert len({rows for _, rows in fits}) == 2


@pytest.mark.parametrize("fail", [lambda: np.nan, lambda: 1 / 0])
def test_a_failure_never_wins(fail):
    estimator = Counter(lambda columns: fail() if columns > 2 else -1 / columns)
    with pytest.warns(FitFailedWarning, match="subsets failed"):
        assert selector(estimator).fit(X, y).support_.sum() == 2


def test_a_frame_may_hold_text_and_gaps():
    frame = pd.DataFrame({"noise": X[:, 0], "size": X[:, 1], "kind": np.where(X[:, 3] > 0, *"ab")})
    frame.loc[5, "size"] = np.nan
    encoder = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder=SimpleImputer()
    )
    chosen = selector(make_pipeline(encoder, LinearRegression())).set_output(transform="pandas")
    pd.testing.assert_frame_equal(chosen.fit_transform(frame, y), frame[["size", "kind"]])
    assert list(pickle.loads(pickle.dumps(chosen)).get_feature_names_out()) == ["size", "kind"]


def test_one_seed_gives_one_result_whatever_the_jobs():
    X, y = table(60, 10)
    chosen = selector(LinearRegression(), max_evals=25).fit(X, y)
    parallel = clone(chosen).set_params(n_jobs=2).fit(X, y)
    np.testing.assert_array_equal(chosen.support_, parallel.support_)
    assert chosen.best_score_ == pytest.approx(parallel.best_score_)
    model = make_pipeline(chosen, LinearRegression())
    np.testing.assert_allclose(*[cross_val_score(model, X, y, cv=2, n_jobs=n) for n in (1, 2)])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_features": 0}, "max_features"),
        ({"penalty": -1}, "penalty"),
        ({"scoring": ["r2", "max_error"]}, "one metric"),
        ({"cv": []}, "no folds"),
        ({"estimator": SVR(kernel="precomputed")}, "precomputed"),
        ({"estimator": SVR(C=-1)}, "'C' parameter"),
        ({"estimator": "svr"}, "estimator"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        selector(LinearRegression()).set_params(**settings).fit(X, y)


def test_save_points_to_skops(tmp_path):
    with pytest.raises(TypeError, match="skops"):
        sf.save(selector(LinearRegression(), max_evals=2).fit(X, y), tmp_path / "model.swarmfit")


@pytest.mark.parametrize("routing", [False, True])
def test_rows_of_weight_zero_count_as_removed(routing):
    weights = np.where(np.arange(80) % 3 == 0, 0, np.linspace(1, 2, 80))
    spoilt, kept = np.where(weights, y, 50 * X[:, 0]), weights > 0
    with config_context(enable_metadata_routing=routing):
        inner = LinearRegression()
        if routing:
            inner.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        chooser = make_pipeline(selector(inner))
        keyword = "sample_weight" if routing else "swarmfeatureselector__sample_weight"
        weighted = clone(chooser).fit(X, spoilt, **{keyword: weights})[0]
        removed = chooser.fit(X[kept], y[kept], **{keyword: weights[kept]})[0]
    assert weighted.get_support(indices=True).tolist() == [1, 3]
    assert weighted.best_score_ == pytest.approx(removed.best_score_)


@pytest.mark.parametrize("is_copy", [False, True])
def test_default_folds_part_neither_groups_nor_copies(is_copy):
    rng = np.random.default_rng(0)
    rows = np.vstack([X, X + (0 if is_copy else 1e-6)])
    noise, groups = np.tile(rng.normal(size=80), 2), None if is_copy else np.arange(160) % 80
    nearest = KNeighborsRegressor(1)
    tuned = sf.SwarmSearchCV(nearest, {"p": [1, 2]}, max_evals=4, random_state=0)
    for search in (tuned, selector(nearest, cv=None, max_evals=4)):
        assert search.fit(rows, noise, groups=groups).best_score_ < 0
