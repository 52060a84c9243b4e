"""A table in, an evaluated model out. Messages name rows by the table's index."""

from swarmfit.workflow.evaluation import Evaluation, Part, evaluate
from swarmfit.workflow.metrics import Metrics, regression_metrics
from swarmfit.workflow.prediction import joined, predict_rows
from swarmfit.workflow.samples import Samples, choose_samples
from swarmfit.workflow.split import split_samples

__all__ = [
    "Evaluation",
    "Metrics",
    "Part",
    "Samples",
    "choose_samples",
    "evaluate",
    "joined",
    "predict_rows",
    "regression_metrics",
    "split_samples",
]
