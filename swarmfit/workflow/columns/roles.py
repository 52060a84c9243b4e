"""Which columns are targets and inputs, why the others are neither, and what the task is."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np
import pandas as pd

from swarmfit.calendars import are_years
from swarmfit.checks import choose
from swarmfit.errors import InputError
from swarmfit.tables import Reading, counted, listed, positional_name
from swarmfit.workflow.columns import cells

SERIAL_NAME = re.compile(
    r"(?i)(.*[\s_.-])?(id|no|nr|index)\.?|#|serial.*|number|run|row|rownames|sample|.*[序编组样本]号"
)
FEWEST_COUNTED = 5  # A shorter run such as 1, 2, 3 may well be a quantity.
FEWEST_FREE_TEXTS = 8
MOST_CATEGORIES = 200

Task = Literal["regression", "classification"]

TASKS: dict[str, Task] = {
    "regression": "regression",
    "classification": "classification",
    "classes": "classification",
}
CLASS_NAME = re.compile(r"(?i)(.*[\s_-])?(class|label|category|type)|.*(类别|分类|标签|类型)")
MOST_CODES = 12
MOST_CLASSES = 200
ROWS_PER_CODE = 3


def named_columns(table: pd.DataFrame, texts: Sequence[str], option: str) -> list[str]:
    """Each text is a name, a number from 1, a range such as 3-9, or several joined by commas."""
    found = [name for text in texts for name in _named_by(table, text.strip(), option)]
    return list(dict.fromkeys(found))


def _named_by(table: pd.DataFrame, text: str, option: str) -> list[str]:
    if (name := cells.find_column(text, table.columns)) is not None:
        return [name]
    if len(parts := re.split("[,，]", text)) > 1:
        return named_columns(table, parts, option)
    if span := re.fullmatch(r"(\d+)(?:\s*[-:]\s*(\d+))?", text):
        first, last = int(span[1]), int(span[2] or span[1])
        if 1 <= first <= last <= table.shape[1]:
            return list(table.columns[first - 1 : last])
    hint = "".join(f" Did you mean {name!r}?" for name in get_close_matches(text, table, 1, 0.7))
    raise InputError(
        f"There is no column {text!r}.{hint} Give {option} a number from 1 to {table.shape[1]}, "
        f"or one of {listed(table.columns)}."
    )


def choose_targets(reading: Reading, asked: list[str], dropped: list[str]) -> tuple[list[str], str]:
    table = reading.table
    filled = [name for name in table if table[name].notna().any() and name not in dropped]
    if len(filled) < 2:
        raise InputError(
            "Fitting needs an input column and a target column, but the table has values in "
            f"{counted(len(filled), 'column')}. Check --separator, --transpose and --drop."
        )
    targets, reason = (asked, "as --target says") if asked else _guess_targets(reading, filled)
    for name in targets:
        if name in dropped:
            raise InputError(f"{name!r} is given to both --target and --drop. Choose one.")
        if name not in filled or table[name].dtype.kind in "mM":
            fault = "holds dates or times" if name in filled else "has no values"
            raise InputError(f"The target {name!r} {fault}. Choose another with --target.")
    return targets, reason


def _guess_targets(reading: Reading, filled: list[str]) -> tuple[list[str], str]:
    advice = "; --target chooses others"
    if marked := [name for name in reading.targets if name in filled]:
        return marked, f"as the file marks it{advice}"
    # Remarks or serial numbers at the right edge are nothing that could be predicted.
    for name in filled[:0:-1]:
        if name in reading.strays or not _reason_to_leave_out(reading.table, name):
            passed = f" before {listed(filled[filled.index(name) + 1 :])}" * (name != filled[-1])
            return [name], f"the last column with values{passed}{advice}"
    return filled[-1:], f"the last column with values{advice}"


def leave_out(
    table: pd.DataFrame,
    learning: pd.DataFrame,
    targets: list[str],
    dropped: list[str],
    kept: list[str],
) -> dict[str, str]:
    """Each column that is no input, and why. `learning` has the rows of `table` with targets."""
    left_out, doubted = {}, {}
    others = [name for name in table if name not in targets]
    for name in others:
        if name in dropped:
            left_out[name] = "as --drop says"
        elif learning[name].isna().all():
            left_out[name] = "it has no values"
        elif table[name].dtype.kind in "mM":
            left_out[name] = "it holds dates or times"
        elif name not in kept and (reason := _reason_to_leave_out(table, name)):
            doubted[name] = f"{reason}; --keep uses it"
    if len(left_out) + len(doubted) == len(others):
        # In a table of x and y, x is the input even if it counts 1, 2, 3.
        doubted = {name: why for name, why in doubted.items() if cells.is_text(table[name])}
    left_out |= doubted
    if len(left_out) == len(others):
        reasons = "".join(f" {name!r} is left out: {why}." for name, why in left_out.items())
        raise InputError(
            f"No column is left to predict {listed(targets)} from.{reasons} Add an input column."
        )
    return {name: left_out[name] for name in others if name in left_out}


def _reason_to_leave_out(table: pd.DataFrame, name: str) -> str | None:
    """Why the column would mislead a model, if it would."""
    values = table[name].dropna()
    if cells.is_text(values):
        distinct = values.nunique()
        seldom_repeats = distinct >= FEWEST_FREE_TEXTS and 2 * distinct > len(values)
        if distinct == 1 and len(values) == len(table):
            return "it says the same in every row"
        if seldom_repeats or distinct > MOST_CATEGORIES:
            return f"it holds {counted(distinct, 'different text')}, too many for categories"
    elif _is_serial(table, name):
        return "it only counts the years" if are_years(values) else "it only numbers the rows"
    return None


def _is_serial(table: pd.DataFrame, name: str) -> bool:
    numbers = pd.to_numeric(table[name], errors="coerce")
    if numbers.hasnans or (numbers % 1 != 0).any() or not numbers.is_unique:
        return False
    is_first = name == table.columns[0]
    # pandas and R write their row labels as a first column that alone has no name.
    is_saved_index = name == positional_name(0) and positional_name(1) not in table
    if SERIAL_NAME.fullmatch(name.strip()) or is_saved_index:
        return True
    if len(numbers) < FEWEST_COUNTED or np.ptp(numbers) != len(numbers) - 1:
        return False
    in_order = numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing
    return bool((numbers.min() in (0, 1) or are_years(numbers)) and (is_first or in_order))


def tell_task(targets: pd.DataFrame, is_nominal: bool, asked: str | None) -> tuple[Task, str]:
    """The task, and the reason for it. `is_nominal` means that a target was declared so."""
    texts = [name for name, column in targets.items() if cells.is_text(column)]
    if asked is not None:
        task, reason = choose("task", asked, TASKS), "as --task says"
    elif texts or is_nominal:
        task, reason = "classification", f"the target {'holds text' if texts else 'is nominal'}"
    elif targets.shape[1] > 1:
        task, reason = "regression", "the targets hold numbers"
    else:
        task, reason = _task_of_numbers(cells.as_numbers(targets.iloc[:, 0]))
    if task == "classification":
        _check_classes(targets)
    elif texts:
        words = targets[texts[0]]
        raise InputError(
            f"The target {texts[0]!r} holds text, such as {words.iloc[0]!r} in row "
            f"{words.index[0]}, and regression needs numbers. Leave out --task, or choose "
            "another column with --target."
        )
    return task, reason


def _task_of_numbers(values: pd.Series) -> tuple[Task, str]:
    count, low, high = values.nunique(), values.min(), values.max()
    if count < 2:
        return "regression", "the target never varies"
    if (values % 1 != 0).any() or len(values) < ROWS_PER_CODE * count:
        return "regression", f"the target takes {count:,} different values"
    described = f"the target takes {count:,} whole values from {low:.0f} to {high:.0f}"
    are_codes = count <= MOST_CODES and low in (-1, 0, 1) and high - low == count - 1
    if count == 2 or are_codes or CLASS_NAME.fullmatch(str(values.name).strip()):
        return "classification", f"{described}; if they are quantities, add --task regression"
    advice = "; if they are classes, add --task classification" * (count <= MOST_CODES)
    return "regression", described + advice


def _check_classes(targets: pd.DataFrame) -> None:
    if targets.shape[1] > 1:
        raise InputError(
            f"Classes are predicted for one column at a time, not for {listed(targets.columns)}. "
            "Give --target one column, or only numeric columns for a regression."
        )
    labels = cells.as_categories(targets.iloc[:, 0])
    count = labels.nunique()
    if count < 2:
        raise InputError(
            f"The target {labels.name!r} is {labels.iloc[0]!r} in every row, and classification "
            "needs two classes. Choose another column with --target."
        )
    if count > MOST_CLASSES or 2 * count > max(len(labels), 4):
        raise InputError(
            f"The target {labels.name!r} has {count:,} different values in {len(labels):,} rows, "
            f"such as {labels.iloc[0]!r}: too many for classes. Choose another with --target."
        )


def as_classes(column: pd.Series) -> pd.Series:
    """Whole numbers as integers, so that 10 sorts after 2; anything else as text."""
    labels = cells.as_categories(column)
    are_whole = labels.drop_duplicates().str.fullmatch(r"0|-?[1-9][0-9]{0,14}").all()
    return labels.astype(int) if are_whole else labels


def positive_class(targets: pd.DataFrame, task: Task, asked: str | None) -> Any:
    """Of two classes, the one to detect: the rarer, or of equals the second. Otherwise None."""
    counts = targets.iloc[:, 0].value_counts().sort_index() if task == "classification" else []
    if len(counts) != 2:
        if asked is not None:
            found = f"has {len(counts):,}" if len(counts) else "is a quantity"
            raise InputError(f"--positive picks one of two classes, but the target {found}.")
        return None
    first, second = pd.Series(counts).index.tolist()
    if asked is None:
        return first if counts[first] < counts[second] else second
    classes = {str(first): first, str(second): second}
    if (label := cells.as_known(pd.Series([asked]), classes).iloc[0]) not in classes:
        raise InputError(f"There is no class {asked!r}. Give --positive one of {listed(classes)}.")
    return classes[label]
