"""A study's tables and summary, and the tables as CSV, Markdown and LaTeX."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarmfit.files import replacing
from swarmfit.report.study import fronts
from swarmfit.report.study.control import control_tables, p_tables
from swarmfit.report.table import MeanCell, Table, shown
from swarmfit.study import FrontStudy, Study, bias
from swarmfit.study.indicators import HYPERVOLUME
from swarmfit.study.statistics import ALPHA
from swarmfit.tables import counted, listed, write_csv

NAMES = (
    "ranking", "pairs", "mean", "median", "best", "feasible", "ranks", "areas", "rank_sum", "bias",
    "failures",
)  # fmt: skip

UNEVEN_SPENDING, MOST_DESIGN_VARIABLES = 1.05, 9
FOLDER = "tables"
EXTENSIONS = ("csv", "md", "tex")
# A spreadsheet would read a sign as a formula.
OUTCOMES = {"+": "control wins", "=": "tie", "−": "control loses"}
LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "µ": r"$\mu$",
}


def tables_of(study: Study, control: str | None = None) -> dict[str, Table]:
    """By the stems of their files. Those with nothing to say are left out."""
    comparison, indicator = study.comparison, study.indicator
    area, direction = f"log10({indicator.title if indicator else 'error'})", "less is better"
    if indicator is HYPERVOLUME:
        area, direction = "the hypervolume", HYPERVOLUME.direction
    tables = {
        "ranking": ranking(study),
        **({} if control is None else control_tables(study, control) | p_tables(study, control)),
        "ranks_by_size": ranks_by_size(study),
        "pairs": pairs(study),
        **final_values(study),
        **(
            indicator_tables(study)
            if isinstance(study, FrontStudy)
            else {"designs": designs(study)}
        ),
        "ranks": by_problem(
            "Ranks", comparison.ranks, f"Of each optimizer's median run{by_what(study)}; 1 is best."
        ),
        "areas": by_problem(
            "Area under the convergence curve",
            study.convergence.areas,
            f"The mean of {area} over the budget and the runs; {direction}.",
        ),
        "rank_sum": Table(
            f"Rank-sum tests{by_what(study)}",
            ["Optimizer", "Against", "Problem", "A12", "p", "Holm p", "Outcome"],
            rows_of(comparison.rank_sum),
            "A12 is the chance that a run of the optimizer beats one of the other, with a tie "
            "counting as half. Holm's correction is over the problems of each pair.",
            folded=True,
        ),
        "bias": centre_bias(study),
        "failures": Table(
            "Failed runs",
            ["Optimizer", "Problem", "Run", "Error"],
            rows_of(study.failures[["optimizer", "problem", "run", "failure"]]),
        ),
    }
    return {name: table for name, table in tables.items() if table.rows}


def by_what(study: Study) -> str:
    return f" by {study.indicator.title}" if study.indicator else ""


def rows_of(frame: pd.DataFrame, index: bool = False) -> list[list[object]]:
    return [list(row) for row in frame.itertuples(index=index, name=None)]


def by_problem(title: str, frame: pd.DataFrame, caption: str, folded: bool = True) -> Table:
    return Table(title, ["Problem", *frame.columns], rows_of(frame, True), caption, folded=folded)


def ranking(study: Study) -> Table:
    comparison = study.comparison
    table = pd.DataFrame({"Mean rank": comparison.mean_ranks})
    table[["Wins", "Ties", "Losses"]] = comparison.tallies
    if isinstance(study, FrontStudy):
        other = fronts.other_view(study)
        table[f"Rank{by_what(other)}"] = other.comparison.mean_ranks
        middle = f"The mean rank{by_what(other)} is there for comparison."
    else:
        curves = study.convergence
        table["Targets reached"], table["ECDF area"] = curves.ecdf.iloc[-1], curves.ecdf_areas
        middle = (
            "Targets reached is the ECDF's last value, and its area rewards reaching them early."
        )
    if len(study.probes):
        table["Centre bias"] = study.bias["ratio"]
        middle += (
            " Centre bias is measured on a fixed set of test functions, not on these problems."
        )
    made = study.results[study.results["failure"].isna()].groupby("optimizer")
    if study.max_iter:
        table["Evaluations"] = made["nfev"].mean().round().astype("Int64")
    table["µs each"] = 1e6 * made["seconds"].sum() / made["nfev"].sum()
    return Table(
        f"Ranking{by_what(study)}",
        ["Optimizer", *table.columns],
        rows_of(table, index=True),
        "Wins, ties and losses count the rank-sum tests against every other optimizer. "
        f"{middle} The last column is the time of an evaluation, the optimizer's own work "
        "included.",
    )


def ranks_by_size(study: Study) -> Table:
    ranks = study.comparison.ranks
    table = pd.DataFrame(
        {
            f"{dim}-D".replace("fixed-D", "Fixed size"): ranks.loc[each].mean()
            for dim, each in study.sizes.items()
        }
    )
    rows = rows_of(table.reindex(study.comparison.mean_ranks.index), True) if study.sizes else []
    return Table("Mean ranks by dimension", ["Optimizer", *table.columns], rows)


def pairs(study: Study) -> Table:
    found = study.comparison.pairs
    return Table(
        f"Pairs{by_what(study)}",
        ["Optimizer", "Against", "Wins", "Ties", "Losses", "Mean A12", "Signed-rank p", "Holm p"],
        rows_of(found),
        "The signed-rank test asks whether one of the two is better across the problems. "
        f"A pair differs if Holm p is below {ALPHA}.",
        marked=found.index[found["p_holm"] < ALPHA].tolist(),
    )


def in_columns(study: Study, values: Iterable[object]) -> pd.DataFrame:
    """`values` are one for each row of the summary."""
    wide = pd.Series(list(values), study.summary.index).unstack()
    return wide.reindex(index=study.complete, columns=list(study.optimizers))


def final_values(study: Study) -> dict[str, Table]:
    summary, spread = study.summary, partial(in_columns, study)
    deviations = summary["std"].astype(object).where(summary["std"].notna(), None)
    caption, of = "Of the final values of the feasible runs.", ""
    if indicator := study.indicator:
        caption = f"Of the final fronts of the feasible runs; {indicator.direction}."
        of = f" of {indicator.title}"
    means = spread(zip(summary["mean"], deviations, strict=True))
    tables = {"mean": by_problem(f"Mean ± standard deviation{of}", means, caption, folded=False)}
    for name in "median", "best", "worst":
        tables[name] = by_problem(f"{name.capitalize()}{of}", spread(summary[name]), caption)
    if (summary["feasible"] < summary["runs"]).any():
        caption = f"Of {study.runs:,}. The others rank behind these, and are left out of the means."
        tables["feasible"] = by_problem(
            "Feasible runs", spread(summary["feasible"]), caption, False
        )
    return tables


def indicator_tables(study: FrontStudy) -> dict[str, Table]:
    other, results = fronts.other_view(study), study.results
    tables = {f"mean_{other.indicator.name}": final_values(other)["mean"]}
    if (is_empty := results["hypervolume"] == 0).any():
        counts = is_empty.groupby([results["problem"], results["optimizer"]], sort=False).sum()
        caption = f"Of {study.runs:,}. No point of their fronts is within the reference point."
        tables["zero_hypervolume"] = by_problem(
            "Runs with hypervolume 0", in_columns(study, counts), caption, False
        )
    return tables


def designs(study: Study) -> Table:
    """What a paper shows of an engineering problem, whose answers differ in late digits."""
    rows: list[list[object]] = []
    for (problem, optimizer), runs in study.results.groupby(["problem", "optimizer"], sort=False):
        values = runs["fun"].where(runs["violation"] == 0).to_numpy()
        if study.problems[problem]["dim"] <= MOST_DESIGN_VARIABLES and np.isfinite(values).any():
            point = study.points(optimizer, problem)[np.nanargmin(values)]
            numbers = ", ".join(f"{each:.7g}" for each in point[~np.isnan(point)])
            rows.append([problem, optimizer, f"{np.nanmin(values):.10g}", numbers])
    caption = f"Of the best feasible run, on problems of up to {MOST_DESIGN_VARIABLES} variables."
    return Table(
        "Best points", ["Problem", "Optimizer", "Value", "Point"], rows, caption, folded=True
    )


def centre_bias(study: Study) -> Table:
    found = study.bias.dropna()
    verdicts = found["flagged"].map({True: "drawn to the centre", False: "not flagged"})
    return Table(
        "Centre bias",
        ["Optimizer", "Error, centred", "Error, moved", "Ratio", "Verdict"],
        rows_of(found.assign(flagged=verdicts), index=True),
        f"Geometric means over {len(bias.FUNCTIONS)} functions in {bias.DIM} dimensions of the "
        f"median error after {bias.EVALS:,} evaluations, with the optimum at the centre and moved "
        f"by {bias.MOVE:.0%} of the box. A ratio above {bias.FLAG:g} is flagged.",
        marked=[place for place, flagged in enumerate(found["flagged"]) if flagged],
    )


def subtitle(study: Study) -> str:
    return (
        f"{counted(len(study.optimizers), 'optimizer')} "
        f"on {counted(len(study.problems), 'problem')}, "
        f"{counted(study.runs, 'run')} of {budget_text(study)} each"
        + f", ranked{by_what(study)}"
        * bool(study.indicator)
    )


def budget_text(study: Study) -> str:
    least, most = min(study.budgets.values()), max(study.budgets.values())
    return f"{least:,} to " * (least < most) + counted(
        most, "iteration" if study.max_iter else "evaluation"
    )


def cautions(study: Study) -> list[str]:
    """What a reader must know before trusting the ranking."""
    notes, count = [], len(study.complete)
    if note := study.wrong_functions_note:
        notes.append(note)
    if isinstance(study, FrontStudy):
        notes += fronts.cautions(study)
    if len(study.failures):
        notes.append(f"Some runs failed, and rank last: {study.failure_note}")
    if unmade := len(study.optimizers) * len(study.problems) * study.runs - len(study.results):
        notes.append(
            f"The study lacks {counted(unmade, 'run')}. Only the {counted(count, 'problem')} "
            "with runs of every optimizer are compared."
        )
    spent = study.results[study.results["failure"].isna()].groupby("optimizer")["nfev"].mean()
    if study.max_iter and spent.max() > UNEVEN_SPENDING * spent.min():
        notes.append(
            f"In as many iterations, {spent.idxmax()} spent {spent.max() / spent.min():.2g} "
            f"times the evaluations of {spent.idxmin()}. "
            "A budget in evaluations is the fair comparison."
        )
    if flagged := study.bias.index[study.bias["flagged"]].tolist():
        notes.append(
            f"Drawn to the centre of the bounds: {listed(flagged)}. A problem whose optimum "
            "lies there, as in most of the classic suite, flatters them."
        )
    if len(study.optimizers) > 1 and not study.comparison.has_enough_runs:
        notes.append(
            f"With {counted(study.runs, 'run')} and {counted(count, 'problem')}, a rank-sum test "
            "can hardly be significant, so a tie says little. Make more runs."
        )
    if count > 1 and not study.comparison.has_enough_problems:
        notes.append(
            f"With {counted(count, 'problem')}, the signed-rank tests cannot tell any of these "
            "optimizers apart. Read the wins and losses, or add problems."
        )
    if study.left_out:
        notes.append(f"The store holds {counted(study.left_out, 'more run')}, not asked for here.")
    if len(study.software) > 1:
        notes.append("The stored runs were made with different versions or kinds of machine.")
    return notes


def table_files(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / FOLDER / f"{name}.{kind}" for name in names for kind in EXTENSIONS]


def write_tables(tables: Mapping[str, Table], folder: Path) -> None:
    (folder / FOLDER).mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        csv, *texts = table_files(folder, [name])
        write_csv(as_frame(table), csv)
        for path, text in zip(texts, (as_markdown(table), as_latex(table)), strict=True):
            with replacing(path) as temporary:
                temporary.write_text(text, encoding="utf-8", errors="replace")


def as_frame(table: Table) -> pd.DataFrame:
    """With every digit, and a column each for a mean and its deviation."""
    columns = []
    for name, cells in zip(table.header, zip(*table.rows, strict=True), strict=True):
        if isinstance(cells[0], tuple):
            halves = zip(("mean", "std"), zip(*cells, strict=True), strict=True)
            columns += [pd.Series(half, name=f"{name} {word}") for word, half in halves]
        elif isinstance(cells[0], MeanCell):
            rows = ((it.mean, it.deviation, *map(OUTCOMES.get, it.signs)) for it in cells)
            parts = zip(*rows, strict=True)
            words = zip(("mean", "std", "test", "Holm test"), parts, strict=False)
            columns += [pd.Series(part, name=f"{name} {word}") for word, part in words]
        else:
            columns.append(pd.Series(cells, name=name))
    return pd.concat(columns, axis="columns")


def is_text_column(table: Table) -> list[bool]:
    return [isinstance(cell, str) for cell in table.rows[0]]


def one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def markdown_cell(cell: object) -> str:
    if isinstance(cell, MeanCell):
        bold, joint = "**" * cell.is_bold, " " if math.isnan(cell.deviation) else " ± "
        return f"{bold}{cell.text(cell.mean)}{bold}{joint}{cell.spread}".rstrip() + cell.sign
    if not isinstance(cell, str):
        return shown(cell)
    # An underscore inside a word starts no emphasis.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(cell))


def as_markdown(table: Table) -> str:
    header, *rows = (
        [*map(markdown_cell, row)] for row in (table.header, *table.rows, *table.footer)
    )
    rule = ["---" if is_text else "---:" for is_text in is_text_column(table)]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
    return "\n".join(
        [
            f"**{markdown_cell(table.title)}.** {markdown_cell(table.caption)}".strip(),
            "",
            *lines,
            "",
        ]
    )


def latex_cell(cell: object) -> str:
    if isinstance(cell, str):
        return one_line(cell).translate(str.maketrans(LATEX))
    if isinstance(cell, MeanCell):
        mean = cell.text(cell.mean).replace("undefined", "--").replace("−", "-")
        sign = re.sub(r"\((.)\)", r"(\\!\1\\!)", cell.sign.replace("−", "-").strip())
        return (
            rf"\textbf{{{mean}}}" if cell.is_bold else mean
        ) + rf"\rlap{{$^{{{sign}}}$}}" * bool(sign)
    text = shown(cell).replace("−", "-").replace(",", "{,}").replace("±", r"\pm")
    if "undefined" in text:
        return "--"
    text = re.sub(r"e([+-]\d+)", lambda power: rf"\times10^{{{int(power[1])}}}", text)
    return "$" + text.replace("inf", r"\infty") + "$"


def latex_lines(row: Sequence[Any]) -> list[list[str]]:
    """A deviation goes below its mean, as in papers."""
    name, *cells = map(latex_cell, row)
    if not isinstance(row[-1], MeanCell):
        return [[name, *cells]]
    spreads = (latex_cell(each.spread.replace("−", "-")) for each in row[1:])
    return [[rf"{name}\quad\hfill Mean", *cells], [r"\hfill Std", *spreads]]


def as_latex(table: Table) -> str:
    """A bare tabular that needs no package, to be put in the paper's own float."""
    [header], rows, footer = (
        [" & ".join(cells) + r" \\" for row in part for cells in latex_lines(row)]
        for part in ([table.header], table.rows, table.footer)
    )
    alignment = "".join("l" if is_text else "r" for is_text in is_text_column(table))
    lines = [
        one_line(f"% {table.title}. {table.caption}"),
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\hline", header, r"\hline", *rows, r"\hline", *footer, *[r"\hline"] * bool(footer)),
        r"\end{tabular}",
    ]
    return "\n".join([*lines, ""])
