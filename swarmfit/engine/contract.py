"""What an optimizer is: options, a state, and the three steps ``init``, ``ask`` and ``tell``."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from swarmfit.checks import choose
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.policy import is_compiled, kernel
from swarmfit.compiled.random import Stream, fill_normal, fill_uniform
from swarmfit.compiled.sorting import order_of
from swarmfit.compiled.state import State
from swarmfit.errors import InputError, InputTypeError

Scores: TypeAlias = Any
"""An array of records with the fields ``value`` and ``violation``. Compare them with `better`."""
Score: TypeAlias = Any

CONTINUE = 0
"""What ``tell`` returns if the iteration needs another batch of points."""
ITERATED = 1
"""What ``tell`` returns if the iteration has ended."""
CONVERGED = 2
"""What ``tell`` returns if the iteration has ended, and so has the search."""

SQP_INTERVAL = 0.12  # A share of the budget.

REAL = 0
"""In ``task.kinds``, a coordinate that is a real number."""
INTEGER = 1
"""In ``task.kinds``, a coordinate that is rounded to a whole number. `Binary` has these too."""
CHOICE = 2
"""In ``task.kinds``, a coordinate that is rounded to the index of an option."""
PERMUTATION = 3
"""In ``task.kinds``, one of the random keys whose order gives a permutation."""
KIND_NAMES = "Real", "Integer", "Choice", "Permutation"

MOST_COORDINATES, MODEST_COORDINATES = 2**27, 2**20
FEWEST_GENERATIONS = 20
MOST_OBJECTIVES = 15
SEVERAL = range(2, MOST_OBJECTIVES + 1)
"""The ``objectives`` of an `Optimizer` that handles any number from 2 to 15."""

SCORE = np.dtype((np.record, [("value", np.float64), ("violation", np.float64)]), align=True)
WORST = np.full(2, np.inf).view(SCORE)
LARGEST_GAIN = 1e300


class Batch(State):
    """The points and scores that pass between the driver and an optimizer.

    The driver makes one for each run, and gives it to ``ask`` and ``tell``.

    Parameters
    ----------
    **fields
        The attributes below, as for any `State`.

    Attributes
    ----------
    lower, upper
        The bounds of the box. Do not change them.
    rng
        The run's random stream, for `uniform`, `below`, `fill_uniform` and the like.
    points
        ``ask`` writes its points into the first rows. The driver clips them to the box in place, so
        ``tell`` and the next ``ask`` see the points that were evaluated.
    size
        The number of points that ``ask`` proposed.
    scores
        For ``tell``, one score for each point. See `Scores`.
    outcomes
        If the optimizer has ``reads_outcomes``, a row for each point: its objective values, then
        its constraint values.
    progress
        The fraction of the budget that has been spent.
    evals_left
        The evaluations that remain. It is an estimate if time or iterations limit the run.
    tolerance
        The largest violation that `better`, `rank` and `gain` count as feasible.
    exchange
        The factor by which `gain` converts violation into objective value.
    is_rivals
        Whether the points come from a variant's move, and not from the optimizer itself.
    is_noisy
        Whether the objective has noise, as stated by the user or shown by a repeated point.
    wants_gradient, gradient
        If ``task.has_gradient``, ``ask`` may set `wants_gradient` for a batch of one point.
        ``tell`` then finds the objective's gradient at that point in `gradient`.

    Examples
    --------
    >>> search = sf.Search([(-5, 5)] * 2, "pso", max_evals=300, seed=0)
    >>> search.tell([x @ x for x in search.ask()])
    >>> search.batch.points.shape, search.batch.progress
    ((30, 2), 0.1)
    """

    lower: Vector
    upper: Vector
    rng: Stream
    points: Matrix
    scores: Scores
    outcomes: Matrix
    gradient: Vector
    size: int = 0
    progress: float = 0.0
    evals_left: float = 0.0
    tolerance: float = 0.0
    exchange: float = 1.0
    is_rivals: bool = False
    is_noisy: bool = False
    wants_gradient: bool = False


@dataclass(frozen=True)
class Task:
    """The description of a search that an optimizer's ``init`` receives.

    Attributes
    ----------
    lower, upper
        The bounds of the box.
    budget
        The evaluations to plan for. It is an estimate if time or iterations limit the run.
    rng
        The run's random stream, which is also ``batch.rng``.
    starts
        Points, in rows, that the first ``ask`` should include. There may be none.
    scale
        How far from the first start point to search, as a fraction of the box. None means the whole
        box.
    open_ended
        Whether the budget is only a cap, so that the search should end once it has converged.
    kinds, variables
        For each coordinate: its kind (`REAL`, `INTEGER`, `CHOICE` or `PERMUTATION`), and the index
        of the variable that it belongs to. A permutation has several coordinates.
    objectives, constraints
        How many of each there are. Counting the constraints may need a call of them, so
        `constraints` can be None for an optimizer that does not read outcomes.
    residuals
        For `least_squares`, how many residuals follow the value in each row of ``batch.outcomes``.
    noisy
        Whether a point's value differs from one evaluation to the next.
    has_gradient
        Whether the user has given the objective's gradient.
    sampler
        If a variant chooses the first points, ``sampler(count, dim)`` returns them in the unit
        cube. `population` calls it.

    Examples
    --------
    >>> task = sf.Search([(-5, 5), sf.Integer(1, 8)], "pso", max_evals=300).task
    >>> task.dim, task.budget, task.population(10).shape
    (2, 300, (10, 2))
    """

    lower: Vector
    upper: Vector
    budget: int
    rng: Stream
    starts: Matrix
    scale: float | None = None
    open_ended: bool = False
    kinds: Indices = field(default_factory=lambda: np.arange(0))
    variables: Indices = field(default_factory=lambda: np.arange(0))
    objectives: int = 1
    constraints: int | None = 0
    residuals: int = 0
    noisy: bool = False
    has_gradient: bool = False
    sampler: Callable[[int, int], Matrix] | None = None

    @property
    def dim(self) -> int:
        """The number of coordinates."""
        return len(self.lower)

    def affordable(self, size: int, least: int) -> int:
        """Reduce a population size to what the budget and the memory allow.

        Parameters
        ----------
        size
            The size that the method would like.
        least
            The smallest size that it can work with.

        Returns
        -------
        int
            `size`, lowered if the budget would not pay for 20 generations or the population would
            have over 2²⁰ coordinates. It is never below `least` or the number of start points.
        """
        fitting = min(size, self.budget // FEWEST_GENERATIONS, MODEST_COORDINATES // self.dim)
        return max(least, len(self.starts), fitting)

    def check_size(self, size: int) -> None:
        if size * self.dim > MOST_COORDINATES:
            raise InputError(
                f"A population of {size:,} points in {self.dim:,} dimensions is past the limit "
                f"of {MOST_COORDINATES:,} coordinates. Lower pop_size."
            )

    def population(self, size: int) -> Matrix:
        """Draw a first population.

        Parameters
        ----------
        size
            The number of points.

        Returns
        -------
        numpy.ndarray
            The start points, followed by random points of the box, one in each row.
        """
        if len(self.starts) > size:
            raise InputError(
                f"x0 has {len(self.starts)} points, but the population holds only {size}."
            )
        self.check_size(size)
        draws, width = np.empty((size, self.dim)), self.upper - self.lower
        if self.scale is None or not len(self.starts):
            if self.sampler:
                draws[:] = self.sampler(size, self.dim)
            else:
                fill_uniform(self.rng, draws)
            points = self.lower + width * draws
        else:
            fill_normal(self.rng, draws)
            points = np.clip(self.starts[0] + self.scale * width * draws, self.lower, self.upper)
        points[: len(self.starts)] = self.starts
        return points


def new_batch(task: Task, points: Matrix, has_outcomes: bool) -> Batch:
    width = task.objectives + (task.constraints or 0) + task.residuals
    return Batch(
        lower=task.lower,
        upper=task.upper,
        rng=task.rng,
        points=points,
        scores=unscored(len(points)),
        outcomes=np.zeros((len(points) * (has_outcomes or task.objectives > 1), width)),
        gradient=np.zeros(task.dim * task.has_gradient),
        evals_left=task.budget,
    )


@dataclass(frozen=True)
class Optimizer:
    """An optimization algorithm, given as its options and three steps.

    It holds only the update rule. The driver handles budgets, bounds, NaN, the best point and
    stopping. ``ask`` and ``tell`` may be plain Python. If both are kernels, a run on a compiled
    problem stays in machine code.

    Parameters
    ----------
    options
        A dataclass of the settings, which also checks them.
    init
        ``init(task, options)`` returns a `State`, and the most points that one ``ask`` proposes.
    ask
        ``ask(state, batch)`` writes points into ``batch.points`` and returns their number.
    tell
        ``tell(state, batch)`` reads ``batch.scores``, and returns `CONTINUE`, `ITERATED` or
        `CONVERGED`.
    restarts
        Whether the method goes on after its population has collapsed to a point. If so, a search
        without a budget converges only when ``tell`` says so.
    kinds, objectives, takes_constraints
        The kinds of variable, the numbers of objectives, and whether it handles constraints. Any
        other problem is refused with a message. By default it takes one objective, and every kind
        of variable as coordinates of the box. With `SEVERAL`, each row of ``batch.outcomes`` starts
        with the objectives, all to be minimized, and a score's value is the first of them.
    is_general
        False for a method that suits only small budgets or one kind of objective. A study of "all"
        optimizers leaves it out.
    reads_kinds
        Whether it has its own moves for binary variables. A feature selector then gives it binary
        variables, and not real ones with a threshold.
    takes_points
        Whether ``tell`` reads its points back from ``batch.points``, so that a variant may put
        better ones there.
    is_thorough
        Whether it explores widely before it reports convergence. The driver then skips its own
        check for a plateau.
    sqp_interval
        If given, the local searches that every method gets under equality constraints also run
        under inequalities. One starts from the best point each time this fraction of the budget has
        been spent.
    looks_for_noise
        Whether the driver should repeat a point now and then to detect noise, unless the user has
        given ``noisy``.
    favourite
        A Python function ``favourite(state, batch)``. Under noise, it may return the point of the
        box that the method expects to be best. Without it, the latest points are evaluated
        repeatedly to find the best.
    delegate
        ``delegate(task)`` may return another optimizer with the same options, to run in its place.
    presets
        Options that were set in its name, as in ``pso:topology=ring``. A call's own options
        override them.
    reads_outcomes
        Whether ``tell`` reads ``batch.outcomes``, which the driver otherwise leaves empty.
    population
        ``population(state, batch, members)`` writes the population into the first rows of
        ``members``, and returns its size. Without it, the latest batch counts as the population.
    keep, recommend
        These let the method choose the result, in place of the best point seen. ``keep(state,
        points, outcomes)`` sees every evaluation, even those of a last batch that is cut short. The
        Python function ``recommend(state)`` returns a point of the box, its value and its
        violation.

    Examples
    --------
    Random search, ten points at a time:

    >>> from dataclasses import dataclass
    >>> @dataclass
    ... class Options:
    ...     pop_size: int = 10
    >>> def init(task, options):
    ...     return sf.State(), options.pop_size
    >>> def ask(state, batch):
    ...     sf.fill_uniform(batch.rng, batch.points)
    ...     batch.points[:] = batch.lower + batch.points * (batch.upper - batch.lower)
    ...     return len(batch.points)
    >>> method = sf.Optimizer(Options, init, ask, tell=lambda state, batch: sf.ITERATED)
    >>> sf.minimize(lambda x: x @ x, [(-5, 5)] * 2, method, max_iter=20, seed=0).nfev
    200
    """

    options: type[Any]
    init: Callable[[Task, Any], tuple[State, int]]
    ask: Callable[[Any, Batch], int]
    tell: Callable[[Any, Batch], int]
    restarts: bool = False
    _: dataclasses.KW_ONLY
    kinds: tuple[int, ...] = REAL, INTEGER, CHOICE, PERMUTATION
    objectives: range = range(1, 2)
    takes_constraints: bool = True
    is_general: bool = True
    reads_kinds: bool = False
    takes_points: bool = True
    is_thorough: bool = False
    sqp_interval: float | None = None
    looks_for_noise: bool = False
    favourite: Callable[[Any, Batch], Vector | None] | None = None
    delegate: Callable[[Task], "Optimizer | None"] | None = None
    presets: tuple[tuple[str, Any], ...] = ()
    reads_outcomes: bool = False
    population: Callable[[Any, Batch, Matrix], int] | None = None
    keep: Callable[[Any, Matrix, Matrix], None] | None = None
    recommend: Callable[[Any], tuple[Vector, float, float]] | None = None

    @cached_property
    def is_compiled(self) -> bool:
        return all(is_compiled(step) for step in (self.ask, self.tell, self.keep) if step)

    def check_task(self, task: Task, name: str) -> None:
        """Refuse a task that the optimizer has not declared that it can handle."""
        lacking = [
            f"{KIND_NAMES[kind]} variables"
            for kind in {*range(len(KIND_NAMES))}.difference(self.kinds)
            if kind in task.kinds
        ]
        lacking += ["constraints"] * (task.constraints != 0 and not self.takes_constraints)
        if lacking:
            raise InputError(f"{name} cannot handle {' or '.join(lacking)}. Choose another method.")
        self.check_objectives(task.objectives, name)

    def check_objectives(self, count: int, name: str) -> None:
        if count in self.objectives:
            return
        if count == 1:
            raise InputError(
                f"{name} is for several objectives, and cannot handle one objective. Call pareto, "
                "or choose another method."
            )
        raise InputError(
            f"{name} is for one objective. For several, choose auto or a method such as nsga2."
            if self.objectives == range(1, 2)
            else f"{name} cannot handle {count} objectives. Choose another method."
        )

    def configure(self, options: Mapping[str, Any] | None) -> Any:
        """Build the options object from a user's settings."""
        if not isinstance(options, Mapping | None):
            raise InputTypeError(
                f"options must be a dict such as {{'pop_size': 30}}, not {options!r}."
            )
        names = {option.name.lower(): option.name for option in dataclasses.fields(self.options)}
        settings = [*self.presets, *(options or {}).items()]
        given = {choose("option", name, names): value for name, value in settings}
        return self.options(**given)


