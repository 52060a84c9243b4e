"""The next experiments: each is the most promising one, given those before it in the batch."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, ndtri
from scipy.stats import qmc

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.workflow.columns.encoding import Encoding
from swarmfit.workflow.design.beliefs import Belief
from swarmfit.workflow.design.experiments import Experiments
from swarmfit.workflow.design.scope import Scope
from swarmfit.workflow.design.search import explored

CANDIDATES, KEPT, REFERENCES = 600, 150, 150
DRAWS = 64
SOFTNESS = 0.002  # Of an objective's or a condition's spread over the candidates.
APART = 0.04  # The least distance within a batch, unless there is no room for it.
SEARCHES, SEARCHED_ROWS = 5, 1000  # A batch has so many searches, or fewer on a long table.
MOST_PENDING, MOST_KNOWN = 500, 2000
# Added to a cost, so that such designs are chosen only if there is no other.
CROWDED, UNMET, HOPELESS = 1e3, 1e4, 1e2


class Planner:
    """Keeps `beliefs` as the rows left them, and `expected` as they will be after the batch."""

    def __init__(self, experiments: Experiments, scope: Scope, rng: np.random.Generator) -> None:
        self.scope, self.space, self.goals, self.rng = scope, scope.space, scope.wishes, rng
        outputs = list(experiments.outcomes)
        asked = [name for name in outputs if name in self.goals.names]
        if self.goals.objectives and not asked:
            raise InputError(
                f"No objective or constraint names a target, such as {outputs[0]!r}, so no "
                "experiment could help. Name the measured columns with --target."
            )
        if len(experiments.pending) > MOST_PENDING:
            raise InputError(
                f"{len(experiments.pending):,} rows have no target and so are pending "
                f"experiments, but the limit is {MOST_PENDING}. Remove those that will not be run."
            )
        self.pool = scope.sample(CANDIDATES, rng)
        encoding = self._widened(experiments.encoding)
        self.beliefs = {
            name: Belief.learn(encoding, experiments.codes, y.to_numpy(float), rng)
            for name, y in experiments.outcomes.items()
        }
        self.expected = {name: self.beliefs[name] for name in outputs if name in asked}
        self.expected = self.expected if self.goals.objectives else self.beliefs
        self.doubtful = replace(
            self.goals,
            conditions=tuple(
                it for it in self.goals.conditions if it not in scope.goals.conditions
            ),
        )
        self.taken = set(scope.keys(experiments.every))
        self.planned = experiments.pending[:0]
        self.searches = int(np.clip(SEARCHED_ROWS // len(experiments.codes), 1, SEARCHES))

        objectives = len(self.goals.objectives)
        shares = qmc.Sobol(len(self.expected) + objectives, seed=rng).random(DRAWS)
        normals = ndtri(shares.clip(1e-6, 1 - 1e-6)).T
        self.normals, directions = np.split(normals, [len(self.expected)])
        self.directions = (abs(directions) / np.linalg.norm(directions, axis=0).clip(1e-300)).T
        self.references = self.pool[:REFERENCES]
        # The best so far must be allowed by the limits, so each row is moved to the nearest design
        # that is.
        self.known = scope.sound(np.unique(scope.placed(experiments.codes), axis=0))
        self.known = self.known[self.ranking(self.known)[:MOST_KNOWN]]
        self.pool = np.vstack([self.pool, self.known[:KEPT]])
        costs, excesses = self._drawn(self.references)
        self.units, self.margins = _spreads(costs), _spreads(excesses)
        if len(experiments.pending):
            self._expect(experiments.pending)

    def _widened(self, encoding: Encoding) -> Encoding:
        """An input's effect is judged over all of its range, even if the rows hold it constant."""
        columns = (
            each
            if each.categories
            else replace(each, low=min(each.low, low), high=max(each.high, high))
            for each, (low, high) in zip(encoding.columns, self.space.ends.T, strict=True)
        )
        return Encoding(tuple(columns))

    def values(self, designs: Matrix) -> dict[str, Vector]:
        """What formulas take, as predicted."""
        predicted = {name: self.beliefs[name].predict(designs)[0] for name in self.expected}
        return self.space.values(designs) | predicted

    def unmet(self, designs: Matrix) -> NDArray[np.bool_]:
        """Whether each design is predicted to break each constraint on a target."""
        return ~(self.doubtful.excesses(self.values(designs), {}) <= 0)

    def ranking(self, designs: Matrix) -> Indices:
        """From the best prediction. Without just one objective, the order stays."""
        costs = self.goals.costs(self.values(designs), {})
        first = costs[:, 0] if costs.shape[1] == 1 else np.zeros(len(designs))
        return np.lexsort([first, self.unmet(designs).any(axis=1)])

    def _drawn(self, designs: Matrix) -> tuple[Matrix, Matrix]:
        """Costs and excesses, by design and by posterior draw. The first draw is the prediction."""
        values = self.space.values(designs)
        values = {
            name: values[name].repeat(DRAWS + 1) for name in self.goals.names if name in values
        }
        for (name, belief), normals in zip(self.expected.items(), self.normals, strict=True):
            mean, deviation = belief.predict(designs)
            values[name] = (mean[:, np.newaxis] + np.outer(deviation, np.r_[0, normals])).ravel()
        costs, excesses = self.goals.costs(values, {}), self.doubtful.excesses(values, {})
        shape = len(designs), DRAWS + 1
        return costs.reshape(*shape, costs.shape[1]), excesses.reshape(*shape, excesses.shape[1])

    def _expect(self, codes: Matrix) -> None:
        # For an objective the values count as exact, or a noisy best would be tried many times.
        is_exact = bool(self.goals.objectives)
        self.expected = {name: it.expecting(codes, is_exact) for name, it in self.expected.items()}
        self.planned = np.vstack([self.planned, codes])
        self.known = np.vstack([self.known, self.scope.sound(self.scope.placed(codes))])

    def _improvement(self) -> Callable[[Matrix, Matrix], Vector]:
        """The logarithm of the expected improvement on the best predictions among `known`.

        Each draw measures along a direction of its own, which for several objectives rewards what
        extends or advances the front (Zhang and Golovin 2020). The steps are softened, so that a
        search finds a slope where no draw improves (Ament et al. 2023).
        """
        costs, excesses = self._drawn(np.vstack([self.known, self.references]))
        predicted = np.where(np.isfinite(costs[:, 0]), costs[:, 0], np.nan) / self.units
        is_defined = ~np.isnan(predicted).any(axis=1)
        if not is_defined.any():
            texts = " or ".join(repr(each.formula.text) for each in self.goals.objectives)
            raise InputError(f"{texts} has no value: it divides by 0, or is otherwise undefined.")
        rows = np.flatnonzero(is_defined & (excesses[:, 0] <= 0).all(axis=1))
        sound = predicted[rows[rows < len(self.known)]]
        worst = predicted[is_defined].max(axis=0)

        def reach(scaled: Matrix) -> Matrix:
            return ((worst - scaled) / self.directions).min(axis=2)

        bars = reach(sound[:, np.newaxis]).max(axis=0, initial=0)

        def improvement(costs: Matrix, excesses: Matrix) -> Vector:
            gains = (reach(costs[:, 1:] / self.units) - bars) / SOFTNESS
            # A smooth max(gains, 0) with a long tail, in a form that does not cancel.
            sizes = np.hypot(gains, 2) + abs(gains)
            gains = np.where(gains > 0, sizes / 2, 2 / sizes)
            chances = np.exp(log_expit(-excesses[:, 1:] / self.margins / SOFTNESS).sum(axis=2))
            return np.log(np.nan_to_num(gains * chances, posinf=0).mean(axis=1))

        return improvement

    def _cost(
        self, improvement: Callable[[Matrix, Matrix], Vector] | None, designs: Matrix
    ) -> Vector:
        costs, excesses = self._drawn(designs)
        with np.errstate(all="ignore"):
            if improvement:
                worth = improvement(costs, excesses)
            else:
                worth = np.log(
                    sum(each.lessons(designs, self.references) for each in self.expected.values())
                )
        misses = np.nan_to_num(excesses[:, 0] / self.margins, nan=1).clip(0, 1e6).sum(axis=1)
        misses += ~np.isfinite(costs[:, 0]).all(axis=1)
        apart = APART * np.sqrt(len(self.space.free) / len(self.space.variables))
        is_crowded = (self.space.distances(designs, self.planned) < apart).any(axis=1)
        cost = np.fmin(-worth, HOPELESS) + CROWDED * is_crowded
        return cost + UNMET * ((misses > 0) + misses)

    def _are_new(self, designs: Matrix) -> NDArray[np.bool_]:
        return np.array([key not in self.taken for key in self.scope.keys(designs)], bool)

    def _search(self, cost: Callable[[Matrix], Vector]) -> None:
        """Adds to the pool the best designs that it finds, and some from along its way."""
        seed = int(self.rng.integers(2**32))
        every, violations = explored(
            self.space, partial(self.scope.judge, cost=cost), self.pool, seed
        )
        every = every.take(violations == 0)
        found = every.designs[every.costs[:, 0].argsort(kind="stable")]
        if len(found := found[self._are_new(found)]):
            ranks = np.unique(np.geomspace(1, len(found), KEPT).astype(int) - 1)
            self.pool = np.vstack([self.pool, found[ranks]])

    def batch(self, count: int) -> Matrix:
        """Fewer than `count`, if no more experiments are left to do."""
        start = len(self.planned)
        searched = np.linspace(0, count, self.searches, endpoint=False).astype(int)
        for turn in range(count):
            improvement = self._improvement() if self.goals.objectives else None
            cost = partial(self._cost, improvement)
            if turn in searched and improvement:
                self._search(cost)
            if not len(left := self.pool[self._are_new(self.pool)]):
                break
            best = left[[cost(left).argmin()]]
            self.taken.update(self.scope.keys(best))
            self._expect(best)
        designs = self.planned[start:]
        if not len(designs):
            raise InputError(
                "Every experiment within the limits is in the table already. Give wider --bounds, "
                "a finer --step, or --fractions."
            )
        return designs[self.ranking(designs)]


def _spreads(drawn: Matrix) -> Vector:
    """Of each column over the designs and the draws, or 1 where it has none."""
    finite = [each[np.isfinite(each)] for each in np.moveaxis(drawn, 2, 0)]
    spreads = [np.subtract(*np.quantile(each, [0.9, 0.1])) if len(each) else 0 for each in finite]
    return np.array([each or 1.0 for each in spreads])
