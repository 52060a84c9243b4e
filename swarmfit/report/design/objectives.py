"""The designs among the measured rows, by their objectives."""

from functools import partial

import moocore
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swarmfit.compiled.arrays import Indices, Matrix
from swarmfit.report import style
from swarmfit.report.charts import Chart, stacked
from swarmfit.report.front import TALL, draw_points, front_axes
from swarmfit.report.style import Lettering, Look
from swarmfit.tables import listed
from swarmfit.workflow.design.evidence import Estimate
from swarmfit.workflow.design.goals import Objective
from swarmfit.workflow.design.problem import DesignProblem
from swarmfit.workflow.design.surroundings import measured

NAME = "designs"
ROWS, OTHER_ROWS, DESIGNS, FIRST = (
    "Rows",
    "Outside the limits",
    "Designs",
    "Recommended",
)
LOOKS: dict[str, tuple[str, Look, Look]] = {
    OTHER_ROWS: ("#D5DAE0", {"s": 6}, {"lw": 0.3}),
    ROWS: (style.GREY, {"s": 7, "alpha": 0.7}, {"lw": 0.4, "alpha": 0.5}),
    DESIGNS: (style.BLUE, {"s": 18}, {"lw": 0.9}),
    FIRST: (style.ORANGE, {"s": 40, "marker": "D", "edgecolors": "white", "lw": 0.6}, {"lw": 2}),
}
WIDTH, MOST_DRAWN, MOST_DOTS, MOST_LINES = 5.6, 20, 1000, 150


def chart(problem: DesignProblem, reached: list[Estimate], level: float) -> Chart:
    """`reached` has the designs' values for each objective."""
    goals = problem.goals.objectives
    names = [each.name for each in goals]
    values, lows, highs = (np.column_stack(each) for each in zip(*reached, strict=True))
    designs = pd.DataFrame(values, range(1, len(values) + 1), names)
    layers, caption = _rows(problem)
    layers |= {DESIGNS: designs.iloc[1:], FIRST: designs.iloc[:1]}
    layers = {label: table for label, table in layers.items() if len(table)}
    bars = np.array([values - lows, highs - values]).clip(0)
    if bars.any() and len(goals) <= 2:
        caption += f" The bars are {level:g}% intervals."
    numbered = {
        label: table.reset_index(names="row or design", allow_duplicates=True)
        for label, table in layers.items()
    }
    numbers = stacked(numbered, "points")
    drawn = {label: table.to_numpy() for label, table in layers.items()}

    def draw(axes: Axes, lettering: Lettering) -> None:
        longest = 44 if len(goals) <= 2 else 24
        titles = [_title(each, place, lettering, longest) for place, each in enumerate(goals)]
        if len(goals) == 1:
            _draw_one(axes, drawn, values[:MOST_DRAWN, 0], bars[:, :MOST_DRAWN, 0])
            axes.set_xlabel(titles[0])
        else:
            for order, (label, points) in enumerate(drawn.items()):
                color, dot, line = LOOKS[label]
                look = {"label": label, "color": color, "zorder": 2 + order / 10}
                draw_points(axes, points, titles, look, dot, line)
        if len(goals) == 2:
            across, up = (each if each.any() else None for each in bars.transpose(2, 0, 1))
            axes.errorbar(
                values[:, 0],
                values[:, 1],
                up,
                across,
                "none",
                ecolor=style.BLUE,
                lw=0.7,
                alpha=0.5,
                zorder=2.15,
            )
        for goal, rule in zip(goals, (axes.axvline, axes.axhline), strict=False):
            if goal.sense == "hit" and len(goals) <= 2:
                rule(goal.aim, color=style.INK, lw=0.7, ls=style.DASHES[1])

    # Among a cloud of rows, depth cannot be seen, so three objectives get parallel axes too.
    kind = partial(front_axes, objectives=4) if len(goals) > 2 else style.new_axes
    height = TALL if len(goals) > 1 else style.rows_height(min(len(values), MOST_DRAWN) + 3)
    title = "The designs" + " among the measured rows" * bool({ROWS, OTHER_ROWS} & set(layers))
    return Chart(NAME, title, caption.strip(), numbers, draw, height, WIDTH, kind)


def _rows(problem: DesignProblem) -> tuple[dict[str, pd.DataFrame], str]:
    """Those of the fit that has the most with a value for every objective, and a caption."""
    goals, names = problem.goals.objectives, set(problem.goals.names)
    fits = sorted(problem.witnesses, key=lambda each: not names & set(each.source.outputs))
    every = [measured(problem, each) for each in fits if each.source.rows is not None]
    if not (every := [each for each in every if names <= set(each.values)]):
        return {}, ""
    known = [np.isfinite(problem.goals.costs(each.values, {})).all(axis=1) for each in every]
    found, is_known = max(zip(every, known, strict=True), key=lambda pair: pair[1].sum())
    table = pd.DataFrame({each.name: each.formula(found.values) for each in goals}, found.labels)
    costs, most = problem.goals.costs(found.values, {}), MOST_LINES if len(goals) > 2 else MOST_DOTS
    layers = {}
    for label, is_own in (OTHER_ROWS, ~found.is_within), (ROWS, found.is_within):
        rows = np.flatnonzero(is_known & is_own)
        layers[label] = table.iloc[rows[_sample(costs[rows], most)]]
    caption = "The designs' values are predicted."
    if found.borrowed:
        caption += (
            f" For rows that are not in the fit of {listed(found.borrowed)}, that value is "
            "predicted too."
        )
    if len(layers[OTHER_ROWS]):
        caption += " Pale rows break a fixed input, a bound or a constraint."
    if any(each.source.has_classes and names & set(each.source.outputs) for each in fits):
        caption += " A row has the probability 1 for its own class, and 0 for the others."
    if (count := sum(map(len, layers.values()))) < is_known.sum():
        caption += f" {count:,} of the {is_known.sum():,} rows are drawn, with the best ones."
    return layers, caption


def _sample(costs: Matrix, most: int) -> Indices:
    """First the rows that no other beats, which the designs are judged against."""
    if len(costs) <= most:
        return np.arange(len(costs))
    order = np.random.default_rng(0).permutation(len(costs))
    is_best = costs[:, 0] == costs.min() if costs.shape[1] == 1 else moocore.is_nondominated(costs)
    return np.sort(order[np.argsort(~is_best[order], kind="stable")[:most]])


def _title(objective: Objective, place: int, lettering: Lettering, longest: int) -> str:
    way = f"aim {objective.aim:g}" if objective.sense == "hit" else objective.sense[:3]
    return f"{lettering(objective.name, f'Objective {place + 1}', longest)} ({way})"


def _draw_one(axes: Axes, layers: dict[str, Matrix], values: Matrix, bars: Matrix) -> None:
    """A line for each design, and under them a strip of the rows."""
    places, rng = np.arange(len(values)), np.random.default_rng(0)
    axes.errorbar(values, places, xerr=bars, fmt="none", ecolor=style.BLUE, lw=0.9, zorder=0.9)
    labels = [f"Design {place + 1}" for place in places]
    for label, points in layers.items():
        if label in (ROWS, OTHER_ROWS):
            x, y = points[:, 0], len(values) + rng.uniform(-0.35, 0.35, len(points))
            labels[len(values) :] = [ROWS]
        else:
            own = slice(1) if label == FIRST else slice(1, None)
            x, y = values[own], places[own].astype(float)
        color, dot, _ = LOOKS[label]
        axes.scatter(x, y, label=label, color=color, **Look(lw=0) | dot)
    style.name_rows(axes, labels)
