"""Which classes a classifier finds, and which it confuses."""

from collections.abc import Callable
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swarmfit.report import style
from swarmfit.report.charts import Chart, stacked, thinned
from swarmfit.report.fit.scores import MOST_SAMPLES, metric_table
from swarmfit.report.page import Section
from swarmfit.report.style import Lettering, Look
from swarmfit.workflow import FitResult, Part

NAMES = [
    "confusion_test",
    "confusion_train",
    "roc",
    "precision_recall",
    "calibration",
    "classes_by_sample",
]
MOST_CLASSES = 20
MOST_COUNTED = 10  # In a larger matrix, a cell has no room for its count.
MOST_CURVE_POINTS = 300


def section(result: FitResult) -> Section:
    train, test = result.parts["train"], result.parts["test"]
    charts = [
        _confusion("confusion_test", "Confusion matrix, test rows", test),
        _confusion("confusion_train", "Confusion matrix, training rows", train),
        *([_roc(test), _precision_recall(test), _calibration(test)] if test.roc else []),
        *([_by_sample(result)] if len(result.classes) <= MOST_CLASSES else []),
    ]
    table = metric_table("Each class in the test rows", "Class", list(test.by_class.items()))
    notes = [
        "The model gives no probabilities, so it has no ROC, precision-recall or calibration curve."
    ]
    return Section(
        "Predictions",
        notes=notes if test.probabilities is None else (),
        tables=[table],
        charts=charts,
    )


def _labels(classes: list[object], lettering: Lettering) -> list[str]:
    return [lettering(label, f"#{n}", longest=14) for n, label in enumerate(classes, start=1)]


def _confusion(name: str, title: str, part: Part) -> Chart:
    assert part.confusion is not None
    numbers = part.confusion.rename(columns=lambda label: f"predicted {label}")
    numbers = numbers.rename_axis(index="actual").reset_index()
    every = part.confusion.to_numpy()
    counts = every[:MOST_CLASSES, :MOST_CLASSES]
    # By shares of each row, or a common class would leave every other cell white.
    shades = counts / np.maximum(every.sum(axis=1, keepdims=True), 1)[:MOST_CLASSES]
    caption = (
        "Correct predictions lie on the diagonal. The shade is a cell's share of its actual class."
    )
    if len(every) > MOST_CLASSES:
        caption += f" The first {MOST_CLASSES} of {len(every):,} classes are drawn."
    classes = list(part.confusion.index[:MOST_CLASSES])

    def draw(axes: Axes, lettering: Lettering) -> None:
        style.draw_cells(axes, shades, "Blues", (0, 1.1))
        for (row, column), count in np.ndenumerate(counts) if len(counts) <= MOST_COUNTED else ():
            color = "white" if shades[row, column] > 0.6 else style.INK if count else style.GREY
            size = 9 if len(counts) <= 4 else 6
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=color, size=size)
        style.name_rows(axes, labels := _labels(classes, lettering))
        style.name_columns(axes, labels)
        axes.set(xlabel="Predicted", ylabel="Actual")

    return Chart(name, title, caption, numbers, draw, height=2.7 if len(counts) <= 12 else 3.5)


def _roc(part: Part) -> Chart:
    curves = {
        label: pd.DataFrame(
            {
                "false positive rate": roc.false_positive_rate,
                "true positive rate": roc.true_positive_rate,
            }
        )
        for label, roc in part.roc.items()
    }
    remarks = {label: f", AUC {roc.auc:.3f}" for label, roc in part.roc.items()}
    caption = (
        "Each curve is one class against the others, on the test rows. Guessing gives the grey "
        "diagonal."
    )
    return _by_class("roc", "ROC curve", caption, curves, remarks, _diagonal)


