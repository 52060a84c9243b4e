"""Coverage on generated tables, whose noise is known."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import swarmfit as sf
from swarmfit.models import intervals, targets
from swarmfit.models.elm import base
from swarmfit.models.intervals import CalibrationRows, Intervals, IntervalWarning

MODELS = {
    "bp": lambda: sf.BPRegressor(random_state=0),
    "stated bp": lambda: sf.BPRegressor(4, epochs=30, optimizer=None, random_state=0),
    "elm": lambda: sf.ELMRegressor(40, random_state=0),
    "kelm": lambda: sf.KELMRegressor(random_state=0),
}
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
quick = MODELS["elm"]


def table(rows, seed=0, noise=lambda X: 0.2):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + noise(X) * rng.normal(size=rows)


def coverage(model, X, y, level=90):
    found = model.predict_interval(X, level)
    return np.mean((found["lower"] <= y) & (y <= found["upper"]))


def widths(model, X, level=90):
    found = model.predict_interval(X, level)
    return (found["upper"] - found["lower"]).to_numpy()


@each_model
def test_each_level_is_met_with_no_width_to_spare(make):
    model, (X, y) = make().fit(*table(500)), table(3000, seed=1)
    for level, slack in (50, 0.06), (90, 0.035), (99, 0.015):
        assert coverage(model, X, y, level) == pytest.approx(level / 100, abs=slack)
    assert widths(model, X).mean() < 1.2 * 2 * 0.2 * norm.ppf(0.95)
    np.testing.assert_array_equal(model.predict_interval(X)["prediction"], model.predict(X))


def test_the_width_model_does_not_flatter_a_table_of_forty_rows():
    """Many inputs and none that matters is where a width model overfits most."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        X, y, zeros = rng.normal(size=(240, 15)), rng.standard_t(4, (240, 1)), np.zeros((240, 1))
        rows = CalibrationRows(X, y, zeros, np.ones(240), None).take(slice(40))
        learned = Intervals.learn(rows, rows.predicted)
        lower, upper = learned.bounds(X[40:], zeros[40:], lambda X: 0 * X[:, :1], 90)
        covered.append(np.mean((lower <= y[40:]) & (y[40:] <= upper)))
    assert 0.89 < np.mean(covered) < 0.93


@each_model
def test_noisy_rows_get_wider_intervals_than_quiet_ones(make):
    def noise(X):
        return 0.3 + 0.25 * X[:, 2]

    model, (X, y) = make().fit(*table(600, noise=noise)), table(4000, 1, noise)
    quiet, noisy = X[:, 2] < -0.5, X[:, 2] > 0.5
    assert widths(model, X[noisy]).mean() > 2 * widths(model, X[quiet]).mean()
    assert coverage(model, X[noisy], y[noisy]) > 0.83  # One width for all would hold 73%.


@each_model
def test_intervals_widen_beyond_the_rows(make):
    model, (X, _) = make().fit(*table(300)), table(300, seed=1)
    far = X + np.array([3.0, 0, 0])
    assert np.median(widths(model, far)) > 3 * np.median(widths(model, X))
    assert coverage(model, far, np.sin(2 * far[:, 0]) + far[:, 1]) > 0.6  # A rule of thumb.
    assert np.isfinite(widths(model, 1e100 * X)).all()


def test_a_new_combination_of_usual_values_is_uncertain():
    X, _ = table(300)
    X[:, 1] = X[:, 0] + 0.05 * X[:, 1]
    model = quick().fit(X, X[:, 0] + 0.1 * np.random.default_rng(1).normal(size=300))
    usual, new = widths(model, [[0.7, 0.7, 0], [0.7, -0.7, 0]])
    assert new > 2 * usual


def test_skewed_errors_lengthen_their_own_side():
    X, y = table(1000, noise=lambda X: 0)
    model = quick().fit(X, y + np.random.default_rng(1).exponential(0.3, 1000))
    mean = model.predict_interval(X).mean()
    assert mean["upper"] - mean["prediction"] > 1.5 * (mean["prediction"] - mean["lower"])


