"""Swarms, the plain model, other models and the baseline, on the same splits over some seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb, isqrt
from statistics import median
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy.stats import t as student
from sklearn.base import clone

from swarmfit.compiled.arrays import Vector
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError
from swarmfit.metrics import COUNT_SCORES, Metrics, Spread, metric_in_words, spread_of
from swarmfit.registry import registry
from swarmfit.workflow.columns.roles import Task
from swarmfit.workflow.fit import scoring
from swarmfit.workflow.fit.baselines import (
    BASELINE_NAMES,
    PEERS,
    linear_baseline,
    make_peer,
    peer_title,
)
from swarmfit.workflow.fit.description import (
    Curves,
    curves_of,
    full_name,
    make_estimator,
    model_families,
    series,
)
from swarmfit.workflow.fit.scoring import Answers, SplitFit
from swarmfit.workflow.fit.split import Split, Splitting

DECIDING_METRICS = {"regression": "rmse", "classification": "balanced_accuracy"}
FEWEST_STEADY_RUNS = 7  # Winning them all by chance is then rarer than 1 in 100.
FALSE_VERDICTS = 0.05
ROUNDING = 1e-9

SEEDS = 2**32
Kind = Literal["swarm", "plain", "model", "linear"]
KINDS: tuple[Kind, ...] = get_args(Kind)
AS_IT_IS = ""  # In place of an optimizer: the one that the model has anyway.
SHARED_SETTINGS = {"drop_outliers", "target_transform", "class_weight"}


# Whether one contender is really ahead of another.
#
# A lead can come by chance from the seeds, from the rows that the table happens to hold, and from
# there being many pairs to find it in. A margin allows for all three.


@dataclass(frozen=True, eq=False)
class Contender:
    """One entry of a comparison.

    Attributes
    ----------
    name, kind
        Such as "GWO-BP" and ``"swarm"``, "BP" and ``"plain"``, "RF" and ``"model"``, or "Linear"
        and ``"linear"``.
    runs, spread
        The test metrics for each seed, and each metric's mean and deviation over them.
    curves
        One for each seed.
    predicted
        The first seed's predictions for the rows of ``FitResult.parts["test"]``.
    row_scores
        Each tested row's part in the deciding metric, which is their mean. Indexed by the run,
        and by the block of rows that cannot be taken as independent of each other.
    train_seconds
        The median time of one fit.
    """

    name: str
    kind: Kind
    runs: list[Metrics]
    spread: dict[str, Spread]
    curves: list[Curves]
    predicted: pd.DataFrame
    row_scores: pd.Series
    train_seconds: float


@dataclass(frozen=True)
class Difference:
    """`first`'s metric minus `second`'s, seed by seed. It is clear if `mean` exceeds `margin`."""

    first: str
    second: str
    mean: float
    margin: float | None
    is_clear: bool
    sentence: str


def deciding_metric(task: Task, threshold: float | str | None) -> str:
    """The score that a threshold is tuned for is the one that the user cares about."""
    return threshold if isinstance(threshold, str) else DECIDING_METRICS[task]


def merit(metric: str, value: float | None) -> float:
    """A deciding metric, signed so that more is better."""
    return float("nan") if value is None else -value if metric == "rmse" else value


def row_scores(
    actual: pd.DataFrame, predicted: pd.DataFrame, metric: str, positive: Any = None
) -> Vector:
    """Each row's contribution to the metric. Their mean is the metric; their spread, its error."""
    if metric == "rmse":
        squares = np.square(predicted.to_numpy(float) - actual.to_numpy(float))
        rmse = np.sqrt(squares.mean(axis=0))
        # The delta method: linearize the square root at the mean.
        return np.asarray((rmse + squares / np.where(rmse, rmse, 1)).mean(axis=1) / 2)
    labels = actual.iloc[:, 0]
    if metric != "balanced_accuracy":
        cells = 2 * (predicted.iloc[:, 0] != positive).to_numpy() + (labels != positive).to_numpy()
        shares, step = np.bincount(cells, minlength=4) / len(cells), 1e-7
        # The delta method again: the score's slope in the row's cell of the confusion matrix.
        with np.errstate(invalid="ignore"):
            score = COUNT_SCORES[metric](*shares)
            slopes = (COUNT_SCORES[metric](*(shares + step * np.eye(4)).T) - score) / step
        return np.nan_to_num(score + slopes[cells] - slopes[cells].mean())
    is_right = (predicted.iloc[:, 0] == labels).astype(float)
    recalls, sizes = is_right.groupby(labels), labels.map(labels.value_counts(normalize=True))
    surprise = (is_right - recalls.transform("mean")) / (sizes * labels.nunique())
    return np.asarray(recalls.mean().mean() + surprise)


