"""The model, and how its error fell in the swarm's search and in training."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from swarmfit.compiled.arrays import Vector
from swarmfit.report.axes import count_ticks, log_if_wide
from swarmfit.report.charts import Chart
from swarmfit.report.lettering import Lettering
from swarmfit.report.page import Section
from swarmfit.report.series import stacked, thinned
from swarmfit.report.style import Look, line_style
from swarmfit.report.table import shown
from swarmfit.workflow import Curves, FitResult

NAMES = ["convergence", "training_loss"]


def section(result: FitResult) -> Section:
    curves = result.curves
    times = (
        f"{shown(result.train_seconds, 3)} s to train, "
        f"{shown(1000 * result.predict_seconds, 3)} ms to predict the test rows"
    )
    facts = [*result.description.items(), ("Seed", str(result.seed)), ("Time", times)]
    members = getattr(result.model, "n_members_", 1)
    which = f" This is the first of {members} averaged networks." if members > 1 else ""
    losses = {"Training": curves.loss, "Validation": curves.validation_loss}
    charts = [
        *convergence("convergence", which, {result.name: curves}),
        *training_loss("training_loss", which, losses, curves.error_name),
    ]
    return Section("Model", facts=facts, charts=charts)


def convergence(name: str, remark: str, searches: Mapping[str, Curves]) -> list[Chart]:
    """A chart, unless no swarm ran."""
    lines = {
        key: pd.DataFrame({"evaluations": curves.evaluations, "best": curves.best})
        for key, curves in searches.items()
        if len(curves.best)
    }
    if not lines:
        return []
    caption = f"The lowest error that the swarm had found.{remark}"
    labels = "Evaluations", searches[next(iter(lines))].error_name
    return [_falling(name, "Convergence of the swarm", caption, lines, labels, "steps-post")]


def training_loss(
    name: str, remark: str, losses: Mapping[str, Vector], error_name: str
) -> list[Chart]:
    """A chart, unless nothing was trained by epochs."""
    lines = {
        key: pd.DataFrame({"epoch": range(len(loss)), "loss": loss})
        for key, loss in losses.items()
        if len(loss)
    }
    caption = f"The dot marks the weights that training started from.{remark}"
    labels = "Epoch", error_name
    return [_falling(name, "Training loss", caption, lines, labels, "default")] if lines else []


def _falling(
    name: str,
    title: str,
    caption: str,
    lines: dict[str, pd.DataFrame],
    labels: tuple[str, str],
    drawstyle: str,
) -> Chart:
    lines = {key: thinned(table) for key, table in lines.items()}
    numbers = stacked(lines, "line")

    def draw(axes: Axes, lettering: Lettering) -> None:
        for place, (key, table) in enumerate(lines.items()):
            legend = lettering(key, f"Model {place + 1}") if len(lines) > 1 else None
            look: Look = line_style(place) | {"marker": "o", "markevery": [0], "ms": 4}
            axes.plot(*table.to_numpy().T, drawstyle=drawstyle, label=legend, **look)
        count_ticks(axes.xaxis)
        log_if_wide(axes, numbers.iloc[:, -1])
        axes.set(xlabel=labels[0], ylabel=lettering(labels[1], "Error", longest=44))

    return Chart(name, title, caption, numbers, draw)