@each_model
@pytest.mark.parametrize("sign", [1, -1])
def test_intervals_follow_a_log_scale(make, sign):
    (X, y), (new, truth) = table(400), table(2000, seed=1)
    model = make().set_params(target_transform="log").fit(X, sign * np.exp(2 * y))
    assert np.sign(model.log_scale_.width) == sign
    assert coverage(model, new, sign * np.exp(2 * truth)) == pytest.approx(0.9, abs=0.06)
    found = widths(model, new)
    assert found[truth > 1].mean() > 5 * found[truth < -1].mean()
    far = model.predict_interval(50 * new)
    assert ((far["lower"] <= far["prediction"]) & (far["prediction"] <= far["upper"])).all()


@pytest.mark.parametrize("transform", ["auto", "log"])
def test_what_was_never_negative_has_no_bound_below_zero(transform):
    (X, y), (new, truth) = table(300), table(1000, seed=1)
    model = sf.KELMRegressor(target_transform=transform, random_state=0).fit(X, y.clip(0))
    assert model.predict_interval(new)["lower"].min() == 0
    assert 0.87 < coverage(model, new, truth.clip(0)) < 0.96


@pytest.mark.parametrize("name", ["bp", "stated bp"])
def test_rows_of_little_weight_have_little_say(name):
    is_poor = np.arange(400) % 2 == 0
    X, y = table(400, noise=lambda X: np.where(is_poor, 1, 0.1))
    model = MODELS[name]().fit(X, y, sample_weight=np.where(is_poor, 0.001, 1))
    assert np.median(widths(model, X)) < 0.55  # The poor rows would need 3.3.


def subjects(count, size):
    rng = np.random.default_rng(count)
    X, y = table(count, seed=count, noise=lambda X: 0.5)
    groups = np.arange(count).repeat(size)
    jitter = rng.normal(0, 0.01, (len(groups), 4))
    return X[groups] + jitter[:, :3], y[groups] + jitter[:, 3], groups


@each_model
def test_with_groups_a_new_row_is_one_of_a_new_group(make):
    X, y, groups = subjects(60, 5)
    model = make().fit(X, y, groups=groups)
    assert coverage(model, *subjects(1000, 1)[:2]) > 0.83
    assert model.intervals_.targets[0].observations == pytest.approx(60, rel=0.1)


def test_groups_too_large_for_the_sample_are_still_held_out_whole(monkeypatch):
    monkeypatch.setattr(base, "MOST_INTERVAL_ROWS", 100)
    X, y, groups = subjects(30, 20)
    model = sf.ELMRegressor(100, C=1e6, random_state=0).fit(X, y, groups=groups)
    assert np.median(widths(model, X)) > 1


@each_model
def test_a_level_beyond_the_rows_warns_and_still_widens(make):
    model, (X, _) = make().fit(*table(30)), table(5, seed=1)
    with pytest.warns(IntervalWarning, match=r"30 observations.*up to 96\.7%"):
        found = [widths(model, X, level) for level in (96, 97, 99, 99.9)]
    assert (np.diff(found, axis=0) > 0).all()


@each_model
def test_rows_learned_by_heart_are_not_taken_for_certainty(make):
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    assert widths(make().fit(X, y), X, 75).min() > 0.5


@each_model
def test_the_least_tables(make):
    X, y = table(20)
    assert widths(make().fit(X, 0 * y + 3), 2 * X).max() < 1e-9
    assert widths(make().fit(0 * X, y), X).min() > y.std()
    assert widths(make().fit(X[:2], y[:2]), X, 60).min() > 0
    lone = pickle.loads(pickle.dumps(make().fit(X[:1], y[:1])))
    with pytest.raises(ValueError, match="two different rows"):
        lone.predict_interval(X)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_matter(unit):
    X, y = table(200)
    scaled = widths(quick().fit(X * unit, y / unit), 2 * X * unit) * unit
    np.testing.assert_allclose(scaled.mean(), widths(quick().fit(X, y), 2 * X).mean(), rtol=1e-3)


