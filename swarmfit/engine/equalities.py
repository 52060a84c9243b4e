"""Meeting equality constraints, which a search by comparisons alone would almost never hit.

The optimizer searches a narrowing band around them. Between its iterations, local searches move
points onto them and along them; this is called the repair. The optimizer does not see those points,
which only count towards the result. An equality is detected from its values, as two constraints
that are each other's negative, so it does not matter how the user stated it.

A compiled optimizer is wrapped, and leaves machine code only for the local searches, which use
SciPy's solvers.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State, contents, fill
from swarmfit.engine import driver
from swarmfit.engine.contract import (
    CONTINUE,
    CONVERGED,
    SQP_INTERVAL,
    Batch,
    Optimizer,
    Scores,
    better,
    unscored,
)
from swarmfit.engine.driver import HELD, UNEVEN
from swarmfit.engine.record import NO_TOLERANCES
from swarmfit.engine.space import LOGARITHMIC, ROUNDED, Space
from swarmfit.engine.sqp import MOST_ROWS, LocalSearch, Request, Steps
from swarmfit.engine.wrapping import Embedded, ask_inner, embedded, tell_inner
from swarmfit.errors import InputError

UNIT_STEPS = 0.7  # The fraction of an integer's changes that are steps of one.
REACH = 6  # The integer program considers this many values on each side.
# Limits on the integer program's variables, and on its branch-and-bound nodes.
MOST_CHANGES, MOST_NODES = 300, 300

# Shares of a constraint's typical size.
NARROW = 1e-2  # A band that is no wider counts as an equality.
IN_STEP = 1e-3  # How much its width may vary, relative to how much its sides vary.
LAST_BAND = 1e-8  # The band that the optimizer still has at the end.
ROUNDING = 1e-14

MOST_SHARE = 0.2  # The fraction of evaluations for local searches that choose their own starts.
# For `auto`: that fraction after an improvement, and how fast it falls without one.
GAINING_SHARE, FATIGUE = 2.0, 0.2
# The optimizer first gets this many evaluations, up to this fraction of the budget, to find good
# integers.
HEAD_START, LATE = 300, 0.7
MOST_AXES = 100  # With more variables, each local search moves a random part of them.
FINE_PROBE, COARSE_PROBE = 1e-8, 1e-3
CANDIDATES = 64  # Starts to choose from, where only whole numbers can meet some constraint.
SAME_VALUE = 1e-7  # Relative.
# After this many, search from the optimizer's best point only if it is better still.
ENOUGH_AGREEMENTS = 2
# Where a local search starts: at the optimizer's best point, near the best point of earlier local
# searches, at random, or at the solution of the integer program.
LEADER, NEIGHBOUR, ANYWHERE, COMBINATION = range(4)
ORIGINS = ANYWHERE, NEIGHBOUR, NEIGHBOUR


def free_wholes(space: Space) -> NDArray[np.bool_]:
    return (space.scales == ROUNDED) & (space.low < space.high)


def neighbours(x: Vector, count: int, space: Space, rng: np.random.Generator) -> Matrix:
    """Points that differ from `x` in a few variables, which are whole ones if there are any."""
    is_whole, shape = free_wholes(space), (count, space.dim)
    draws = np.where(is_whole | ~is_whole.any(), rng.random(shape), np.inf)
    changes = (draws.argsort().argsort() < rng.geometric(0.5, (count, 1))) & (draws < np.inf)
    steps = rng.choice([-1.0, 1.0], shape)
    steps[(x + steps < space.lower) | (x + steps > space.upper)] *= -1
    is_step = is_whole & (rng.random(shape) < UNIT_STEPS)
    changed = np.where(is_step, x + steps, rng.uniform(space.lower, space.upper, shape))
    return np.where(changes, changed, x)


def best_combination(
    x: Vector, rows: NDArray[np.bool_], space: Space, rng: np.random.Generator
) -> Steps[Vector]:
    """The best point that meets the constraints in `rows`, if changes to whole numbers add up.

    Each change is tried alone, and an integer program picks at most one for each variable.
    """
    from scipy.optimize import milp

    offsets = np.delete(np.arange(-REACH, REACH + 1), REACH)
    axes = np.repeat(rng.permutation(np.flatnonzero(free_wholes(space))), len(offsets))
    values = np.floor(x[axes] + 0.5).clip(space.low[axes], space.high[axes])
    values += np.resize(offsets, len(axes))
    kept = np.flatnonzero((space.low[axes] <= values) & (values <= space.high[axes]))[:MOST_CHANGES]
    axes, values, points = axes[kept], values[kept], np.tile(x, (len(kept) + 1, 1))
    points[1 + np.arange(len(axes)), axes] = values
    outcomes = (yield Request(points))[:, np.append(True, rows)]
    changes = outcomes[1:] - outcomes[0]
    if not (is_usable := np.isfinite(changes).all(axis=1)).any():
        return x
    axes, values, changes = axes[is_usable], values[is_usable], changes[is_usable]
    units = np.where(changes.any(axis=0), abs(changes).max(axis=0), 1.0)
    matrix = np.vstack([(changes / units).T[1:], axes == np.unique(axes)[:, np.newaxis]])
    limits = np.append(-(outcomes[0] / units)[1:], np.ones(len(matrix) - rows.sum()))
    chosen = milp(
        changes[:, 0] / units[0],
        integrality=1,
        bounds=(0, 1),
        constraints=(matrix, -np.inf, limits),
        options={"node_limit": MOST_NODES},
    ).x
    point = x.copy()
    if chosen is not None:
        point[axes[chosen > 0.5]] = values[chosen > 0.5]
    return point


def typical_sizes(excesses: Matrix) -> Vector:
    amounts = abs(excesses)
    sizes = np.where(amounts.any(axis=0), np.median(amounts, axis=0), 1.0)
    return np.where(sizes, sizes, amounts.max(axis=0))


def mirrors(excesses: Matrix, sizes: Vector) -> tuple[Vector, Indices]:
    """For each column, find the column that is nearest to its negative.

    Return the gaps, relative to the columns' sizes, and the indices of those partners.
    """
    # Columns that mirror each other have opposite keys, so sorting finds them.
    keys = np.sqrt(np.arange(2, len(excesses) + 2)) @ excesses
    order = np.argsort(keys)
    above = np.searchsorted(keys[order], -keys).clip(1, len(keys) - 1)
    others = order[np.array([above - 1, above])]
    sums = np.array([excesses + excesses[:, columns] for columns in others])
    # Columns that barely vary may be opposite by chance. A band's two sides vary in step.
    are_in_step = np.ptp(sums, axis=1) < IN_STEP * np.ptp(excesses, axis=0)
    gaps = np.where(are_in_step, abs(sums).max(axis=1), np.inf)
    return gaps.min(axis=0) / sizes, np.choose(gaps.argmin(axis=0), others)


class Watch(State):
    """The part of the repair's state that every batch updates, in machine code."""

    sizes: Vector  # Each constraint's typical size.
    bands: Vector
    leader: Vector  # The optimizer's best point since a local search last began there.
    leader_score: Scores
    outcomes: Matrix  # Those of the batch's points that have been evaluated.
    is_needed: bool  # There are equalities, so local searches must run even under noise.
    filled: int = 0
    best_value: float = np.inf  # The best that a local search has reached.
    agreements: int = 0  # How many local searches in a row have ended at that value.
    share: float = MOST_SHARE
    credit: float = 0.0  # Evaluations that they may still spend.
    due: float = 0.0
    # These are set when a local search becomes due.
    is_held: bool = False
    is_leaders_turn: bool = False
    allowance: float = 0.0
    # What the optimizer's `tell` returned, held back until the search ends.
    verdict: int = CONTINUE


