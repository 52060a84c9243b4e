"""How near a regressor's predictions are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swarmfit.report.charts import MOST_POINTS, Chart, stacked, thinned
from swarmfit.report.fit.scores import ACTUAL, MOST_SAMPLES, by_sample
from swarmfit.report.page import Section
from swarmfit.report.style import BLUE, GREY, INK, ORANGE, Lettering, Look, count_ticks
from swarmfit.report.table import Table, shown
from swarmfit.workflow import Coverage, FitResult

MOST_TARGETS = 6
BINS = 5, 40
PARTS: dict[str, tuple[str, Look]] = {
    "train": ("Training", {"marker": "o", "color": BLUE, "alpha": 0.45}),
    "test": ("Test", {"marker": "^", "color": ORANGE, "alpha": 0.85}),
}
STEMS = (
    "predicted_vs_actual",
    "error_histogram",
    "test_by_sample",
    "train_by_sample",
    "error",
    "percent_error",
    "intervals",
)


def numbered_names(stems: tuple[str, ...]) -> list[str]:
    """Every name that charts of one target can have."""
    suffixes = ["", *(f"_{number}" for number in range(1, MOST_TARGETS + 1))]
    return [stem + suffix for stem in stems for suffix in suffixes]


NAMES = numbered_names(STEMS)


def numbered(outputs: list[str]) -> list[tuple[str, str]]:
    """Each target or class that gets charts, with the ending of their names."""
    if len(outputs) == 1:
        return [(outputs[0], "")]
    return [(name, f"_{n}") for n, name in enumerate(outputs[:MOST_TARGETS], start=1)]


def sections(result: FitResult) -> Iterator[Section]:
    notes = []
    if len(result.targets) > MOST_TARGETS:
        notes = [f"The first {MOST_TARGETS} of {len(result.targets):,} targets are drawn."]
    for target, suffix in numbered(result.targets):
        title = f"Predictions of {target}" if suffix else "Predictions"
        yield Section(title, notes=notes, charts=list(_charts(result, target, suffix)))
        notes = []
    if result.coverage is not None:
        yield _intervals_section(result, result.coverage)


def _intervals_section(result: FitResult, coverage: Coverage) -> Section:
    low, high = coverage.by_chance
    table = Table(
        f"{coverage.level:g}% prediction intervals on the test rows",
        ["Target", "Coverage %", "Mean width"],
        [list(row) for row in coverage.by_target.itertuples()],
        f"The coverage is the share of rows whose actual value lies in its interval. On so many "
        f"rows, chance alone puts it between {low:.0f}% and {high:.0f}%.",
    )
    charts = [
        _intervals(result, coverage, place, suffix)
        for place, (_, suffix) in enumerate(numbered(result.targets))
    ]
    return Section("Intervals", tables=[table], charts=charts)


def _intervals(result: FitResult, coverage: Coverage, place: int, suffix: str) -> Chart:
    test, target = result.parts["test"], result.targets[place]
    rows = coverage.bounds["test"].iloc[:, 2 * place : 2 * place + 2]
    rows = rows.set_axis(["lower", "upper"], axis="columns")
    rows = rows.assign(predicted=test.predicted[target], actual=test.actual[target])
    numbers = thinned(rows.sort_values("predicted", kind="stable"), MOST_SAMPLES)
    numbers = numbers.rename_axis("row").reset_index()
    numbers.insert(0, "sample", numbers.index + 1)
    caption = "The test rows, sorted by their prediction. A cross lies outside its interval."
    if len(numbers) < len(rows):
        caption += f" {len(numbers)} evenly spaced rows of {len(rows):,} are drawn."

    def draw(axes: Axes, lettering: Lettering) -> None:
        x, lower, upper, actual = (numbers[key] for key in ("sample", "lower", "upper", "actual"))
        band: Look = {"color": BLUE, "alpha": 0.22, "lw": 0, "step": "mid"}
        axes.fill_between(x, lower, upper, label=f"{coverage.level:g}% interval", **band)
        axes.plot(x, numbers["predicted"], color=BLUE, lw=0.9, label="Predicted")
        is_held = actual.between(lower, upper)
        axes.plot(x[is_held], actual[is_held], "o", color=INK, ms=2.2, label="Actual")
        axes.plot(x[~is_held], actual[~is_held], "x", color=ORANGE, mew=0.8, ms=3.5)
        count_ticks(axes.xaxis)
        axes.set(xlabel="Test sample", ylabel=lettering(target, "target"))

    title = "Prediction intervals" + f" of {target}" * bool(suffix)
    return Chart(f"intervals{suffix}", title, caption, numbers, draw)


def _charts(result: FitResult, target: str, suffix: str) -> Iterator[Chart]:
    test = result.parts["test"]
    assert test.errors is not None
    assert test.percent_errors is not None
    errors, percents = test.errors[target], test.percent_errors[target]
    yield _scatter(f"predicted_vs_actual{suffix}", result, target)
    if np.isfinite(errors).any():
        yield _histogram(f"error_histogram{suffix}", errors, target)
    for key, (word, _) in reversed(PARTS.items()):
        part = result.parts[key]
        yield by_sample(
            f"{key}_by_sample{suffix}",
            f"Predicted and actual, {word.lower()} rows",
            "The nearer the two lines, the better.",
            {ACTUAL: part.actual[target], "Predicted": part.predicted[target]},
            ("{}", target),
            part=word,
        )
    caption = "Predicted minus actual, on the test rows."
    yield by_sample(f"error{suffix}", "Error", caption, {"Error": errors}, ("Error in {}", target))
    if percents.notna().any():
        caption = "The error as a share of the actual value."
        if percents.isna().any():
            caption += " It is undefined where the actual value is zero."
        series, label = {"Error %": percents}, ("Error in {} (%)", target)
        yield by_sample(f"percent_error{suffix}", "Percentage error", caption, series, label)


def _scatter(name: str, result: FitResult, target: str) -> Chart:
    points = {}
    for key in PARTS:
        part = result.parts[key]
        columns = {"actual": part.actual[target], "predicted": part.predicted[target]}
        table = pd.DataFrame({title: values.to_numpy() for title, values in columns.items()})
        table.insert(0, "row", part.actual.index)
        points[key] = thinned(table)
    caption = "A perfect prediction lies on the dashed line."
    if any(len(part.actual) > MOST_POINTS for part in result.parts.values()):
        caption += (
            f" Up to {MOST_POINTS} evenly spaced rows of each part are drawn; R² is computed on "
            "all rows."
        )

    def draw(axes: Axes, lettering: Lettering) -> None:
        size = 3.8 if len(points["train"]) < 200 else 2.6
        for key, (word, look) in PARTS.items():
            legend = f"{word}, R² {shown(result.parts[key].by_target[target]['r2'])}"
            table = points[key]
            axes.plot(table["actual"], table["predicted"], ls="", ms=size, label=legend, **look)
        ends = (*axes.get_xlim(), *axes.get_ylim())
        limits = min(ends), max(ends)
        axes.plot(limits, limits, color=GREY, lw=0.8, ls="--", zorder=1.9)
        label = lettering(target, "target")
        axes.set(xlim=limits, ylim=limits, xlabel=f"Actual {label}", ylabel=f"Predicted {label}")

    return Chart(name, "Predicted against actual", caption, stacked(points, "part"), draw)


def _histogram(name: str, errors: pd.Series, target: str) -> Chart:
    finite = errors[np.isfinite(errors)].to_numpy(float)
    bins = int(np.clip(2 * len(finite) ** (1 / 3) + 1, *BINS))
    # Errors that differ only by rounding leave no room for bins between them.
    margin = 1e-9 * abs(finite).max()
    counts, edges = np.histogram(finite, bins, (finite.min() - margin, finite.max() + margin))
    numbers = pd.DataFrame({"from": edges[:-1], "to": edges[1:], "rows": counts})

    def draw(axes: Axes, lettering: Lettering) -> None:
        axes.bar(edges[:-1], counts, np.diff(edges), align="edge", color=BLUE, ec="white", lw=0.5)
        axes.axvline(0, color=ORANGE, lw=0.9, ls="--")
        axes.grid(False, axis="x")
        count_ticks(axes.yaxis)
        axes.set(xlabel=f"Error in {lettering(target, 'target')}", ylabel="Test rows")

    caption = "All test rows. Right of the dashed line, the prediction is too high."
    return Chart(name, "Error histogram", caption, numbers, draw)
