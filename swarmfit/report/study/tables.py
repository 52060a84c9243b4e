"""A study's tables, which the page and the exported files share."""

from collections.abc import Iterable

import pandas as pd

from swarmfit.report.table import Table
from swarmfit.study import Study, bias
from swarmfit.study.statistics import ALPHA

NAMES = (
    "ranking", "pairs", "mean", "median", "best", "feasible", "ranks", "areas", "rank_sum", "bias",
    "failures",
)  # fmt: skip


def tables_of(study: Study) -> dict[str, Table]:
    """By the stems of their files. Those with nothing to say are left out."""
    comparison = study.comparison
    tables = {
        "ranking": ranking(study),
        "pairs": pairs(study),
        **final_values(study),
        "ranks": by_problem(
            "Ranks", comparison.ranks, "Of each optimizer's median run; 1 is best."
        ),
        "areas": by_problem(
            "Area under the convergence curve",
            study.convergence.areas,
            "The mean of log10(error) over the budget and the runs; less is better.",
        ),
        "rank_sum": Table(
            "Rank-sum tests",
            ["Optimizer", "Against", "Problem", "A12", "p", "Holm p", "Outcome"],
            rows_of(comparison.rank_sum),
            "A12 is the chance that a run of the optimizer beats one of the other, with ties "
            "as halves. Holm's correction is over the problems of each pair.",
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


def rows_of(frame: pd.DataFrame, index: bool = False) -> list[list[object]]:
    return [list(row) for row in frame.itertuples(index=index, name=None)]


def by_problem(title: str, frame: pd.DataFrame, caption: str, folded: bool = True) -> Table:
    return Table(title, ["Problem", *frame.columns], rows_of(frame, True), caption, folded=folded)


def ranking(study: Study) -> Table:
    comparison, curves = study.comparison, study.convergence
    table = pd.DataFrame({"Mean rank": comparison.mean_ranks})
    table[["Wins", "Ties", "Losses"]] = comparison.tallies
    table["Targets reached"], table["ECDF area"] = curves.ecdf.iloc[-1], curves.ecdf_areas
    if len(study.probes):
        table["Centre bias"] = study.bias["ratio"]
    return Table(
        "Ranking",
        ["Optimizer", *table.columns],
        rows_of(table, index=True),
        "Wins, ties and losses count the rank-sum tests against every other optimizer. Targets "
        "reached is the ECDF's last value, and its area rewards reaching them early.",
    )


def pairs(study: Study) -> Table:
    found = study.comparison.pairs
    return Table(
        "Pairs",
        ["Optimizer", "Against", "Wins", "Ties", "Losses", "Mean A12", "Signed-rank p", "Holm p"],
        rows_of(found),
        "The signed-rank test asks whether one of the two is better across the problems. "
        f"A pair differs if Holm p is below {ALPHA}.",
        marked=found.index[found["p_holm"] < ALPHA].tolist(),
    )


def final_values(study: Study) -> dict[str, Table]:
    summary = study.summary

    def spread(values: Iterable[object]) -> pd.DataFrame:
        wide = pd.Series(list(values), summary.index).unstack()
        return wide.reindex(index=study.complete, columns=list(study.optimizers))

    deviations = summary["std"].astype(object).where(summary["std"].notna(), None)
    caption = "Of the final values of the feasible runs."
    means = spread(zip(summary["mean"], deviations, strict=True))
    tables = {
        "mean": by_problem("Mean ± standard deviation", means, caption, folded=False),
        "median": by_problem("Median", spread(summary["median"]), caption),
        "best": by_problem("Best", spread(summary["best"]), caption),
    }
    if (summary["feasible"] < summary["runs"]).any():
        caption = f"Of {study.runs:,}. The others rank behind these, and are in no mean."
        tables["feasible"] = by_problem(
            "Feasible runs", spread(summary["feasible"]), caption, False
        )
    return tables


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
