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

# Records with the fields `value` and `violation`.
Scores: TypeAlias = Any
Score: TypeAlias = Any

# What `tell` returns.
CONTINUE = 0  # The iteration needs another round of points.
ITERATED = 1  # The iteration has ended.
CONVERGED = 2  # The iteration has ended, and so has the search.

SQP_INTERVAL = 0.12  # A share of the budget.

# The kinds of variable. A choice is searched as its number, and a permutation as random keys.
REAL, INTEGER, CHOICE, PERMUTATION = range(4)
KIND_NAMES = "Real", "Integer", "Choice", "Permutation"

MOST_COORDINATES, MODEST_COORDINATES = 2**27, 2**20
FEWEST_GENERATIONS = 20
MOST_OBJECTIVES = 15
SEVERAL = range(2, MOST_OBJECTIVES + 1)  # What a method for trade-offs has as its `objectives`.

SCORE = np.dtype((np.record, [("value", np.float64), ("violation", np.float64)]), align=True)
WORST = np.full(2, np.inf).view(SCORE)
LARGEST_GAIN = 1e300


class Batch(State):
    """All that passes between the driver and an optimizer."""

    lower: Vector
    upper: Vector
    rng: Stream
    points: Matrix  # `ask` writes the first rows. `tell` and the next `ask` find them clipped.
    scores: Scores  # For `tell`, one a point.
    outcomes: Matrix  # With `reads_outcomes`, a row a point: its objectives, then its constraints.
    gradient: Vector  # The objective's, at the point for which `ask` has wanted it.
    size: int = 0  # The number of points that `ask` proposed.
    progress: float = 0.0  # The fraction of the budget spent.
    evals_left: float = 0.0  # A guess, where time or iterations limit the run.
    tolerance: float = 0.0  # The violation that `better`, `rank` and `gain` count as none.
    exchange: float = 1.0  # What a unit of violation is worth to `gain`.
    is_rivals: bool = False  # The points are a variant's, and not the optimizer's own.
    is_noisy: bool = False  # The user has said so, or a repeated point has shown it.
    wants_gradient: bool = False  # `ask` may set it for a batch of one, if the task has gradients.


