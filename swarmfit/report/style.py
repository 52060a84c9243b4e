"""How every figure looks: its size and colours, its axes and legend, and its lettering."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from swarmfit.compiled.arrays import Matrix
from swarmfit.tables import listed

# From Okabe and Ito's palette, which survives colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#6F4E9C", "#7F7F7F")
INK, GREY, PALE = "#22272E", "#6B7480", "#B9C0C9"
DASHES = ("-", (0, (5, 1.2)), (0, (4, 1, 1, 1)), (0, (1.2, 1)), (0, (2.5, 1.2)))

WIDTH, HEIGHT = 3.5, 2.7  # Inches. A phone shows that at about its printed size.
DOTS_PER_INCH = 400

Look = dict[str, Any]
"""Keywords for an artist."""

SETTINGS: dict[Any, Any] = {
    "font.family": "sans-serif",
    # Matplotlib brings the first. An SVG file names the narrower others for readers who lack it.
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 7.5,
    "text.parse_math": False,  # $x_1$ is a column's name.
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # Placing a title that is not there would measure every tick again.
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.offset_threshold": 6,
    "grid.color": "#E7EAEE",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.1,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.4,
    "svg.fonttype": "none",  # Text stays text, which the reader's own fonts draw.
    "svg.hashsalt": "swarmfit",  # The same run gives the same bytes.
} | {
    f"{axis}.{name}": value
    for axis in ("xtick", "ytick")
    for name, value in {
        "color": GREY,
        "labelcolor": INK,
        "labelsize": 7,
        "major.size": 2.5,
        "major.width": 0.6,
        "major.pad": 2.5,
    }.items()
}

# Han characters have regional shapes. These have the Chinese ones.
PREFERRED = ("Noto Sans CJK SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC", "SimHei")
UNPRINTABLE = ("Cc", "Cs", "Cn")  # Control and unassigned characters, which XML may forbid.

MARGIN = 0.06  # Inches.
LEGEND_LETTERS, KEY_LETTERS = 62, 7  # The room in a line of the legend, and what a key takes.
AXIS_LETTERS, MOST_SLANTED = 42, 8
LEAST_LOG_RANGE = 10  # Over less, a log axis has hardly any ticks.
ROUND_STEPS = (1, 2, 5, 10)


def line_style(place: int) -> Look:
    """The colour and the dashes of one of several lines."""
    return {"color": PALETTE[place % len(PALETTE)], "ls": DASHES[place % len(DASHES)]}


class Lettering:
    """Gives a figure its labels, and learns which fonts they need.

    With `stand_ins`, a name that no installed font can draw gives way to a plain word.
    """

    def __init__(self, *, stand_ins: bool = False) -> None:
        self.stand_ins = stand_ins
        self.families: list[str] = []
        self.undrawable: dict[str, str] = {}

    def __call__(self, name: object, stand_in: str, longest: int = 28) -> str:
        label = shortened(str(name), longest)
        own = findfont(FontProperties())
        for character in label:
            if _has(own, character):
                continue
            if (family := _family_with(character)) is None:
                self.undrawable[str(name)] = stand_in
                return stand_in if self.stand_ins else label
            if family not in self.families:
                self.families.append(family)
        return label


def missing_font_note(undrawable: dict[str, str]) -> str:
    return (
        f"No installed font can draw {listed(undrawable)}, so the PNG figures say "
        f"{listed(undrawable.values())} instead. The report and the SVG figures keep the names. "
        "For Chinese, install a font such as Noto Sans CJK SC and run the command again."
    )


def width(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def shortened(name: str, longest: int) -> str:
    """The name on one line, shortened in the middle, as similar names tend to differ at the end."""
    printable = (" " if unicodedata.category(each) in UNPRINTABLE else each for each in name)
    line = " ".join("".join(printable).split())
    if width(line) <= longest:
        return line
    end = longest // 3
    return f"{_start(line, longest - 1 - end)}…{_start(line[::-1], end)[::-1]}"


def _start(text: str, room: int) -> str:
    return text[: sum(used <= room for used in accumulate(map(width, text)))]


@cache
def _family_with(character: str) -> str | None:
    return _listed_family_with(character) or (
        _listed_family_with(character) if _list_new_fonts() else None
    )


def _listed_family_with(character: str) -> str | None:
    # Last Resort has every character, as a box.
    fonts = [
        font
        for font in fontManager.ttflist
        if font.style == "normal" and "Last Resort" not in font.name
    ]
    fonts.sort(key=lambda font: (font.weight != 400, font.name not in PREFERRED, font.name))
    return next((font.name for font in fonts if _has(font.fname, character)), None)


@cache
def _list_new_fonts() -> bool:
    """Add newly installed fonts, which Matplotlib's cached list would miss."""
    new = set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}
    for file in sorted(new):
        with suppress(OSError, RuntimeError):  # Bitmap fonts, for one.
            fontManager.addfont(file)
    return bool(new)


def _has(font_file: str, character: str) -> bool:
    try:
        return bool(get_font(font_file).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # The list of fonts outlives their files.
        return False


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


def name_columns(axes: Axes, labels: Sequence[str], room: int = AXIS_LETTERS) -> None:
    is_crowded = len(labels) * (max(map(width, labels)) + 1) > room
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
    if is_solid := axes.name == "3d":
        figure.draw_without_rendering()  # Only that puts its labels in their places.
    inner, outer = axes.get_window_extent(), axes.get_tightbbox(for_layout_only=not is_solid)
    assert outer is not None
    room = figure.bbox.padded(-MARGIN * figure.dpi).get_points().copy()
    for legend in figure.legends:
        room[1, 1] = legend.get_window_extent().y0 - MARGIN * figure.dpi
    room += inner.get_points() - outer.get_points()
    # The last tick's label may move past the end of the axis once that has its length.
    room[1, 0] = min(room[1, 0], figure.bbox.x1 - 2.5 * MARGIN * figure.dpi)
    axes.set_position(Bbox(room).transformed(figure.transFigure.inverted()))
