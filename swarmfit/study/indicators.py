"""How good a front is: its hypervolume and its IGD+, against a reference front."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import choose
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.engine.fronts.front import MOST_EXACT, hypervolume

CORNER = 1.1  # The hypervolume's reference point, where the ideal is 0 and the nadir 1.
REFERENCE_SIZE = 1000
# Of an estimated hypervolume. They leave errors of about 0.1% and 2% with eight objectives.
SAMPLES, CURVE_SAMPLES = 2**16, 2**11
# An outlier lies this many times beyond most of the front, and gains less than this per unit that
# it loses.
FAR, LEAST_GAIN = 2.0, 0.01
MOST_POOLED = 50_000  # Points that wait to be filtered.


@dataclass(frozen=True)
class Indicator:
    """`name` is its column in a study's results. Times `sign`, less is better."""

    name: str
    title: str
    sign: int

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]

    @property
    def direction(self) -> str:
        return f"{'less' if self.sign > 0 else 'more'} is better"


HYPERVOLUME = Indicator("hypervolume", "hypervolume", -1)
IGD_PLUS = Indicator("igd_plus", "IGD+", 1)
INDICATORS = {each.name: each for each in (HYPERVOLUME, IGD_PLUS)}


def indicator_named(name: str | None) -> Indicator:
    given = {"hv": HYPERVOLUME.name, "igd+": IGD_PLUS.name}.get(str(name).lower(), name)
    return HYPERVOLUME if name is None else choose("indicator", given, INDICATORS)


def spans(ideal: Vector, nadir: Vector) -> Vector:
    """An objective that is the same all over the front is measured by its own size."""
    return np.where(nadir > ideal, nadir - ideal, np.where(ideal != 0, abs(ideal), 1.0))


def finite_rows(values: Matrix) -> Matrix:
    return values[np.isfinite(values).all(axis=1)]


class Yardstick:
    """Measures fronts on a scale where `front` spans 0 to 1. All objectives are minimized."""

    def __init__(self, front: Matrix, corner: Vector | None = None) -> None:
        self.front, self.ideal = front, front.min(axis=0)
        self.spans = spans(self.ideal, front.max(axis=0))
        self.targets = self.scaled(front)
        self.corner = np.full(len(self.ideal), CORNER)
        if corner is not None:
            self.corner = (corner - self.ideal) / self.spans

    def scaled(self, values: Matrix) -> Matrix:
        with np.errstate(over="ignore", invalid="ignore"):
            return finite_rows((values - self.ideal) / self.spans)

    def measure(self, indicator: Indicator, values: Matrix, samples: int = SAMPLES) -> float:
        import moocore

        points = self.scaled(values)
        if indicator is IGD_PLUS:
            return float(moocore.igd_plus(points, self.targets)) if len(points) else np.inf
        inside = points[(points < self.corner).all(axis=1)]
        if len(self.corner) <= MOST_EXACT or not len(inside):
            return hypervolume(inside, self.corner)
        # A study has thousands of fronts, and so takes fewer samples than `hypervolume` would.
        return float(moocore.hv_approx(inside, ref=self.corner, nsamples=samples))


def pooled_front(fronts: Iterable[Matrix], objectives: int) -> Matrix:
    """A substitute for the true front: the best points of these fronts, evenly spread."""
    waiting, count = [np.zeros((0, objectives))], 0
    for front in fronts:
        waiting.append(finite_rows(front))
        if (count := count + len(front)) > MOST_POOLED:
            waiting, count = [unbeaten(waiting)], 0
    best = unbeaten(waiting)
    return spread(without_outliers(best), REFERENCE_SIZE) if len(best) else best


def unbeaten(fronts: list[Matrix]) -> Matrix:
    import moocore

    points = np.unique(np.vstack(fronts), axis=0)
    return points[moocore.is_nondominated(points)] if len(points) else points


def without_outliers(front: Matrix) -> Matrix:
    """Drop points that are far worse in one objective for a tiny gain in another.

    They would set the nadir. Such a point becomes dominated once a little of the other objectives
    is added to each (Ikeda's alpha-dominance).
    """
    import moocore

    while True:
        ideal, most = front.min(axis=0), np.quantile(front, 0.75, axis=0, method="lower")
        scaled = (front - ideal) / spans(ideal, np.where(most > ideal, most, front.max(axis=0)))
        mixed = scaled + LEAST_GAIN * scaled.sum(axis=1, keepdims=True)
        kept = (scaled <= FAR).all(axis=1) | moocore.is_nondominated(mixed, keep_weakly=True)
        if kept.all():
            return front
        front = front[kept]


def spread(front: Matrix, size: int) -> Matrix:
    """The ends, then each time the point farthest from those chosen."""
    if len(front) <= size:
        return front
    ideal = front.min(axis=0)
    scaled = ((front - ideal) / spans(ideal, front.max(axis=0))).T.copy()
    chosen = np.unique([*front.argmin(axis=0), *front.argmax(axis=0)]).tolist()
    distances = np.full(len(front), np.inf)
    for row in chosen:  # It grows.
        distances = np.minimum(distances, np.square(scaled - scaled[:, [row]]).sum(axis=0))
        if row == chosen[-1] and len(chosen) < size and distances.any():
            chosen.append(int(distances.argmax()))
    return front[np.sort(chosen)]
