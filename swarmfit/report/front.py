"""The figure of a front: a scatter, in 3-D for three objectives, and parallel lines beyond."""

import io
import os
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, MaxNLocator
from numpy.typing import ArrayLike

from swarmfit.compiled.arrays import Matrix
from swarmfit.engine.fronts.front import Front
from swarmfit.engine.problem import as_numbers
from swarmfit.errors import InputError, InputTypeError
from swarmfit.files import replacing
from swarmfit.report import style
from swarmfit.report.charts import Chart, figure_of, styled, without_glyph_warnings
from swarmfit.report.parallel import ParallelAxes, told_apart
from swarmfit.report.style import Lettering, Look
from swarmfit.tables import listed

REFERENCE = "Reference front"
MOST_REFERENCE_DOTS, MOST_REFERENCE_LINES = 2000, 200
INCHES_AN_OBJECTIVE, TALL = 0.55, 3.3
SCREEN_DOTS = 170  # An inch, in a notebook.
# Without a date, the same front gives the same bytes.
METADATA: dict[str, Look] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


class WholeTicks(Formatter):
    """In 3-D or a small panel, a common factor would stand apart from its axis, or on a label."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return told_apart([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        return told_apart(values) if len(values) else []


class NotebookFigure(Figure):
    """A notebook shows a plain `Figure` only once pyplot has set up its backend."""

    def _repr_png_(self) -> bytes:
        with styled(), without_glyph_warnings():
            self.savefig(image := io.BytesIO(), format="png", dpi=SCREEN_DOTS)
        return image.getvalue()


def front_axes(figure: Figure, objectives: int, *subplot_spec: Any) -> Axes:
    """Add the axes that `draw_front` needs. The rest of the arguments are `add_subplot`'s."""
    if objectives > 3:
        return figure.add_subplot(*subplot_spec, axes_class=ParallelAxes)
    if objectives == 2:
        flat = figure.add_subplot(*subplot_spec)
        for axis in flat.xaxis, flat.yaxis:
            axis.set_major_locator(MaxNLocator(6, steps=style.ROUND_STEPS))
        return flat
    # By depth, a whole reference front could come before the points that were found.
    axes = figure.add_subplot(*subplot_spec, projection="3d", computed_zorder=False)
    axes.view_init(elev=24, azim=45)  # From the worst corner, which a front faces.
    for axis in axes.xaxis, axes.yaxis, axes.zaxis:
        axis.set_major_locator(MaxNLocator(4, steps=style.ROUND_STEPS))
        axis.set_major_formatter(WholeTicks())
        axis.set_pane_color((1, 1, 1, 0))
    return axes


def draw_front(
    axes: Axes,
    values: ArrayLike,
    names: Sequence[str],
    *,
    label: str | None = None,
    color: Any = None,
    reference: ArrayLike | None = None,
) -> None:
    """Draw rows of objectives on the axes of `front_axes`, at the scales of what is there already.

    `reference` goes behind, in grey. It is drawn as dots, which leave its gaps open.
    """
    if reference is not None:
        rows = _finite_rows(reference, len(names))
        most = MOST_REFERENCE_LINES if len(names) > 3 else MOST_REFERENCE_DOTS
        # Every nth row of a grid would make stripes.
        rows = rows[np.random.default_rng(0).permutation(len(rows))[:most]]
        is_named = REFERENCE in axes.get_legend_handles_labels()[1]
        look: Look = {"label": None if is_named else REFERENCE, "color": style.PALE, "zorder": 1.5}
        draw_points(axes, rows, names, look, dot={"s": 2.5}, line={"lw": 0.5})
    rows = _finite_rows(values, len(names))
    look = {"label": label, "color": style.BLUE if color is None else color, "zorder": 2}
    thinness = float(np.clip(5 / np.sqrt(len(rows) + 1), 0.15, 0.9))
    dot = {"s": 16 if len(rows) < 40 else 7, "alpha": 0.85}
    draw_points(axes, rows, names, look, dot, line={"lw": 0.3 + thinness / 1.5, "alpha": thinness})


def _finite_rows(values: ArrayLike, objectives: int) -> Matrix:
    rows = np.asarray(values, float).reshape(-1, objectives)
    return rows[np.isfinite(rows).all(axis=1)]


def draw_points(
    axes: Any, rows: Matrix, names: Sequence[str], look: Look, dot: Look, line: Look
) -> None:
    """With the `look` of both kinds of axes, and that of a `dot` or of a parallel `line`."""
    if isinstance(axes, ParallelAxes):
        axes.add_points(rows, names, **look, **line)
        return
    is_solid = len(names) == 3
    axes.scatter(*rows.T, **look, **{"lw": 0} | dot, **({"depthshade": False} if is_solid else {}))
    for letter, name in zip("xyz", names, strict=False):
        getattr(axes, f"set_{letter}label")(name, parse_math=False)
    if is_solid:
        _space_labels(axes)


