"""The report of a fit: what it says, and in which order."""

import os
from pathlib import Path

from swarmfit.report.fit import classes, comparison, explanations, model, regression, scores
from swarmfit.report.page import Page, Section, page_files, write_page
from swarmfit.report.table import Table
from swarmfit.tables import counted, listed
from swarmfit.workflow import Column, FitResult

CHART_NAMES = [
    name for part in (regression, classes, comparison, model, explanations) for name in part.NAMES
]


def page_of(result: FitResult) -> Page:
    is_regression = result.task == "regression"
    inputs_used = counted(len(result.data.inputs), "input")
    held_out = counted(len(result.parts["test"].actual), "held-out row")
    return Page(
        title=f"{result.name} for {', '.join(result.targets[: regression.MOST_TARGETS])}"
        + ("…" if len(result.targets) > regression.MOST_TARGETS else ""),
        subtitle=f"{result.task.capitalize()} from {inputs_used} in {result.data.file}, "
        f"scored on {held_out}",
        headlines=scores.headlines(result),
        sections=[
            _data(result),
            Section("Methods", [result.methods]),
            scores.section(result),
            *([comparison.section(result, result.comparison)] if result.comparison else []),
            *(regression.sections(result) if is_regression else [classes.section(result)]),
            model.learning_section(result),
            model.inputs_section(result),
            *explanations.sections(result.explanations),
            _new_rows(result),
            _command(result),
        ],
    )


def _data(result: FitResult) -> Section:
    data, wild = result.data.without_advice(), result.set_aside.cells if result.set_aside else ()
    targets = ": ".join(filter(None, [listed(result.targets), data.target_reason]))
    facts = [
        ("File", data.file),
        ("Read as", data.reading),
        ("Target" if len(result.targets) == 1 else "Targets", targets),
        ("Task", f"{result.task}: {data.task_reason}"),
        *([("Classes", listed(result.classes))] if result.classes else []),
        ("Inputs", listed(data.inputs)),
        ("Rows", data.split),
    ]
    tables = [
        Table("Columns left out", ["Column", "Reason"], list(data.left_out.items())),
        Table(
            "Wild cells (outliers), whose rows are left out of training and scoring",
            ["Row", "Column", "Value", "Lowest other", "Highest other"],
            [[cell.place, cell.column, cell.value, cell.low, cell.high] for cell in wild],
        ),
        Table(
            "The inputs in the training rows",
            ["Input", "Lowest", "Highest", "Categories", "An empty cell becomes"],
            [_input_row(column) for column in result.model.encoding_.columns],
            folded=True,
        ),
    ]
    return Section("Data", facts=facts, notes=data.notes, tables=tables)


def _input_row(column: Column) -> list[object]:
    ends = ("", "") if column.categories else (column.low, column.high)
    return [column.name, *ends, listed(filter(None, column.categories)), column.if_empty]


def _new_rows(result: FitResult) -> Section:
    new = result.new_rows
    rows = [list(row) for row in new.itertuples(name=None)]
    table = Table("Rows whose target was empty", ["Row", *map(str, new.columns)], rows)
    return Section("New predictions", tables=[table])


def _command(result: FitResult) -> Section:
    text = "In the folder where it first ran, this command gives the same model."
    return Section("Repeating the run", [text] if result.command else (), code=result.command)


def write_report(result: FitResult, folder: str | os.PathLike[str]) -> list[str]:
    """Write report.html and figures/, replacing any earlier ones. Return notes for the user."""
    return write_page(page_of(result), Path(folder), CHART_NAMES)


def report_files(folder: str | os.PathLike[str]) -> list[Path]:
    """Every path that `write_report` may write or remove."""
    return page_files(Path(folder), CHART_NAMES)
