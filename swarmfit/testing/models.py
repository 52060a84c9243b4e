"""The contract of a model that `swarmfit fit` can train."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from swarmfit.archive import load, save
from swarmfit.registry import registry
from swarmfit.testing.expecting import expect

ROWS = 60
LEAST_SCORE = 0.7


def check_model(name: str, **parameters: Any) -> None:
    """Check a registered model. Only a regressor or a classifier is fitted, with `parameters`."""
    kind = registry().load("model", name)
    for method in ("get_state", "from_state"):
        expect(hasattr(kind, method), f"{name} has no {method}, so it cannot be saved.")
    if not name.endswith(("_regressor", "_classifier")):
        return
    model, has_classes = kind(**parameters), name.endswith("_classifier")
    is_as_named = (is_classifier if has_classes else is_regressor)(model)
    expect(is_as_named, f"{name} lacks scikit-learn's mixin for its task, left of BaseEstimator.")
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    X = np.random.default_rng(0).uniform(-1, 1, (ROWS, 2))
    y = np.where(X[:, 0] > X[:, 1], "above", "below") if has_classes else X[:, 0] - X[:, 1]
    expect(model.fit(X, y) is model, "fit must return the model.")
    predictions = model.predict(X)
    expect(np.shape(predictions) == y.shape, "predict must give one value a row.")
    expect(model.score(X, y) > LEAST_SCORE, "It does not learn the difference of two inputs.")
    expect(
        np.array_equal(clone(model).fit(X, y).predict(X), predictions),
        "One seed gave two models: it reads unseeded random numbers. Draw from random_state.",
    )
    with TemporaryDirectory() as folder:
        save(model, Path(folder, "model"))
        loaded = load(Path(folder, "model"))
    expect(
        np.array_equal(loaded.predict(X), predictions),
        "Saved and loaded, it predicts otherwise. get_state must hold all that predict reads.",
    )