@kernel
def rescore(watch: Watch, batch: Batch, outcomes: Matrix) -> None:
    """Scale the batch's violations by each constraint's size, and keep its best point."""
    for i in range(batch.size):
        score = batch.scores[i]
        if 0.0 < score.violation < np.inf:
            score.violation = 0.0
            for j in range(len(watch.sizes)):
                score.violation += max(outcomes[i, j + 1] / watch.sizes[j] - watch.bands[j], 0.0)
            if score.value == np.inf and not score.violation:
                score.violation = np.inf
        if better(batch, score, watch.leader_score[0]):
            watch.leader_score[0] = score
            copy(batch.points[i], watch.leader)


@kernel
def follow(watch: Watch, batch: Batch, verdict: int) -> int:
    """The optimizer's verdict, or `HELD` if a local search is due first."""
    if batch.is_noisy and not watch.is_needed:
        return verdict
    watch.credit += watch.share * batch.size / (1 + watch.agreements)
    is_due = verdict == CONVERGED or batch.progress >= watch.due
    if is_due and watch.agreements >= ENOUGH_AGREEMENTS:
        is_due = watch.leader_score[0].value < watch.best_value
    if verdict == CONTINUE or not (is_due or watch.credit > 0):
        return verdict
    watch.is_held, watch.is_leaders_turn, watch.verdict = True, is_due, verdict
    watch.allowance = batch.evals_left - batch.size
    return HELD


