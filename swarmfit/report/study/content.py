"""What the report of a study says, and in which order."""

import math

from swarmfit.report.page import Page, Section, Table, shown
from swarmfit.report.study import overview
from swarmfit.report.study.problem_charts import ProblemCharts
from swarmfit.report.study.tables import tables_of
from swarmfit.study import Study
from swarmfit.study.statistics import ALPHA
from swarmfit.tables import counted, listed


def subtitle(study: Study) -> str:
    return (
        f"{counted(len(study.optimizers), 'optimizer')} "
        f"on {counted(len(study.problems), 'problem')}, "
        f"{counted(study.runs, 'run')} of {counted(study.max_evals, 'evaluation')} each"
    )


def cautions(study: Study) -> list[str]:
    """What a reader must know before trusting the ranking."""
    notes, count = [], len(study.complete)
    if len(study.failures):
        notes.append(f"Some runs failed, and rank last: {study.failure_note}")
    if unmade := len(study.optimizers) * len(study.problems) * study.runs - len(study.results):
        notes.append(
            f"The study lacks {counted(unmade, 'run')}. Only the {counted(count, 'problem')} "
            "with runs of every optimizer are compared."
        )
    if flagged := study.bias.index[study.bias["flagged"]].tolist():
        notes.append(
            f"Drawn to the centre of the box: {listed(flagged)}. A problem whose optimum lies "
            "there, as in most of the classic suite, flatters them."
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


def page_of(study: Study) -> Page:
    tables, comparison = tables_of(study), study.comparison

    def chosen(*names: str) -> list[Table]:
        return [tables[name] for name in names if name in tables]

    figures = [ProblemCharts(study, name, at) for at, name in enumerate(study.complete, start=1)]
    overall = [overview.rank_diagram(study)] * (len(study.optimizers) > 1)
    return Page(
        title="Optimizer study",
        subtitle=subtitle(study),
        headlines=headlines(study),
        sections=[
            Section(
                "Ranking",
                [friedman_sentence(study)] * (not math.isnan(comparison.friedman_p)),
                notes=cautions(study),
                tables=chosen("ranking", "pairs", "ranks", "rank_sum", "areas"),
                charts=[*overall, overview.ecdf_chart(study)],
            ),
            Section("Failures", tables=chosen("failures")),
            Section("Final values", tables=chosen("mean", "feasible", "median", "best")),
            Section("Centre bias", tables=chosen("bias")),
            Section("Convergence", charts=[each.convergence() for each in figures]),
            Section("Box plots", charts=[each.box_plot() for each in figures]),
            method(study),
        ],
    )


def headlines(study: Study) -> list[tuple[str, object, str]]:
    ranks = study.comparison.mean_ranks
    leaders = ", ".join(ranks.index[ranks == ranks.iloc[0]])
    pairs = study.comparison.pairs
    differing = f"{(pairs['p_holm'] < ALPHA).sum()} of {len(pairs)}"
    return [
        ("Best mean rank", leaders, f"{ranks.iloc[0]:.2f} among {len(ranks)}"),
        ("Pairs that differ", differing, "across the problems"),
        ("Runs", len(study.results), f"{study.results['seconds'].sum():,.1f} seconds in all"),
        ("Failed runs", len(study.failures), "ended in an error"),
    ]


def friedman_sentence(study: Study) -> str:
    statistic, p = study.comparison.friedman_statistic, study.comparison.friedman_p
    verdict = "differ" if p < ALPHA else "could differ this much by chance"
    return f"By Friedman's test the ranks {verdict}: χ² = {shown(statistic)}, p = {shown(p, 2)}."


def method(study: Study) -> Section:
    versions = "; ".join(", ".join(map(" ".join, each.items())) for each in study.software)
    optimizers: list[list[object]] = [
        [name, each["method"] or "", options_text(each)] for name, each in study.optimizers.items()
    ]
    problems = [[name, each["dim"], each["optimum"]] for name, each in study.problems.items()]
    facts = [
        ("Budget", f"{counted(study.max_evals, 'evaluation')} a run, for every optimizer"),
        ("Seed", f"{study.seed}; on one problem, every optimizer gets the same seeds"),
        ("Error", "the value less the optimum; where that is unknown, less the study's best value"),
        ("Ties", f"errors up to {study.tolerance:g} are equal in the tests, ranks and figures"),
        ("Order", "feasible runs by value, then infeasible ones by violation, then failed ones"),
        ("Tests", f"two-sided, at {ALPHA} after Holm's correction"),
        ("Software", versions),
        ("Tables", "in the tables folder beside this file, as CSV, Markdown and LaTeX"),
    ]
    return Section(
        "Method",
        facts=facts,
        tables=[
            Table("Optimizers", ["Name", "Method", "Options"], optimizers),
            Table("Problems", ["Name", "Dimensions", "Optimum"], problems, folded=True),
        ],
    )


def options_text(description: dict[str, object]) -> str:
    return ", ".join(
        f"{key.removeprefix('option ')} = {value}"
        for key, value in description.items()
        if key.startswith("option ") and value is not None
    )
