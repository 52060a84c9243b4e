"""Choosing the inputs, the targets and the rows to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from swarmfit.calendars import are_years
from swarmfit.errors import InputError
from swarmfit.tables import Reading, counted, listed, named_rows
from swarmfit.workflow.columns import cells, groups, roles
from swarmfit.workflow.columns.added import OUTSIDE, predictions_among
from swarmfit.workflow.columns.groups import Groups
from swarmfit.workflow.columns.leaks import find_leaks
from swarmfit.workflow.columns.roles import Task
from swarmfit.workflow.columns.split_marks import (
    SplitMarks,
    find_split_column,
    marks_a_split,
    read_split_marks,
)
from swarmfit.workflow.columns.time import find_clock, find_time_order


@dataclass(frozen=True)
class Rows:
    inputs: pd.DataFrame
    targets: pd.DataFrame

    def __len__(self) -> int:
        return len(self.targets)

    def labelled(self) -> pd.DataFrame:
        """The categories, and a target of text."""
        return self.inputs.join(self.targets).select_dtypes(exclude="number")

    def at(self, labels: pd.Index) -> Self:
        """Those of the rows, in the order that they have here."""
        kept = self.targets.index.isin(labels)
        return type(self)(self.inputs[kept], self.targets[kept])


@dataclass(frozen=True)
class Samples:
    """A table with its columns' roles settled."""

    rows: Rows
    """Those with a target, from the earliest on if they have a time order."""
    unknown: pd.DataFrame
    """The inputs of the rows whose target is empty."""
    own_test: Rows | None
    """The rows that the file sets aside for testing. They are not among `rows`."""
    target_reason: str
    task: Task
    task_reason: str
    time_order: str | None
    """What shows that the rows are a record over time."""
    categories: list[str]
    left_out: dict[str, str]
    notes: list[str]
    groups: Groups | None = None
    positive: Any = None
    """Of two classes, the one that precision, recall and F1 refer to."""
    marks: SplitMarks | None = None
    """What chose `own_test`, if a column did."""

    def with_flags(self, names: list[str]) -> "Samples":
        """With True and False for classes, if the target is one of these columns of them."""
        if self.task == "regression" or self.rows.targets.columns[0] not in names:
            return self
        rows, test = (
            it and Rows(it.inputs, it.targets == "True") for it in (self.rows, self.own_test)
        )
        return replace(
            self, rows=rows or self.rows, own_test=test, positive=self.positive == "True"
        )


