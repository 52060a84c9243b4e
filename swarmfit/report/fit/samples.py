"""Charts with a line for each series, along the rows of the training or the test part."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from swarmfit.report.axes import count_ticks
from swarmfit.report.charts import Chart
from swarmfit.report.lettering import Lettering
from swarmfit.report.style import GREY, PALE, Look, line_style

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
            # Broad and pale, so that it shows beneath a prediction that matches it.
            look: Look = {"color": PALE, "lw": 2.6 * width, "marker": marker, "ms": 5.5}
            axes.plot(x, numbers[ACTUAL], label=ACTUAL, **look)
        else:
            axes.axhline(0, color=GREY, lw=0.7)
        for place, key in enumerate(key for key in series if key != ACTUAL):
            legend = lettering(key, f"Model {place + 1}") if len(series) > 1 else None
            look = line_style(place) | {"lw": width, "marker": marker, "ms": 2.6}
            axes.plot(x, numbers[key], label=legend, **look)
        count_ticks(axes.xaxis)
        axes.set(xlabel=f"{part} sample", ylabel=label[0].format(lettering(label[1], "target")))

    return Chart(name, title, caption, numbers, draw)