@dataclass(frozen=True)
class Task:
    """What ``init`` learns about the search.

    Attributes
    ----------
    lower, upper
        The box.
    budget
        The evaluations to plan for. Where time or iterations limit the run, it is a guess.
    starts
        Points, in rows, that the first ``ask`` should include. There may be none.
    scale
        The distance from the first start point at which to search, as a share of the box;
        `None` means all of it.
    open_ended
        The budget is only a cap, so the search should end once it has converged.
    kinds, variables
        For each coordinate: `REAL`, `INTEGER`, `CHOICE` or `PERMUTATION`, and the number of the
        variable that it belongs to. A permutation has several coordinates.
    objectives, constraints
        How many of each an outcome has. Counting may take a call of the constraints, so it can be
        `None` for an optimizer that does not read outcomes.
    residuals
        How many follow the value in an outcome, if it is the sum of their squares.
    noisy
        A point's value differs from one evaluation to the next.
    has_gradient
        The user has given the objective's gradient.
    sampler
        A variant's source of so many points of the unit cube, which `population` then draws from.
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
        return len(self.lower)

    def affordable(self, size: int, least: int) -> int:
        """`size`, or as large a population as the budget and a modest memory can serve."""
        fitting = min(size, self.budget // FEWEST_GENERATIONS, MODEST_COORDINATES // self.dim)
        return max(least, len(self.starts), fitting)

    def check_size(self, size: int) -> None:
        if size * self.dim > MOST_COORDINATES:
            raise InputError(
                f"A population of {size:,} points in {self.dim:,} dimensions is past the limit "
                f"of {MOST_COORDINATES:,} coordinates. Lower pop_size."
            )

    def population(self, size: int) -> Matrix:
        """The start points, and random points to make up `size`."""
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
    """An update rule. Budgets, bounds, NaN, the best point and stopping are the driver's.

    Attributes
    ----------
    options
        A dataclass of the settings, which checks them.
    init
        ``init(task, options)`` returns a `State`, and the most points that one ``ask`` proposes.
    ask
        ``ask(state, batch)`` writes points into ``batch.points`` and returns their number.
    tell
        ``tell(state, batch)`` reads ``batch.scores``, and returns `CONTINUE`, `ITERATED` or
        `CONVERGED`.
    restarts
        It goes on after its points have come together, so only ``tell`` can say that an
        open-ended search has converged.
    kinds, objectives, takes_constraints
        What it can search; any other task is refused by name. By default it gets every kind of
        variable as a part of the box, and one objective. With `SEVERAL`, ``batch.outcomes`` starts
        with the objectives, all to be minimized, and a score's value is the first of them.
    is_general
        If not, it is for small budgets or one kind of objective, and a study of "all" omits it.
    reads_kinds
        It has moves of its own for flags, so a feature selector gives it those and no thresholds.
    takes_points
        ``tell`` takes ``batch.points`` as it finds them, so a variant may put better ones there.
    is_thorough
        When it has converged it has looked around, so no check for a plateau follows.
    sqp_interval
        If it is given, the local searches that every method gets for equalities also follow its
        inequalities. One starts from its best point each time this share of the budget has gone.
    looks_for_noise
        Unless the user has said whether there is noise, a point is repeated now and then.
    favourite
        Under noise, ``favourite(state, batch)``, in Python, may return the point of the box that it
        expects most of. Without it, the latest points race each other.
    delegate
        ``delegate(task)`` may return another optimizer with the same options, to run in its place.
    presets
        Options that its name has set, as in ``pso:topology=ring``. Those of a call come after.
    reads_outcomes
        ``tell`` reads ``batch.outcomes``, which the driver otherwise leaves empty.
    population
        ``population(state, batch, members)`` writes its members into the first rows of `members`,
        and returns their number. Without it, the latest batch stands for them.
    keep, recommend
        They replace the driver's best point in the result. ``keep(state, points, outcomes)`` sees
        all that is evaluated, a last batch that is cut short too, and
        ``recommend(state)``, in Python, returns a point of the box, its value and its violation.

    If ``ask`` and ``tell`` are kernels, a run on a compiled problem never leaves machine code.
    They may also be plain Python.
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
        """Refuse what it has not said that it can do."""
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
        """The options object for a user's settings."""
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
    """Scores that any evaluated point beats or equals."""
    return WORST.repeat(count)


@kernel(inline=True)
def excess(batch: Batch, score: Score) -> float:
    return score.violation if score.violation > batch.tolerance else 0.0


@kernel(inline=True)
def better(batch: Batch, first: Score, second: Score) -> bool:
    """Whether `first` is strictly better than `second`."""
    one, other = excess(batch, first), excess(batch, second)
    return (one < other) | ((one == other) & (first.value < second.value))


@kernel(inline=True)
def standing(batch: Batch, score: Score) -> float:
    """The number by which a score is ranked among its like: its violation, or else its value."""
    return score.violation if score.violation > batch.tolerance else score.value


@kernel(inline=True)
def gain(batch: Batch, old: Score, new: Score) -> float:
    """How much better `new` is than `old`: finite, and zero if it is not better."""
    if not better(batch, new, old):
        return 0.0
    if excess(batch, new) < excess(batch, old):
        return min(batch.exchange * (old.violation - new.violation), LARGEST_GAIN)
    return min(old.value - new.value, LARGEST_GAIN)


@kernel(allocates=False)
def best_row(batch: Batch) -> int:
    """Of the batch's points, the first that none beats."""
    first = 0
    for i in range(1, batch.size):
        if better(batch, batch.scores[i], batch.scores[first]):
            first = i
    return first


@kernel
def rank(batch: Batch, scores: Scores) -> Indices:
    """The indices of `scores`, best first. Ties keep their order."""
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
