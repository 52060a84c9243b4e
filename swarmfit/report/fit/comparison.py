"""The contenders of a comparison, side by side."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swarmfit.metrics import METRIC_TITLES
from swarmfit.report.charts import Chart
from swarmfit.report.fit.model import convergence, training_loss
from swarmfit.report.fit.regression import numbered, numbered_names
from swarmfit.report.fit.scores import ACTUAL, by_sample, metric_table
from swarmfit.report.page import Section
from swarmfit.report.style import INK, Lettering, Look, line_style, name_rows, rows_height
from swarmfit.report.table import Table
from swarmfit.tables import counted
from swarmfit.workflow import Contender, FitResult, ModelComparison

NAMES = [
    "comparison",
    "comparison_convergence",
    "comparison_loss",
    *numbered_names(("comparison_by_sample",)),
]


def section(result: FitResult, comparison: ModelComparison) -> Section:
    contenders, metric = comparison.contenders, METRIC_TITLES[comparison.metric]
    seeds = counted(len(comparison.seeds), "seed")
    spreads = metric_table(
        f"Test metrics over {seeds}",
        "Model",
        [(each.name, each.spread) for each in contenders],
        "The mean ± the standard deviation. Every model had the same splits.",
    )
    differences = Table(
        f"{metric}, pair by pair",
        ["Models", "Difference", "Margin", "Clear"],
        [
            [f"{d.first} − {d.second}", d.mean, d.margin, "yes" if d.is_clear else "no"]
            for d in comparison.differences
        ],
        "The mean over the seeds. A difference within its margin may come by chance, from the "
        "seeds, the rows or the number of pairs.",
    )
    times = [[each.name, each.train_seconds] for each in contenders]
    return Section(
        "Comparison",
        [comparison.verdict],
        tables=[spreads, differences, Table("Time of one fit", ["Model", "Seconds"], times)],
        charts=list(_charts(result, comparison)),
    )


def _charts(result: FitResult, comparison: ModelComparison) -> Iterator[Chart]:
    # Contenders that a chart omits come last, so each keeps its colour in every chart.
    learners = [each for each in comparison.contenders if each.kind != "linear"]
    yield _runs(comparison, comparison.contenders)
    remark = " This is the first seed."
    for target, suffix in numbered(result.targets) if result.task == "regression" else ():
        series = {each.name: each.predicted[target] for each in learners}
        yield by_sample(
            f"comparison_by_sample{suffix}",
            "Each model's predictions" + (f" of {target}" if suffix else ""),
            f"On the test rows.{remark}",
            {ACTUAL: result.parts["test"].actual[target]} | series,
            ("{}", target),
        )
    # Another model's errors are on another scale.
    curves = {each.name: each.curves[0] for each in learners if each.kind != "model"}
    if len(curves) > 1:
        yield from convergence("comparison_convergence", remark, curves)
        losses = {name: each.loss for name, each in curves.items()}
        error_name = next(iter(curves.values())).error_name
        yield from training_loss("comparison_loss", remark, losses, error_name)


def _runs(comparison: ModelComparison, contenders: list[Contender]) -> Chart:
    key = comparison.metric
    rows = [
        (each.name, seed, run[key])
        for each in contenders
        for seed, run in zip(comparison.seeds, each.runs, strict=False)
    ]
    numbers = pd.DataFrame(rows, columns=["model", "seed", key])

    def draw(axes: Axes, lettering: Lettering) -> None:
        for place, each in enumerate(contenders):
            values = np.array([run[key] for run in each.runs], float)
            # Fanned out, so that equal scores do not hide one another.
            heights = place + np.linspace(-0.16, 0.16, len(values) + 2)[1:-1]
            axes.plot(values, heights, "o", color=line_style(place)["color"], ms=4, alpha=0.6)
            if (spread := each.spread[key]).mean is not None:
                look: Look = {"color": INK, "lw": 0.8, "marker": "|", "ms": 11, "mew": 1.3}
                axes.errorbar(spread.mean, place, xerr=spread.deviation, **look)
        name_rows(axes, [lettering(e.name, f"Model {n}", 20) for n, e in enumerate(contenders, 1)])
        axes.set_xlabel(f"{METRIC_TITLES[key]} on the test rows")

    caption = "A dot is one seed. The black marks are the mean and the standard deviation."
    title = f"{METRIC_TITLES[key]} of each run"
    return Chart("comparison", title, caption, numbers, draw, rows_height(len(contenders)))
