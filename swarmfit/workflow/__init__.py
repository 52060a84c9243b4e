"""A table in, an evaluated model out. Messages name rows by the table's index."""

from swarmfit.workflow.best_inputs import ModelObjective
from swarmfit.workflow.encoding import Column, Encoding
from swarmfit.workflow.evaluation import data_account, evaluate
from swarmfit.workflow.held_out_file import with_test_file
from swarmfit.workflow.metrics import regression_metrics, shown
from swarmfit.workflow.prediction import joined, predict_rows, predict_table
from swarmfit.workflow.profiles import column_profiles
from swarmfit.workflow.records import metrics_record, predictions_table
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
from swarmfit.workflow.split import Splitting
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
    "FitResult",
    "Fold",
    "Importance",
    "Metrics",
    "ModelObjective",
    "Part",
    "Roc",
    "Samples",
    "Splitting",
    "Spread",
    "TableModel",
    "choose_samples",
    "column_profiles",
    "data_account",
    "evaluate",
    "joined",
    "metrics_record",
    "predict_rows",
    "predict_table",
    "predictions_table",
    "regression_metrics",
    "shown",
    "with_test_file",
]
