"""The model: how it learned, and what it makes of its inputs."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.report import style
from swarmfit.report.charts import Chart, stacked, thinned
from swarmfit.report.page import MOST_COLUMNS, Section
from swarmfit.report.style import Lettering, Look
from swarmfit.report.table import Table, shown
from swarmfit.workflow import Curves, Encoding, FitResult, Importance

NAMES = ["convergence", "training_loss", "importance", "weights"]

MOST_INPUTS, MOST_UNITS = 20, 40


def learning_section(result: FitResult) -> Section:
    curves = result.curves
    times = (
        f"{shown(result.train_seconds, 3)} s to train, "
        f"{shown(1000 * result.predict_seconds, 3)} ms to predict the test rows"
    )
    facts = [*result.description.items(), ("Seed", str(result.seed)), ("Time", times)]
    members = getattr(result.model, "n_members_", 1)
    which = f" This is the first of {members} averaged networks." if members > 1 else ""
    if getattr(result.model, "blend_", None):
        which = " This is the blend's plain network."
        if members > 1:
            which = f" This is the first of the blend's {members} plain networks."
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
            look: Look = style.line_style(place) | {"marker": "o", "markevery": [0], "ms": 4}
            axes.plot(*table.to_numpy().T, drawstyle=drawstyle, label=legend, **look)
        style.count_ticks(axes.xaxis)
        style.log_if_wide(axes, numbers.iloc[:, -1])
        axes.set(xlabel=labels[0], ylabel=lettering(labels[1], "Error", longest=44))

    return Chart(name, title, caption, numbers, draw)


def inputs_section(result: FitResult) -> Section:
    importance, encoding, model = result.importance, result.model.encoding_, result.model.estimator_
    tables = [
        Table(
            "The importance of every input",
            ["Input", importance.measure],
            [[name, (row["mean"], row["deviation"])] for name, row in importance.table.iterrows()],
            "The mean ± the standard deviation over the shuffles.",
            folded=True,
        )
    ]
    is_defined = importance.table["mean"].notna().any()
    charts = [_importance(importance, encoding.names)] if is_defined else []
    matrices, biases = getattr(model, "coefs_", []), getattr(model, "intercepts_", [])
    is_dense = len(matrices) and len(biases) and len(matrices[0]) == len(encoding.feature_names)
    # Most of a blend's first layer is fixed, and says nothing of what it has learned.
    if not is_dense or getattr(model, "blend_", None):
        return Section("Importance", tables=tables, charts=charts)
    tables += _layer_tables(encoding, matrices, biases)
    charts.append(_weights(encoding, matrices[0]))
    return Section("Importance and weights", tables=tables, charts=charts)


def _labels(names: list[str], lettering: Lettering, order: list[str]) -> list[str]:
    return [lettering(name, f"input {order.index(name) + 1}", longest=22) for name in names]


def _importance(importance: Importance, order: list[str]) -> Chart:
    numbers = importance.table.rename_axis("input").reset_index()
    top = numbers[:MOST_INPUTS]
    caption = (
        "How much worse the test score gets when one input is shuffled. "
        "Inputs that move together share their importance."
    )
    if len(top) < len(numbers):
        caption += f" The first {len(top)} of {len(numbers):,} inputs are drawn."

    def draw(axes: Axes, lettering: Lettering) -> None:
        means, deviations = top["mean"].astype(float), top["deviation"].astype(float)
        whiskers = {"ecolor": style.INK, "elinewidth": 0.7}
        axes.barh(top.index, means, 0.66, xerr=deviations, color=style.BLUE, error_kw=whiskers)
        axes.axvline(0, color=style.GREY, lw=0.6)
        style.name_rows(axes, _labels(list(top["input"]), lettering, order))
        axes.spines["left"].set_visible(False)
        axes.set_xlabel(importance.measure)

    return Chart("importance", "Importance", caption, numbers, draw, style.rows_height(len(top)))


def _layer_tables(
    encoding: Encoding, matrices: list[Matrix], biases: list[Vector]
) -> Iterator[Table]:
    sources = encoding.feature_names
    for number, (matrix, bias) in enumerate(zip(matrices, biases, strict=True), start=1):
        word = "Output" if number == len(matrices) else "Unit"
        units = [f"{word} {unit}" for unit in range(1, len(bias) + 1)]
        named = zip(["Bias", *sources], np.vstack([bias, matrix])[:, :MOST_COLUMNS], strict=True)
        yield Table(
            f"Layer {number}: {len(sources):,} × {len(units):,} weights",
            ["From", *units],
            [[name, *row.tolist()] for name, row in named],
            "The scaling is folded in, so these weights work in the table's own units.",
            folded=True,
        )
        sources = units


def _weights(encoding: Encoding, matrix: Matrix) -> Chart:
    # A weight on an input in kilograms is not comparable with one on an input in grams.
    ranges = [
        1.0 if column.categories or place else column.high - column.low
        for column in encoding.columns
        for place in range(len(column.feature_names))
    ]
    reach = (matrix * np.array(ranges)[:, np.newaxis])[:MOST_INPUTS, :MOST_UNITS]
    names, units = encoding.feature_names[:MOST_INPUTS], np.arange(1, reach.shape[1] + 1)
    numbers = pd.DataFrame(reach, pd.Index(names, name="input"), [f"unit {n}" for n in units])
    caption = "Each weight times its input's range: how far that input can move the unit."
    if reach.shape != matrix.shape:
        caption += " The first {} × {} of {:,} × {:,} are drawn.".format(
            *reach.shape, *matrix.shape
        )

    def draw(axes: Axes, lettering: Lettering) -> None:
        end = abs(reach).max() or 1.0
        mesh = style.draw_cells(axes, reach, "RdBu_r", (-end, end), first_column=1)
        style.name_rows(axes, _labels(names, lettering, names))
        style.count_ticks(axes.xaxis)
        axes.set_xlabel("Unit of the first layer")
        bar = axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
        bar.ax.spines[:].set_visible(False)

    title, height = "Weights of the first layer", style.rows_height(len(names))
    return Chart("weights", title, caption, numbers.reset_index(), draw, height)
