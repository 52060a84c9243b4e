"""Charts with a line for each series, along the rows of the training or the test part."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from swarmfit.report.axes import count_ticks
from swarmfit.report.charts import Chart
from swarmfit.report.lettering import Lettering
from swarmfit.report.style import GREY, INK, line_style

MOST_SAMPLES = 150  # More would merge into a band.
MOST_MARKED = 60
ACTUAL = "Actual"


def by_sample(
    name: str,
    title: str,
    caption: str,
    series: Mapping[str, pd.Series],
    label: tuple[str, str],
    *,
    part: str = "Test",
) -> Chart:
    """`label` is the y axis's text, with {} for a target's name, and that name.

    Without a series of `ACTUAL` values these are errors, around zero.
    """
    first = next(iter(series.values()))
    count = min(len(first), MOST_SAMPLES)
    numbers = pd.DataFrame(
        {"sample": range(1, count + 1), "row": first.index[:count]}
        | {key: values.to_numpy()[:count] for key, values in series.items()}
    )
    if count < len(first):
        caption += f" The first {count} of {len(first):,} rows are drawn."

    def draw(axes: Axes, lettering: Lettering) -> None:
        x, marker = numbers["sample"], "o" if count <= MOST_MARKED else ""
        width = 1.0 if marker else 0.7
        if ACTUAL in series:
            axes.plot(x, numbers[ACTUAL], color=INK, lw=width, marker=marker, label=ACTUAL)
        else:
            axes.axhline(0, color=GREY, lw=0.7)
        others = [key for key in series if key != ACTUAL]
        for place, key in enumerate(others):
            style = line_style(place) | ({"ls": "--"} if ACTUAL in series and not place else {})
            legend = lettering(key, f"Model {place + 1}") if len(series) > 1 else None
            axes.plot(x, numbers[key], lw=width, marker=marker, label=legend, **style)
        count_ticks(axes.xaxis)
        axes.set(xlabel=f"{part} sample", ylabel=label[0].format(lettering(label[1], "target")))

    return Chart(name, title, caption, numbers, draw)
