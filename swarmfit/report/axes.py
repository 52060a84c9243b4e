"""A chart's axes, ticks, legend and margins."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from swarmfit.compiled.arrays import Matrix
from swarmfit.report.lettering import width
from swarmfit.report.style import HEIGHT, Look

MARGIN = 0.06  # Inches.
LEGEND_LETTERS, KEY_LETTERS = 62, 7  # The room in a line of the legend, and what a key takes.
AXIS_LETTERS, MOST_SLANTED = 42, 8
LEAST_LOG_RANGE = 10  # Over less, a log axis has hardly any ticks.
ROUND_STEPS = (1, 2, 5, 10)


def new_axes(figure: Figure) -> Axes:
    axes = figure.add_axes((0.17, 0.15, 0.8, 0.75))
    for axis in (axes.xaxis, axes.yaxis):
        # Ticks that do not follow the axis's length stay as `fill_figure` measured them.
        axis.set_major_locator(MaxNLocator(6, steps=ROUND_STEPS))
    return axes


def count_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=ROUND_STEPS, integer=True, min_n_ticks=1))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Name the positions 0, 1, 2... from the top down."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")


def name_columns(axes: Axes, labels: Sequence[str]) -> None:
    is_crowded = len(labels) * (max(map(width, labels)) + 1) > AXIS_LETTERS
    slant: Look = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    if len(labels) > MOST_SLANTED:
        slant = {"rotation": 90}
    axes.set_xticks(range(len(labels)), labels, **(slant if is_crowded else {}))
    axes.tick_params(axis="x", length=0)


def rows_height(count: int) -> float:
    """The height of a chart with this many named rows."""
    return max(HEIGHT, 0.6 + 0.135 * count)


def draw_cells(
    axes: Axes, values: Matrix, colors: str, limits: tuple[float, float], first_column: int = 0
) -> QuadMesh:
    """A matrix as coloured cells, centred on whole numbers."""
    rows, columns = (np.arange(count + 1) - 0.5 for count in values.shape)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    look: Look = {"cmap": colors, "clim": limits, "ec": "white", "lw": 0.4}
    return axes.pcolormesh(columns + first_column, rows, values, **look)


def log_if_wide(axes: Axes, values: ArrayLike) -> None:
    """A logarithmic y axis, for positive values that span a decade or more."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    if not (finite.size and 0 < LEAST_LOG_RANGE * finite.min() < finite.max()):
        return
    axes.set_yscale("log")
    steps = (1, 2, 5) if finite.max() < 200 * finite.min() else (1,)
    axes.yaxis.set_major_locator(LogLocator(subs=steps, numticks=8))
    axes.yaxis.set_minor_locator(NullLocator())
    # Typeset powers of ten would take longer than the rest of the chart.
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))


def add_legend(figure: Figure, axes: Axes) -> None:
    """Above the axes, where it hides no point."""
    handles, labels = axes.get_legend_handles_labels()
    if not labels:
        return
    room = [KEY_LETTERS + width(label) for label in labels]
    columns = len(room) if sum(room) <= LEGEND_LETTERS else max(1, LEGEND_LETTERS // max(room))
    figure.legend(handles, labels, loc="upper center", ncols=columns)


def fill_figure(figure: Figure, axes: Axes) -> None:
    """Set the margins from one measurement. A layout engine would repeat it for each file."""
    inner, outer = axes.get_window_extent(), axes.get_tightbbox(for_layout_only=True)
    assert outer is not None
    room = figure.bbox.padded(-MARGIN * figure.dpi).get_points().copy()
    for legend in figure.legends:
        room[1, 1] = legend.get_window_extent().y0 - MARGIN * figure.dpi
    room += inner.get_points() - outer.get_points()
    # The last tick's label may move past the end of the axis once that has its length.
    room[1, 0] = min(room[1, 0], figure.bbox.x1 - 2.5 * MARGIN * figure.dpi)
    axes.set_position(Bbox(room).transformed(figure.transFigure.inverted()))
