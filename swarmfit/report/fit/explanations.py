"""What a model has learned, and how it agrees with the data: the sections that explain a fit."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.report import style
from swarmfit.report.charts import Chart, stacked
from swarmfit.report.fit import attributions
from swarmfit.report.fit.attributions import (
    colour_bar,
    first_of,
    input_label,
    output_label,
)
from swarmfit.report.fit.model import MOST_INPUTS
from swarmfit.report.fit.regression import MOST_TARGETS, numbered, numbered_names
from swarmfit.report.page import Section
from swarmfit.report.style import GREY, INK, PALE, Lettering, Look
from swarmfit.report.table import Table
from swarmfit.workflow.fit.explanations import Dependence, Explanations, Taylor, Variable

NAMES = ["taylor", "correlations", *numbered_names(("partial_dependence", *attributions.STEMS))]

PANEL_WIDTH, PANEL_HEIGHT, PANEL_GAP = 1.75, 1.9, 0.18  # Inches, and a share of a panel.
FEW_TARGETS, FEW_PANELS = 2, 2  # More targets get fewer panels each, as panels take time to draw.
FEW_VALUES = 12  # With this few values each gets a dot, as nothing is known between them.
FEW_VARIABLES, MOST_NUMBERED = 7, 11  # In a larger matrix, a cell has no room for its number.
LONGEST_VARIABLE = 18
SLANT: Look = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
MARKERS = "os^Dv<>PX"
RAYS = 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99
FARTHEST = 2.5  # In actual deviations. One wild model would squeeze all the others into a corner.


def sections(found: Explanations) -> list[Section]:
    """Those that have nothing to show are empty, and a page leaves them out."""
    taylor = dict(list(found.taylor.items())[:MOST_TARGETS])
    return [
        Section("Partial dependence", charts=list(_dependence_charts(found))),
        attributions.section(found),
        Section(
            "Correlations",
            tables=[_taylor_table(found)],
            charts=[*_correlations(found), *([_taylor(found, taylor)] if taylor else [])],
        ),
    ]


def _dependence_charts(found: Explanations) -> Iterator[Chart]:
    """Classes share a chart, and each target has its own."""
    if not found.dependence:
        return
    if found.measure != "prediction":
        yield _dependence(found, found.outputs[: len(style.PALETTE)], "")
        return
    for target, suffix in numbered(found.outputs):
        yield _dependence(found, [target], suffix)


def _dependence(found: Explanations, outputs: list[str], suffix: str) -> Chart:
    panels = found.dependence[: FEW_PANELS if len(found.targets) > FEW_TARGETS else None]
    has_categories = any(panel.column.categories for panel in panels)
    tables = {
        panel.column.name: panel.means[outputs].add_prefix("mean ").reset_index(names="value")
        for panel in found.dependence
    }
    caption = (
        "The model's average prediction when one input is set to each value, and the others stay "
        "as they are in the training rows."
    )
    if len(panels) < len(found.inputs):
        caption += f" The {len(panels)} most important of {len(found.inputs):,} inputs are drawn."
    if any(len(panel.deciles) for panel in panels):
        caption += " The marks on an axis are deciles: where they are far apart, rows are few."
    if has_categories:
        caption += " A category has its number of rows in brackets."
    if any(len(panel.means) < len(panel.column.categories) for panel in panels):
        caption += " Only the commonest categories are drawn."
    drawn = len(numbered(found.outputs) if suffix else outputs)
    if drawn < found.output_count:
        caption += f" {first_of(found, drawn)}"

    def draw(axes: Axes, lettering: Lettering) -> None:
        # The panels lie on one y axis, which makes them comparable and halves the time to draw.
        limits = _limits(np.vstack([panel.means[outputs] for panel in panels]))
        axes.set(ylim=limits, ylabel=output_label(found, outputs, lettering, longest=18))
        axes.xaxis.set_visible(False)
        axes.spines["bottom"].set_visible(False)
        step = 1 / (len(panels) - PANEL_GAP)
        for place, panel in enumerate(panels):
            inset = axes.inset_axes((place * step, 0, (1 - PANEL_GAP) * step, 1), ylim=limits)
            _draw_panel(inset, panel, outputs, lettering)
            longest = 22 if len(panels) > 1 else 28
            inset.set_xlabel(input_label(found, panel.column.name, lettering, longest))
        for place, output in enumerate(outputs) if len(outputs) > 1 else ():
            label = lettering(output, f"#{place + 1}", longest=14)
            marker = MARKERS[place] * has_categories
            axes.plot([], [], label=label, marker=marker, ms=4, **style.line_style(place))

    title = f"Partial dependence of {outputs[0]}" if suffix else "Partial dependence"
    height = PANEL_HEIGHT + 0.5 * has_categories
    height += 0.07 * len(outputs) * (len(outputs) > 1)  # For the legend.
    width = max(style.WIDTH, PANEL_WIDTH * len(panels))
    numbers = stacked(tables, "input")
    return Chart(f"partial_dependence{suffix}", title, caption, numbers, draw, height, width)


def _limits(values: Matrix) -> tuple[float, float]:
    """With room below for the deciles. Rounding is not blown up into a curve."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    span = max(high - low, 1e-4 * max(abs(low), abs(high))) or 1.0
    return low - 0.1 * span, high + 0.05 * span


