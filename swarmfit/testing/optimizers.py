"""The contracts of an optimizer, a variant, a problem and a suite."""

import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np

from swarmfit.compiled.arrays import Matrix
from swarmfit.compiled.policy import with_bounds_checks
from swarmfit.engine.contract import Batch, Optimizer
from swarmfit.engine.minimize import minimize
from swarmfit.engine.problem import Problem, get_problem
from swarmfit.engine.variants import Variant, as_optimizer, vary
from swarmfit.registry import registry
from swarmfit.study.members import choose_cases
from swarmfit.testing.expecting import ContractError, expect

POINTS = 64

BUDGET = 2000
# Off the origin and uneven, so that an optimizer which assumes a box of its own misses it.
BOX = np.array([(2.0, 12.0), (-30.0, -10.0), (101.0, 105.0), (-3.0, 5.0)])
LEAST_INSIDE = 0.2  # The share of proposed coordinates that must need no clipping.
WIDE = 104
BREAKS = 0.03, 0.31, 0.77  # The shares of a run after which it is cut off and resumed.

Run = Callable[..., Any]


def check_problem(problem: str | Problem, dim: int | None = None) -> None:
    """Check a registered problem at `dim`, or a `Problem` that has not been packaged."""
    made = get_problem(problem, dim) if isinstance(problem, str) else problem
    expect(isinstance(made, Problem), f"It must be a Problem, not {made!r}.")
    name, (low, high) = made.name, np.transpose(made.bounds)
    points = np.random.default_rng(0).uniform(low, high, (POINTS, made.dim))
    given, outcomes = points.copy(), np.full((POINTS, 1 + made.constraint_count), np.nan)
    made.evaluate(given, outcomes)
    expect(np.array_equal(given, points), f"{name} writes into the points that it is given.")
    expect(not np.isnan(outcomes).all(axis=0).any(), f"{name} leaves a column of outcomes unset.")

    whole = made.outcomes(points)
    twins = {
        "when it is called again. Set `noise` in place of drawing random numbers": made,
        "in a worker, which gets a pickled copy": pickle.loads(cloudpickle.dumps(made)),
    }
    if isinstance(problem, str):
        twins["when it is made again. Seed what it draws"] = get_problem(problem, dim)
    for when, twin in twins.items():
        same = np.array_equal(twin.outcomes(points), whole, equal_nan=True)
        expect(same, f"{name} gives other values {when}.")
    singly = [made.outcomes(point) for point in points]
    expect(
        np.allclose(singly, whole, rtol=1e-6, atol=0, equal_nan=True),
        f"{name} gives a point another value alone than in a batch.",
    )
    check_optimum(made, whole[np.all(whole[:, 1:] <= 0, axis=1), 0])


def check_optimum(problem: Problem, feasible_values: np.ndarray) -> None:
    name, best, solution = problem.name, problem.optimum, problem.solution
    if solution is not None:
        low, high = np.transpose(problem.bounds)
        expect(np.all((low <= solution) & (solution <= high)), f"{name}'s solution leaves the box.")
    if best is None:
        return
    slack = 1e-5 * max(1.0, abs(best))  # Published solutions are rounded.
    expect(not np.any(feasible_values < best - slack), f"A random point beats {name}'s optimum.")
    if solution is not None:
        value = problem.outcomes(solution)[0]
        expect(abs(value - best) <= slack, f"{name} is {value} at its solution, not {best}.")


def check_suite(name: str, dim: int | None = None) -> None:
    """Check that a study can open a registered suite, and check each `Problem` in it."""
    for case in choose_cases(name, dim, None):
        if isinstance(problem := case.keywords["fun"], Problem):
            check_problem(problem)


class PowerCut(Exception):
    pass


class Bowl(Problem):
    """Keeps the points that it prices, and fails once it has evaluated `lifetime` of them."""

    def __init__(self, box: Matrix = BOX, lifetime: float = np.inf) -> None:
        super().__init__(box, "bowl")
        self.box, self.lifetime, self.seen = box, lifetime, np.empty((0, len(box)))

    def values(self, points: Matrix) -> Any:
        return (((points - self.box[:, 0]) / np.ptp(self.box, axis=1) - 0.3) ** 2).sum(axis=1)

    def evaluate(self, points: Matrix, outcomes: Matrix) -> None:
        if len(self.seen) >= self.lifetime:
            raise PowerCut
        self.seen = np.vstack([self.seen, points])
        outcomes[:, 0] = self.values(points)


