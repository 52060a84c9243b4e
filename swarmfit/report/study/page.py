"""A study's page: what it says, and where its tables and figures go."""

import math

from swarmfit.report.page import Page, Section
from swarmfit.report.study import dynamics as populations
from swarmfit.report.study import fronts, panels
from swarmfit.report.study.control import heading
from swarmfit.report.study.figures import (
    ECDF,
    KINDS,
    RANKS,
    ecdf_chart,
    problem_charts,
    rank_diagram,
)
from swarmfit.report.study.tables import budget_text, by_what, cautions, subtitle
from swarmfit.report.table import Table, shown
from swarmfit.study import FrontStudy, Study
from swarmfit.study.indicators import INDICATORS
from swarmfit.study.statistics import ALPHA


def chart_names(study: Study, dynamics: bool) -> list[str]:
    has_fronts = isinstance(study, FrontStudy)
    overall = [RANKS] * (len(study.optimizers) > 1) + [ECDF] * (not has_fronts)
    return overall + [
        each.name(kind)
        for each in problem_charts(study)
        for kind in KINDS
        + ((panels.KIND,) if has_fronts else populations.kinds_for(each) * dynamics)
    ]


def page_of(study: Study, tables: dict[str, Table], control: str | None, dynamics: bool) -> Page:
    comparison = study.comparison

    def chosen(*names: str) -> list[Table]:
        return [tables[name] for name in names if name in tables]

    figures = problem_charts(study)
    overall = [rank_diagram(study)] * (len(study.optimizers) > 1)
    followed = control or next(iter(study.optimizers))
    moves, medians = [], []
    if isinstance(study, FrontStudy):
        medians = [panels.front_chart(study, each) for each in figures]
    else:
        overall.append(ecdf_chart(study))
        moves = [populations.dynamics_charts(each, followed) for each in figures if dynamics]
    means = "mean", *(f"mean_{name}" for name in INDICATORS), "feasible", "zero_hypervolume"
    return Page(
        title="Optimizer study",
        subtitle=subtitle(study),
        headlines=headlines(study),
        sections=[
            Section(
                "Ranking",
                [friedman_sentence(study)] * (not math.isnan(comparison.friedman_p)),
                notes=cautions(study),
                tables=chosen("ranking", "ranks_by_size", "pairs", "ranks", "rank_sum", "areas"),
                charts=overall,
            ),
            Section(
                heading(study),
                tables=chosen(*(name for name in tables if name.startswith("control"))),
            ),
            Section("Failures", tables=chosen("failures")),
            Section(
                "Indicators" if study.indicator else "Final values",
                tables=chosen(*means, "median", "best", "worst", "designs"),
            ),
            Section("Fronts", charts=medians),
            Section("Centre bias", tables=chosen("bias")),
            Section("Convergence", charts=[each.convergence() for each in figures]),
            Section("Box plots", charts=[each.box_plot() for each in figures]),
            Section("Populations", charts=[chart for charts in moves for chart in charts]),
            method(study),
        ],
    )


def headlines(study: Study) -> list[tuple[str, object, str]]:
    ranks = study.comparison.mean_ranks
    leaders = ", ".join(ranks.index[ranks == ranks.iloc[0]])
    pairs = study.comparison.pairs
    differing = f"{(pairs['p_holm'] < ALPHA).sum()} of {len(pairs)}"
    return [
        (f"Best mean rank{by_what(study)}", leaders, f"{ranks.iloc[0]:.2f} among {len(ranks)}"),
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
    header = ["Name", "Dimensions", "Optimum"]
    measures: list[tuple[str, object]] = [
        (
            "Error",
            "the value minus the optimum or, if that is unknown, minus the study's best value",
        ),
        ("Ties", f"errors up to {study.tolerance:g} are equal in the tests, ranks and figures"),
        ("Order", "feasible runs by value, then infeasible ones by violation, then failed ones"),
    ]
    if isinstance(study, FrontStudy):
        measures, header[2:] = fronts.facts(study), ["Objectives", "Reference front"]
        for row, (name, each) in zip(problems, study.problems.items(), strict=True):
            row[2:] = each["objectives"], fronts.reference_text(study, name)
    facts = [
        ("Budget", f"{budget_text(study)} in each run, for every optimizer"),
        ("Seed", f"{study.seed}; on one problem, every optimizer gets the same seeds"),
        *measures,
        ("Tests", f"two-sided, at {ALPHA} after Holm's correction"),
        ("Software", versions),
        ("Tables", "in the tables folder beside this file, as CSV, Markdown and LaTeX"),
    ]
    return Section(
        "Method",
        facts=facts,
        tables=[
            Table("Optimizers", ["Name", "Method", "Options"], optimizers),
            Table("Problems", header, problems, folded=True),
        ],
    )


def options_text(description: dict[str, object]) -> str:
    return ", ".join(
        f"{key.removeprefix('option ')} = {value}"
        for key, value in description.items()
        if key.startswith("option ") and value is not None
    )
