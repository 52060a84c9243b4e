"""A study's figures: those of all its problems, and two of each."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swarmfit.compiled.arrays import Vector
from swarmfit.report import style
from swarmfit.report.charts import Chart
from swarmfit.report.study.tables import by_what
from swarmfit.report.style import Lettering
from swarmfit.study import Study
from swarmfit.study.indicators import HYPERVOLUME
from swarmfit.study.statistics import ALPHA, TARGETS

RANKS, ECDF = "rank_diagram", "ecdf"
LONGEST_LABEL = (
    style.LEGEND_LETTERS // 2 - style.KEY_LETTERS
)  # So that a legend has two columns or more.
LINE_HEIGHT = 0.145  # Inches.

KINDS = ("convergence", "box")
LETTER_WIDTH, SHORT_LABEL = 0.05, 8  # Longer labels are turned, and take inches of height.
LEAST_DRAWN, MOST_DRAWN = 1e-100, 1e100  # Matplotlib's log axes overflow on wider ranges.


def label_width(study: Study) -> int:
    return min(LONGEST_LABEL, max(map(style.width, study.optimizers)))


def height_with_legend(study: Study) -> float:
    """A long legend must not squeeze the curves."""
    columns = style.LEGEND_LETTERS // (style.KEY_LETTERS + label_width(study))
    return style.HEIGHT + LINE_HEIGHT * (math.ceil(len(study.optimizers) / columns) - 1)


def optimizer_labels(study: Study, lettering: Lettering) -> dict[str, str]:
    names = enumerate(study.optimizers, start=1)
    # Matplotlib keeps a label that starts with an underscore out of the legend.
    return {
        name: " " * name.startswith("_") + lettering(name, f"optimizer {number}", LONGEST_LABEL)
        for number, name in names
    }


def alike_groups(order: list[str], pairs: pd.DataFrame) -> list[tuple[int, int]]:
    """The longest stretches of `order`, by first and last place, within which no pair differs."""
    differing = pairs.loc[pairs["p_holm"] < ALPHA, ["first", "second"]]
    apart = {frozenset(pair) for pair in differing.itertuples(index=False)}
    groups: list[tuple[int, int]] = []
    last = 0
    for first in range(len(order)):
        # What lies inside the stretch before is alike, so only further places need testing.
        last = max(last, first)
        while last + 1 < len(order) and apart.isdisjoint(
            frozenset((name, order[last + 1])) for name in order[first : last + 1]
        ):
            last += 1
        if last > first and not (groups and groups[-1][1] >= last):
            groups.append((first, last))
    return groups


def rank_diagram(study: Study) -> Chart:
    ranks = study.comparison.mean_ranks
    groups = alike_groups(list(ranks.index), study.comparison.pairs)

    def draw(axes: Axes, lettering: Lettering) -> None:
        labels, count = optimizer_labels(study, lettering), len(ranks)
        step = 0.035 * count
        for row, (name, rank) in enumerate(ranks.items()):
            color = style.line_style(list(labels).index(name))["color"]
            axes.plot([1, rank], [row, row], color=style.PALE, lw=0.7)
            axes.plot(rank, row, "o", color=color, ms=5.5)
            axes.annotate(
                f"{rank:.2f}", (rank, row), (5, 0), textcoords="offset points", va="center"
            )
        for place, (first, last) in enumerate(groups, start=1):
            bar = [1 - step * place] * 2, [first - 0.25, last + 0.25]
            axes.plot(*bar, color=style.INK, lw=2.2, solid_capstyle="butt")
        style.name_rows(axes, [labels[name] for name in ranks.index])
        axes.set_xticks(range(1, count + 1, 1 + count // 13))
        axes.set(xlim=(1 - step * (len(groups) + 1), count + 4 * step), xlabel="Mean rank")

    caption = (
        f"Mean ranks{by_what(study)} over the problems; less is better. A black bar joins "
        "optimizers that the signed-rank tests, with Holm's correction, do not tell apart."
    )
    numbers = ranks.rename_axis("optimizer").reset_index(name="mean_rank")
    return Chart(RANKS, "Rank diagram", caption, numbers, draw, max(1.6, 0.7 + 0.22 * len(ranks)))


def ecdf_chart(study: Study) -> Chart:
    shares = study.convergence.ecdf

    def draw(axes: Axes, lettering: Lettering) -> None:
        for place, (name, label) in enumerate(optimizer_labels(study, lettering).items()):
            axes.plot(shares.index, shares[name], label=label, **style.line_style(place))
        if study.has_one_budget:
            budget_axis(axes, study, study.evals[-1])
        else:
            axes.set(xlim=(0, 1), xlabel="Share of the budget")
        axes.set_ylim(bottom=0)
        axes.set_ylabel("Share of targets reached")

    caption = (
        f"The share of {len(TARGETS)} targets, from an error of {TARGETS[0]:g} down to "
        f"{TARGETS[-1]:g}, that the runs have reached, over all the problems."
    )
    numbers = shares.reset_index(allow_duplicates=True)
    return Chart(ECDF, "Target ECDF", caption, numbers, draw, height_with_legend(study))


def budget_axis(axes: Axes, study: Study, budget: int) -> None:
    style.count_ticks(axes.xaxis)
    axes.set(xlim=(0, budget), xlabel="Iterations" if study.max_iter else "Evaluations")


@dataclass(frozen=True)
class ProblemCharts:
    study: Study
    problem: str
    number: int

    @property
    def optimum(self) -> float | None:
        return self.study.problems[self.problem]["optimum"]

    def name(self, kind: str) -> str:
        return f"{kind}_{self.number:02}_{re.sub(r'[^A-Za-z0-9]+', '_', self.problem)[:40]}"

    def heights(self, values: Any) -> Vector:
        """Errors where the optimum is known, and NaN where there is nothing to draw."""
        heights = np.array(values, float)
        heights[~np.isfinite(heights)] = np.nan
        if self.optimum is None:
            return heights.clip(-MOST_DRAWN, MOST_DRAWN)
        return (heights - self.optimum).clip(max(self.study.tolerance, LEAST_DRAWN), MOST_DRAWN)

    def budget_axis(self, axes: Axes) -> None:
        budget_axis(axes, self.study, self.study.budgets[self.problem])

    def value_axis(self, axes: Axes, heights: Vector) -> None:
        indicator, plain = self.study.indicator, "Best value" if self.optimum is None else "Error"
        if indicator is not HYPERVOLUME:
            style.log_if_wide(axes, heights)
        elif not np.nansum(heights) and not np.isnan(heights).all():
            axes.set_ylim(-0.04, 1)
        axes.set_ylabel(f"{indicator.heading} ({indicator.direction})" if indicator else plain)
        if np.isnan(heights).all():
            axes.set_yticks([])
            axes.text(0.5, 0.5, "Too few feasible runs", ha="center", transform=axes.transAxes)

    def convergence(self) -> Chart:
        bands = self.study.convergence.bands.loc[self.problem]

        def draw(axes: Axes, lettering: Lettering) -> None:
            for place, (name, label) in enumerate(optimizer_labels(self.study, lettering).items()):
                look, evals = style.line_style(place), self.study.evals_of(self.problem)
                lower, median, upper = self.heights(bands.loc[name]).T
                axes.fill_between(evals, lower, upper, color=look["color"], alpha=0.16, lw=0)
                axes.plot(evals, median, label=label, **look)
            self.budget_axis(axes)
            self.value_axis(axes, self.heights(bands))

        title, caption = (
            f"{self.problem}: convergence",
            "The median over the runs, with the interquartile range.",
        )
        height = height_with_legend(self.study)
        return Chart(self.name("convergence"), title, caption, bands.reset_index(), draw, height)

    def box_plot(self) -> Chart:
        results = self.study.results
        runs = results[(results["problem"] == self.problem) & (results["violation"] == 0)]
        indicator = self.study.indicator
        columns = [indicator.name] if indicator else ["fun", "error"]

        def draw(axes: Axes, lettering: Lettering) -> None:
            labels = optimizer_labels(self.study, lettering)
            for place, name in enumerate(labels):
                heights = self.heights(runs.loc[runs["optimizer"] == name, columns[0]])
                draw_box(axes, place, heights[~np.isnan(heights)])
            style.name_columns(axes, list(labels.values()))
            axes.set_xlim(-0.6, len(labels) - 0.4)
            axes.grid(False, axis="x")
            self.value_axis(axes, self.heights(runs[columns[0]]))

        title = f"{self.problem}: final {indicator.title if indicator else 'values'}"
        caption = "The feasible runs' median, quartiles and extremes."
        numbers = runs[["optimizer", "run", *columns]]
        height = style.HEIGHT + LETTER_WIDTH * max(0, label_width(self.study) - SHORT_LABEL)
        return Chart(self.name("box"), title, caption, numbers, draw, height)


def draw_box(axes: Axes, place: int, heights: Vector) -> None:
    """Whiskers reach the extremes, as fences mean little on a logarithmic axis."""
    if not len(heights):
        return
    least, lower, median, upper, most = np.quantile(heights, [0, 0.25, 0.5, 0.75, 1])
    sides, color = [place - 0.28, place + 0.28], style.line_style(place)["color"]
    axes.plot([place] * 5, [least, lower, np.nan, upper, most], color=style.GREY, lw=0.7)
    axes.plot([place] * 2, [least, most], "_", color=style.GREY, ms=6, mew=0.7)
    axes.fill_between(sides, lower, upper, fc=(color, 0.45), ec=color, lw=0.7)
    axes.plot(sides, [median] * 2, color=style.INK, solid_capstyle="butt")


def problem_charts(study: Study) -> list[ProblemCharts]:
    return [ProblemCharts(study, name, at) for at, name in enumerate(study.complete, start=1)]