def judge(
    contenders: Sequence[Contender], metric: str, train_rows: int, own: str = ""
) -> tuple[list[Difference], str]:
    """Each swarm against the plain model, and the best of them against the others and the baseline.

    Other models stand against the fit's `own`, and the best of all against every contender.
    """
    swarms, plains, models, (linear,) = (
        [each for each in contenders if each.kind == kind] for kind in KINDS
    )
    # The best is picked after the fact, so any pair could have been the one compared.
    risk = FALSE_VERDICTS / comb(len(contenders), 2)
    differences: dict[frozenset[str], Difference] = {}

    def against(first: Contender, second: Contender) -> Difference:
        found = difference(first, second, metric, train_rows, risk)
        differences.setdefault(frozenset([first.name, second.name]), found)
        return found

    def best(among: Sequence[Contender]) -> Contender:
        return max(among, key=lambda each: merit(metric, each.spread[metric].mean))

    gains = [against(swarm, plain) for plain in plains for swarm in swarms]
    sentences = [each.sentence for each in gains if each.is_clear]
    if level := [each.first for each in gains if not each.is_clear]:
        sentences.append(
            f"The difference between {plains[0].name} and {series(level, 'or')} is within the "
            "spread between runs and rows: these runs do not show that the swarm helps."
        )
        if steady := [
            it.name for it in swarms if it.name in level and _always_leads(it, plains[0], metric)
        ]:
            sentences.append(
                f"Still, {series(steady, 'and')} scored better than {plains[0].name} in every run, "
                "so a larger table might show a gain."
            )
    rivals = [against(best(swarms), other) for other in swarms if other is not best(swarms)]
    sentences += _lead_in_words(rivals, metric)
    sentences.append(against(best([*swarms, *plains]), linear).sentence)
    if models:
        # Not the best of the swarms, which had several tries where each other model had one.
        fitted = next(each for each in contenders if each.name == own)
        gaps = [against(fitted, other) for other in models]
        sentences += [each.sentence for each in gaps if each.is_clear]
        if level := [each.second for each in gaps if not each.is_clear]:
            sentences.append(
                f"The difference between {own} and {series(level, 'or')} is within the spread."
            )
        leader = best(contenders)
        leads = [against(leader, other) for other in contenders if other is not leader]
        sentences.append(_overall_in_words(leads, metric))
    return list(differences.values()), " ".join(sentences)


def _overall_in_words(gaps: Sequence[Difference], metric: str) -> str:
    """`gaps` are those from the best contender to each other."""
    beaten = [each.second for each in gaps if each.is_clear]
    best = f"the best mean {metric_in_words(metric)}"
    if equals := [each.second for each in gaps if not each.mean]:
        return f"Of all, {series([gaps[0].first, *equals])} share {best}."
    if not beaten:
        return f"Of all, {gaps[0].first} has {best}, but no clear lead over any other."
    extent = "over every other" if len(beaten) == len(gaps) else f"only over {series(beaten)}"
    return f"Of all, {gaps[0].first} has {best}, and its lead is clear {extent}."


def _lead_in_words(gaps: Sequence[Difference], metric: str) -> list[str]:
    """`gaps` are those from the best swarm to each other."""
    sentences = []
    if equals := [each.second for each in gaps if not each.mean]:
        names = series([gaps[0].first, *equals])
        sentences.append(f"{names} have the same {metric_in_words(metric)}.")
    if level := [each.second for each in gaps if each.mean and not each.is_clear]:
        lead = "Their" if equals else f"{gaps[0].first} has the best mean of the swarms, but its"
        sentences.append(f"{lead} lead over {series(level, 'or')} is within the spread.")
    return sentences + [each.sentence for each in gaps if each.is_clear]