def _precision_recall(part: Part) -> Chart:
    found = part.precision_recall
    curves = {
        label: pd.DataFrame({"recall": each.recall, "precision": each.precision})
        for label, each in found.items()
    }
    remarks = {label: f", AP {each.average_precision:.3f}" for label, each in found.items()}
    caption = (
        "Each curve is one class against the others, on the test rows. AP is the average precision."
    )
    if len(found) == 1:
        caption += " Guessing gives the grey line, and the dot marks the predicted classes."

    def guide(axes: Axes) -> None:
        axes.update_datalim([(0, 0), (1, 1)])
        for label, each in found.items() if len(found) == 1 else ():
            axes.axhline(each.share, color=style.GREY, lw=0.6)
            point = [np.array(part.by_class[label][key], float) for key in ("recall", "precision")]
            axes.plot(*point, "o", color=style.ORANGE, ms=5, zorder=3)

    title, look = "Precision-recall curve", {"drawstyle": "steps-post"}
    return _by_class("precision_recall", title, caption, curves, remarks, guide, look)


def _calibration(part: Part) -> Chart:
    names = {"predicted": "predicted probability", "observed": "observed share"}
    curves = {label: bins.rename(columns=names) for label, bins in part.calibration.items()}
    caption = (
        "The test rows, grouped by their predicted probability of a class. On the grey diagonal, "
        "the class occurs as often as predicted. Small groups stray from it by chance."
    )
    return _by_class("calibration", "Calibration", caption, curves, {}, _diagonal, {"marker": "o"})


def _diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=style.GREY, lw=0.6)


def _by_class(
    name: str,
    title: str,
    caption: str,
    curves: dict[str, pd.DataFrame],
    remarks: dict[str, str],
    guide: Callable[[Axes], None],
    look: Look | None = None,
) -> Chart:
    """A line for each class, through its table's first two columns, which also name the axes."""
    drawn = {
        label: thinned(table, MOST_CURVE_POINTS)
        for label, table in islice(curves.items(), len(style.PALETTE))
    }
    if len(drawn) < len(curves):
        caption += f" The first {len(drawn)} of {len(curves):,} classes are drawn."
    height = style.HEIGHT + 0.1 * max(len(drawn) - 4, 0)  # For the legend.

    def draw(axes: Axes, lettering: Lettering) -> None:
        guide(axes)
        labels = _labels(list(drawn), lettering)
        for place, (key, table) in enumerate(drawn.items()):
            x, y = table.columns[:2]
            legend = f"Class {labels[place]}{remarks.get(key, '')}"
            axes.plot(table[x], table[y], label=legend, **style.line_style(place), **look or {})
            axes.set(xlabel=x.capitalize(), ylabel=y.capitalize())
        axes.margins(0.02)

    return Chart(name, title, caption, stacked(drawn, "class"), draw, height)


def _by_sample(result: FitResult) -> Chart:
    test, places = result.parts["test"], pd.Index(result.classes)
    rows = pd.DataFrame({"row": test.actual.index})
    rows["actual"], rows["predicted"] = (
        table.iloc[:, 0].to_numpy() for table in (test.actual, test.predicted)
    )
    # A class that only the test rows have goes last.
    places = places.append(pd.Index(rows["actual"].unique()).difference(places))
    rows = rows.iloc[np.argsort(places.get_indexer(rows["actual"]), kind="stable")]
    numbers = thinned(rows, MOST_SAMPLES).reset_index(drop=True)
    numbers.insert(0, "sample", numbers.index + 1)
    caption = "The test rows, sorted by their actual class. A cross off the line is a mistake."
    if len(numbers) < len(rows):
        caption += f" {len(numbers)} evenly spaced rows of {len(rows):,} are drawn."

    def draw(axes: Axes, lettering: Lettering) -> None:
        x = numbers["sample"]
        actual, predicted = (places.get_indexer(numbers[key]) for key in ("actual", "predicted"))
        axes.plot(x, actual, drawstyle="steps-mid", color=style.INK, lw=0.9, label="Actual")
        axes.plot(x, predicted, "x", color=style.ORANGE, mew=0.7, label="Predicted")
        style.name_rows(axes, _labels(list(places), lettering))
        style.count_ticks(axes.xaxis)
        axes.set(xlabel="Test sample", ylabel="Class")

    return Chart("classes_by_sample", "Predicted and actual, test rows", caption, numbers, draw)