def test_the_table_keeps_the_index_and_names_each_target(monkeypatch):
    X, y = table(100)
    X = pd.DataFrame(X, columns=list("abc"), index=np.arange(100)[::-1])
    both = pd.DataFrame({"small": y, "large": 100 * y})
    found = quick().fit(X, both).predict_interval(X)
    assert found.index.equals(X.index)
    assert list(found)[2:4] == ["upper_small", "prediction_large"]
    np.testing.assert_allclose(found["lower_large"], 100 * found["lower_small"])
    assert list(quick().fit(X, both.to_numpy()).predict_interval(X))[-1] == "upper_1"
    monkeypatch.setattr(intervals, "BATCH_ROWS", 7)
    pd.testing.assert_frame_equal(quick().fit(X, both).predict_interval(X), found)


@pytest.mark.parametrize("level", [0.9, 100, -5, np.nan, "90"])
def test_a_bad_level_is_refused(level):
    X, y = table(20)
    with pytest.raises((ValueError, TypeError), match=r"^level"):
        quick().fit(X, y).predict_interval(X, level)


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        quick().predict_interval([[0.0]])


@each_model
def test_a_stored_model_has_its_intervals_and_no_rows(make, tmp_path):
    X, y = table(100)
    model = make().fit(X, y)
    pickled = pickle.dumps(model)
    assert y[7].tobytes() not in pickled
    assert "_calibration" not in vars(pickle.loads(pickled))
    sf.save(make().fit(X, y), tmp_path / "model")
    for copy in pickle.loads(pickled), sf.load(tmp_path / "model"):
        pd.testing.assert_frame_equal(copy.predict_interval(2 * X), model.predict_interval(2 * X))


@pytest.mark.parametrize(
    ("part", "changes"),
    [
        ("support", {"layer": np.zeros((2, 2))}),
        ("support", {"usual_leverage": 0.0}),
        ("target", {"scores": np.zeros(0), "shares": np.zeros(0)}),
        ("target", {"knots": np.zeros(3)}),
        ("target", {"width": intervals.Width(np.zeros(3), np.zeros(2), 0.0)}),
        ("whole", {"targets": []}),
    ],
)
def test_damaged_intervals_are_refused_at_load(part, changes, tmp_path):
    model = quick().fit(*table(40))
    if part == "support":
        changes = {"support": replace(model.intervals_.support, **changes)}
    elif part == "target":
        changes = {"targets": [replace(model.intervals_.targets[0], **changes)]}
    model.intervals_ = replace(model.intervals_, **changes)
    sf.save(model, tmp_path / "model")
    with pytest.raises(ValueError, match="intervals_ must"):
        sf.load(tmp_path / "model")


def test_intervals_are_those_of_the_last_fit():
    X, y = table(100)
    model = MODELS["stated bp"]().fit(X, y)
    first = widths(model, X)
    model.fit(X, 10 * y).set_params(epochs=0)
    assert widths(model, X).mean() == pytest.approx(10 * first.mean(), rel=0.1)


def test_searches_and_forecasters_do_not_calibrate(monkeypatch, tmp_path):
    X, y = table(60)
    with monkeypatch.context() as patch:
        patch.setattr(targets, "Intervals", None)
        search = sf.SwarmSearchCV(quick(), {"C": (1, 100)}, max_evals=3, cv=2).fit(X, y)
        for forecaster in sf.LagForecaster(lags=2), sf.GreyBPForecaster():
            sf.save(forecaster.fit(100 + np.arange(30) + y[:30]), tmp_path / "forecaster")
    wanted = search.best_estimator_.predict_interval(X, 50)
    pd.testing.assert_frame_equal(search.predict_interval(X, level=50), wanted)
    assert not hasattr(sf.SwarmSearchCV(Ridge(), {"alpha": (1, 2)}), "predict_interval")
