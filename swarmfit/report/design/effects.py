"""How each outcome moves with each input, around the recommended design."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from swarmfit.compiled.arrays import Vector
from swarmfit.report import style
from swarmfit.report.charts import Chart, stacked
from swarmfit.report.front import WholeTicks
from swarmfit.report.page import Section
from swarmfit.report.style import BLUE, GREY, ORANGE, Lettering, Look
from swarmfit.tables import listed
from swarmfit.workflow.design.problem import DesignProblem
from swarmfit.workflow.design.surroundings import Sweep, sweeps

MOST_OUTCOMES, MOST_PANELS, ACROSS, MOST_CATEGORIES = 6, 12, 4, 8
NAMES = [f"effects_{number}" for number in range(1, MOST_OUTCOMES + 1)]
PANEL_WIDTH, PANEL_HEIGHT, GAP = 1.7, 1.25, 0.14  # Inches, and a share of a panel.
BELOW, BELOW_SLANTED = 0.45, 0.85  # Inches for an x axis.
BEYOND: Look = {"color": GREY, "ls": style.DASHES[3]}
CHOSEN: Look = {"color": ORANGE, "marker": "D", "ms": 5, "mec": "white", "mew": 0.6, "ls": ""}


def section(problem: DesignProblem, design: Vector, level: float) -> Section:
    """Of the outputs that the goals read, or of all if they read none."""
    found, charts = sweeps(problem, design, level), []
    inputs = {name: w.encoding.names for w in problem.witnesses for name in w.source.outputs}
    outputs = [name for name in problem.goals.names if name in inputs] or list(inputs)
    for name, output in zip(NAMES, outputs, strict=False):
        own = [each for each in found if {each.variable.name, *each.followers} & {*inputs[output]}]
        charts += [_chart(name, output, own, level)] if own else []
    text = "One input moves over the range of the rows, and the others stay as recommended."
    if tied := [each.variable.name for each in found if each.followers]:
        text += (
            f" As {listed(tied)} move, the inputs that are tied to them make up for it, so that "
            "the equations under Goals and limits hold. A curve ends where they cannot."
        )
    if len(outputs) > MOST_OUTCOMES:
        text += f" The first {MOST_OUTCOMES} of {len(outputs)} outcomes are drawn."
    return Section("Around the recommended design", [text] if charts else (), charts=charts)


def _chart(name: str, output: str, found: list[Sweep], level: float) -> Chart:
    strongest = sorted(found, key=lambda each: -np.ptp(each.predicted[output].value))
    panels = [each for each in found if each in strongest[:MOST_PANELS]]
    panels.sort(key=lambda each: bool(each.variable.allowed))
    across = math.ceil(len(panels) / (lines := math.ceil(len(panels) / ACROSS)))
    labelled = [place // across for place, each in enumerate(panels) if each.variable.allowed]
    below = BELOW_SLANTED if any(line < lines - 1 for line in labelled) else BELOW
    ends = np.hstack([np.ravel(each.predicted[output]) for each in panels])
    low, high = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
    margin = 0.06 * max(high - low, 1e-4 * abs(high)) or 1.0
    has_band = any(
        (each.predicted[output].low < each.predicted[output].high).any() for each in panels
    )

    def draw(axes: Axes, lettering: Lettering) -> None:
        axes.set_axis_off()
        whole = lines * (PANEL_HEIGHT + below) - below
        step = 1 / (across - GAP)
        for place, sweep in enumerate(panels):
            line, column = divmod(place, across)
            bottom = (lines - 1 - line) * (PANEL_HEIGHT + below) / whole
            box = column * step, bottom, (1 - GAP) * step, PANEL_HEIGHT / whole
            panel = axes.inset_axes(box, ylim=(low - margin, high + margin))
            _draw_panel(panel, sweep, output, lettering)
            panel.set_xlabel(lettering(sweep.variable.name, f"Input {found.index(sweep) + 1}", 24))
            panel.yaxis.set_major_locator(MaxNLocator(4, steps=style.ROUND_STEPS))
            panel.yaxis.set_major_formatter(WholeTicks())
            if column:
                panel.tick_params(axis="y", labelleft=False, length=0)
                panel.spines["left"].set_visible(False)
            else:
                panel.set_ylabel(lettering(output, "Outcome", 22))
        axes.plot([], [], label="Recommended", **CHOSEN)
        axes.plot([], [], label="Near the rows", color=BLUE)
        if not all(each.is_trusted.all() for each in panels):
            axes.plot([], [], label="Beyond them", **BEYOND)

    caption = f"The band is the {level:g}% interval." * has_band
    if not all(each.is_trusted.all() for each in panels):
        caption += " Grey parts are unlike the rows, and there the model may be far off."
    if len(panels) < len(found):
        caption += f" The {len(panels)} strongest of {len(found):,} inputs are drawn."
    if any(len(each.codes) > MOST_CATEGORIES and each.variable.allowed for each in panels):
        caption += " Of many categories, the commonest are drawn."
    numbers = stacked({each.variable.name: _numbers(each, output) for each in found}, "input")
    height = lines * (PANEL_HEIGHT + below) + 0.25 + (BELOW_SLANTED - below) * bool(labelled)
    size = height, max(style.WIDTH, 0.5 + PANEL_WIDTH * across)
    return Chart(name, f"{output} against each input", caption.strip(), numbers, draw, *size)


def _numbers(sweep: Sweep, output: str) -> pd.DataFrame:
    value, low, high = sweep.predicted[output]
    cells = pd.Series(sweep.variable.cells(sweep.codes), dtype=object)
    return pd.DataFrame(
        {"value": cells, "predicted": value, "lower": low, "upper": high}
        | {"near_the_rows": sweep.is_trusted}
    )


def _draw_panel(axes: Axes, sweep: Sweep, output: str, lettering: Lettering) -> None:
    axes.grid(False, axis="x")
    if sweep.variable.allowed:
        _draw_categories(axes, sweep, output, lettering)
        return
    x, (value, low, high), is_trusted = sweep.codes, sweep.predicted[output], sweep.is_trusted
    # The grey goes on to the next trusted point, so that the curve has no gaps.
    is_beyond = np.convolve(~is_trusted, [1, 1, 1])[1:-1] > 0
    dots: Look = {"marker": "o"} if len(x) <= MOST_CATEGORIES else {}
    for is_own, look in (is_beyond, BEYOND), (is_trusted, {"color": BLUE}):
        axes.fill_between(x, low, high, is_own.tolist(), color=look["color"], alpha=0.16, lw=0)
        axes.plot(x, np.where(is_own, value, np.nan), **look, **dots)
    axes.plot(sweep.chosen, value[x == sweep.chosen][0], **CHOSEN)
    bins = 4 if 0.1 <= np.abs(x).max() < 1000 else 3  # Long numbers need more room.
    is_whole = bool((x % 1 == 0).all())
    axes.xaxis.set_major_locator(MaxNLocator(bins, steps=style.ROUND_STEPS, integer=is_whole))
    axes.xaxis.set_major_formatter(WholeTicks())


def _draw_categories(axes: Axes, sweep: Sweep, output: str, lettering: Lettering) -> None:
    column, codes = sweep.variable.column, sweep.codes.astype(int)
    ranks = np.where(codes == sweep.chosen, np.inf, np.take(column.shares, codes))
    kept = np.sort(np.argsort(-ranks, kind="stable")[:MOST_CATEGORIES])
    value, low, high = (each[kept] for each in sweep.predicted[output])
    x, colors = np.arange(len(kept)), np.where(sweep.is_trusted[kept], BLUE, GREY).tolist()
    axes.vlines(x, low, high, colors, lw=5, alpha=0.2)
    axes.scatter(x, value, 16, colors, lw=0)
    is_chosen = codes[kept] == sweep.chosen
    axes.plot(x[is_chosen], value[is_chosen], **CHOSEN)
    labels = [
        lettering(column.categories[code] or "(empty)", f"#{code + 1}", 12) for code in codes[kept]
    ]
    style.name_columns(axes, labels, room=style.AXIS_LETTERS // 2)
    axes.set_xlim(-0.5, len(kept) - 0.5)
