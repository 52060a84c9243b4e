import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy.special import expit, softmax
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarmfit as sf
from swarmfit.models.bp import training

FUNCTIONS = {"tanh": np.tanh, "logistic": expit, "relu": lambda x: x * (x > 0), "linear": np.array}
QUICK = {"epochs": 20, "search_iter": 2, "random_state": 0}


def median_test_mae(X, y, training_rows, **settings):
    errors = []
    for seed in range(5):
        model = sf.BPRegressor(hidden=5, random_state=seed, **settings)
        model.fit(X[:training_rows], y[:training_rows])
        errors.append(np.mean(abs(model.predict(X[training_rows:]) - y[training_rows:])))
    return np.median(errors)


def by_hand(model, X):
    names = [*model.activations_, "linear"]
    for matrix, biases, name in zip(model.coefs_, model.intercepts_, names, strict=False):
        X = FUNCTIONS[name](X @ matrix + biases)
    return X


@pytest.fixture
def table():
    X = np.random.default_rng(0).uniform(400, 600, (150, 3))
    return X, 20_000 + X[:, 0] * np.sin(X[:, 1] / 50)


@parametrize_with_checks([sf.BPRegressor(**QUICK), sf.BPClassifier(**QUICK)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("optimizer", ["hho", "gwo", "ga", "pso", None])
def test_learns_a_sum(optimizer):
    X = np.random.default_rng(0).integers(1, 51, (200, 2))
    assert median_test_mae(X, X.sum(axis=1), 190, optimizer=optimizer) < 0.005


@pytest.mark.parametrize("optimizer", ["hho", "gwo"])
def test_fits_the_textbook_function(data_folder, optimizer):
    data = scipy.io.loadmat(data_folder / "wild" / "function_fit_data.mat")
    assert median_test_mae(data["input"], data["output"][0], 1900, optimizer=optimizer) < 0.01


@pytest.mark.parametrize("kind", [sf.BPRegressor, sf.BPClassifier])
@pytest.mark.parametrize("hidden", ["auto", 8])
@pytest.mark.parametrize("repeats", [1, 50])
def test_learns_exclusive_or(kind, hidden, repeats):
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (repeats, 1)), [0, 1, 1, 0] * repeats
    np.testing.assert_allclose(kind(hidden, random_state=0).fit(X, y).predict(X), y, atol=0.1)


@pytest.mark.parametrize(
    ("trainer", "r2"),
    [
        ("traingd", 0.8),
        ("traingdm", 0.8),
        ("traingdx", 0.99),
        ("trainrp", 0.99),
        ("trainlm", 0.9999),
        ("trainbr", 0.9999),
        ("lbfgs", 0.999),
        (None, 0.5),
    ],
)
def test_every_trainer_learns(table, trainer, r2):
    models = [
        sf.BPRegressor(6, trainer=trainer, activation="tansig", random_state=seed).fit(*table)
        for seed in range(3)
    ]
    assert np.median([model.score(*table) for model in models]) > r2
    assert (models[0].hidden_, models[0].n_members_) == ((6,), 1)


@pytest.mark.parametrize("trainer", ["gdx", "rprop", "lm", "br", "lbfgs"])
def test_every_trainer_classifies(trainer):
    X, y = make_blobs(150, centers=[[0, 0], [4, 0], [0, 4]], random_state=0)
    assert sf.BPClassifier(5, trainer=trainer, random_state=0).fit(X, y).score(X, y) > 0.93


def test_training_starts_from_the_swarms_best(table):
    model = sf.BPRegressor(4, optimizer="gwo", pop_size=10, search_iter=7, random_state=0)
    model.fit(*table)
    assert model.search_.nfev == 70
    assert model.loss_curve_[0] == pytest.approx(model.search_.fun, rel=1e-5)
    assert model.loss_curve_[-1] < model.loss_curve_[0] / 100


@pytest.mark.parametrize("hidden", [6, (4, 5)])
def test_the_hidden_layer_hybrid_solves_the_output_layer(table, hidden):
    X, y = table[0], np.column_stack([table[1], table[0][:, 2]])
    settings = {"trainer": None, "random_state": 0}
    model = sf.BPRegressor(hidden, hybrid="hidden_layer", **settings).fit(X, y)
    last = model.weights_[len(model.search_.x) :]
    assert model.search_.fun == pytest.approx(
        model.loss_curve_[0] + 1e-4 * last @ last / 2, abs=1e-5
    )
    assert model.score(X, y) > sf.BPRegressor(hidden, **settings).fit(X, y).score(X, y)


@pytest.mark.parametrize(
    ("hidden", "output", "shift"),
    [
        ("auto", "linear", 0),
        ((5, 3), "linear", 0),
        (4, "logistic", 0),
        (4, "tanh", 0),
        (4, "relu", 0),
        (4, "relu", -20_000),
    ],
)
def test_coefficients_reproduce_predictions_from_raw_inputs(table, hidden, output, shift):
    X, y = table[0], np.column_stack([table[1] + shift, table[0][:, 2]])
    model = sf.BPRegressor(hidden, output_activation=output, epochs=60, random_state=0).fit(X, y)
    np.testing.assert_allclose(by_hand(model, X), model.predict(X), atol=1e-7)
    assert model.score(X, y) > 0.95


def test_an_output_function_bounds_targets_within_its_range(table):
    X, y = table[0], expit((table[1] - 20_000) / 100)
    model = sf.BPRegressor(4, output_activation="logsig", **QUICK).fit(X, y)
    assert len(model.coefs_) == 2
    assert np.all(abs(model.predict(100 * X - 50_000) - 0.5) <= 0.5 + 1e-12)


@pytest.mark.parametrize("labels", [["no", "yes"], [7, -1, 3]])
def test_coefficients_give_the_probabilities(labels):
    X, codes = make_blobs(90, 3, centers=len(labels), cluster_std=3, random_state=0)
    model = sf.BPClassifier(random_state=0).fit(X + 500, np.array(labels)[codes])
    logits = by_hand(model, X + 500)
    expected = softmax(np.hstack([0 * logits, logits])[:, -len(labels) :], axis=1)
    np.testing.assert_allclose(model.predict_proba(X + 500), expected, atol=1e-9)
    assert set(model.predict(X + 500)) == set(labels)


def test_auto_records_what_it_tried_and_averages():
    X, y = make_friedman1(500, noise=1, random_state=0)
    model = sf.BPRegressor(trainer="br", random_state=0).fit(X[:300], y[:300])
    assert len(model.tried_) > 1
    assert model.hidden_ == (sum(each["hidden"][0] * each["members"] for each in model.tried_),)
    assert model.n_members_ > 1
    assert np.std(model.predict(X[300:]) - y[300:]) < 1.4


@pytest.mark.parametrize(("rows", "inputs"), [(200, 15), (60, 150)])
def test_auto_keeps_up_with_ridge_on_noisy_lines(rows, inputs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 500, 5)) @ rng.normal(size=(5, inputs))
    X += rng.normal(size=X.shape)
    y = X[:, :3].sum(axis=1) + 4 * rng.normal(size=len(X))
    ours, ridge = (
        np.std(model.fit(X[:rows], y[:rows]).predict(X[rows:]) - y[rows:])
        for model in (sf.BPRegressor(random_state=0), RidgeCV(np.logspace(-2, 4)))
    )
    assert ours < 1.1 * ridge


