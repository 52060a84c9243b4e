"""A fit's metrics as tables, and its predictions along the rows."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes

from swarmfit.metrics import METRIC_TITLES, Metrics, Spread
from swarmfit.report.charts import Chart
from swarmfit.report.page import Section
from swarmfit.report.style import GREY, PALE, Lettering, Look, count_ticks, line_style
from swarmfit.report.table import Table, shown
from swarmfit.tables import counted
from swarmfit.workflow import FitResult, Part, Untwinned
from swarmfit.workflow.fit.baselines import BOOSTING_NAME

HEADLINES = {
    "regression": ("rmse", "mae", "mape", "r2"),
    "classification": ("accuracy", "balanced_accuracy", "f1", "auc"),
}
Headline = tuple[str, object, str]
Scores = Mapping[str, float | Spread | None]

MOST_SAMPLES = 150  # More would merge into a band.
MOST_MARKED = 60
ACTUAL = "Actual"


def headlines(result: FitResult) -> list[Headline]:
    test, keys = result.parts["test"], HEADLINES[result.task]

    def headline(key: str, part: Part | Untwinned, remark: str = "") -> Headline:
        (_, own), *others = _contenders(result, part)
        beside = ", ".join(f"{name}:\N{NO-BREAK SPACE}{shown(it[key])}" for name, it in others)
        return result.title_of(key) + remark, own[key], beside

    found = [headline(key, test) for key in keys]
    if result.untwinned and result.untwinned.metrics:
        found.insert(1, headline(keys[0], result.untwinned, ", no twin"))
    return found


def _contenders(result: FitResult, part: Part | Untwinned) -> list[tuple[str, Metrics]]:
    """The model and the baselines that learn, each with its scores."""
    names = result.name, result.baseline_name, BOOSTING_NAME
    scores = part.metrics, part.baseline_metrics, part.boosting_metrics
    return [(name, each) for name, each in zip(names, scores, strict=True) if each]


def metric_table(
    title: str,
    first_heading: str,
    rows: Sequence[tuple[str, Scores]],
    caption: str = "",
    marked: Sequence[int] = (),
) -> Table:
    """A row for each name, and a column for each metric."""
    keys = list(rows[0][1]) if rows else []
    header = [first_heading, *(METRIC_TITLES[key] for key in keys)]
    cells = [[name, *(_cell(scores[key]) for key in keys)] for name, scores in rows]
    return Table(title, header, cells, caption, marked)


def _cell(score: float | Spread | None) -> object:
    return (score.mean, score.deviation) if isinstance(score, Spread) else score


def section(result: FitResult) -> Section:
    train, test = result.parts["train"], result.parts["test"]
    on_test = [*_contenders(result, test), (result.naive_name, test.naive_metrics)]
    if result.set_aside and result.set_aside.metrics:
        on_test.append((f"{result.name}, with wild rows", result.set_aside.metrics))
    title = "Held-out rows of all folds" if result.folds else "Test rows"
    tables = [
        metric_table(title, "Model", on_test, _explanation(result), marked=[0]),
        metric_table("Training rows", "Model", _contenders(result, train)),
    ]
    if (part := result.untwinned) and (rows := _contenders(result, part)):
        caption = (
            f"{counted(part.rows, 'row')}. Each of the other {part.twins:,} has a training row "
            "that differs in only one input, or is almost identical."
        )
        tables.insert(1, metric_table("Test rows with no near twin", "Model", rows, caption, [0]))
    if len(result.targets) > 1:
        by_target = [
            (f"{target}, {name}", part.by_target[target])
            for target in result.targets
            for name, part in (("test", test), ("training", train))
        ]
        tables.append(metric_table(f"{result.name} on each target", "Target", by_target))
    if result.folds:
        folds: list[tuple[str, Scores]] = [("Mean ± deviation", result.fold_spread)]
        for number, fold in enumerate(result.folds, start=1):
            folds.append((f"{number} ({len(fold.rows):,} rows)", fold.metrics))
        tables.append(metric_table(f"{result.name} on each fold", "Fold", folds, marked=[0]))
    return Section("Metrics", tables=tables)


def _explanation(result: FitResult) -> str:
    boosting = f"{BOOSTING_NAME} is gradient boosting."
    if result.task == "classification":
        of = "means over the classes"
        if result.positive is not None:
            of = f"those of the class {result.positive!r}"
        return (
            f"{boosting} Precision, recall, F1, AUC and average precision are {of}. MCC is "
            "Matthews' correlation. For the log loss and the Brier score, less is better."
        )
    several = " Each is the mean over the targets, except for the summed error."
    return (
        f"{boosting} MBE is the mean of predicted minus actual. RPD is the standard deviation of "
        "the actual values divided by the RMSE." + (several if len(result.targets) > 1 else "")
    )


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
