import numpy as np
import pytest
from sklearn.base import clone

import swarmfit as sf
from swarmfit_wavelet.models import WNNClassifier, WNNRegressor

X = np.random.default_rng(0).uniform(-3, 3, (203, 2))
Y = np.sin(2 * X[:, 0]) * np.exp(-(X[:, 1] ** 2) / 4)


def test_the_fitness_is_that_of_morlet_units():
    fitness = sf.NetworkFitness(X, Y, 4, network="wavelet")
    weights = np.random.default_rng(1).normal(size=fitness.dim)
    matrix, shifts, log_scales, mixing, bias = np.split(weights, [8, 12, 16, 20])
    z = (X @ matrix.reshape(2, 4) - shifts) / np.exp(log_scales)
    outputs = (np.cos(1.75 * z) * np.exp(-(z**2) / 2)) @ mixing + bias
    assert fitness(weights) == pytest.approx(np.mean((outputs - Y) ** 2), rel=1e-11)


@pytest.mark.parametrize("trainer", ["auto", "lbfgs"])
def test_it_learns_a_wave(trainer):
    model = WNNRegressor(10, trainer=trainer, random_state=0).fit(X[:150], Y[:150])
    assert model.score(X[150:], Y[150:]) > 0.95
    assert model.activations_ == ("morlet", "linear")


def test_the_model_is_the_bp_estimator_with_this_network():
    settings = {"hidden": 3, "epochs": 5, "random_state": 0}
    named, plain = clone(WNNClassifier(**settings)), sf.BPClassifier(network="wavelet", **settings)
    labels = np.digitize(Y, [-0.3, 0.3])
    found, wanted = (model.fit(X, labels).predict_proba(X) for model in (named, plain))
    np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden": (4, 3)}, "hidden layers must be 1, not 2"),
        ({"output_activation": "tanh"}, "output_activation must be 'linear', not 'tanh'"),
    ],
)
def test_what_it_lacks_is_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        WNNRegressor(**settings).fit(X, Y)


def test_an_export_is_refused_with_a_reason(tmp_path):
    model = WNNRegressor(2, epochs=1).fit(X, Y)
    with pytest.raises(TypeError, match="'wavelet' network cannot be exported"):
        sf.export(model, tmp_path / "model.py")
