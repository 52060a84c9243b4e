"""The driver: all the bookkeeping between an optimizer and an objective.

A round is ``ask``, `propose`, the evaluations, `accept`, ``tell`` and `conclude`. `turn` takes
a compiled optimizer from one set of evaluations to the next, and `drive` is the loop over it.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import EVALUATE, MATRIX, Routine, call, nanoseconds, signature_of
from swarmfit.compiled.state import State
from swarmfit.compiled.together import compile_together
from swarmfit.compiled.vectors import clip
from swarmfit.engine.contract import CONTINUE, CONVERGED, Batch, unscored
from swarmfit.engine.record import NO_TOLERANCES, Record, enter_all
from swarmfit.engine.space import LOGARITHMIC, ROUNDED
from swarmfit.engine.stopping import ENDLESS
from swarmfit.errors import InputError

RUNNING, OUT_OF_EVALS, OUT_OF_ITERATIONS, ON_TARGET, STALLED, SETTLED = range(6)
WITHIN_TOL, NEARLY_OUT_OF_TIME, UNBOUNDED = range(6, 9)
PAUSED = 9  # Control returns to Python, which then sets another status.
# What the repair's `tell` returns when a local search is due. The run's status is then `SETTLED`.
HELD = -1

UNEVEN = "A constraint must return the same number of values at every point."
UNEVEN_RESIDUALS = "The function must return the same number of residuals at every point."
FEWEST_TO_JUDGE = 4  # Smaller batches say nothing about scale or spread.
# A batch has collapsed if its points lie within this fraction of the box. The second limit applies
# if their values are equal.
COLLAPSED, COLLAPSED_IF_FLAT = 1e-14, 1e-6
# Equalities are met gradually (Takahama and Sakai 2006): the tolerated violation falls by
# this many powers of ten over this share of the budget, and is zero from then on.
RELAXED_DECADES, RELAXED_SHARE = 7.0, 0.7
# A quota of evaluations is sized from earlier timings. This time limit catches an objective that
# has become slower since.
LONGEST_DRIVE = 200_000_000  # Nanoseconds.
TOL_EVALS = 100  # For each dimension.
NO_KEEP = Routine(None, EVALUATE)
# The signature of a step that offers points to a front, and returns how many joined it.
GATHER = signature_of(int, MATRIX, MATRIX, unscored(1))
NO_GATHER = Routine(None, GATHER)


class Run(State):
    batch: Batch
    record: Record
    scales: Vector  # These three are copied from the space.
    low: Vector
    high: Vector
    numbers: Matrix  # The batch's points, decoded; without rows if every scale is linear.
    inner_box: Matrix  # If sides are open: the lows and highs past which the box must grow.
    max_evals: int
    max_iter: int
    stall: int
    target: float
    tol: float
    watches_collapse: bool
    pause_after: int = ENDLESS  # Pause after this many evaluations.
    widen_after: int = 0
    has_equalities: bool = False
    status: int = RUNNING
    nit: int = 0
    wanted: int = 0  # The points of the batch that the budget can pay for.
    evaluated: int = 0  # Those of them that have been evaluated.
    time_spent: float = 0.0  # The fraction of `max_time` that has passed.
    calibrated: bool = False
    first_tolerance: float = 0.0
    iteration_start: int = 0  # In evaluations.
    idle_iterations: int = 0
    last_level: float = math.inf  # The best value when it last improved by more than `tol`.
    last_level_at: int = 0


class Steps(State):
    """A compiled optimizer."""

    ask: Routine
    tell: Routine
    keep: Routine
    keeps: bool
    gather: Routine  # With several objectives.
    tolerances: Vector  # One for each constraint, or none.


def new_steps(
    ask: Any,
    tell: Any,
    keep: Any,
    state: State,
    batch: Batch,
    tolerances: Vector = NO_TOLERANCES,
    gather: Routine = NO_GATHER,
) -> Steps:
    signature = signature_of(int, batch)
    return Steps(
        ask=Routine(ask, signature, state),
        tell=Routine(tell, signature, state),
        keep=Routine(keep, EVALUATE, state) if keep else NO_KEEP,
        keeps=keep is not None,
        gather=gather,
        tolerances=tolerances,
    )


@lru_cache(maxsize=256)
def compile_steps(ask: Any, tell: Any, keep: Any, state: Any, run: Any) -> None:
    """Compile the steps that are not cached, in parallel. `state` and `run` are types."""
    batch = run.fields["batch"]
    step = Routine(None, signature_of(int, batch))
    steps = Steps(
        ask=step, tell=step, keep=NO_KEEP, keeps=False, gather=NO_GATHER, tolerances=NO_TOLERANCES
    )
    jobs = [(tell, state, batch), (ask, state, batch), (keep, state, MATRIX, MATRIX)]
    jobs.append((turn, run, steps, MATRIX))
    compile_together((step, signature_of(None, *given).args) for step, *given in jobs if step)


class Evaluator(State):
    """A compiled objective."""

    evaluate: Routine
    outcomes: Matrix


@kernel(inline=True)
def candidates(run: Run) -> Matrix:
    """The batch as the objective gets it."""
    return run.numbers if len(run.numbers) else run.batch.points


@kernel
def propose(run: Run, count: int) -> None:
    """Clip the `count` points that ``ask`` wrote, and prepare them for evaluation."""
    batch = run.batch
    if not 1 <= count <= len(batch.points):
        raise RuntimeError("The optimizer's ask must return a count from 1 to its capacity.")
    points, lower, upper = batch.points, batch.lower, batch.upper
    for i in range(count):
        for j in range(len(lower)):
            # Written so that NaN becomes a bound.
            x = points[i, j] if points[i, j] > lower[j] else lower[j]
            points[i, j] = x if x < upper[j] else upper[j]
    for i in range(min(count, len(run.numbers))):
        for j in range(len(lower)):
            x = points[i, j]
            if run.scales[j] == ROUNDED:
                x = np.floor(x + 0.5)
            elif run.scales[j] == LOGARITHMIC:
                x = math.exp(x)
            run.numbers[i, j] = clip(x, run.low[j], run.high[j])
    batch.size = count
    run.wanted, run.evaluated = min(count, run.max_evals - run.record.nfev), 0


@kernel
def accept(run: Run, outcomes: Matrix, tolerances: Vector) -> bool:
    """Take the outcomes of the next points of the batch, and say whether ``tell`` is due."""
    points, scores = candidates(run)[run.evaluated :], run.batch.scores[run.evaluated :]
    enter_all(run.record, points, outcomes, tolerances, scores)
    if len(run.batch.outcomes):
        kept = run.batch.outcomes[run.evaluated : run.evaluated + len(outcomes)]
        if outcomes.shape[1] != kept.shape[1]:
            if run.record.residuals:
                raise InputError(UNEVEN_RESIDUALS)
            raise InputError(UNEVEN)
        copy(outcomes, kept)
        for i in range(len(kept)):
            kept[i, 0] = scores[i].value
    run.evaluated += len(outcomes)
    if run.evaluated < run.batch.size:
        if run.evaluated == run.wanted:
            run.status = ON_TARGET if is_on_target(run) else OUT_OF_EVALS
        return False
    if not run.calibrated and run.batch.size >= FEWEST_TO_JUDGE:
        calibrate(run)
    return True


@kernel
def conclude(run: Run, verdict: int) -> None:
    """Act on what ``tell`` returned: count the iteration, update progress, check for a stop."""
    batch, record = run.batch, run.record
    if verdict not in (CONTINUE, HELD):
        run.nit += 1
        improved = record.improved_at > run.iteration_start
        run.idle_iterations = 0 if improved or batch.tolerance else run.idle_iterations + 1
        run.iteration_start = record.nfev
    if is_on_target(run):
        run.status = ON_TARGET
    elif record.nfev == run.max_evals:
        run.status = OUT_OF_EVALS
    elif run.nit == run.max_iter:
        run.status = OUT_OF_ITERATIONS
    elif run.idle_iterations == run.stall:
        run.status = STALLED
    elif verdict in (CONVERGED, HELD) or (run.watches_collapse and has_collapsed(batch)):
        run.status = SETTLED
    elif record.nfev >= run.pause_after or (
        record.nfev >= run.widen_after and is_at_open_side(run)
    ):
        run.status = PAUSED
    elif run.tol and is_within_tol(run):
        run.status = WITHIN_TOL
    if run.max_evals < ENDLESS:
        batch.progress, batch.evals_left = record.nfev / run.max_evals, run.max_evals - record.nfev
    else:
        batch.progress = run.nit / run.max_iter if run.max_iter < ENDLESS else run.time_spent
        if batch.progress:
            batch.evals_left = min(record.nfev * (1 / batch.progress - 1), ENDLESS)
    relax(run)


@kernel(inline=True)
def is_on_target(run: Run) -> bool:
    if run.record.best_violation or not run.record.best_value <= run.target:
        return False
    if not run.batch.is_noisy:
        return True
    surplus = 0.0  # One value may be lucky, so the batch's mean must reach the target.
    for score in run.batch.scores[: run.evaluated]:
        surplus += score.value - run.target
    return surplus <= 0.0 and run.evaluated >= FEWEST_TO_JUDGE


@kernel(inline=True)
def is_at_open_side(run: Run) -> bool:
    count, best = 0, run.record.best_point
    for j in range(run.inner_box.shape[1]):
        count += (best[j] < run.inner_box[0, j]) | (best[j] > run.inner_box[1, j])
    return count > 0


@kernel(inline=True)
def is_within_tol(run: Run) -> bool:
    """Whether the best value has improved by at most `tol` in the second half of the run.

    That half must also have at least `TOL_EVALS` evaluations per dimension.
    """
    record = run.record
    has_gained = run.last_level - record.best_value > run.tol * max(1.0, abs(record.best_value))
    if has_gained or record.best_violation:
        run.last_level = math.inf if record.best_violation else record.best_value
        run.last_level_at = record.nfev
    idle = record.nfev - run.last_level_at
    return idle > max(run.last_level_at, TOL_EVALS * len(record.best_point))


@kernel
def has_collapsed(batch: Batch) -> bool:
    """Whether the batch's points have all become the same."""
    if batch.size < FEWEST_TO_JUDGE or batch.tolerance:
        return False
    for i in range(1, batch.size):
        share = COLLAPSED_IF_FLAT if batch.scores[i].value == batch.scores[0].value else COLLAPSED
        for j in range(len(batch.lower)):
            distance = abs(batch.points[i, j] - batch.points[0, j])
            if distance > share * (batch.upper[j] - batch.lower[j]):
                return False
    return True


@kernel(inline=True)
def relax(run: Run) -> None:
    share = run.batch.progress / RELAXED_SHARE
    if run.first_tolerance:
        fall = 10.0 ** (-RELAXED_DECADES * share) if share < 1.0 else 0.0
        run.batch.tolerance = run.first_tolerance * fall


@kernel
def calibrate(run: Run) -> None:
    """Learn the scales of values and of violations from a batch."""
    lowest, highest, violations, count = math.inf, -math.inf, 0.0, 0
    for score in run.batch.scores[: run.batch.size]:
        if math.isfinite(score.value) and math.isfinite(score.violation):
            lowest, highest = min(lowest, score.value), max(highest, score.value)
            violations += score.violation
            count += 1
    run.calibrated = count > 1
    if run.calibrated and violations:
        typical = violations / count
        run.batch.exchange = (highest - lowest) / typical if highest > lowest else 1.0
        run.first_tolerance = 0.2 * typical if run.has_equalities else 0.0
        relax(run)


@kernel(inline=True)
def sign_latest(run: Run, outcomes: Matrix) -> int:
    """Rewrite the latest outcomes' values as optimizers see them, and return their first row."""
    first = run.evaluated - len(outcomes)
    for i in range(len(outcomes)):
        outcomes[i, 0] = run.batch.scores[first + i].value
    return first


@kernel
def turn(run: Run, steps: Steps, outcomes: Matrix) -> int:
    """Accept the outcomes, ask for a new batch if one is due, and count the pending points."""
    if len(outcomes):
        is_whole = accept(run, outcomes, steps.tolerances)
        if run.record.objectives > 1:
            first, batch = run.evaluated - len(outcomes), run.batch
            kept = batch.outcomes[first : run.evaluated]
            if call(steps.gather, candidates(run)[first:], kept, batch.scores[first:]):
                run.record.improved_at = run.record.nfev
        elif steps.keeps:
            call(steps.keep, run.batch.points[sign_latest(run, outcomes) : run.evaluated], outcomes)
        if is_whole:
            conclude(run, call(steps.tell, run.batch))
    if run.status == RUNNING and run.evaluated == run.wanted:
        propose(run, call(steps.ask, run.batch))
    return run.wanted - run.evaluated


@kernel
def drive(run: Run, steps: Steps, evaluator: Evaluator, quota: int, pause_at: int) -> None:
    """Go on for up to `quota` evaluations, or until `pause_at` iterations are done."""
    count, ends_at = 0, nanoseconds() + LONGEST_DRIVE
    while True:
        waiting = turn(run, steps, evaluator.outcomes[:count])
        count = min(quota, waiting)
        if not count or run.nit >= pause_at or nanoseconds() > ends_at:
            return
        points = candidates(run)[run.evaluated : run.evaluated + count]
        call(evaluator.evaluate, points, evaluator.outcomes[:count])
        quota -= count
