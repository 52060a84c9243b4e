"""Whether one contender is really ahead of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import t as student

from swarmfit.compiled.arrays import Vector
from swarmfit.workflow.description import Curves
from swarmfit.workflow.metrics import METRIC_TITLES, Metrics, Spread

DECIDING_METRICS = {"regression": "rmse", "classification": "balanced_accuracy"}
CONFIDENCE = 0.95
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Contender:
    """One entry of a comparison.

    Attributes
    ----------
    name, kind
        Such as "GWO-BP" and ``"swarm"``, "BP" and ``"plain"``, or "Linear" and ``"linear"``.
    runs, spread
        The test metrics for each seed, and each metric's mean and deviation over them.
    curves
        One for each seed.
    predicted
        The first seed's predictions for the rows of ``FitResult.parts["test"]``.
    train_seconds
        The median time of one fit.
    """

    name: str
    kind: Literal["swarm", "plain", "linear"]
    runs: list[Metrics]
    spread: dict[str, Spread]
    curves: list[Curves]
    predicted: pd.DataFrame
    train_seconds: float


@dataclass(frozen=True)
class Difference:
    """`first`'s metric minus `second`'s, seed by seed. It is clear if `mean` exceeds `margin`."""

    first: str
    second: str
    mean: float
    margin: float
    is_clear: bool
    sentence: str


def merit(metric: str, value: float | None) -> float:
    """A deciding metric, signed so that more is better."""
    return float("nan") if value is None else -value if metric == "rmse" else value


def metric_in_words(metric: str) -> str:
    title = METRIC_TITLES[metric]
    return title if title.isupper() else title.lower()


def judge(
    contenders: Sequence[Contender], metric: str, overlap: float
) -> tuple[list[Difference], str]:
    """Each swarm against the plain model, the best against the others and the baseline.

    `contenders` ends with the plain model and the baseline. `overlap` is test rows over training
    rows where each run draws its own split, and otherwise 0.
    """
    *swarms, plain, linear = contenders

    def against(first: Contender, second: Contender) -> Difference:
        return difference(first, second, metric, overlap)

    def best(among: Sequence[Contender]) -> Contender:
        return max(among, key=lambda each: merit(metric, each.spread[metric].mean))

    gains = [against(swarm, plain) for swarm in swarms]
    rivals = [against(best(swarms), other) for other in swarms if other is not best(swarms)]
    baseline = against(best([*swarms, plain]), linear)

    sentences = [each.sentence for each in gains if each.is_clear]
    if level := [each.first for each in gains if not each.is_clear]:
        sentences.append(
            f"The difference between {plain.name} and {_series(level)} is within the spread "
            "between runs: these runs do not show that the swarm helps."
        )
    if level := [each.second for each in rivals if not each.is_clear]:
        sentences.append(
            f"{rivals[0].first} has the best mean of the swarms, but its lead over "
            f"{_series(level)} is within the spread."
        )
    sentences += [each.sentence for each in rivals if each.is_clear]
    return [*gains, *rivals, baseline], " ".join([*sentences, baseline.sentence])


def difference(first: Contender, second: Contender, metric: str, overlap: float) -> Difference:
    scores = np.array([[run[metric] for run in each.runs] for each in (first, second)], dtype=float)
    gaps = scores[0] - scores[1]
    mean, margin = float(gaps.mean()), _margin(gaps, overlap)
    is_clear = abs(mean) > max(margin, ROUNDING * abs(scores).max())
    title = metric_in_words(metric)
    amount = f"{title} {'higher' if mean > 0 else 'lower'} by {abs(mean):.3g}, margin {margin:.3g}"
    if is_clear:
        standing = "better" if merit(metric, mean) > 0 else "worse"
        sentence = f"{first.name} is {standing} than {second.name}, beyond the spread ({amount})."
    else:
        amount = amount if mean else f"the same {title}"
        sentence = f"{first.name} and {second.name} are within the spread of each other ({amount})."
    return Difference(first.name, second.name, mean, margin, bool(is_clear), sentence)


def _margin(gaps: Vector, overlap: float) -> float:
    """Half the confidence interval of the mean gap, and never less than one deviation.

    Splits of one table share rows, so more runs narrow it less than independent ones would:
    Nadeau and Bengio (2003), "Inference for the generalization error".
    """
    runs = len(gaps)
    factor = student.ppf((1 + CONFIDENCE) / 2, runs - 1) * np.sqrt(1 / runs + overlap)
    return float(gaps.std(ddof=1) * max(factor, 1))


def _series(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