def choose_samples(
    reading: Reading,
    *,
    target: Sequence[str] = (),
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    task: str | None = None,
    group: Sequence[str] | None = None,
    positive: str | None = None,
    split_column: str | None = None,
) -> Samples:
    """The keywords are the options of `swarmfit fit`; see `named_columns` for their texts."""
    table = reading.table
    dropped = roles.named_columns(table, drop, "--drop")
    nominal = reading.categories
    asked = roles.named_columns(table, target, "--target")
    wanted = roles.named_columns(table, keep, "--keep")
    marking, test_marks = None, None
    if split_column is not None:
        marking, test_marks = find_split_column(table, split_column)
        named = {"--target": asked, "--keep": wanted}
        _refuse_other_roles(
            marking, reading, named | {"--group": groups.asked_subject(table, group or [], [])}
        )
        dropped.append(marking)
    added = predictions_among(list(table))
    # Without an interval or our mark beside it, a prediction may be the user's own, and an input.
    is_ours = OUTSIDE in added or any(name.startswith("upper") for name in added)
    added = [name for name in added if is_ours and name not in asked + wanted + dropped]
    dropped += added
    targets, target_reason = roles.choose_targets(reading, asked, dropped)
    is_guess = not (asked or reading.targets)
    known = table[targets].notna().all(axis="columns")
    marks = None
    if marking is not None and known.any():
        marks = read_split_marks(table.loc[known, marking], test_marks)
    test_rows = marks.test_rows if marks else reading.test_rows
    set_aside = table.index.isin([] if test_rows is None else test_rows)
    learning = table[known & ~set_aside]
    if learning.empty:
        raise InputError(f"No row has a value for all of {listed(targets)}. Change --target.")
    if is_guess and groups.is_named_as_subject(learning[targets[0]]):
        raise InputError(
            f"The last column, {targets[0]!r}, names the subject of each row. Say which column to "
            "predict with --target."
        )

    # Roles are inferred without duplicate rows, so that a table pasted twice gets the same ones.
    whole_copies = groups.find_copies(learning.drop(columns=targets), learning[targets])
    originals = _originals(learning, whole_copies)
    repeated = learning.index.difference(originals.index)
    kept = [*wanted, *nominal, *reading.strays]
    # Without the marked rows, serial numbers would have gaps and pass for a quantity.
    numbered = table if marks else table[~set_aside]
    left_out = roles.leave_out(numbered.drop(repeated), learning, targets, dropped, kept)
    left_out |= dict.fromkeys(added, "it came with an earlier prediction; --keep uses it")
    inputs = [name for name in table if name not in targets and name not in left_out]
    subject = [] if group is None else groups.asked_subject(table, group, targets)
    refuse_strays(reading, [*inputs, *targets, *subject])
    chosen, reason = roles.tell_task(originals[targets], bool(set(targets) & set(nominal)), task)
    as_target = roles.as_classes if chosen == "classification" else cells.as_numbers
    every_target = table.loc[known, targets].apply(as_target)

    amounts = every_target.loc[originals.index, targets if chosen == "regression" else []]
    sound = originals.drop(columns=[name for name in dropped if name in reading.strays])
    order, time_order = find_time_order(sound, inputs, amounts)
    times = _time_columns(sound, amounts) if time_order else []
    refuse_strays(reading, times)

    copies = _copies(learning, inputs, targets) if left_out else whole_copies
    if group is None:
        distinct = _originals(learning, copies)
        # A dropped column can still identify the subject. A table's only input cannot.
        others = [
            *targets,
            *wanted,
            *(n for n in times if not groups.is_named_as_subject(sound[n])),
        ]
        names = [name for name in sound if name not in [*others, marking] and [name] != inputs]
        subject = groups.find_subject(distinct, names, targets[0], order if time_order else None)
    why = "as --group says" if group else "it names the subject; --group none ignores that"
    left_out |= {name: why for name in subject if name not in wanted}
    left_out |= {marks.column: "it marks the test rows"} if marks else {}
    inputs = [name for name in inputs if name not in left_out]
    if not inputs:
        raise InputError(f"--group leaves no column to predict {listed(targets)} from. Change it.")

    text = [name for name in inputs if name in nominal or cells.is_text(learning[name])]
    every_input = typed_inputs(table[inputs], text)
    every_row = Rows(every_input[known], every_target)
    if whole_copies is not None:
        order = _with_copies(order, whole_copies) if time_order else learning.index
    rows = Rows(every_row.inputs.loc[order], every_row.targets.loc[order])
    notes = _notes(rows, learning[targets], table.index[~known])
    notes += _leak_notes(rows, chosen, wanted, is_guess)
    notes += _split_notes(marks, table[known], subject, [*text, *targets])
    return Samples(
        rows=rows,
        unknown=every_input[~known],
        own_test=every_row.at(table.index[set_aside]) if (known & set_aside).any() else None,
        target_reason=target_reason,
        task=chosen,
        task_reason=reason,
        time_order=time_order,
        categories=text,
        left_out=left_out,
        notes=notes,
        groups=groups.group_rows(rows.inputs, rows.targets, learning[subject], copies),
        positive=roles.positive_class(rows.targets, chosen, positive),
        marks=marks,
    )


def _refuse_other_roles(marking: str, reading: Reading, named: dict[str, list[str]]) -> None:
    if reading.test_rows is not None:
        raise InputError("The file brings its own test rows. Leave out --split-column.")
    for option, names in named.items():
        if marking in names:
            raise InputError(
                f"{marking!r} is given to both {option} and --split-column, but a column that "
                "marks the test rows can have no other role."
            )


def _split_notes(
    marks: SplitMarks | None, table: pd.DataFrame, subject: list[str], used: list[str]
) -> list[str]:
    if marks is None:
        return [
            f"{name!r} seems to mark training and test rows, but was not used for the split. To "
            f"test on its rows, give --split-column {name!r}."
            for name in used
            if marks_a_split(table[name])
        ]
    if not subject:
        return marks.notes
    is_test = pd.Series(table.index.isin(marks.test_rows), table.index)
    sides = is_test.groupby([cells.as_labels(table[name]) for name in subject]).nunique()
    shared = (
        f"Of {counted(len(sides), 'subject')} in {listed(subject)}, the marks put "
        f"{(sides > 1).sum():,} among both the training and the test rows, so the test scores "
        "may be better than those on new subjects."
    )
    return marks.notes + [shared] * bool((sides > 1).any())


def _time_columns(table: pd.DataFrame, amounts: pd.DataFrame) -> list[str]:
    clock = find_clock(table, amounts.columns)
    return clock.columns if clock and clock.is_record else []


def _originals(rows: pd.DataFrame, copies: pd.Series | None) -> pd.DataFrame:
    return rows if copies is None else rows[~copies.duplicated()]


def _with_copies(order: pd.Index, copies: pd.Series) -> pd.Index:
    """The originals in their order, each followed by its copies."""
    places = pd.Index(copies[order]).get_indexer(copies)
    return copies.index[places.argsort(kind="stable")]


def _copies(learning: pd.DataFrame, inputs: list[str], targets: list[str]) -> pd.Series | None:
    """Rows that differ only in serial numbers or remarks, but not in dates, are duplicates."""
    others = learning.drop(columns=[*inputs, *targets]).dropna(axis="columns", how="all")
    dates = [
        name for name, column in others.items() if column.dtype.kind in "mM" or are_years(column)
    ]
    return groups.find_copies(learning[inputs + dates], learning[targets])


