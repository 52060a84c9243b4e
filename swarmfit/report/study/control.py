"""The table of a paper: errors, the best in bold, and one optimizer tested against the others."""

import re

import pandas as pd

from swarmfit.report.table import MeanCell, Table
from swarmfit.study import Study
from swarmfit.study.control import SIGNS
from swarmfit.study.statistics import ALPHA


def table_name(dim: int | str | None) -> str:
    return "control" if dim is None else f"control_{dim}" + "d" * isinstance(dim, int)


def scope(dim: int | str | None) -> str:
    if dim is None:
        return ""
    return " on the problems of fixed size" if dim == "fixed" else f" in {dim} dimensions"


def heading(study: Study) -> str:
    return study.indicator.heading if study.indicator else "Errors"


def control_tables(study: Study, control: str) -> dict[str, Table]:
    """One for each number of dimensions, if the study was given several."""
    return {table_name(dim): control_table(study, control, dim) for dim in study.sizes or [None]}


def p_tables(study: Study, control: str) -> dict[str, Table]:
    tables, rivals = {}, [name for name in study.optimizers if name != control]
    for dim in (study.sizes or [None]) if rivals else ():
        p = study.against(control, dim)["p"]
        labels = row_labels(list(p.index.unique("problem")), dim)
        rows = [[label, *p[problem][rivals]] for problem, label in labels.items()]
        title, caption = f"p-values against {control}{scope(dim)}", "Before Holm's correction."
        tables[f"{table_name(dim)}_p"] = Table(
            title, ["Problem", *rivals], rows, caption, folded=True
        )
    return tables


def row_labels(problems: list[str], dim: int | str | None) -> dict[str, str]:
    """F5 for cec2017_f5_30d, where the numbers alone tell the problems apart."""
    names = {problem: problem.removesuffix(f"_{dim}d") for problem in problems}
    if len({re.sub(r"(?<=_f)\d+$", "", name) for name in names.values()}) > 1:
        return names
    return {problem: re.sub(r".*_f(\d+)$", r"F\1", name) for problem, name in names.items()}


def control_table(study: Study, control: str, dim: int | str | None) -> Table:
    found = study.against(control, dim)
    names = [control, *(name for name in study.optimizers if name != control)]
    problems = list(found.index.unique("problem"))
    unknown = {problem for problem in problems if study.problems[problem]["optimum"] is None}
    # Values agree in their first digits.
    digits = {name: 5 if study.indicator else 6 if name in unknown else 3 for name in problems}
    rows = [
        [label, *(entry(found.loc[problem, name], digits[problem]) for name in names)]
        for problem, label in row_labels(problems, dim).items()
    ]

    def tally(column: str) -> list[str]:
        signs = (found.xs(name, level="optimizer")[column] for name in names[1:])
        return ["", *("/".join(str(sum(each == sign)) for sign in SIGNS) for each in signs)]

    runs = study.results[study.results["problem"].isin(problems)]
    evals = runs.groupby("optimizer")["nfev"].mean().round().astype(int)
    ranks = study.comparison.ranks.loc[problems].mean()
    footer: list[list[object]] = [
        ["+/=/−", *tally("sign")],
        ["+/=/−, Holm", *tally("sign_holm")],
        ["Mean rank", *ranks[names]],
        ["Evaluations", *evals[names]],
    ]
    measured = (
        f"the errors{', or of the values where the optimum is unknown' * bool(unknown)}. Errors "
        f"up to {study.tolerance:g} count as 0, and the least"
    )
    if indicator := study.indicator:
        measured = f"the fronts' {indicator.title}; {indicator.direction}. The best"
    caption = (
        f"Mean and standard deviation of {measured} mean is bold. A + says that {control} is "
        f"better by the rank-sum test at {ALPHA}, a − that it is worse, and = neither. A sign in "
        "brackets is not significant after Holm's correction over the column."
    )
    if (found["feasible"] < found["runs"]).any():
        caption += (
            " [5/7] says that 5 of 7 runs were feasible. Only those are in the mean, the tests "
            "rank the others last, and only an optimizer with the most feasible runs can be bold."
        )
    title = f"{heading(study)} against {control}{scope(dim)}"
    return Table(title, ["Problem", *names], rows, caption, footer=footer)


def entry(found: pd.Series, digits: int) -> MeanCell:
    signs = () if pd.isna(found["sign"]) else (found["sign"], found["sign_holm"])
    feasible = f"{found['feasible']}/{found['runs']}" * bool(found["feasible"] < found["runs"])
    return MeanCell(found["mean"], found["std"], bool(found["is_best"]), signs, feasible, digits)
