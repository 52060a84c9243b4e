"""The default network, which blends parts of several forms."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_friedman1
from threadpoolctl import threadpool_limits

import swarmfit as sf
from swarmfit.models.bp import blend
from swarmfit.models.bp.embedding import Embedding
from swarmfit.models.bp.parts import drawn_rows
from swarmfit.models.bp.pruning import pruned
from swarmfit.models.bp.ridges import as_tanh_layers, ridge_slopes
from swarmfit.networks.training import minibatch
from swarmfit.networks.training.samples import TrainingSet


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def thresholds(rows, seed=0):
    X = np.random.default_rng(seed).uniform(size=(rows, 8))
    return X, 3.0 * (X[:, 0] > 0.4) + 2.0 * (X[:, 1] > 0.7) * (X[:, 2] > 0.3)


def rows_of(y, loss="mse"):
    return TrainingSet(y, y, np.ones(len(y)), np.ones(len(y)), loss)


@pytest.fixture(scope="module")
def stepped():
    X, y = thresholds(400)
    y += np.random.default_rng(1).normal(0, 0.2, len(y))
    return X, y, sf.BPRegressor(random_state=0).fit(X, y)


def test_thresholds_are_learned_better_than_by_the_plain_part(stepped):
    X, y, model = stepped
    plain = sf.BPRegressor(trainer="br", random_state=0).fit(X, y)
    assert rmse(model, *thresholds(2000, 2)) < 0.8 * rmse(plain, *thresholds(2000, 2))
    assert plain.blend_ is None
    assert sum(model.blend_.values()) == pytest.approx(1)
    assert 0.049 < model.blend_["plain"] < 0.5


def test_the_layers_give_the_predictions_from_raw_inputs(stepped, tmp_path):
    X, _, model = stepped
    assert model.activations_ == ("tanh", "relu", "linear")
    (first, second, third), (a, b, c) = model.coefs_, model.intercepts_
    outputs = np.maximum(np.tanh(X @ first + a) @ second + b, 0) @ third + c
    assert outputs[:, 0] == pytest.approx(model.predict(X), abs=1e-9)
    sf.save(model, tmp_path / "model.swarmfit")
    loaded = sf.load(tmp_path / "model.swarmfit")
    assert loaded.blend_ == model.blend_
    assert np.array_equal(loaded.predict(X), model.predict(X))


def test_one_seed_gives_one_blend_whatever_the_threads_and_the_order(stepped, monkeypatch):
    X, y, model = stepped
    monkeypatch.setattr("swarmfit.models.bp.parts.available_threads", lambda: 1)
    with threadpool_limits(1):
        again = sf.BPRegressor(random_state=0).fit(X[::-1], y[::-1])
    assert np.array_equal(again.weights_, model.weights_)


def test_a_line_through_long_tails_gets_a_linear_part():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(2300, 8))
    y = X[:, :3].sum(axis=1)
    model = sf.BPRegressor(random_state=0).fit(X[:300], y[:300] + rng.normal(0, 0.7, 300))
    assert model.blend_["linear"] > 0.4
    assert model.log_scale_ is None
    assert rmse(model, X[300:], y[300:]) < 0.4


@pytest.mark.parametrize("corners", [True, False], ids=["factorial", "Box-Behnken"])
def test_a_designed_experiment_gives_its_response_surface(corners):
    def surface(X):
        return 85 - np.square(X - [0.3, 0.4, -0.2]) @ [6, 4, 3] + 2 * X[:, 0] * X[:, 1]

    rng, runs = np.random.default_rng(0), np.array(list(product([-1, 0, 1], repeat=3)))
    X = np.vstack([runs[corners | (abs(runs).sum(axis=1) == 2)], np.zeros((4, 3))])
    model = sf.BPRegressor(random_state=0).fit(X, surface(X) + rng.normal(0, 0.5, len(X)))
    new = rng.uniform(-0.9, 0.9, (500, 3))
    assert rmse(model, new, surface(new)) < 0.8


def test_tanh_units_give_a_polynomial_of_the_second_order():
    rng = np.random.default_rng(0)
    halves, slopes, constants = rng.normal(size=(2, 3, 3)), rng.normal(size=(2, 3)), np.r_[1.0, 2]
    curvatures, X = halves + halves.transpose(0, 2, 1), rng.uniform(-1.7, 1.7, (100, 3))
    first, after = as_tanh_layers(curvatures, slopes, constants)
    expected = np.einsum("ri,tij,rj->rt", X, curvatures, X) + X @ slopes.T + constants
    outputs = np.tanh(X @ first[:-1] + first[-1]) @ after[:-1] + after[-1]
    assert outputs == pytest.approx(expected, abs=0.02)


def test_an_exact_smooth_table_is_left_to_the_plain_part():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    model = sf.BPRegressor(random_state=0).fit(X[:200], y[:200])
    assert (model.blend_, len(model.hidden_)) == (None, 1)
    assert rmse(model, X[200:], y[200:]) < 0.005


def test_an_exact_target_does_not_choose_the_parts_for_another(stepped):
    X, y, alone = stepped
    both = sf.BPRegressor(random_state=0).fit(X, np.column_stack([y, X[:, 3], 0 * y]))
    new, truth = thresholds(2000, 2)
    errors = np.sqrt(np.mean((both.predict(new) - np.c_[truth, new[:, 3], 0 * truth]) ** 2, axis=0))
    assert np.all(errors < [1.4 * rmse(alone, new, truth), 0.02, 1e-12])


def test_probabilities_follow_a_rule_with_thresholds():
    (X, y), (new, truth) = thresholds(1500), thresholds(3000, 2)
    labels = np.random.default_rng(1).random(len(y)) < expit(y - 2)

    def error(**settings):
        model = sf.BPClassifier(random_state=0, **settings).fit(X, labels)
        return abs(model.predict_proba(new)[:, 1] - expit(truth - 2)).mean()

    assert error() < 0.8 * error(trainer="lbfgs")


@pytest.mark.parametrize(
    "stated",
    [{"hidden": 5}, {"epochs": 20}, {"penalty": 0.1}, {"activation": "logistic"}, {"loss": "mae"}],
)
def test_a_stated_form_or_training_gives_a_plain_network(stated):
    model = sf.BPRegressor(random_state=0, **stated).fit(*make_friedman1(60, random_state=0))
    assert (model.blend_, len(model.coefs_)) == (None, 2)


def test_shares_are_those_that_cancel_the_errors():
    rng = np.random.default_rng(0)
    y = rng.normal(size=(5000, 1))
    outputs = y + rng.normal(size=(3, 5000, 1)) * np.reshape([1, 1, 10], (3, 1, 1))
    assert blend.blend_shares(rows_of(y), outputs)[:, 0] == pytest.approx([0.5, 0.5, 0], abs=0.03)


def test_shares_calibrate_logits_that_are_too_bold():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 1))
    y = (rng.random(logits.shape) < expit(logits)).astype(float)
    shares = blend.blend_shares(rows_of(y, "cross_entropy"), np.array([2 * logits, 2 * logits]))
    assert shares.sum() == pytest.approx(0.5, abs=0.03)


def test_the_embedding_is_a_layer_of_tanh_units():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=200), rng.integers(2, size=200), np.zeros(200)])
    embedding = Embedding.learn(rows_of(X))
    assert np.bincount(embedding.sources).tolist() == [22, 1, 1]
    assert embedding.sources[embedding.clips].tolist() == [0, 1, 2]
    weights = rng.normal(size=(len(embedding) + 1, 2))
    first, second = embedding.layer(3), embedding.on_units(weights)
    assert np.tanh(X @ first[:-1] + first[-1]) @ second[:-1] + second[-1] == pytest.approx(
        embedding.apply(X) @ weights[:-1] + weights[-1]
    )


def test_pruning_keeps_one_of_each_kind_of_unit():
    rng = np.random.default_rng(0)
    activations = np.tile(rng.random((500, 5)), 40) * (np.arange(200) % 7 > 0)
    outputs = rng.random((200, 2))
    kept, weights, biases = pruned(activations.copy(), outputs, 0.05)
    assert sorted(kept % 5) == [0, 1, 2, 3, 4]
    assert activations[:, kept] @ weights + biases == pytest.approx(activations @ outputs, abs=0.02)


def test_pruning_ends_when_only_dead_units_are_left():
    activations = np.random.default_rng(0).random((50, 6)) * [1, 0, 1, 0, 0, 0]
    assert sorted(pruned(activations, np.ones((6, 1)), 0.0)[0]) == [0, 2]


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
def test_ridge_slopes_solve_the_normal_equations(shape):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    expected = np.linalg.solve(X.T @ X + 3 * np.eye(shape[1]), X.T @ y)
    assert ridge_slopes(X, y, np.array([1.0, 3.0]))[1] == pytest.approx(expected)


def test_rows_are_drawn_by_their_weights():
    rows = replace(rows_of(np.arange(3.0)[:, np.newaxis]), weights=np.array([0.1, 1, 8.9]))
    drawn = drawn_rows(rows, 30_000, np.random.default_rng(0))
    assert np.bincount(drawn) / len(drawn) == pytest.approx([0.01, 0.1, 0.89], abs=0.005)


def test_a_step_of_adam_follows_the_gradient():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(64, 5)).astype(np.float32), rng.normal(size=(64, 2))
    hidden, output = rng.normal(size=(64, 5)), rng.normal(size=(64, 2)) / 8
    paces = rng.integers(2, size=hidden.shape).astype(float)
    layers = minibatch.new_layer(hidden, paces), minibatch.new_layer(output)
    adam = minibatch.new_adam(*layers, np.zeros(2), loss=0, rate=1.0, steps=2, steepest=3.0)
    minibatch.train(adam, X, y, np.arange(64))

    units = np.maximum(X @ hidden.T, 0)
    slopes = np.clip(2 * (units @ output - y), -3, 3)
    gradients = (slopes @ output.T * (units > 0)).T @ X, units.T @ slopes
    steps = [0.05 * each / np.sqrt(np.mean(each**2)) for each in gradients]
    assert minibatch.unpacked(adam.hidden) == pytest.approx(hidden - paces * steps[0], abs=1e-4)
    assert minibatch.unpacked(adam.output) == pytest.approx(output - steps[1], abs=1e-4)


def test_a_wide_table_is_learned_along_its_rows_and_predicted_from_all_its_columns():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(360, 3))
    X = hidden @ rng.normal(size=(3, 200)) + rng.normal(size=(360, 200))
    y = hidden[:, 0] + np.tanh(2 * hidden[:, 1])
    for scale in (True, False):
        model = sf.BPRegressor(random_state=0, epochs="auto" if scale else 200).fit(X[:60], y[:60])
        assert model.coefs_[0].shape[0] == 200
        assert model.score(X[60:], y[60:]) > 0.8
