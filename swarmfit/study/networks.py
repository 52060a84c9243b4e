"""Training a network's weights, as problems for a study."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

from swarmfit.models.scaling import Scaling
from swarmfit.networks.fitness import NetworkFitness
from swarmfit.workflow import Encoding, Samples

HIDDEN = 8
# Tables that ship inside scikit-learn, and whether each one's target is a class.
TABLES = {"diabetes": False, "iris": True, "wine": True, "breast_cancer": True}


def training_problem(X: Any, y: Any, has_classes: bool, hidden: int = HIDDEN) -> NetworkFitness:
    """The loss on all the rows, standardised. It says nothing about accuracy on new ones."""
    if has_classes:
        targets = pd.factorize(np.ravel(y), sort=True)[0]
    else:
        amounts = np.array(y, float).reshape(len(y), -1)
        targets = Scaling.standard(amounts).apply(amounts)
    loss = "cross_entropy" if has_classes else "mse"
    # The study's workers already have a core each.
    return NetworkFitness(Scaling.standard(X).apply(X), targets, (hidden,), loss=loss, threads=1)


def table_problem(samples: Samples, hidden: int = HIDDEN) -> NetworkFitness:
    rows = samples.rows
    X = Encoding.learn(rows.inputs, samples.categories).transform(rows.inputs)
    return training_problem(X, rows.targets, samples.task == "classification", hidden)


def networks_suite(dim: int, hidden: int = HIDDEN) -> dict[str, NetworkFitness]:
    """`dim` does not apply: a network has as many dimensions as weights."""
    loaded = {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in TABLES}
    return {name: training_problem(X, y, TABLES[name], hidden) for name, (X, y) in loaded.items()}
