"""The figures of a fit. They use no pyplot state, so they need no display and leak nothing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from swarmfit.files import replacing
from swarmfit.models.elm.machine import Machine
from swarmfit.report.labels import name_label
from swarmfit.workflow import Evaluation

# From Okabe and Ito's palette, which survives colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
DOTS_PER_INCH = 200
LEAST_LOG_RANGE = 10  # Over less, a log axis has hardly any ticks.
LOSS_NAMES = {"mse": "MSE", "mae": "MAE", "huber": "Huber loss"}


def convergence(evaluation: Evaluation) -> Figure | None:
    """The swarm's best error, and beside it the training. None for a model that has neither."""
    model = evaluation.model
    search, trainer = getattr(model, "search_", None), getattr(model, "trainer_", "")
    curve = getattr(model, "loss_curve_", None)
    is_trained = curve is not None and trainer is not None
    stages = (search is not None) + is_trained
    if not stages:
        return None
    figure = Figure(figsize=(1 + 4 * stages, 3.8), layout="constrained")
    panels = figure.subplots(1, stages, sharey=True, squeeze=False)[0]
    if search is not None:
        # The history may end at the last improvement; the search went on to its budget.
        evals, best = [*search.history.evals, search.nfev], [*search.history.best, search.fun]
        panels[0].step(evals, best, where="post", color=GREEN)
        panels[0].set(title=f"Swarm stage ({model.optimizer.upper()})", xlabel="Evaluations")
    if is_trained:
        panels[-1].plot(model.loss_curve_, color=BLUE, marker="o", markersize=4, markevery=[0])
        title = f"Training stage ({trainer})" if trainer else "Training stage"
        panels[-1].set(title=title, xlabel="Epoch")
    if (members := getattr(model, "n_members_", 1)) > 1:
        figure.suptitle(f"The first of {members} averaged networks")
    panels[0].set_ylabel(_error_name(model))
    errors = [error for panel in panels for error in panel.lines[0].get_ydata()]
    if 0 < LEAST_LOG_RANGE * min(errors) < max(errors):
        panels[0].set_yscale("log")
    for panel in panels:
        panel.xaxis.set_major_locator(MaxNLocator(nbins=6, integer=True, min_n_ticks=1))
        _tidy(panel)
    return figure


def _error_name(model: Any) -> str:
    if isinstance(model, Machine):
        return "Leave-one-out MSE (scaled target)"
    loss = str(getattr(model, "loss", "mse")).lower()
    return f"Training {LOSS_NAMES.get(loss, 'loss')} (scaled target)"


def predicted_against_actual(evaluation: Evaluation) -> Figure:
    figure = Figure(figsize=(5.2, 5), layout="constrained")
    panel = figure.subplots()
    for (name, part), color, marker in zip(
        evaluation.parts.items(), (BLUE, ORANGE), "o^", strict=True
    ):
        r2 = part.metrics["r2"]
        label = f"{name.capitalize()}, R² {'undefined' if r2 is None else f'= {r2:.4f}'}"
        panel.plot(
            part.actual, part.predicted, marker, color=color, label=label, ms=4.5, mew=0, alpha=0.65
        )
    ends = (*panel.get_xlim(), *panel.get_ylim())
    limits = (min(ends), max(ends))
    panel.plot(limits, limits, color="0.3", linewidth=0.8, linestyle="--", label="Perfect fit")
    panel.set(xlim=limits, ylim=limits, aspect="equal")
    target, properties = name_label(evaluation.target, stand_in="value")
    panel.set_xlabel(f"Actual {target}", **properties)
    panel.set_ylabel(f"Predicted {target}", **properties)
    panel.legend(loc="upper left")
    _tidy(panel)
    return figure


FIGURES: dict[str, Callable[[Evaluation], Figure | None]] = {
    "convergence.png": convergence,
    "predicted_vs_actual.png": predicted_against_actual,
}


def write_figures(evaluation: Evaluation, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, draw in FIGURES.items():
        if (figure := draw(evaluation)) is None:
            (folder / name).unlink(missing_ok=True)  # An earlier model's would pass for this one's.
            continue
        with replacing(folder / name) as temporary:
            figure.savefig(temporary, format="png", dpi=DOTS_PER_INCH)


def _tidy(panel: Axes) -> None:
    panel.grid(color="0.9")
    panel.spines[["top", "right"]].set_visible(False)