def _draw_panel(axes: Axes, panel: Dependence, outputs: list[str], lettering: Lettering) -> None:
    axes.patch.set_visible(False)
    axes.spines["left"].set_visible(False)
    axes.yaxis.set_visible(False)
    axes.yaxis.set_ticks([])  # Hidden ticks would still be made, and measured.
    axes.grid(False)
    is_category, count = bool(panel.column.categories), len(panel.means)
    x = np.arange(count) if is_category else panel.means.index.to_numpy()
    for place, output in enumerate(outputs):
        look: Look = style.line_style(place) | {"marker": "o" if count <= FEW_VALUES else ""}
        if is_category:
            look |= {"ls": "", "marker": MARKERS[place], "ms": 4.5}
        axes.plot(x, panel.means[output].to_numpy(), **look)
    if is_category:
        labels = [
            f"{lettering(label, f'#{place + 1}', longest=12)} ({rows:,})"
            for place, (label, rows) in enumerate(zip(panel.means.index, panel.counts, strict=True))
        ]
        is_crowded = count * max(map(style.width, labels)) > style.AXIS_LETTERS / 2
        axes.set_xticks(x, labels, **(SLANT if is_crowded else {}))
        axes.set_xlim(-0.5, count - 0.5)
        return
    rug: Look = {"marker": "|", "ls": "", "color": INK, "ms": 5, "mew": 0.6}
    axes.plot(panel.deciles, [0.025] * 9, transform=axes.get_xaxis_transform(), **rug)
    bins = 4 if 0.1 <= np.abs(x).max() < 10_000 else 3  # Long numbers need more room.
    locator = MaxNLocator(bins, steps=style.ROUND_STEPS, integer=panel.column.is_whole)
    axes.xaxis.set_major_locator(locator)