# Comparing scores by Deb's (2000) rules: the lesser violation wins, then the lesser value.
#
# No penalty joins the two, so the order does not depend on the objective's scale.


def unscored(count: int) -> Scores:
    """Make placeholder scores, which any evaluated point beats or equals.

    Parameters
    ----------
    count
        How many to make.

    Returns
    -------
    Scores
        Scores whose values and violations are infinite.

    Examples
    --------
    >>> sf.unscored(2)["value"]
    array([inf, inf])
    """
    return WORST.repeat(count)


@kernel(inline=True)
def excess(batch: Batch, score: Score) -> float:
    return score.violation if score.violation > batch.tolerance else 0.0


@kernel(inline=True)
def better(batch: Batch, first: Score, second: Score) -> bool:
    """Compare two scores: the smaller violation wins, and then the smaller value.

    Parameters
    ----------
    batch
        The run's `Batch`, which holds the tolerance for violations.
    first, second
        Two items of `Scores`.

    Returns
    -------
    bool
        Whether `first` is strictly better than `second`.

    Examples
    --------
    >>> batch, scores = sf.Search([(0, 1)], "random").batch, sf.unscored(2)
    >>> scores["value"], scores["violation"] = [5, 1], [0, 0.3]
    >>> sf.better(batch, scores[0], scores[1])
    True
    """
    one, other = excess(batch, first), excess(batch, second)
    return (one < other) | ((one == other) & (first.value < second.value))


