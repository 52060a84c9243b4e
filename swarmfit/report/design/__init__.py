"""The report of a search for designs: what it says, and in which order."""

import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from swarmfit.report.design import effects, objectives
from swarmfit.report.page import Page, Section, page_files, write_page
from swarmfit.report.table import Table
from swarmfit.tables import counted
from swarmfit.workflow.design.display import SETTING_DIGITS, as_texts, number_text
from swarmfit.workflow.design.evidence import Estimate, Witness
from swarmfit.workflow.design.goals import Objective
from swarmfit.workflow.design.results import NEAREST, DesignResult, nearest_rows
from swarmfit.workflow.design.space import Variable
from swarmfit.workflow.design.surroundings import formula_range, measured, predictions

CHART_NAMES = [objectives.NAME, *effects.NAMES]
MOST_HEADLINES = 6


def page_of(result: DesignResult, level: float, fits: Sequence[str], command: str) -> Page:
    problem, designs = result.problem, result.judged.designs
    predicted, goals = predictions(problem, designs, level), problem.goals.objectives
    reached = {
        each.name: formula_range(each.formula, problem.space, designs, predicted) for each in goals
    }
    others = {name: predicted[name] for name in problem.goals.names if name in predicted}
    outcomes = reached | others
    kind = "trade-off" if len(goals) > 1 else "design"
    return Page(
        title="Designs to " + ", ".join(map(_wish, goals)),
        subtitle=f"{counted(len(designs), kind)} from {', '.join(fits)}",
        headlines=[
            (name, number_text(each.value[0]), _interval(each, f"{level:g}% interval: "))
            for name, each in list(outcomes.items())[:MOST_HEADLINES]
        ],
        sections=[
            Section(
                "The recommended design",
                notes=result.notes,
                tables=[
                    _beside_rows(result, each, reached | predicted, level)
                    for each in _with_rows(result)
                ],
            ),
            Section(
                "The trade-off" if len(goals) > 1 else "The alternatives",
                charts=[objectives.chart(problem, list(reached.values()), level)],
            ),
            effects.section(problem, designs[0], level),
            Section("All the designs", tables=[_designs(result)]),
            _goals(result),
            Section("Repeating the run", code=command),
        ],
    )


def _wish(objective: Objective) -> str:
    if objective.sense == "hit":
        return f"bring {objective.name} to {number_text(objective.aim, SETTING_DIGITS)}"
    return f"{objective.sense} {objective.name}"


def _interval(estimate: Estimate, before: str = "") -> str:
    low, high = estimate.low[0], estimate.high[0]
    return f"{before}{number_text(low)} to {number_text(high)}" if low < high else ""


def _with_rows(result: DesignResult) -> list[Witness | None]:
    return [each for each in result.problem.witnesses if each.source.rows is not None] or [None]


def _beside_rows(
    result: DesignResult, witness: Witness | None, outcomes: dict[str, Estimate], level: float
) -> Table:
    """The outcomes come first, as a page shows only the start of a long table."""
    problem, first = result.problem, result.judged.designs[:1]
    lines = {name: [number_text(each.value[0]), _interval(each)] for name, each in outcomes.items()}
    inputs = problem.space.frame(first)
    lines |= {name: [_setting(cells.iloc[0]), ""] for name, cells in inputs.items()}
    header, title, caption = (
        ["", "Recommended", f"{level:g}% interval"],
        "Its outcomes and inputs",
        "",
    )
    if witness is not None and (rows := witness.source.rows) is not None:
        places, found = nearest_rows(problem, witness, first)[0], measured(problem, witness)
        known = {name: found.values[name] for name in witness.source.outputs}
        for each in problem.goals.objectives:
            if set(each.formula.names) <= {*witness.encoding.names, *witness.source.outputs}:
                known[each.name] = each.formula(found.values)
        for name, cells in lines.items():
            if name in witness.encoding.names:
                cells += map(_setting, rows[name].iloc[places])
            else:
                values = known[name][places] if name in known else [math.nan] * len(places)
                cells += ["" if pd.isna(each) else number_text(each) for each in values]
        header += [f"Row {label}" for label in rows.index[places]]
        title = f"Beside the nearest rows of the fit for {', '.join(witness.model.target_names_)}"
        caption = "The design's outcomes are predicted, and the rows' are measured."
        caption += " A row has 1 for its own class." * witness.source.has_classes
    kept = [
        place for place in range(len(header)) if place != 2 or any(c[1] for c in lines.values())
    ]
    table = [[[name, *cells][place] for place in kept] for name, cells in lines.items()]
    marked = range(len(problem.goals.objectives))
    return Table(title, [header[place] for place in kept], table, caption, marked)


def _setting(cell: object) -> str:
    if pd.isna(cell):
        return "(empty)"
    return number_text(cell, SETTING_DIGITS) if isinstance(cell, float) else str(cell)


def _designs(result: DesignResult) -> Table:
    """With the outcomes first, which a wide table would hide."""
    texts, inputs = as_texts(result.table), result.problem.space.encoding.names
    texts = texts[sorted(texts, key=lambda name: (name.startswith(NEAREST), name in inputs))]
    rows = [[number, *row] for number, row in enumerate(texts.to_numpy().tolist(), start=1)]
    caption = "The first is the compromise. None of them beats another in every objective."
    if len(result.problem.goals.objectives) == 1:
        caption = (
            "Each is the best design, by a cautious estimate, that differs clearly from those "
            "above it."
        )
    return Table("From the recommended one", ["Design", *texts], rows, caption, marked=[0])


def _goals(result: DesignResult) -> Section:
    problem = result.problem
    stated = [each.text for each in problem.goals.conditions]
    stated += [each.words for each in problem.goals.equations]
    reach = "Every combination within the limits" if problem.extrapolates else "Near the rows"
    facts = [
        *(("Objective", _wish(each)) for each in problem.goals.objectives),
        *(("Constraint", text) for text in dict.fromkeys(stated)),
        *(("All rows obey", each.words) for each in problem.relations),
        ("Searched", reach),
    ]
    rows = list(map(_limits, problem.space.variables))
    table = Table("The inputs' limits", ["Input", "In the rows", "Searched", "Step"], rows)
    return Section("Goals and limits", facts=facts, tables=[table])


def _limits(variable: Variable) -> list[str]:
    column = variable.column
    if variable.allowed:
        labels = [_setting(each or None) for each in column.categories]
        searched = [labels[code] for code in variable.allowed]
        return [column.name, ", ".join(labels), ", ".join(searched), ""]
    ends = (column.low, column.high), (variable.low, variable.high)
    spans = [" to ".join(dict.fromkeys(map(_setting, each))) for each in ends]
    is_stepped = variable.is_stepped and not variable.is_fixed
    return [column.name, *spans, _setting(variable.step) if is_stepped else ""]


def write_design_report(
    result: DesignResult, folder: Path, level: float, fits: Sequence[str], command: str = ""
) -> list[str]:
    """Write report.html and figures/, replacing any earlier ones. Return notes for the user."""
    return write_page(page_of(result, level, fits, command), folder, CHART_NAMES)


def design_report_files(folder: Path) -> list[Path]:
    """Every path that `write_design_report` may write or remove."""
    return page_files(folder, CHART_NAMES)
