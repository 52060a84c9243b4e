"""A chart as files: SVG and PNG for a paper, and its numbers as CSV.

Charts use no pyplot state, so they need no display and leak nothing.
"""

import gc
import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from swarmfit.files import replacing
from swarmfit.report import style
from swarmfit.report.style import Lettering
from swarmfit.tables import write_csv

MOST_POINTS = 600

FOLDER = "figures"
EXTENSIONS = ("png", "svg", "csv")


def thinned(table: pd.DataFrame, most: int = MOST_POINTS) -> pd.DataFrame:
    """Evenly spaced rows, with the first and the last."""
    if len(table) <= most:
        return table
    return table.iloc[np.linspace(0, len(table) - 1, most).round().astype(int)]


def stacked(tables: dict[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """The tables under one another, with their names in the first column, `key`."""
    return pd.concat(tables, names=[key]).reset_index(level=0).reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Chart:
    """One panel. `draw` passes each of the user's names through the `Lettering` that it gets.

    `name` is the stem of its files. The page shows `title` and `caption`; the files have neither,
    as a paper sets its own. Labelled artists get a legend. `new_axes` may add axes of another kind.
    """

    name: str
    title: str
    caption: str
    numbers: pd.DataFrame
    draw: Callable[[Axes, Lettering], None]
    height: float = style.HEIGHT
    width: float = style.WIDTH
    new_axes: Callable[[Figure], Axes] = style.new_axes

    @property
    def is_wide(self) -> bool:
        """It takes a whole row of a page."""
        return self.width > 1.5 * style.WIDTH


@dataclass(frozen=True)
class Drawings:
    """Each chart's SVG by its name, and what the user should know about the files."""

    svg: dict[str, bytes]
    notes: list[str]


def chart_files(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / FOLDER / f"{name}.{kind}" for name in names for kind in EXTENSIONS]


def write_charts(charts: Iterable[Chart], folder: Path) -> Drawings:
    (folder / FOLDER).mkdir(parents=True, exist_ok=True)
    drawn: dict[str, bytes] = {}
    undrawable: dict[str, str] = {}
    with styled():
        for chart in charts:
            lettering = Lettering()
            drawn[chart.name] = _write_chart(chart, lettering, folder)
            undrawable |= lettering.undrawable
            # A figure holds megabytes of pixels in reference cycles, which would pile up.
            gc.collect(1)
    return Drawings(drawn, [style.missing_font_note(undrawable)] if undrawable else [])


def _write_chart(chart: Chart, lettering: Lettering, folder: Path) -> bytes:
    """Write its three files, and return the SVG."""
    png, svg, csv = chart_files(folder, [chart.name])
    with without_glyph_warnings():
        figure, text = figure_of(chart, lettering), io.BytesIO()
        figure.savefig(text, format="svg", metadata={"Date": None})
    with replacing(svg) as temporary:
        temporary.write_bytes(text.getvalue())
    if lettering.undrawable:
        figure = figure_of(chart, Lettering(stand_ins=True))
    with replacing(png) as temporary:
        figure.savefig(temporary, dpi=style.DOTS_PER_INCH, pil_kwargs={"compress_level": 3})
    write_csv(chart.numbers, csv)
    return text.getvalue()


def figure_of(chart: Chart, lettering: Lettering, kind: type[Figure] = Figure) -> Figure:
    # At the PNG's resolution, so that text measured for the margins is not measured again.
    figure = kind((chart.width, chart.height), style.DOTS_PER_INCH)
    FigureCanvasAgg(figure)
    axes = chart.new_axes(figure)
    chart.draw(axes, lettering)
    style.add_legend(figure, axes)
    for text in figure.findobj(Text) if lettering.families else ():
        text.set_fontfamily([*text.get_fontfamily(), *lettering.families])
    style.fill_figure(figure, axes)
    return figure


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(style.SETTINGS)
        yield


@contextmanager
def without_glyph_warnings() -> Iterator[None]:
    """SVG only measures the text; the reader's fonts draw it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield
