"""The figures of a fit. They use no pyplot state, so they need no display and leak nothing."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from swarmfit.files import replacing
from swarmfit.report.labels import name_label
from swarmfit.workflow import Evaluation

# From Okabe and Ito's palette, which survives colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
DOTS_PER_INCH = 200


def convergence(evaluation: Evaluation) -> Figure:
    """The swarm's best error, and beside it the training that starts from there."""
    model = evaluation.model
    figure = Figure(figsize=(5 if model.search_ is None else 9, 3.8), layout="constrained")
    panels = figure.subplots(1, 1 if model.search_ is None else 2, sharey=True, squeeze=False)[0]
    if model.search_ is not None:
        history = model.search_.history
        # The history may end at the last improvement; the search went on to its budget.
        evals, best = [*history.evals, model.search_.nfev], [*history.best, model.search_.fun]
        panels[0].step(evals, best, where="post", color=GREEN)
        panels[0].set(title=f"Swarm stage ({model.optimizer.upper()})", xlabel="Evaluations")
    panels[-1].plot(model.loss_curve_, color=BLUE, marker="o", markersize=4, markevery=[0])
    panels[-1].set(title=f"Training stage ({model.trainer_})", xlabel="Epoch")
    panels[0].set_ylabel("Training MSE (scaled target)")
    if min(model.loss_curve_) > 0:
        panels[0].set_yscale("log")
    for panel in panels:
        panel.xaxis.set_major_locator(MaxNLocator(nbins=6, integer=True, min_n_ticks=1))
        _tidy(panel)
    return figure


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


FIGURES: dict[str, Callable[[Evaluation], Figure]] = {
    "convergence.png": convergence,
    "predicted_vs_actual.png": predicted_against_actual,
}


def write_figures(evaluation: Evaluation, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, draw in FIGURES.items():
        with replacing(folder / name) as temporary:
            draw(evaluation).savefig(temporary, format="png", dpi=DOTS_PER_INCH)


def _tidy(panel: Axes) -> None:
    panel.grid(color="0.9")
    panel.spines[["top", "right"]].set_visible(False)
