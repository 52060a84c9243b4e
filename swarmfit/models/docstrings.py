"""Docstring text that several estimators share, so that each parameter is described once."""

from collections.abc import Callable
from inspect import cleandoc
from string import Template
from typing import TypeVar

Documented = TypeVar("Documented")

COMMON = {
    "drop_outliers": """
drop_outliers
    Whether to leave out training rows with a gross outlier, such as 1e6 among values near 1.
""",
    "target_transform": """
target_transform
    ``"log"`` fits the target on a log scale, and never predicts below zero if the training
    targets were never negative. None does neither. ``"auto"`` keeps that floor at zero, and uses
    the log scale for a skewed target if it lowers the validation error.
""",
    "input_attributes": """
outliers_
    The training rows that were left out as outliers, counted from 0.
n_features_in_, feature_names_in_
    The number of inputs, and their names if `X` was a DataFrame.
""",
    "regressor_attributes": """
log_scale_
    None, or the log scale of the targets. ``log_scale_.undo(outputs)`` converts the model's
    outputs to the targets' units.
never_negative_
    For each target, whether negative predictions are raised to zero. This is the last step.
intervals_
    The calibration that `predict_interval` uses. It is computed on first use.
""",
    "classifier_attributes": """
classes_
    The class labels, sorted.
""",
    "groups": """
groups
    A label for each row, such as its subject or batch. Whenever the model validates its own
    settings, the rows of a group are held out together.
""",
    "rows": """
Parameters
----------
X
    The inputs, with one sample in each row and the same columns as in `fit`.
""",
}


def fill_docstring(**texts: str) -> Callable[[Documented], Documented]:
    """A decorator that replaces each line ``$name`` in a docstring, from `texts` or `COMMON`."""
    common = {name: text.strip() for name, text in COMMON.items()}
    own = {name: Template(text.strip()).substitute(common) for name, text in texts.items()}

    def fill(thing: Documented) -> Documented:
        if thing.__doc__:  # `python -OO` drops docstrings.
            thing.__doc__ = Template(cleandoc(thing.__doc__)).substitute(common | own)
        return thing

    return fill