def _correlations(found: Explanations) -> list[Chart]:
    """A chart, unless no input varies."""
    matrix, inputs = found.correlations.matrix, found.correlations.inputs
    if not inputs:
        return []
    variables = inputs + found.correlations.outputs
    ends = list(range(len(inputs), len(variables)))[:MOST_TARGETS]
    kept = [*range(min(len(inputs), MOST_INPUTS - len(ends))), *ends]
    rows, columns = (kept[1:], kept[:-1]) if len(kept) > 2 else (kept, kept)
    cells = matrix[np.ix_(rows, columns)]
    cells[np.triu_indices(len(cells), 1)] = np.nan  # That half would repeat the other.
    caption = f"Pearson's r in {found.correlations.rows:,} training rows."
    if len(kept) - len(ends) < len(inputs):
        caption += " Only the most important inputs are drawn."
    if len(ends) < found.output_count:
        caption += f" {first_of(found, len(ends))}"
    if any(variables[place][1] for place in kept):
        caption += " A category or a class counts as 1 in its rows, and as 0 in the others."

    def draw(axes: Axes, lettering: Lettering) -> None:
        labels = {place: _variable_label(found, variables, place, lettering) for place in kept}
        mesh = style.draw_cells(axes, cells, "RdBu_r", (-1, 1))
        look: Look = {"ha": "center", "va": "center", "in_layout": False}
        look["size"] = 6.5 if len(kept) <= FEW_VARIABLES else 5 if len(kept) < 10 else 4.4
        for (row, column), r in np.ndenumerate(cells) if len(kept) <= MOST_NUMBERED else ():
            if not np.isnan(r):
                text = f"{r:z.2f}".replace("-", "−")
                axes.text(column, row, text, color="white" if abs(r) > 0.6 else INK, **look)
        style.name_rows(axes, [labels[place] for place in rows])
        style.name_columns(axes, [labels[place] for place in columns])
        axes.tick_params(labelsize=7 if len(kept) <= FEW_VARIABLES else 6)
        colour_bar(axes, mesh, "", {-1: "−1", 0: "0", 1: "1"})

    names = ["=".join(filter(None, variable)) for variable in variables]
    numbers = pd.DataFrame(matrix, names, names)
    numbers = numbers.reset_index(names="variable", allow_duplicates=True)
    height = style.HEIGHT if len(kept) <= FEW_VARIABLES else 3.2
    return [Chart("correlations", "Correlation matrix", caption, numbers, draw, height)]


def _variable_label(
    found: Explanations, variables: list[Variable], place: int, lettering: Lettering
) -> str:
    name, category = variables[place]
    end = "" if category is None else "=" + lettering(category, f"#{place + 1}", longest=10)
    room = LONGEST_VARIABLE - style.width(end)
    if name not in found.targets:
        return input_label(found, name, lettering, room) + end
    number = f" {found.targets.index(name) + 1}" * (len(found.targets) > 1)
    return lettering(name, f"target{number}", room) + end


def _taylor_table(found: Explanations) -> Table:
    rows = []
    for target, taylor in found.taylor.items():
        lines = [("Actual", taylor.deviation, "", ""), *taylor.models.itertuples(name=None)]
        rows += [[name, *[target] * (len(found.targets) > 1), *rest] for name, *rest in lines]
    header = ["Model", *["Target"] * (len(found.targets) > 1)]
    header += ["Standard deviation", "Correlation", "Centred RMSE"]
    return Table("The numbers of the Taylor diagram", header, rows, folded=True)


def _taylor(found: Explanations, by_target: dict[str, Taylor]) -> Chart:
    """Several targets share one diagram, each in units of its own deviation."""
    is_shared = len(found.targets) > 1
    tables = {
        target: each.models.reset_index(names="model").assign(actual_deviation=each.deviation)
        for target, each in by_target.items()
    }
    numbers = stacked(tables, "target")
    reference = 1.0 if is_shared else numbers["actual_deviation"].iloc[0]
    lengths = reference * numbers["deviation"] / numbers["actual_deviation"]
    cosines = numbers["correlation"].fillna(0)
    points = numbers.assign(x=lengths * cosines, y=lengths * np.sqrt(1 - cosines**2))
    points = points[is_near := lengths <= FARTHEST * reference]
    radius = 1.15 * max([reference, *lengths[is_near]])
    is_half = bool((points["x"] < -0.02 * radius).any())
    models = list(dict.fromkeys(points["model"]))

    caption = (
        "The test rows. The nearer a model is to the star, the better: that distance is its RMSE "
        "without its bias, which the dashed arcs measure."
    )
    if (lengths == 0).any():
        caption += " A constant prediction lies at the origin."
    if is_shared:
        key = ", ".join(f"{found.targets.index(name) + 1} is {name}" for name in by_target)
        caption += f" Each target is divided by its own standard deviation; {key}."
    if not is_near.all():
        caption += f" Off the scale: {', '.join(dict.fromkeys(numbers['model'][~is_near]))}."

    def draw(axes: Axes, lettering: Lettering) -> None:
        _draw_dial(axes, reference, radius, is_half)
        look: Look = {"ls": "", "clip_on": False, "zorder": 3, "in_layout": False}
        axes.plot(reference, 0, marker="*", ms=9, color=INK, label="Actual", **look)
        for place, model in enumerate(models):
            own = points[points["model"] == model]
            color, label = style.line_style(place)["color"], lettering(model, f"Model {place + 1}")
            # Hollow, as good models lie on top of each other.
            mark: Look = {"marker": MARKERS[place % len(MARKERS)], "ms": 5, "mew": 0.9}
            axes.plot(own["x"], own["y"], color=color, mfc="none", label=label, **mark, **look)
            for point in own[own["deviation"] > 0].itertuples() if is_shared else ():
                number = str(found.targets.index(point.target) + 1)
                beside: Look = {"textcoords": "offset points", "size": 5.5, "color": color}
                axes.annotate(number, (point.x, point.y), (3, 2), in_layout=False, **beside)
        label = "Standard deviation, relative to the actual one"
        if not is_shared:
            label = f"Standard deviation of {lettering(found.targets[0], 'target', longest=22)}"
        axes.set_xlabel(label)

    height = (2.2 if is_half else 3.1) + 0.05 * len(models)
    return Chart("taylor", "Taylor diagram", caption, numbers, draw, height)


