"""Figures of one run's population: diversity, exploration against exploitation, and its path."""

import numpy as np
from matplotlib.axes import Axes

from swarmfit.report import style
from swarmfit.report.charts import Chart, stacked
from swarmfit.report.study.figures import ProblemCharts, height_with_legend, optimizer_labels
from swarmfit.report.style import Lettering

KINDS = "diversity", "balance", "trajectory"
LEVELS = 14


def kinds_for(charts: ProblemCharts) -> tuple[str, ...]:
    return KINDS if charts.study.problems[charts.problem]["dim"] > 1 else KINDS[:2]


def dynamics_charts(charts: ProblemCharts, optimizer: str) -> list[Chart]:
    """The diversity of every optimizer, and the other two for this one."""
    made = {"diversity": diversity, "balance": balance, "trajectory": trajectory}
    return [made[kind](charts, optimizer) for kind in kinds_for(charts)]


def diversity(charts: ProblemCharts, _: str) -> Chart:
    study, step = charts.study, "iteration" if charts.study.max_iter else "evals"
    tables = {
        name: study.dynamics(name, charts.problem).table.reset_index() for name in study.optimizers
    }

    def draw(axes: Axes, lettering: Lettering) -> None:
        for place, (name, label) in enumerate(optimizer_labels(study, lettering).items()):
            axes.plot(step, "diversity", data=tables[name], label=label, **style.line_style(place))
        charts.budget_axis(axes)
        axes.set(ylabel="Diversity", ylim=(0, None))

    caption = (
        "In the first run, the mean distance of the population's members from their median, "
        "relative to the bounds."
    )
    numbers = stacked(tables, "optimizer")[["optimizer", "evals", "iteration", "diversity"]]
    title, height = f"{charts.problem}: diversity", height_with_legend(study)
    return Chart(charts.name("diversity"), title, caption, numbers, draw, height)


def balance(charts: ProblemCharts, optimizer: str) -> Chart:
    table = charts.study.dynamics(optimizer, charts.problem).table.reset_index()
    steps = table["iteration" if charts.study.max_iter else "evals"]

    def draw(axes: Axes, lettering: Lettering) -> None:
        for place, side in enumerate(("exploration", "exploitation")):
            label = f"{side.capitalize()}, mean {table[side].mean():.0f}%"
            axes.plot(steps, table[side], label=label, **style.line_style(place))
        charts.budget_axis(axes)
        axes.set(ylabel="Percent", ylim=(-2, 102))

    title = f"{charts.problem}: exploration and exploitation of {optimizer}"
    caption = (
        "In the first run. Exploration is the diversity as a percentage of its maximum, and "
        "exploitation is the remainder."
    )
    numbers = table[["evals", "iteration", "exploration", "exploitation"]]
    return Chart(charts.name("balance"), title, caption, numbers, draw)


def trajectory(charts: ProblemCharts, optimizer: str) -> Chart:
    run = charts.study.dynamics(optimizer, charts.problem)
    values = charts.study.landscape(charts.problem, run.best)

    def draw(axes: Axes, lettering: Lettering) -> None:
        # By rank, so that a steep wall leaves some shades for the valleys.
        ranks = values.stack(future_stack=True).rank(pct=True).to_numpy().reshape(values.shape)
        if np.ptp(values.index) and np.ptp(values.columns) and np.isfinite(ranks).any():
            levels = np.linspace(0, 1, LEVELS + 1)
            axes.contourf(values.columns, values.index, ranks, levels, cmap="Blues_r", alpha=0.55)
        elif np.isnan(ranks).all():
            axes.text(
                0.5, 0.9, "No point of the grid is feasible", ha="center", transform=axes.transAxes
            )
        axes.plot(
            "x1",
            "x2",
            ".",
            data=run.members,
            color=style.INK,
            ms=2.6,
            alpha=0.45,
            label="Members",
            rasterized=True,
        )
        axes.plot(
            "x1", "x2", "-o", data=run.table, color=style.ORANGE, ms=2, lw=0.8, label="Best so far"
        )
        axes.plot(*run.best[:2], "*", color="#F0E442", mec=style.INK, mew=0.5, ms=9, label="End")
        axes.grid(False)
        axes.set(xlabel="x1", ylabel="x2")

    caption = (
        "The first run in the first two coordinates. The landscape is the slice through its best "
        "point: darker is lower, and white is infeasible."
    )
    numbers = stacked(
        {"best": run.table[["x1", "x2"]].reset_index(), "member": run.members}, "point"
    )
    title = f"{charts.problem}: trajectory of {optimizer}"
    return Chart(charts.name("trajectory"), title, caption, numbers, draw, style.HEIGHT + 0.5)
