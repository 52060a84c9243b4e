"""The result of a search with several objectives, and the ways to choose from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.checks import choose
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.engine.fronts.keeping import scale_of
from swarmfit.engine.problem import as_numbers
from swarmfit.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MOST_EXACT = 5  # With more objectives, the exact hypervolume of a few hundred points takes long.
FARTHEST = 20  # A point that is this many ranges beyond the others is never chosen.
LEAST_BULGE = 0.05  # A knee's sum of scaled objectives must be this much below that of the ends.


def hypervolume(values: Matrix, reference: Vector) -> float:
    """Of rows that are minimized."""
    import moocore

    inside = values[(values < reference).all(axis=1)]
    if not len(inside):
        return 0.0
    sides = reference - inside.min(axis=0)
    measure = moocore.hypervolume if len(sides) <= MOST_EXACT else moocore.hv_approx
    return float(measure((inside - reference) / sides + 1, ref=np.ones(len(sides))) * sides.prod())


def knee(costs: Matrix) -> int:
    """The row with the least sum of costs or, if there is no knee, the least maximum cost."""
    sums = costs.sum(axis=1)
    ends = np.append(costs.argmin(axis=0), costs.argmax(axis=0))
    has_knee = sums.min() < sums[ends].min() - LEAST_BULGE
    return int(np.argmin(sums if has_knee else costs.max(axis=1)))


def entropy_weights(costs: Matrix) -> Vector:
    """Weights that favour the objectives at which few points do well."""
    shares = (1 - costs) / (1 - costs).sum(axis=0)
    entropies = -(shares * np.log(np.where(shares > 0, shares, 1.0))).sum(axis=0)
    return (np.log(len(costs)) - entropies).clip(1e-12)


def topsis(costs: Matrix, weights: Vector) -> int:
    """Hwang and Yoon (1981): nearest to the best of each objective, farthest from the worst."""
    weighted = costs * weights / weights.max()
    to_best = np.linalg.norm(weighted, axis=1)
    to_worst = np.linalg.norm(weighted.max(axis=0) - weighted, axis=1)
    return int(np.argmax(to_worst / (to_best + to_worst).clip(1e-300)))


RULES: dict[str, Callable[[Matrix], int]] = {
    "knee": knee,
    "entropy": lambda costs: topsis(costs, entropy_weights(costs)),
}


def candidates(values: Matrix, matters: NDArray[np.bool_]) -> tuple[Indices, Matrix]:
    """The rows to choose from, and their values scaled from 0 to 1.

    Far outliers are left out, so that a penalty value does not set an objective's range.
    """
    # Powers of two are exact, and after this nothing overflows.
    values = np.ldexp(values, -np.frexp(abs(values).max(axis=0))[1])
    lows, factors = np.transpose([scale_of(values, k) for k in range(len(matters))])
    is_far = ((values - lows) * factors > FARTHEST)[:, matters].any(axis=1)
    rows = np.flatnonzero(~is_far | is_far.all())
    return rows, (values[rows] - values[rows].min(axis=0)) / np.ptp(values[rows], axis=0).clip(
        1e-300
    )


@dataclass(frozen=True, eq=False)
class Compromise:
    """One point of a front, and its row. The object itself can be used as that index."""

    x: Any
    fun: Vector
    index: int

    def __index__(self) -> int:
        return self.index


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """The result of `pareto`: the best trade-offs found, sorted by the first objective.

    Attributes
    ----------
    x
        The points: rows of an array, or a list of dicts if the bounds were a dict.
    fun
        Their values, one row for each point, with the signs that the function gave them.
    nfev, nit
        The numbers of evaluations made and of iterations finished.
    success
        Whether the points are feasible and the run was not interrupted.
    message
        Why the run stopped, and what is wrong if `success` is false.
    violation
        0, unless no feasible point was found. The front then holds the points with the least
        violation, and this is that violation.
    maximize
        For each objective, whether it was maximized.

    Examples
    --------
    >>> front = sf.pareto(sf.get_problem("zdt1", dim=3), max_evals=3000, front_size=20, seed=0)
    >>> len(front), list(front.to_frame(["cost", "risk"]))
    (20, ['x1', 'x2', 'x3', 'cost', 'risk'])
    >>> round(front.hypervolume([1, 1]), 1)
    0.6
    """

    x: Any
    fun: Matrix
    nfev: int
    nit: int
    success: bool
    message: str
    violation: float
    maximize: tuple[bool, ...]

    def __len__(self) -> int:
        return len(self.fun)

    def __repr__(self) -> str:
        return (
            f"<Front of {len(self):,} points in {len(self.maximize)} objectives, from "
            f"{self.nfev:,} evaluations. {self.message}>"
        )

    @property
    def signs(self) -> Vector:
        return np.where(self.maximize, -1.0, 1.0)

    def hypervolume(self, reference: Any) -> float:
        """Measure the volume between the front and a reference point.

        Parameters
        ----------
        reference
            One value for each objective, worse than those of the front. Infeasible points, and
            points beyond the reference, add nothing.

        Returns
        -------
        float
            The volume. With more than five objectives it is an estimate.
        """
        corner = self._one_for_each("reference", reference)
        return 0.0 if self.violation else hypervolume(self.fun * self.signs, corner * self.signs)

    def choose(self, weights: Any = None) -> Compromise:
        """Choose one point of the front.

        Each objective is first scaled to its range on the front, so units do not matter.

        Parameters
        ----------
        weights
            By default the choice is the knee, where a small gain in one objective starts to cost
            much in the others. With one weight for each objective, it is the point that TOPSIS
            ranks first. "entropy" works out those weights by the entropy method.

        Returns
        -------
        Compromise
            The point as ``x``, its values as ``fun``, and its row in the front as ``index``.
        """
        if not len(self):
            raise InputError(f"The front is empty. {self.message}")
        if weights is None or isinstance(weights, str):
            rule = choose("rule for weights", weights or "knee", RULES)
            matters = np.ones(len(self.maximize), bool)
        else:
            weights = self._one_for_each("weights", weights)
            if weights.min() < 0 or not weights.any():
                raise InputError(
                    f"weights must be 0 or more, and not all 0; they are {weights.tolist()}. "
                    "Weights need no sign, since the front knows which objectives were maximized."
                )
            rule, matters = partial(topsis, weights=weights), weights > 0
        rows, costs = candidates(self.fun * self.signs, matters)
        row = int(rows[rule(costs)])
        return Compromise(self.x[row], self.fun[row], row)

    def to_frame(self, names: Any = None) -> "pd.DataFrame":
        """Return the front as a table.

        Parameters
        ----------
        names
            A name for each objective. By default they are f1, f2 and so on.

        Returns
        -------
        pandas.DataFrame
            One row for each point: its variables, then its objectives.
        """
        import pandas as pd

        points = pd.DataFrame(self.x)
        if isinstance(self.x, np.ndarray):
            points.columns = [f"x{j + 1}" for j in points.columns]
        return pd.concat([points, pd.DataFrame(self.fun, columns=self.titles(names))], axis=1)

    def titles(self, names: Any = None) -> list[str]:
        count = len(self.maximize)
        if names is None:
            return [f"f{k + 1}" for k in range(count)]
        if isinstance(names, str) or len(names) != count:
            raise InputError(f"names must list one for each of {count} objectives, not {names!r}.")
        return list(map(str, names))

    def _one_for_each(self, name: str, given: Any) -> Vector:
        numbers, count = as_numbers(given, f"{name} is", "numbers"), len(self.maximize)
        if numbers.shape != (count,) or not np.isfinite(numbers).all():
            raise InputError(f"{name} must be {count} finite numbers, one for each objective.")
        return numbers