@pytest.mark.parametrize("hidden", ["auto", 30])
def test_a_stalled_start_is_replaced_and_that_is_recorded(table, hidden):
    x = np.linspace(-10, 10, 400)[:, np.newaxis]
    model = sf.BPRegressor(hidden, epochs=70, random_state=0).fit(x, np.sin(3 * x[:, 0]))
    assert model.score(x, np.sin(3 * x[:, 0])) > 0.99
    assert model.start_ == "random"
    assert sf.BPRegressor(hidden, epochs=70, random_state=0).fit(*table).start_ == "swarm"


def test_a_difference_between_correlated_inputs_is_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 1)) + 0.05 * rng.normal(size=(800, 6))
    y = X[:, 0] - X[:, 1] + 0.04 * rng.normal(size=800) > 0
    ours, linear = (
        log_loss(y[300:], model.fit(rows[:300], y[:300]).predict_proba(rows[300:]))
        # Larger inputs weaken the linear model's penalty.
        for model, rows in ((sf.BPClassifier(random_state=0), X), (LogisticRegression(), 100 * X))
    )
    assert ours < 1.15 * linear


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_robust_losses_resist_outliers(table, loss):
    X, y = table
    spoilt = y + 50_000 * (np.arange(len(y)) % 15 == 0)
    model = sf.BPRegressor(4, loss=loss, random_state=0).fit(X, spoilt)
    assert np.median(abs(model.predict(X) - y)) < 0.2 * y.std()


def test_weights_tip_the_balance():
    X, y = np.zeros((40, 1)), np.arange(40) < 10
    for settings, weights, share in [
        ({}, None, 0.25),
        ({"class_weight": "balanced"}, None, 0.5),
        ({"class_weight": {True: 9}}, None, 0.75),
        ({}, np.where(y, 0.009, 0.001), 0.75),
    ]:
        model = sf.BPClassifier(3, random_state=0, **settings).fit(X, y, weights)
        assert model.predict_proba(X[:1])[0, 1] == pytest.approx(share, abs=0.01)


