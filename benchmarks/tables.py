"""The tables that the models are measured on, from the `clean` folder of SWARMFIT_DATA."""

import os
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

REGRESSION = (
    "yacht", "auto_mpg", "energy", "concrete", "airfoil", "wine_quality_red", "abalone", "kin8nm",
    "power_plant",
)  # fmt: skip
DEFECTS = "kc1", "pc1", "jm1", "cm1"
CLASSIFICATION = *DEFECTS, "ionosphere", "sonar", "seeds", "vehicle"


def data_file(*parts):
    return Path(os.environ["SWARMFIT_DATA"], *parts)


def read(name):
    table = pd.read_csv(data_file("clean", f"{name}.csv")).dropna()
    return pd.get_dummies(table.iloc[:, :-1]).to_numpy(float), table.iloc[:, -1].to_numpy()


def splits(X, y, count, stratified=False):
    """Each is the training inputs, the test inputs, the training targets and the test targets."""
    classes = y if stratified else None
    for seed in range(count):
        yield train_test_split(X, y, test_size=0.2, random_state=seed, stratify=classes)
