"""A table in, an evaluated model out. Messages name rows by the table's index.

Names load on first use, so that looking at a table imports neither Numba nor scikit-learn.
"""

from importlib import import_module

# Type checkers read the same names from __init__.pyi.
_NAMES_BY_MODULE = {
    "account": "DataAccount data_account",
    "best_inputs": "ModelObjective",
    "comparison": "Comparison",
    "description": "Curves",
    "encoding": "Column Encoding",
    "evaluation": "evaluate",
    "held_out_file": "with_test_file",
    "importance": "Importance",
    "metrics": "METRIC_TITLES Metrics Roc Spread regression_metrics",
    "prediction": "joined predict_rows predict_table",
    "profiles": "column_profiles",
    "records": "metrics_record predictions_table",
    "results": "FitResult Fold",
    "samples": "Samples choose_samples",
    "scoring": "Part",
    "split": "Splitting",
    "table_model": "TableModel",
    "verdict": "Contender Difference",
    "wording": "shown",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
