"""A column in which a table marks its own training and test rows."""

import re
from dataclasses import dataclass

import pandas as pd

from swarmfit.errors import InputError
from swarmfit.tables import counted, listed, named_rows
from swarmfit.workflow.columns import cells, roles

# Chemometricians train on a calibration set, and test on a prediction set.
WORDS = {
    "train": "train(ing|ed)?|trn|tr|learn(ing)?|calibration|calib|cal|训练|訓練|建模|校正|学习",
    "validation": "validation|validate|valid|val|dev|验证|驗證",
    "test": "test(ing|ed)?|tst|te|holdout|heldout|prediction|测试|測試|检验|檢驗|预测|預測",
}
ENDING = "(set|data|samples?|rows?|集|组|組|样本|樣本|数据|數據)*"
ANSWERS = {"yes": "1|true|t|yes|y|x|是|√|✓", "no": "0|false|f|no|n|否"}
TEST_NAME = re.compile("test|hold.?out|held.?out|valid|测试|測試|检验|檢驗|验证|驗證")
TRAINING_NAME = re.compile("train|learn|calib|训练|訓練|建模|校正")
NEGATED_NAME = re.compile(r"(?<![a-z])(not?|non|un|exclu)|[非不未]")


@dataclass(frozen=True, eq=False)
class SplitMarks:
    """`reason` says which marks were taken for those of the test rows."""

    column: str
    test_rows: pd.Index
    reason: str
    notes: list[str]


def find_split_column(table: pd.DataFrame, asked: str) -> tuple[str, str | None]:
    """The column and, from a text such as ``fold=3``, the marks of the test rows."""
    name, marks = asked, None
    if "=" in asked and cells.find_column(asked, table.columns) is None:
        name, _, marks = asked.rpartition("=")
    found = roles.named_columns(table, [name], "--split-column")
    if len(found) > 1:
        raise InputError(f"--split-column takes one column, not {listed(found)}.")
    return found[0], marks


def read_split_marks(column: pd.Series, stated: str | None) -> SplitMarks:
    """`column` has the rows with a target. `stated` are the test rows' marks, joined by commas."""
    name, labels, notes = str(column.name), cells.as_labels(column), []
    kinds = {label: _kind(label) for label in labels.dropna().unique()}
    if not kinds:
        raise InputError(f"The column {name!r} is empty, and marks no test rows. Fill it in.")
    if stated is not None:
        is_test = _stated_rows(labels, stated)
    elif set(kinds.values()) <= set(ANSWERS):
        is_test = _answered_rows(labels, labels.map(kinds))
    else:
        is_test = _worded_rows(labels, labels.map(kinds))
        if trained := [it for it in labels[~is_test].unique() if kinds.get(it) == "validation"]:
            notes.append(
                f"The rows marked {listed(trained)} are used for training too, because the model "
                "makes its own validation split."
            )
    if is_test.all() or not is_test.any():
        raise InputError(
            f"{_contents(labels)}, which leaves no row to {'train' if is_test.any() else 'test'} "
            "on. Mark some, or leave out --split-column."
        )
    marks = labels[is_test].dropna().unique().tolist()
    reason = f"those with {listed(marks) if marks else 'no mark'} in {name!r}"
    return SplitMarks(name, labels.index[is_test], reason, notes)


def marks_a_split(column: pd.Series) -> bool:
    """Whether it holds only words for training and test rows, and some of each."""
    if not cells.is_text(column) or column.nunique() > 4 * len(WORDS):
        return False
    kinds = set(map(_kind, cells.as_labels(column).dropna().unique()))
    return {"train", "test"} <= kinds <= set(WORDS)


def _kind(label: str) -> str:
    text = re.sub("[_-](?=[a-z])", "", cells.folded(label))
    patterns = {kind: f"({words}){ENDING}" for kind, words in WORDS.items()} | ANSWERS
    return next((kind for kind, words in patterns.items() if re.fullmatch(words, text)), "other")


def _stated_rows(labels: pd.Series, stated: str) -> pd.Series:
    known = labels.dropna().unique().tolist()
    is_test = pd.Series(False, labels.index)
    for mark in [stated] if stated in known else re.split("[,，]", stated):
        meant = {cells.folded(mark), cells.folded(cells.aliases(known).get(cells.folded(mark), ""))}
        if not (spellings := [label for label in known if cells.folded(label) in meant]):
            raise InputError(f"{_contents(labels)}, and no {mark.strip()!r}. {_remedy(labels)}")
        is_test |= labels.isin(spellings)
    return is_test


def _worded_rows(labels: pd.Series, kinds: pd.Series) -> pd.Series:
    if len(odd := labels[labels.notna() & ~kinds.isin(WORDS)]):
        fault = f"{odd.iloc[0]!r} in row {odd.index[0]} says neither train nor test"
        if len(odd) == labels.count():
            fault = "none of that says train or test"
        raise InputError(f"{_contents(labels)}, and {fault}. {_remedy(labels)}")
    _refuse_gaps(labels, kinds)
    found = set(kinds.dropna())
    if found == {"train"}:
        return kinds.isna()
    return kinds == ("test" if "test" in found else "validation")


def _answered_rows(labels: pd.Series, kinds: pd.Series) -> pd.Series:
    """Marks such as 0 and 1 mean what the column's name says."""
    _refuse_gaps(labels, kinds)
    is_yes = kinds == "yes" if (kinds == "yes").any() else kinds.isna()
    name = str(labels.name).casefold()
    of_test, of_training = (bool(each.search(name)) for each in (TEST_NAME, TRAINING_NAME))
    is_negated = bool(NEGATED_NAME.search(name)) and (of_test or of_training)
    if of_test != of_training and not is_negated:
        return is_yes if of_test else ~is_yes
    # A mark usually singles out the test rows, and those are usually the fewer.
    if is_yes.all() or (is_yes.mean() < 0.5 and not is_negated):
        return is_yes
    raise InputError(
        f"{_contents(labels)}, and its name does not say which of them are the test rows. "
        f"{_remedy(labels)}"
    )


def _refuse_gaps(labels: pd.Series, kinds: pd.Series) -> None:
    """Beside one kind of mark, an empty cell is the other kind. Beside two, it could be either."""
    if kinds.nunique() > 1 and labels.hasnans:
        raise InputError(
            f"{_contents(labels)}, but is empty in {named_rows(labels.index[labels.isna()])}, "
            f"which could train or test. {_remedy(labels)}"
        )


def _contents(labels: pd.Series) -> str:
    counts = labels.value_counts()
    if len(counts) > 4:
        return f"The column {labels.name!r} holds {listed(counts.index)}"
    held = ", ".join(f"{label!r} in {counted(count, 'row')}" for label, count in counts.items())
    return f"The column {labels.name!r} holds {held}"


def _remedy(labels: pd.Series) -> str:
    rarest_first = labels.value_counts(ascending=True).index
    mark = next((each for each in rarest_first if _kind(each) == "test"), rarest_first[0])
    example = f"{labels.name}={mark}"
    return f"Name the test rows' mark, as in --split-column {example!r}; all other rows then train."