class Repairing(State):
    """The wrapper around a compiled optimizer."""

    watch: Watch
    inner: Embedded


@kernel
def ask(wrapper: Repairing, batch: Batch) -> int:
    return ask_inner(wrapper.inner, batch)


@kernel
def keep(wrapper: Repairing, points: Matrix, outcomes: Matrix) -> None:
    rows = wrapper.watch.outcomes[wrapper.watch.filled :][: len(outcomes)]
    copy(outcomes[: len(rows)], rows)
    wrapper.watch.filled += len(rows)


@kernel
def tell(wrapper: Repairing, batch: Batch) -> int:
    rescore(wrapper.watch, batch, wrapper.watch.outcomes)
    wrapper.watch.filled = 0
    return follow(wrapper.watch, batch, tell_inner(wrapper.inner, batch))


@dataclass
class Progress:
    """All that a checkpoint needs, beside the `Watch`, to go on with the local searches."""

    is_exact: NDArray[np.bool_]  # An equality that has no tolerance of its own.
    is_rigid: NDArray[np.bool_]  # No real variable has been seen to move it.
    best: Vector  # The best point that a local search has reached, with its violation and value.
    best_score: tuple[float, float] = (np.inf, np.inf)
    # `best_score` when the integer program was last solved.
    modelled_score: tuple[float, float] = (np.inf, np.inf)
    searches: int = 0
    turns: int = 0  # Those of them that took their start from `ORIGINS`.
    # The local search under way. A generator cannot be stored, so it is replayed from these.
    origin: int | None = None
    log: list[Matrix] = field(default_factory=list)
    kept_points: Matrix | None = None  # The optimizer's last batch, which it may read again.