def test_the_size_of_weights_does_not_matter(table):
    weights = np.random.default_rng(0).integers(1000, 9000, 150)
    large, small = (
        sf.BPRegressor(**QUICK).fit(*table, each) for each in (weights, weights / 2**30)
    )
    np.testing.assert_array_equal(large.weights_, small.weights_)


def test_neither_threads_nor_the_order_of_rows_change_the_model(table, monkeypatch):
    X, y = table
    monkeypatch.setattr(training, "available_threads", lambda: 1)
    alone = sf.BPRegressor(**QUICK).fit(X, y)
    monkeypatch.setattr(training, "available_threads", lambda: 3)
    np.testing.assert_array_equal(
        sf.BPRegressor(**QUICK).fit(X[::-1], y[::-1]).weights_, alone.weights_
    )


def test_goal_ends_training(table):
    model = sf.BPRegressor(5, goal=1e-3, random_state=0).fit(*table)
    assert model.loss_curve_[-1] <= 1e-3 < model.loss_curve_[-2]
    assert model.stop_reason_ == "goal"


def test_validation_stops_training_and_its_best_epoch_is_kept(table):
    X, y = table[0], np.random.default_rng(1).normal(size=150)
    model = sf.BPRegressor(15, trainer="lm", random_state=0).fit(X, y)
    best = model.validation_curve_.argmin()
    assert (model.stop_reason_, model.n_iter_) == ("validation", best + 6)
    shorter = sf.BPRegressor(15, trainer="lm", epochs=best, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.weights_, shorter.weights_)


@pytest.mark.parametrize("trainer", ["gd", "gdm"])
def test_divergence_is_named_and_the_default_rate_avoids_it(table, trainer):
    X, y = 1e8 * table[0], 1e8 * table[1]
    with pytest.raises(ValueError, match=r"diverged.*learning_rate"):
        sf.BPRegressor(5, trainer=trainer, learning_rate=1e6, random_state=0).fit(X, y)
    wide = sf.BPRegressor(3000, trainer=trainer, optimizer=None, epochs=40, random_state=0)
    curve = wide.fit(X, y).loss_curve_
    assert curve[-1] < curve[0]


def test_a_large_network_is_not_given_a_normal_matrix(table):
    assert sf.BPRegressor((40, 40), **QUICK).fit(*table).trainer_ == "lbfgs"
    with pytest.raises(ValueError, match=r"10,601 weights.*lbfgs"):
        sf.BPRegressor((100, 100), trainer="lm").fit(*table)


def test_constant_columns_do_no_harm(table):
    X, y = table
    X[:, 2] = 7
    model = sf.BPRegressor(5, epochs=50, random_state=0).fit(X, np.column_stack([y, 0 * y + 3]))
    np.testing.assert_array_equal(model.predict(X + [0, 0, 100]), model.predict(X))  # noqa: RUF005
    assert set(model.predict(X)[:, 1]) == {3}


@pytest.mark.parametrize("kind", [sf.BPRegressor, sf.BPClassifier])
def test_data_frames_pipelines_processes_and_files(table, kind, tmp_path):
    X, y = pd.DataFrame(table[0], columns=list("abc")), pd.Series(1 * (table[1] > 20_000))
    pipeline = make_pipeline(StandardScaler(), kind(**QUICK))
    scores = cross_val_score(pipeline, X, y, cv=2, n_jobs=2)
    np.testing.assert_array_equal(scores, cross_val_score(pipeline, X, y, cv=2))
    model = kind(**QUICK).fit(X, y)
    expected = model.predict(X)
    sf.save(model, tmp_path / "model.swarmfit")
    for copy in (sf.load(tmp_path / "model.swarmfit"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(X), expected)
        assert copy.tried_ == model.tried_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimizer": "hoh"}, "Did you mean 'hho'"),
        ({"optimizer": None, "trainer": None}, "nothing trains"),
        ({"hidden": "big"}, "hidden must be"),
        ({"epochs": -1}, "epochs must be at least 0"),
        ({"pop_size": 1}, "pop_size must be at least 2"),
        ({"trainer": "trainlmm"}, "Did you mean 'trainlm'"),
        ({"trainer": "br", "penalty": 1}, "sets its own penalty"),
        ({"loss": "cross_entropy"}, "loss"),
        ({"learning_rate": 0}, "learning_rate must be above 0"),
        ({"hybrid": "hidden_layer", "output_activation": "tanh"}, "linear output"),
        ({"activation": ("tanh", "relu")}, "2 names for 1 hidden"),
    ],
)
def test_bad_settings_are_named(table, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sf.BPRegressor(**settings).fit(*table)