def _arc(radius: float, angles: Vector, centre: float = 0.0) -> Matrix:
    return np.column_stack([centre + radius * np.cos(angles), radius * np.sin(angles)])


def _draw_dial(axes: Axes, reference: float, radius: float, is_half: bool) -> None:
    """On plain axes, which take far less time than polar ones. Negative correlations go left."""
    steps = np.asarray(MaxNLocator(5, steps=style.ROUND_STEPS).tick_values(0, radius))
    steps = steps[steps < 0.97 * radius]
    left, angles = -radius * is_half, np.linspace(0, np.pi if is_half else np.pi / 2, 46)
    rays = [0, *RAYS] if not is_half else [0, *(s * r for r in (0.4, 0.8, 0.95) for s in (1, -1))]
    ends = _arc(radius, np.arccos(rays))
    centred: Look = {"ha": "center", "va": "center"}

    def add(lines: Sequence[Matrix], **look: Any) -> None:
        axes.add_collection(LineCollection(lines, zorder=1, **look), autolim=False)

    grid = [_arc(step, angles) for step in steps[1:]] + [np.array([(0, 0), end]) for end in ends]
    add(grid, color=PALE, lw=0.3)
    add([_arc(reference, angles), _arc(radius, angles)], color=GREY, lw=0.6, clip_on=False)

    def write_outside(text: str, angle: float, gap: tuple[float, float], **look: Any) -> None:
        way = np.array([np.cos(angle), np.sin(angle)])
        look |= {"textcoords": "offset points", "annotation_clip": False}
        axes.annotate(text, tuple(radius * way), tuple(way * gap), **centred, **look)

    for ray in rays:
        write_outside(
            f"{ray:g}".replace("-", "−"), np.arccos(ray), (15 if is_half else 11, 7), size=6.5
        )
    turn = np.pi / 2 if is_half else np.pi / 4
    write_outside("Correlation", turn, (20, 20), rotation=np.degrees(turn) - 90)

    errors = []
    for step in steps[1:]:
        arc = _arc(step, np.linspace(0, np.pi, 91), reference)
        errors.append(arc[(np.hypot(*arc.T) <= radius) & (arc[:, 0] >= left)])
        x, y = _arc(step, np.array([0.72 * np.pi]), reference)[0]
        if x > left + 0.05 * radius and np.hypot(x, y) < 0.95 * radius:
            box = {"fc": "white", "ec": "none", "pad": 0.6}
            axes.text(x, y, f"{step:g}", color=GREY, bbox=box, zorder=2, size=5.5, **centred)
    add(errors, color=GREY, lw=0.5, ls=(0, (4, 3)))

    axes.grid(False)
    axes.set(xlim=(left, radius), ylim=(0, radius), xticks=steps, yticks=[], aspect="equal")
    axes.spines["left"].set_visible(not is_half)
    axes.apply_aspect()  # Now, so that the margins are measured around the final shape.