def _leak_notes(rows: Rows, task: Task, wanted: list[str], is_guess: bool) -> list[str]:
    notes = []
    for target, values in rows.targets.items():
        for leak in find_leaks(rows.inputs, values, has_classes=task == "classification"):
            if leak.input in wanted:
                continue
            if is_guess and leak.is_restatement:
                raise InputError(
                    f"{leak.input!r} {leak.how} the last column, {target!r}, so either may be the "
                    "one to predict. Name it with --target, and if the other was made from it, "
                    "leave that out with --drop."
                )
            notes.append(
                f"The input {leak.input!r} {leak.how} the target {target!r}. If it was made from "
                "the target, the scores mean nothing: leave it out with --drop."
            )
    return notes


def refuse_strays(reading: Reading, names: Sequence[str]) -> None:
    for name in names:
        if name in reading.strays:
            raise InputError(reading.strays[name])


def typed_inputs(inputs: pd.DataFrame, categories: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: cells.as_labels(column) if name in categories else cells.as_numbers(column)
            for name, column in inputs.items()
        }
    )


def _notes(rows: Rows, typed_targets: pd.DataFrame, unknown: pd.Index) -> list[str]:
    notes = []
    if len(unknown):
        notes.append(f"Only predicted, because the target is empty: {named_rows(unknown)}.")
    if (gaps := rows.inputs.isna().sum()).any():
        ways = {
            "An empty category is treated as a category of its own."
            if cells.is_text(rows.inputs[name])
            else "An empty number is filled with the training rows' median, and gets an indicator "
            "input if that is informative."
            for name in gaps.index[gaps > 0]
        }
        found = f"{counted(gaps.sum(), 'empty cell')} in {listed(gaps.index[gaps > 0])}."
        notes.append(" ".join([found, *sorted(ways)]))
    for name, column in (*rows.inputs.items(), *typed_targets.items()):
        if cells.is_text(column) and (others := cells.slips(cells.as_labels(column))):
            notes.append(
                f"In {name!r}, other spellings of a category count as the usual one: "
                f"{listed(others)}."
            )
    return notes


def with_test_file(
    samples: Samples, reading: Reading, test: Reading, file: str
) -> tuple[Samples, pd.DataFrame]:
    """The samples with `test`'s rows as their test rows, and its cells under `reading`'s names."""
    if samples.marks is not None:
        raise InputError(
            "--split-column already chooses the test rows. Leave out --test-file and --test-sheet."
        )
    if samples.own_test is not None:
        raise InputError("The first file brings its own test rows. Leave out --test-file.")
    try:
        return _joined(samples, reading, test, file)
    except InputError as error:
        raise error.within(f"Cannot test on {file}") from error


def _joined(
    samples: Samples, reading: Reading, test: Reading, file: str
) -> tuple[Samples, pd.DataFrame]:
    inputs, targets = list(samples.rows.inputs), list(samples.rows.targets)
    wanted = [name for name in reading.table if name not in samples.left_out]
    names = dict(zip(cells.match_columns(wanted, list(test.table)), wanted, strict=True))
    trained = samples.rows.labelled()
    refuse_strays(test, [own for own, name in names.items() if name not in trained])
    table = test.table[list(names)].rename(columns=names)
    for own, name in names.items():
        if name in trained:
            table[name] = cells.labels_as_typed(test, own, trained[name])
    known = table[targets].notna().all(axis="columns")
    if not known.any():
        raise InputError(
            "No row has a target to test against. For such rows, use swarmfit predict."
        )
    notes = [f"The test file is {file}: {test.summary}.", *(f"{file}: {n}" for n in test.notes)]
    if not known.all():
        notes.append(
            "Left out of the test file, because the target is empty: "
            f"{named_rows(known.index[~known])}."
        )
    actual = {name: _like(table.loc[known, name], samples.rows.targets[name]) for name in targets}
    rows = Rows(typed_inputs(table.loc[known, inputs], samples.categories), pd.DataFrame(actual))
    # Another column of the test file may have the very name that one of these now takes.
    others = test.cells.drop(columns=[*names, *wanted], errors="ignore")
    named = test.cells[list(names)].rename(columns=names).join(others)
    return replace(samples, own_test=rows, notes=[*samples.notes, *notes]), named


def _like(column: pd.Series, trained: pd.Series) -> pd.Series:
    if trained.dtype.kind not in "if":
        return cells.as_labels(column)
    numbers = cells.as_numbers(column)
    if trained.dtype.kind == "i" and len(broken := numbers[numbers % 1 != 0]):
        raise InputError(
            f"Row {broken.index[0]}, column {column.name!r} holds {broken.iloc[0]:g}, which is "
            "not a class. If the target is a quantity, add --task regression."
        )
    return numbers.astype(trained.dtype)