def difference(
    first: Contender, second: Contender, metric: str, train_rows: int, risk: float
) -> Difference:
    """`risk` is the chance of a clear difference between contenders that have none."""
    gaps = first.row_scores - second.row_scores
    mean = float(gaps.groupby(level="run").mean().mean())
    mean = mean if abs(mean) > ROUNDING * abs(first.row_scores).mean() else 0.0
    margin = _margin(gaps, train_rows, risk)
    is_clear = margin is not None and abs(mean) > margin
    title = metric_in_words(metric)
    amount = f"{title} {'higher' if mean > 0 else 'lower'} by {abs(mean):.3g}"
    amount += ", on too few rows to tell" if margin is None else f", margin {margin:.3g}"
    if is_clear:
        standing = "better" if merit(metric, mean) > 0 else "worse"
        sentence = f"{first.name} is {standing} than {second.name}, beyond the spread ({amount})."
    else:
        amount = amount if mean else f"the same {title}"
        sentence = f"{first.name} and {second.name} are within the spread of each other ({amount})."
    return Difference(first.name, second.name, mean, margin, bool(is_clear), sentence)


def _always_leads(first: Contender, second: Contender, metric: str) -> bool:
    gaps = (first.row_scores - second.row_scores).groupby(level="run").mean()
    return len(gaps) >= FEWEST_STEADY_RUNS and all(merit(metric, gap) > 0 for gap in gaps)


def _margin(gaps: pd.Series, train_rows: int, risk: float) -> float | None:
    """Half the confidence interval of the mean gap, with Welch's degrees of freedom.

    More runs average out the seeds, but not the sample of rows. The training rows are a sample too,
    and count as in Nadeau and Bengio (2003), "Inference for the generalization error".
    """
    by_run, by_block = gaps.groupby(level="run"), gaps.groupby(level="block")
    runs, blocks = by_run.ngroups, by_block.ngroups
    if blocks < 2:
        return None
    # A block that is tested in several runs counts once, with the sum of what it added to each.
    pulls = (gaps - gaps.mean()).groupby(level="block").sum() / len(gaps)
    tested_rows = gaps.groupby(level=["block", "run"]).size().groupby(level="block").max().sum()
    of_rows = (pulls @ pulls) * blocks / (blocks - 1) * (1 + tested_rows / train_rows)
    variances = np.array([by_run.mean().var() / runs, of_rows])
    if not variances.any():
        return 0.0
    freedom = 1 / (np.square(variances / variances.sum()) @ (1 / np.array([runs - 1, blocks - 1])))
    return float(student.ppf(1 - risk / 2, freedom) * np.sqrt(variances.sum()))


@dataclass(frozen=True)
class Rival:
    name: str
    kind: Kind
    estimator: Any


@dataclass(frozen=True, eq=False)
class ModelComparison:
    """Contenders on the same splits. `metric` is the key that `differences` and `verdict` use."""

    metric: str
    seeds: list[int]
    contenders: list[Contender]
    differences: list[Difference]
    verdict: str


def make_entrants(
    estimator: Any, family: str, names: Sequence[str], task: Task, seed: int
) -> list[Rival]:
    """`estimator` itself, then what each name stands for, then the linear baseline.

    Where swarms are compared, so is the model with none.
    """
    settings = estimator.get_params(deep=False)
    own = settings.get("optimizer")
    entrants = [Rival(full_name(family, own), "swarm" if own else "plain", estimator)]
    asked = [_named(name.lower(), family) for name in names]
    if not asked or any(kind == family and swarm != AS_IT_IS for kind, swarm in asked):
        asked.append((family, None))
    for kind, optimizer in asked:
        if kind in PEERS and kind not in model_families():
            entrants.append(Rival(peer_title(kind, task), "model", make_peer(kind, task, seed)))
            continue
        model = clone(estimator) if kind == family else _with_defaults(kind, task, settings, seed)
        if optimizer != AS_IT_IS:
            if "optimizer" not in model.get_params(deep=False):
                raise InputError(
                    f"The {kind} model takes no optimizer. Give --compare only other models, such "
                    "as kelm or gbm."
                )
            model.set_params(optimizer=optimizer)
        if optimizer is None and getattr(model, "trainer", "") is None:
            model.set_params(trainer="auto")  # With no swarm and no trainer, nothing would learn.
        swarm = getattr(model, "optimizer", None)
        role: Kind = "model" if kind != family else "swarm" if swarm else "plain"
        entrants.append(Rival(full_name(kind, swarm), role, model))
    entrants.append(Rival(BASELINE_NAMES[task], "linear", linear_baseline(task, estimator)))
    firsts: dict[str, Rival] = {}
    return [each for each in entrants if firsts.setdefault(each.name, each) is each]


