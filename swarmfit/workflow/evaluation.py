"""Fitting a model on the training rows, and scoring it beside a linear baseline."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from swarmfit.workflow.metrics import Metrics, regression_metrics
from swarmfit.workflow.prediction import predicted_name
from swarmfit.workflow.samples import Samples


@dataclass(frozen=True)
class Part:
    """The training rows or the test rows, with the model's and the baseline's scores on them."""

    actual: pd.Series
    predicted: pd.Series
    metrics: Metrics
    baseline_metrics: Metrics


@dataclass(frozen=True)
class Evaluation:
    model: Any
    target: str
    parts: dict[str, Part]
    """Under "train" and "test"."""

    def scores(self) -> dict[str, Any]:
        baseline = {name: part.baseline_metrics for name, part in self.parts.items()}
        return {name: part.metrics for name, part in self.parts.items()} | {"linear": baseline}

    def predictions(self) -> pd.DataFrame:
        """Each row's set and prediction, in the table's order."""
        frames = [
            pd.DataFrame({"set": name, predicted_name(self.target): part.predicted})
            for name, part in self.parts.items()
        ]
        return pd.concat(frames).sort_index()


def evaluate(estimator: Any, train: Samples, test: Samples) -> Evaluation:
    """Fit a copy of a scikit-learn regressor. The test rows are only ever predicted."""
    model = clone(estimator).fit(train.inputs, train.target)
    # Scaled, so that least squares does not drop a column for its units.
    baseline = make_pipeline(StandardScaler(), LinearRegression()).fit(train.inputs, train.target)

    def scored(samples: Samples) -> Part:
        predicted = pd.Series(model.predict(samples.inputs), index=samples.target.index)
        return Part(
            samples.target,
            predicted,
            regression_metrics(samples.target, predicted),
            regression_metrics(samples.target, baseline.predict(samples.inputs)),
        )

    return Evaluation(model, str(train.target.name), {"train": scored(train), "test": scored(test)})