@kernel(inline=True)
def standing(batch: Batch, score: Score) -> float:
    """A score's violation if it is infeasible, and otherwise its value."""
    return score.violation if score.violation > batch.tolerance else score.value


@kernel(inline=True)
def gain(batch: Batch, old: Score, new: Score) -> float:
    """Measure how much one score improves on another.

    Parameters
    ----------
    batch
        The run's `Batch`.
    old, new
        Two items of `Scores`.

    Returns
    -------
    float
        The fall in value or, if `new` has less violation, the fall in violation times
        ``batch.exchange``. It is finite, and 0 if `new` is not better.

    Examples
    --------
    >>> batch, scores = sf.Search([(0, 1)], "random").batch, sf.unscored(2)
    >>> scores["value"], scores["violation"] = [5, 1], 0
    >>> sf.gain(batch, scores[0], scores[1]), sf.gain(batch, scores[1], scores[0])
    (4.0, 0.0)
    """
    if not better(batch, new, old):
        return 0.0
    if excess(batch, new) < excess(batch, old):
        return min(batch.exchange * (old.violation - new.violation), LARGEST_GAIN)
    return min(old.value - new.value, LARGEST_GAIN)


@kernel(allocates=False)
def best_row(batch: Batch) -> int:
    """Find the best point of a batch.

    Parameters
    ----------
    batch
        A batch that has been evaluated.

    Returns
    -------
    int
        Its row. If several are equally good, the first of them.
    """
    first = 0
    for i in range(1, batch.size):
        if better(batch, batch.scores[i], batch.scores[first]):
            first = i
    return first


@kernel
def rank(batch: Batch, scores: Scores) -> Indices:
    """Sort scores in the order of `better`.

    Parameters
    ----------
    batch
        The run's `Batch`.
    scores
        The `Scores` to sort.

    Returns
    -------
    Indices
        Their indices, best first. Ties keep their order.

    Examples
    --------
    >>> batch, scores = sf.Search([(0, 1)], "random").batch, sf.unscored(3)
    >>> scores["value"], scores["violation"] = [5, 1, 3], [0, 0.3, 0]
    >>> sf.rank(batch, scores)
    array([2, 0, 1])
    """
    keys, all_feasible = np.empty(len(scores)), True
    for index in range(len(keys)):
        keys[index] = scores[index].value
        all_feasible &= scores[index].violation <= batch.tolerance
    by_value = order_of(keys)
    if all_feasible:
        return by_value
    others, count = np.empty(len(keys), np.int64), 0
    for place, index in enumerate(by_value):
        by_value[place - count], others[count] = index, index
        keys[count] = excess(batch, scores[index])
        count += keys[count] > 0
    for place, other in enumerate(order_of(keys[:count])):
        by_value[len(keys) - count + place] = others[other]
    return by_value
