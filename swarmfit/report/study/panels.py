"""The figure of a problem's fronts: a panel for each optimizer's median run."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D, Bbox

from swarmfit.report import style
from swarmfit.report.charts import Chart, stacked
from swarmfit.report.front import draw_front, front_axes
from swarmfit.report.study.figures import ProblemCharts, optimizer_labels
from swarmfit.report.style import Lettering
from swarmfit.study import FrontStudy

KIND = "fronts"
WIDTH = 2 * style.WIDTH


class Panel(NamedTuple):
    """Its size and its margins, in inches."""

    width: float
    height: float
    left: float
    right: float
    top: float
    bottom: float

    def box(self, row: int, column: int) -> Bbox:
        """Of its axes, in inches from the top left corner of the figure."""
        x, y = column * self.width, -row * self.height
        corners = x + self.left, y - self.height + self.bottom, x + self.width - self.right
        return Bbox.from_extents(*corners, y - self.top)


def panel_for(objectives: int) -> Panel:
    if objectives == 2:
        return Panel(WIDTH / 3, 2.1, 0.5, 0.18, 0.26, 0.4)
    if objectives == 3:
        return Panel(WIDTH / 3, 2.25, 0.5, 0.06, 0.2, 0.3)
    return Panel(WIDTH / (2 if objectives <= 8 else 1), 1.9, 0.1, 0.1, 0.38, 0.42)


def arrange(figure: Any, titled: list[tuple[Axes, str]], panel: Panel, columns: int) -> None:
    inches = Affine2D().translate(0, figure.get_figheight()) + figure.dpi_scale_trans
    for axes, _ in titled:
        if axes.name != "3d" and (labels := axes.yaxis.get_tightbbox()):
            needed = (axes.bbox.x0 - labels.x0) / figure.dpi + style.MARGIN
            panel = panel._replace(left=float(np.clip(needed, panel.left, panel.width / 2)))
    for place, (axes, title) in enumerate(titled):
        box = panel.box(*divmod(place, columns))
        axes.set_position(box.transformed(inches - figure.transFigure))
        middle, level = box.intervalx.mean(), box.y1 + panel.top - style.MARGIN
        figure.text(middle, level, title, ha="center", va="top", transform=inches)


def front_chart(study: FrontStudy, charts: ProblemCharts) -> Chart:
    problem, described = charts.problem, study.problems[charts.problem]
    count, reference = described["objectives"], study.reference_front(charts.problem)
    plain = [f"f{k + 1}" for k in range(count)]
    names = [name + " (max)" * it for name, it in zip(plain, described["maximize"], strict=True)]
    places = {name: study.median_run(name, problem) for name in study.optimizers}
    fronts = {name: study.fronts(name, problem)[place] for name, place in places.items()}
    runs = study.results[study.results["problem"] == problem]
    medians = {name: runs[runs["optimizer"] == name].iloc[at] for name, at in places.items()}
    panel = panel_for(count)
    rows = math.ceil(len(fronts) / round(WIDTH / panel.width))
    columns = math.ceil(len(fronts) / rows)

    def draw(frame: Axes, lettering: Lettering) -> None:
        frame.set_axis_off()
        figure: Any = frame.figure
        titled = []
        for place, (name, label) in enumerate(optimizer_labels(study, lettering).items()):
            axes = front_axes(figure, count, rows, columns, place + 1)
            color = style.line_style(place)["color"]
            draw_front(axes, fronts[name], names, color=color, reference=reference)
            if count == 2:
                axes.locator_params(axis="x", nbins=3)  # A panel is narrow.
            titled.append((axes, label + remark(medians[name])))
        arrange(figure, titled, panel, columns)

    origin = "the best points of all the runs" if problem in study.pooled else "the true front"
    caption = (
        f"Each optimizer's median run by {study.indicator.title}, with {origin} in grey. Each "
        "panel has its own scales."
    )
    tables = {
        name: pd.DataFrame(front, columns=plain).assign(run=medians[name]["run"])[["run", *plain]]
        for name, front in fronts.items()
    }
    numbers, size = stacked(tables, "optimizer"), (rows * panel.height, columns * panel.width)
    return Chart(charts.name(KIND), f"{problem}: fronts", caption, numbers, draw, *size)


def remark(run: pd.Series) -> str:
    return " (failed)" if pd.notna(run["failure"]) else " (infeasible)" * bool(run["violation"])
