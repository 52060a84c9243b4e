"""SHAP values: a summary of each output, and how they depend on the leading inputs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from swarmfit.compiled.arrays import Vector
from swarmfit.report import style
from swarmfit.report.charts import Chart, stacked
from swarmfit.report.fit.model import MOST_INPUTS
from swarmfit.report.fit.regression import numbered
from swarmfit.report.page import Section
from swarmfit.report.style import BLUE, GREY, ORANGE, PALE, Lettering, Look
from swarmfit.report.table import Table, shown
from swarmfit.workflow.fit.explanations import Explanations, ShapValues

DEPENDENCE_STEMS = tuple(f"shap_dependence_{letter}" for letter in "abcd")
STEMS = ("shap_summary", *DEPENDENCE_STEMS)

SHADES = LinearSegmentedColormap.from_list("low to high", [BLUE, "#9C6BB0", ORANGE])
DOT: Look = {"s": 7, "lw": 0}
SWARM_BINS, SWARM_REACH, SWARM_STEP = 60, 0.38, 0.1
MOST_CATEGORIES = 12


def first_of(found: Explanations, drawn: int) -> str:
    kind = "targets" if found.measure == "prediction" else "classes"
    return f"The first {drawn} of {found.output_count:,} {kind} are drawn."


def input_label(found: Explanations, name: str, lettering: Lettering, longest: int = 28) -> str:
    stand_in = f"input {found.inputs.index(name) + 1}" if name in found.inputs else name
    return lettering(name, stand_in, longest)


def output_label(
    found: Explanations, outputs: list[str], lettering: Lettering, longest: int = 28
) -> str:
    if found.measure == "prediction":
        return f"Predicted {lettering(outputs[0], 'target', longest)}"
    is_chance = found.measure == "probability"
    if len(outputs) > 1:
        return "Probability" if is_chance else "Share of predictions"
    label = lettering(outputs[0], "the class", min(longest, 14))
    return f"Probability of {label}" if is_chance else f"Share predicted {label}"


def colour_bar(axes: Axes, shades: ScalarMappable, label: str, ticks: dict[float, str]) -> None:
    bar = axes.figure.colorbar(shades, cax=axes.inset_axes((1.03, 0, 0.03, 1)), label=label)
    bar.ax.spines[:].set_visible(False)
    if ticks:
        bar.set_ticks(list(ticks), labels=list(ticks.values()))
    else:
        bar.set_ticks(MaxNLocator(5, steps=style.ROUND_STEPS))


def section(found: Explanations) -> Section:
    if (shap := found.shap) is None:
        return Section("SHAP values")
    drawn = numbered(found.outputs)
    what = {"prediction": "prediction", "probability": "probability", "share": "answer, 0 or 1,"}
    which = "all" if shap.is_exact else f"{shap.coalitions:,} sampled"
    text = (
        f"A SHAP value is how far one input moves one row's {what[found.measure]} from the base "
        f"value, and a row's values add up to the whole difference. These are of "
        f"{len(shap.inputs):,} training rows, by Kernel SHAP with {which} coalitions of inputs. "
        f"The base value is the mean over {shap.background_rows} background rows"
    )
    text += f": {shown(shap.base.iloc[0])}." if len(shap.base) == 1 else "."
    notes = [first_of(found, len(drawn))] if len(drawn) < found.output_count else []
    sizes = pd.DataFrame({output: values.abs().mean() for output, values in shap.values.items()})
    sizes = sizes.iloc[np.argsort(-sizes.sum(axis=1).to_numpy(), kind="stable")]
    rows = list(sizes.itertuples(name=None))
    table = Table("Mean absolute SHAP values", ["Input", *sizes], rows, folded=True)
    charts = [chart for output, suffix in drawn for chart in _charts(found, shap, output, suffix)]
    return Section("SHAP values", [text], notes=notes, tables=[table], charts=charts)


def _charts(found: Explanations, shap: ShapValues, output: str, suffix: str) -> Iterator[Chart]:
    order = list(shap.values[output].abs().mean().sort_values(ascending=False, kind="stable").index)
    yield _summary(found, shap, output, order, suffix)
    stems = DEPENDENCE_STEMS[:2] if suffix else DEPENDENCE_STEMS
    varying = (name for name in order if name in shap.inputs and shap.inputs[name].nunique() > 1)
    for stem, name in zip(stems, varying, strict=False):
        yield _dependence(found, shap, output, name, stem + suffix)


def _value_label(found: Explanations, output: str, lettering: Lettering) -> str:
    label = output_label(found, [output], lettering, longest=16)
    return f"SHAP value ({label[0].lower()}{label[1:]})"


def _is_category(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype)


def _shade_range(cells: pd.Series) -> tuple[float, float]:
    """Without the tails, or a few far rows would leave all the others one colour."""
    low, high = cells.quantile([0.05, 0.95])
    return (low, high) if low < high else (cells.min(), cells.max())


def _swarm(values: Vector, span: float) -> Vector:
    """Offsets that pile dots of nearly one value to either side of their line."""
    bins = pd.Series(np.round(SWARM_BINS * values / (span or 1.0)))
    places = bins.groupby(bins).cumcount().to_numpy()
    layers = (places + 1) // 2 * np.where(places % 2, 1, -1)
    return layers * min(SWARM_STEP, SWARM_REACH / np.abs(layers).max(initial=1))


def _summary(
    found: Explanations, shap: ShapValues, output: str, order: list[str], suffix: str
) -> Chart:
    values, names = shap.values[output], order[: MOST_INPUTS // 2 if suffix else MOST_INPUTS]
    cells = shap.inputs.reindex(columns=names)
    tables = {
        name: pd.DataFrame({"value": cells[name].astype(object), "shap": values[name]})
        for name in names
    }
    numbers = stacked({name: it.reset_index(names="row") for name, it in tables.items()}, "input")
    shades = np.full(cells.shape, np.nan)
    for place, (_, column) in enumerate(cells.items()):
        if not _is_category(column) and column.nunique() > 1:
            shades[:, place] = np.interp(column, _shade_range(column), (0, 1))
    caption = (
        "A dot is a row, coloured by its value of the input. Right of the line, the input raises "
        "the model's answer."
    )
    if np.isnan(shades).any():
        caption += " Categories and empty cells are grey."
    if len(names) < len(order):
        caption += f" The first {len(names)} of {len(found.inputs):,} inputs are drawn."

    def draw(axes: Axes, lettering: Lettering) -> None:
        x = values[names].to_numpy()
        y = np.column_stack([row + _swarm(each, np.ptp(x)) for row, each in enumerate(x.T)])
        is_grey = np.isnan(shades)
        look: Look = DOT | {"s": 4}
        axes.axvline(0, color=GREY, lw=0.6, zorder=0.9)
        axes.scatter(x[is_grey], y[is_grey], color=GREY, **look)
        if not is_grey.all():
            look |= {"c": shades[~is_grey], "cmap": SHADES, "clim": (0, 1)}
            dots = axes.scatter(x[~is_grey], y[~is_grey], **look)
            colour_bar(axes, dots, "", {0: "Low", 1: "High"})
        style.name_rows(axes, [input_label(found, name, lettering, 18) for name in names])
        axes.spines["left"].set_visible(False)
        axes.set_xlabel(_value_label(found, output, lettering))

    title = f"SHAP summary of {output}" if suffix else "SHAP summary"
    height = 0.6 + min(0.5 * len(names), max(2.1, 0.19 * len(names)))
    return Chart(f"shap_summary{suffix}", title, caption, numbers, draw, height)


def _dependence(found: Explanations, shap: ShapValues, output: str, name: str, stem: str) -> Chart:
    cells, values = shap.inputs[name], shap.values[output][name]
    numbers = pd.DataFrame({"value": cells, "shap": values})
    caption = "A dot is a row. Spread at one value shows that other inputs change the effect."
    if (partner := shap.partners[output].get(name)) is not None:
        numbers[f"value of {partner}"] = shap.inputs[partner]
        caption += f" The colour shows {partner}, which seems to interact with it most."
    categories: list[str] = []
    x = cells
    if _is_category(cells):
        categories = _commonest(cells, MOST_CATEGORIES)
        places = pd.Series(pd.Index(categories).get_indexer(cells), cells.index)
        offsets = values.groupby(places).transform(lambda own: _swarm(own, np.ptp(values)))
        x = places.where(places >= 0) + offsets
        caption += " Only the commonest categories are drawn." * bool(x.isna().any())
    elif cells.isna().any():
        caption += " The marks on the left are rows whose cell is empty."

    def draw(axes: Axes, lettering: Lettering) -> None:
        axes.axhline(0, color=GREY, lw=0.6, zorder=0.9)
        if partner is None:
            axes.scatter(x, values, color=BLUE, **DOT)
        else:
            label = input_label(found, partner, lettering)
            _draw_by_partner(axes, x, values, shap.inputs[partner], label, lettering)
        if categories:
            labels = [lettering(each, f"#{n}", 14) for n, each in enumerate(categories, start=1)]
            style.name_columns(axes, labels)
            axes.set_xlim(-0.6, len(labels) - 0.4)
            axes.grid(False, axis="x")
        elif len(empty := values[cells.isna()]):
            look: Look = {"color": GREY, "ms": 6, "mew": 0.6}
            axes.plot(
                [0.015] * len(empty), empty, "_", transform=axes.get_yaxis_transform(), **look
            )
        axes.set_xlabel(input_label(found, name, lettering))
        axes.set_ylabel(_value_label(found, output, lettering))

    title = f"SHAP dependence on {name}" + f", for {output}" * (len(found.outputs) > 1)
    return Chart(stem, title, caption, numbers.reset_index(names="row"), draw)


def _commonest(cells: pd.Series, most: int) -> list[str]:
    counts = cells.value_counts(sort=False)
    return list(counts[counts > 0].nlargest(most).sort_index().index)


def _draw_by_partner(
    axes: Axes, x: pd.Series, y: pd.Series, partner: pd.Series, label: str, lettering: Lettering
) -> None:
    if _is_category(partner):
        categories = _commonest(partner, 4)
        is_coloured = partner.isin(categories)
        for place, category in enumerate(categories):
            own = partner == category
            legend = f"{style.shortened(label, 12)}={lettering(category, f'#{place + 1}', 10)}"
            axes.scatter(x[own], y[own], color=style.PALETTE[place], label=legend, **DOT)
    else:
        is_coloured = partner.notna()
        look: Look = DOT | {
            "cmap": SHADES,
            "clim": _shade_range(partner),
            "c": partner[is_coloured],
        }
        colour_bar(axes, axes.scatter(x[is_coloured], y[is_coloured], **look), label, {})
    axes.scatter(x[~is_coloured], y[~is_coloured], color=PALE, zorder=0.95, **DOT)