class Repair:
    """Looks for equalities in a run's first outcomes, and from then on helps to meet them."""

    watch: Watch
    rounding: Vector

    def __init__(
        self, run: driver.Run, space: Space, adds_tolerance: bool, interval: float | None
    ) -> None:
        self.interval = interval
        self.takes_all = interval is not None  # Inequalities alone call for local searches too.
        self.run, self.space, self.adds_tolerance = run, space, adds_tolerance
        self.sample: list[Vector] | None = []  # Until there are enough rows to judge by.
        self.blocks: list[Matrix] = []  # The outcomes of the batch so far.
        self.progress: Any = None  # A `Progress`, if there are equalities.
        self.wrapper: driver.Steps | None = None

    def contents(self) -> dict[str, Any]:
        kept: dict[str, Any] = {"sample": self.sample, "blocks": self.blocks, "progress": None}
        if self.progress:
            kept |= {"progress": vars(self.progress), "watch": contents(self.watch)}
        return kept

    def fill(self, stored: dict[str, Any]) -> None:
        self.sample, self.blocks = stored["sample"], stored["blocks"]
        if stored["progress"]:
            self.begin_watch(Progress(**stored["progress"]), stored["watch"]["sizes"])
            fill(self.watch, stored["watch"])
        if self.is_searching:
            self.launch()

    def __reduce__(self) -> Any:
        return Repair, (self.run, self.space, self.adds_tolerance, self.interval), self.contents()

    __setstate__ = fill

    def wrap(self, optimizer: Optimizer, state: State) -> tuple[driver.Steps, State]:
        """Wrap the optimizer, so that the run stays in machine code between local searches.

        Return the wrapper's steps, and the copy of `state` inside the wrapper.
        """
        batch = self.run.batch
        whole = Repairing(watch=self.watch, inner=embedded(optimizer, state, batch))
        self.watch = whole.watch
        self.wrapper = driver.new_steps(ask, tell, keep, whole, batch, self.rounding)
        return self.wrapper, whole.inner.state

    def needs(self, outcomes: Matrix) -> bool:
        """Whether there are equalities, or it is too early to tell.

        Raises if the number of constraint values has changed.
        """
        earlier = [self.watch.sizes] if self.progress else (self.sample or [])[:1]
        if earlier and len(outcomes) and len(earlier[0]) != outcomes.shape[1] - 1:
            raise InputError(UNEVEN)
        return self.progress is not None or (self.sample is not None and outcomes.shape[1] > 1)

    @property
    def is_searching(self) -> bool:
        return self.progress is not None and self.progress.origin is not None

    @property
    def is_in_python(self) -> bool:
        if self.progress is None:
            return self.sample is not None
        return self.wrapper is None or self.is_searching

    def take(self, outcomes: Matrix) -> Vector:
        """Note the outcomes of some points, and return the constraints' tolerances there."""
        self.blocks.append(outcomes)
        if not self.progress:
            return NO_TOLERANCES
        return self.rounding + self.request.tolerance if self.is_searching else self.rounding

    def end_batch(self) -> Matrix:
        blocks, self.blocks = self.blocks, []
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def judge(self) -> bool:
        """Rescale the batch's scores, and return whether this batch has started the repair."""
        run, outcomes = self.run, self.end_batch()
        if is_new := self.sample is not None:
            self.sample += list(outcomes[np.isfinite(outcomes[:, 1:]).all(axis=1), 1:])
            # A checkpoint of release 0.1.0 lacks the outcomes of its last batch.
            if len(self.sample) >= driver.FEWEST_TO_JUDGE and len(outcomes) == run.batch.size:
                self.find_equalities(np.array(self.sample))
        if self.progress:
            rescore(self.watch, run.batch, outcomes)
            if is_new:
                driver.calibrate(run)
        return is_new and bool(self.progress)

    def find_equalities(self, excesses: Matrix) -> None:
        self.sample, sizes = None, typical_sizes(excesses)
        gaps, _ = mirrors(excesses, sizes)
        self.run.has_equalities = bool(np.any(gaps <= NARROW))
        has_slopes = np.any((self.space.scales != ROUNDED) & (self.space.low < self.space.high))
        fits = self.space.dim <= MOST_AXES and (len(sizes) <= MOST_ROWS or self.interval == 0)
        if self.run.has_equalities or (self.takes_all and has_slopes and fits):
            start = self.space.coordinates(self.run.record.best_point)
            is_exact = (gaps <= ROUNDING) & self.adds_tolerance
            self.begin_watch(Progress(is_exact, np.ones(len(sizes), bool), start), sizes)
            if self.awaits_wholes():
                left = self.run.batch.evals_left
                self.watch.due, self.watch.credit = min(LATE, HEAD_START / left), -HEAD_START

    def awaits_wholes(self) -> bool:
        """Whether local searches should wait for the optimizer to find good integers."""
        return bool(free_wholes(self.space).any() and not self.run.has_equalities)

    def begin_watch(self, progress: Progress, sizes: Vector) -> None:
        self.progress, rows = progress, np.zeros((len(self.run.batch.points), 1 + len(sizes)))
        self.watch = Watch(
            sizes=sizes,
            bands=sizes,
            leader=progress.best,
            leader_score=unscored(1),
            outcomes=rows,
            is_needed=self.run.has_equalities,
        )
        self.set_bands()

    def set_bands(self) -> None:
        """Set the tolerances. A sum of integers has no gradient to scale by, but has rounding."""
        progress = self.progress
        is_rigid = progress.is_rigid & bool(progress.searches)
        self.rounding = ROUNDING * self.watch.sizes * (is_rigid & progress.is_exact)
        self.watch.bands = np.where(is_rigid, ROUNDING, LAST_BAND) * self.run.has_equalities
        if self.wrapper:
            self.wrapper.tolerances = self.rounding

    def follow(self, verdict: int) -> int:
        return follow(self.watch, self.run.batch, verdict) if self.progress else verdict

    def begin_if_due(self) -> bool:
        """Begin the local search that `follow` has called for, if it has."""
        progress, batch = self.progress, self.run.batch
        if not (progress and self.watch.is_held):
            return False
        if self.watch.is_leaders_turn:
            progress.origin = LEADER
        elif progress.best_score < progress.modelled_score and self.rests_on_wholes():
            progress.origin, progress.modelled_score = COMBINATION, progress.best_score
        else:
            progress.origin = ORIGINS[progress.turns % len(ORIGINS)]
            progress.turns += 1
        self.watch.is_held, progress.kept_points = False, batch.points.copy()
        self.launch()
        return True

    def launch(self) -> None:
        self.steps = self.local_search()
        self.request, self.answers = next(self.steps), np.zeros((0, 1 + len(self.watch.bands)))
        for outcomes in self.progress.log:
            self.answer(outcomes)

    def ask(self, batch: Batch) -> int:
        points = self.request.points[len(self.answers) :][: len(batch.points)]
        batch.points[: len(points)] = points
        return len(points)

    def tell(self) -> int:
        progress, outcomes = self.progress, self.end_batch()
        self.watch.credit -= len(outcomes) * (progress.origin != LEADER)
        progress.log.append(outcomes)
        self.answer(outcomes)
        if self.is_searching:
            return CONTINUE
        self.run.batch.points[: len(progress.kept_points)] = progress.kept_points
        return self.watch.verdict

    def answer(self, outcomes: Matrix) -> None:
        self.answers = np.concatenate([self.answers, outcomes])
        # Replayed on another machine, a search may ask for other points, or end sooner.
        while self.is_searching and len(self.answers) >= len(self.request.points):
            count = len(self.request.points)
            rows, self.answers = self.answers[:count], self.answers[count:]
            rows[:, 0] *= self.run.record.sign
            try:
                with np.errstate(all="ignore"):
                    self.request = self.steps.send(rows)
            except StopIteration:
                self.progress.origin, self.progress.log = None, []

    def local_search(self) -> Steps[None]:
        """One local search. So that it can be replayed, it changes `progress` only at its end."""
        progress, space = self.progress, self.space
        rng = np.random.default_rng([self.run.record.noise_key, progress.searches])
        starts = yield from self.starts(rng)
        outcomes = yield Request(starts)
        axes = np.flatnonzero((space.scales != ROUNDED) & (space.lower < space.upper))
        values = np.zeros(len(starts)) if len(axes) else outcomes[:, 0]
        first = np.lexsort([values, self.violations(outcomes, progress.is_rigid)])[0]
        x, outcome, responds = starts[first], outcomes[first], np.zeros_like(progress.is_rigid)
        if len(axes) and np.isfinite(outcome[1:]).all():
            axes = np.sort(rng.permutation(axes)[:MOST_AXES])
            # A constraint that is computed to few digits shows its slopes only over long steps.
            is_coarse = progress.best_score[0] > 0 and progress.searches % 3 == 2
            search = LocalSearch(
                x=x,
                outcome=outcome,
                axes=axes,
                lower=space.lower[axes],
                upper=space.upper[axes],
                is_logarithmic=space.scales[axes] == LOGARITHMIC,
                is_exact=progress.is_exact,
                probe=COARSE_PROBE if is_coarse else FINE_PROBE,
                needs_slopes=not self.run.has_equalities,
            )
            x, outcome, responds = yield from search.solve(self.watch.allowance)
        self.record(x, (float(self.violations(outcome, True)), float(outcome[0])), responds)

    def violations(self, outcomes: Matrix, which: Any) -> Vector:
        excesses = np.maximum(outcomes[..., 1:] / self.watch.sizes - self.watch.bands, 0.0)
        return np.nan_to_num(np.sum(excesses, axis=-1, where=which), nan=np.inf)

    def starts(self, rng: np.random.Generator) -> Steps[Matrix]:
        progress, space = self.progress, self.space
        if progress.origin == LEADER:  # The first is the run's best point, which may be x0.
            is_first = not (progress.searches or self.awaits_wholes())
            return np.array([progress.best if is_first else self.watch.leader])
        if progress.origin == COMBINATION:
            point = yield from best_combination(progress.best, progress.is_rigid, space, rng)
            return point[np.newaxis]
        count = CANDIDATES if self.rests_on_wholes() else 1
        if progress.origin == ANYWHERE:
            return rng.uniform(space.lower, space.upper, (count, space.dim))
        return neighbours(progress.best, count, space, rng)

    def rests_on_wholes(self) -> bool:
        """Whether there is a constraint that only whole numbers can meet."""
        return bool(self.progress.is_rigid.any() and free_wholes(self.space).any())

    def record(self, x: Vector, score: tuple[float, float], responds: NDArray[np.bool_]) -> None:
        progress, watch, (violation, value) = self.progress, self.watch, self.progress.best_score
        agrees = not (violation or score[0]) and abs(score[1] - value) <= SAME_VALUE * abs(value)
        watch.agreements = watch.agreements + (progress.origin != LEADER) if agrees else 0
        if self.takes_all:  # Local searches get more evaluations while they improve the result.
            has_gained = not agrees and score < progress.best_score
            has_gained &= not self.awaits_wholes()
            watch.share = GAINING_SHARE if has_gained else watch.share / (1 + FATIGUE * watch.share)
            watch.share *= self.run.has_equalities or responds.any() or not progress.is_rigid.all()
        if score <= progress.best_score and not np.isnan(score[1]):
            progress.best, progress.best_score, watch.best_value = x, score, score[1]
        if progress.origin == LEADER:
            interval = SQP_INTERVAL if self.interval is None else self.interval
            watch.leader_score, watch.due = unscored(1), self.run.batch.progress + interval
        progress.is_rigid &= ~responds
        progress.searches += 1
        self.set_bands()
