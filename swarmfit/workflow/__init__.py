"""A table in, an evaluated model out. Messages name rows by the table's index."""

from swarmfit.workflow.encoding import Column, Encoding
from swarmfit.workflow.evaluation import Evaluation, evaluate
from swarmfit.workflow.metrics import regression_metrics
from swarmfit.workflow.prediction import joined, predict_rows
from swarmfit.workflow.results import (
    METRIC_TITLES,
    Comparison,
    Contender,
    Curves,
    DataAccount,
    Difference,
    FitResult,
    Fold,
    Importance,
    Metrics,
    Part,
    Roc,
    Spread,
)
from swarmfit.workflow.samples import Samples, choose_samples
from swarmfit.workflow.split import split_samples
from swarmfit.workflow.table_model import TableModel

__all__ = [
    "METRIC_TITLES",
    "Column",
    "Comparison",
    "Contender",
    "Curves",
    "DataAccount",
    "Difference",
    "Encoding",
    "Evaluation",
    "FitResult",
    "Fold",
    "Importance",
    "Metrics",
    "Part",
    "Roc",
    "Samples",
    "Spread",
    "TableModel",
    "choose_samples",
    "evaluate",
    "joined",
    "predict_rows",
    "regression_metrics",
    "split_samples",
]