def _space_labels(axes: Any) -> None:
    """In 3-D, labels are centred at a fixed distance from the axis, however long they are."""
    for letter, axis in zip("xyz", (axes.xaxis, axes.yaxis, axes.zaxis), strict=True):
        ticks = told_apart(axis.get_majorticklocs())
        extra = max(0, max(map(len, ticks)) - 3)
        axes.tick_params(axis=letter, pad=-3 + 1.7 * extra)
        axis.labelpad = -6 + 3.6 * extra
    axes.zaxis.set_rotate_label(False)
    axes.zaxis.label.set_rotation(90)


def plot_front(
    front: Front,
    path: str | os.PathLike[str] | None = None,
    *,
    names: Sequence[str] | None = None,
    weights: Any = None,
    reference: ArrayLike | None = None,
) -> Figure:
    """Draw a Pareto front, and mark the point that ``front.choose(weights)`` returns.

    Two or three objectives are drawn as a scatter plot. More are drawn in parallel coordinates,
    with a line for each point.

    Parameters
    ----------
    front
        The `Front` that `pareto` returned.
    path
        A .png, .svg or .pdf file to save the figure in. By default it is not saved.
    names
        A name for each objective; by default f1, f2 and so on.
    weights
        The objectives' weights, as for `Front.choose`. By default the knee is marked.
    reference
        Rows of objective values to draw behind in grey, such as ``problem.reference_front()``.

    Returns
    -------
    Figure
        A Matplotlib figure, which a notebook displays. It is not registered with pyplot.

    Examples
    --------
    >>> front = sf.pareto(lambda x: (x[0] ** 2, (x[0] - 2) ** 2), [(0, 2)], max_evals=500, seed=0)
    >>> figure = sf.plot_front(front, "front.svg", names=["cost", "weight"])
    >>> figure.axes[0].get_xlabel()
    'cost (minimized)'
    """
    if not isinstance(front, Front):
        raise InputTypeError(f"front must be what pareto returns, not a {type(front).__name__}.")
    file = None if path is None else Path(path).expanduser()
    extension = file.suffix.lower() if file else ".png"
    if extension not in METADATA:
        raise InputError(f"Cannot write {file}: a figure is written as .png, .svg or .pdf.")
    chart = _chart_of(front, front.titles(names), weights, reference)
    lettering = Lettering(stand_ins=extension != ".svg")
    with styled(), without_glyph_warnings():
        figure = figure_of(chart, lettering, NotebookFigure)
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as temporary:
                figure.savefig(temporary, format=extension[1:], metadata=METADATA[extension])
    if lettering.stand_ins and (undrawable := lettering.undrawable):
        warnings.warn(
            f"No installed font can draw {listed(undrawable)}, so the figure says "
            f"{listed(undrawable.values())} instead. An SVG file keeps the names. For Chinese, "
            "install a font such as Noto Sans CJK SC.",
            stacklevel=2,
        )
    figure.set_dpi(SCREEN_DOTS)
    return figure


def _chart_of(front: Front, names: list[str], weights: Any, reference: ArrayLike | None) -> Chart:
    count = len(names)
    if reference is not None:
        reference = as_numbers(reference, "reference is", "rows of numbers")
        if reference.ndim != 2 or reference.shape[1] != count:
            raise InputError(
                f"reference must have a row of {count} values for each point; its shape is "
                f"{reference.shape}."
            )
    chosen = front.choose(weights).fun if len(front) else None
    label = f"Infeasible by {front.violation:.3g}" if front.violation else "Front"
    words = ("min", "max") if count > 2 else ("minimized", "maximized")

    def draw(axes: Axes, lettering: Lettering) -> None:
        titles = [
            f"{lettering(name, plain, 28 if count == 2 else 18)} ({words[is_maximized]})"
            for name, plain, is_maximized in zip(names, front.titles(), front.maximize, strict=True)
        ]
        draw_front(
            axes, front.fun, titles, label=label if len(front) else None, reference=reference
        )
        if chosen is None:
            backing = {"color": "white"}
            axes.figure.text(0.5, 0.55, "The front is empty", ha="center", bbox=backing)
            return
        look: Look = {"color": style.ORANGE, "zorder": 3}
        look["label"] = "Knee" if weights is None else "TOPSIS choice"
        dot = {"s": 34, "marker": "D", "edgecolors": "white", "lw": 0.6}
        draw_points(axes, _finite_rows(chosen, count), titles, look, dot, line={"lw": 1.8})

    return Chart(
        "front",
        "",
        "",
        pd.DataFrame(),
        draw,
        height=style.HEIGHT if count == 2 else TALL,
        width=max(style.WIDTH, INCHES_AN_OBJECTIVE * (count + 2)),
        new_axes=partial(front_axes, objectives=count),
    )