def check_optimizer(method: str | Optimizer, options: Mapping[str, Any] | None = None) -> None:
    """Check a registered optimizer, or an `Optimizer` that has not been packaged."""
    optimizer = as_optimizer(method)
    run = partial(minimize, method=optimizer, options=options, max_evals=BUDGET, seed=0)
    check_indices(run, optimizer)  # First, as a stray write could crash the other checks.
    check_box(run, optimizer)
    check_seeding(run)
    check_checkpoints(run)
    check_awkward_problems(run)


def check_variant(variant: str | Variant) -> None:
    """Check a registered variant, or a `Variant` that has not been packaged, on two optimizers."""
    part = registry().load("variant", variant) if isinstance(variant, str) else variant
    checked = {step: with_bounds_checks(getattr(part, step)) for step in ("move", "ask", "tell")}
    for base in "gwo", "de":
        check_optimizer(vary(base, part=replace(part, **checked)))
    run = partial(minimize, max_evals=BUDGET, seed=0, options={"pop_size": 20})
    plain, changed = visited(run, method="gwo"), visited(run, method=vary("gwo", part=part))
    is_lazy = np.array_equal(plain, changed) and not part.ask
    expect(not is_lazy, "It changes none of the points that the optimizer visits.")


def visited(run: Run, **settings: Any) -> Matrix:
    run(bowl := Bowl(), **settings)
    return bowl.seen


def check_indices(run: Run, optimizer: Optimizer) -> None:
    """Kernels check no index, so a stray one reads or overwrites whatever lies there."""
    ask, tell = with_bounds_checks(optimizer.ask), with_bounds_checks(optimizer.tell)
    # With more dimensions than agents, and fewer, an index on the wrong axis is out of range.
    for box in BOX, BOX[:1], np.tile(BOX, (WIDE // len(BOX), 1)):
        try:
            run(Bowl(box), method=replace(optimizer, ask=ask, tell=tell))
        except IndexError as error:
            raise ContractError(
                f"In {len(box)} dimensions, it indexes past the end of an array. To see where, "
                "take @sf.kernel off ask and tell, and check it again. A variant's move has room "
                "for members.size rivals."
            ) from error


def check_box(run: Run, optimizer: Optimizer) -> None:
    """The driver clips every point, which would hide these faults; so look before it does."""
    inside = []

    def ask(state: Any, batch: Batch) -> int:
        count = optimizer.ask(state, batch)
        points = batch.points[:count]
        expect(
            np.array_equal(np.column_stack([batch.lower, batch.upper]), BOX),
            "It moves the box, so points leave it. Never write to batch.lower or batch.upper.",
        )
        expect(not np.isnan(points).any(), "It proposes NaN, which is no point of the box.")
        inside.append((batch.lower < points) & (points < batch.upper))
        return count

    run(Bowl(), method=replace(optimizer, ask=ask, delegate=None))
    share = np.vstack(inside).mean()
    expect(
        share >= LEAST_INSIDE,
        f"It leaves the box: only {share:.0%} of the coordinates that it proposes lie within. "
        "Start from task.population, and scale steps by batch.upper - batch.lower.",
    )


def check_seeding(run: Run) -> None:
    expect(
        np.array_equal(visited(run), visited(run)),
        "One seed gave two different runs: it reads unseeded random numbers, or keeps something "
        "from an earlier run. Draw from task.rng and batch.rng alone, never from np.random.",
    )


def check_checkpoints(run: Run) -> None:
    whole = visited(run)
    for share in BREAKS:
        with TemporaryDirectory() as folder:
            path, first = Path(folder, "run"), Bowl(lifetime=share * len(whole))
            with suppress(PowerCut):
                run(first, checkpoint=path)
            # A new process would have none of what the first run left in globals.
            run(Bowl(), seed=1, max_evals=BUDGET // 10)
            resumed, rest = visited(run, checkpoint=path), whole[len(first.seen) :]
        expect(
            np.array_equal(resumed[len(resumed) - len(rest) :], rest),
            f"Resumed from a checkpoint after {len(first.seen)} evaluations, it took another path. "
            "Keep all that changes in the State, and nothing in globals, options or closures.",
        )


def check_awkward_problems(run: Run) -> None:
    line, bowl = Bowl(BOX[:1]), Bowl()
    expect(run(line).fun < 0.01, "It misses the bottom of a parabola in one dimension.")

    def holed(points: Matrix) -> Any:
        return np.where(points[:, 0] > BOX[0].mean(), np.nan, bowl.values(points))

    result = run(holed, BOX, vectorized=True)
    expect(result.fun < 0.1, "It is lost where half of the box gives NaN. Compare with better.")