def _named(name: str, family: str) -> tuple[str, str | None]:
    """The model and its optimizer, from ``gwo``, ``none``, ``kelm`` or ``gwo-kelm``."""
    optimizers, models = registry().entries["optimizer"], [*model_families(), *PEERS]
    start, _, end = name.rpartition("-")
    if name in ("none", *optimizers):
        start, end = name, family
    elif name in models:
        return name, AS_IT_IS
    elif not start or end not in model_families():
        start, end = name, family
        if not set(name) & set("+:"):  # A variant has messages of its own.
            advice = registry().advice_on("optimizer", name) or registry().advice_on("model", name)
            if advice:
                raise InputError(advice)
            registry().pick("optimizer or model", name, dict.fromkeys([*models, *optimizers]))
    if start == "none":
        return end, None
    as_optimizer(start)
    return end, start


def _with_defaults(family: str, task: Task, settings: dict[str, Any], seed: int) -> Any:
    """Another registered model. It takes only the settings that say how to treat the table."""
    model = make_estimator(family, task, {}, seed, is_saved=False)
    shared = SHARED_SETTINGS & settings.keys() & model.get_params(deep=False).keys()
    return model.set_params(**{name: settings[name] for name in shared})


def compare(
    entrants: Sequence[Rival],
    splitting: Splitting,
    draw: Callable[[int], list[Split]],
    first_trials: Sequence[SplitFit],
    seed: int,
    runs: int,
    progress: Callable[[str], object],
    deciding: dict[str, Any],
) -> ModelComparison:
    """Each seed draws the splits with `draw`, and starts the models.

    `first_trials` are those of the first entrant with the first seed, which are already run.
    `deciding` is how every contender picks a class.
    """
    samples, classes = splitting.samples, scoring.classes_of(splitting.samples)
    seeds = [(seed + run) % SEEDS for run in range(runs)]
    metric, contenders = deciding_metric(samples.task, deciding.get("threshold")), []
    for entrant in entrants:
        answers, curves, seconds = [], [], []
        for run, each in enumerate(seeds):
            progress(f"Comparing: {entrant.name}, run {run + 1} of {runs}")
            trials = first_trials
            if run or entrant is not entrants[0]:
                seeded = _seeded(entrant.estimator, each)
                trials = [scoring.run_trial(seeded, samples, it, **deciding) for it in draw(each)]
            answers.append(scoring.held_out_answers(trials, samples))
            curves.append(curves_of(trials[0].model))
            seconds += [trial.train_seconds for trial in trials]
        scores = [scoring.score(each, classes) for each in answers]
        by_row = pd.concat(
            {run: _by_block(each, splitting, metric) for run, each in enumerate(answers)},
            names=["run", "block"],
        )
        found = scores, spread_of(scores), curves, answers[0].predicted, by_row, median(seconds)
        contenders.append(Contender(entrant.name, entrant.kind, *found))
    contenders.sort(key=lambda contender: KINDS.index(contender.kind))

    train_rows = len(first_trials[0].split.train)
    verdict = judge(contenders, metric, train_rows, entrants[0].name)
    return ModelComparison(metric, seeds, contenders, *verdict)


def _by_block(answers: Answers, splitting: Splitting, metric: str) -> pd.Series:
    """Blocks of rows with correlated errors: a subject's, duplicates, or neighbours in time."""
    rows, samples = answers.actual.index, splitting.samples
    is_given = samples.own_test is not None
    is_record = samples.time_order and not splitting.is_random
    if is_record or (is_given and splitting.subject):
        blocks = np.arange(len(rows)) // isqrt(len(rows))
    else:
        blocks = np.arange(len(rows)) if is_given else splitting.groups[rows].to_numpy()
    return pd.Series(
        row_scores(answers.actual, answers.predicted, metric, samples.positive), blocks
    )


def _seeded(estimator: Any, seed: int) -> Any:
    has_seed = "random_state" in estimator.get_params(deep=False)
    return clone(estimator).set_params(random_state=seed) if has_seed else estimator
