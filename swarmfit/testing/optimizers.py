"""The contracts of an optimizer and a variant."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import with_bounds_checks
from swarmfit.engine.contract import SEVERAL, Batch, Optimizer
from swarmfit.engine.variants import Variant, as_optimizer, vary
from swarmfit.optimizers.pareto.directions import directions
from swarmfit.registry import registry
from swarmfit.testing.expecting import ContractError, expect
from swarmfit.testing.trials import BOX, BUDGET, Bowl, Examinee, PowerCut

LEAST_INSIDE = 0.2  # The share of proposed coordinates that must need no clipping.
WIDE = 104
BREAKS = 0.03, 0.31, 0.77  # The shares of a run after which it is cut off and resumed.

COUNTS = 2, 3, 8  # Of objectives. Methods tend to have code of their own for two and for three.
ROOMY_BOX, FRONT_BUDGET = np.tile(BOX, (3, 1)), 6000  # Random points come near nothing in it.
# Fractions of the mean squared distance by which the same number of random points miss the front.
# They are loose enough for a weak method such as MOGWO to pass.
NEAREST_MISS, WIDEST_MISS = 0.45, 1.2


def check_optimizer(method: str | Optimizer, options: Mapping[str, Any] | None = None) -> None:
    """Check an optimizer's indexing, bounds, seeding, checkpoints and handling of NaN.

    With several objectives, also check that it approaches and covers an easy front.

    Parameters
    ----------
    method
        A registered name, or an `Optimizer` that has not been packaged.
    options
        The settings to check it with.
    """
    optimizer = as_optimizer(method)
    several = [count for count in SEVERAL if count in optimizer.objectives]
    one = [1] * (1 in optimizer.objectives)
    expect(one + several, f"Its objectives must be 1 or in sf.SEVERAL, not {optimizer.objectives}.")
    # First, as a stray write could crash the other checks.
    for count in one + sorted({*several[:1], *set(COUNTS).intersection(several)}):
        check_indices(Examinee(optimizer, options, count))
    for count in one + several[:1]:
        examinee = Examinee(optimizer, options, count)
        check_box(examinee)
        check_seeding(examinee)
        check_checkpoints(examinee)
        check_awkward_problems(examinee)
        if count > 1:
            check_front(examinee)
            check_constraints(examinee)


def check_variant(variant: str | Variant) -> None:
    """Check that a variant's part changes GWO's run, and that GWO and DE pass their checks with it.

    Parameters
    ----------
    variant
        A registered name, or a `Variant` that has not been packaged.
    """
    part = registry().load("variant", variant) if isinstance(variant, str) else variant
    checked = {step: with_bounds_checks(getattr(part, step)) for step in ("move", "ask", "tell")}
    for base in "gwo", "de":
        check_optimizer(vary(base, part=replace(part, **checked)))
    gwo = Examinee(as_optimizer("gwo"), {"pop_size": 20})
    plain, changed = gwo.visited(), gwo.visited(method=vary("gwo", part=part))
    is_lazy = np.array_equal(plain, changed) and not part.ask
    expect(not is_lazy, "It changes none of the points that the optimizer visits.")


def check_indices(examinee: Examinee) -> None:
    """Kernels check no index, so a stray one reads or overwrites whatever lies there."""
    optimizer, count = examinee.optimizer, examinee.objectives
    ask, tell = with_bounds_checks(optimizer.ask), with_bounds_checks(optimizer.tell)
    # With more dimensions than agents, and fewer, an index on the wrong axis is out of range.
    boxes = BOX, BOX[:1], np.tile(BOX, (WIDE // len(BOX), 1))
    # Points that are infeasible or have no values can leave a front short, or empty.
    for is_awkward, box in product([False, True] if count > 1 else [False], boxes):
        bowl = examinee.bowl(box, has_holes=is_awkward)
        fence = bowl.fence if is_awkward and optimizer.takes_constraints else None
        setting = f" with {count} objectives" * (count > 1)
        setting += ", some points infeasible or NaN" * is_awkward
        try:
            examinee.run(bowl, method=replace(optimizer, ask=ask, tell=tell), constraints=fence)
        except IndexError as error:
            raise ContractError(
                f"In {len(box)} dimensions{setting}, it indexes past the end of an array. To see "
                "where, take @sf.kernel off ask and tell, and check it again."
                + " A variant's move has room for members.size rivals."
                * (count == 1)
            ) from error


def check_box(examinee: Examinee) -> None:
    """Inspect the points before the driver clips them, which would hide these faults."""
    optimizer, inside = examinee.optimizer, []

    def ask(state: Any, batch: Batch) -> int:
        count = optimizer.ask(state, batch)
        points = batch.points[:count]
        expect(
            np.array_equal(np.column_stack([batch.lower, batch.upper]), BOX),
            "It moves the box, so points leave it. Never write to batch.lower or batch.upper.",
        )
        expect(not np.isnan(points).any(), "It proposes NaN, which is not a point of the box.")
        inside.append((batch.lower < points) & (points < batch.upper))
        return count

    examinee.visited(method=replace(optimizer, ask=ask, delegate=None))
    share = np.vstack(inside).mean()
    expect(
        share >= LEAST_INSIDE,
        f"It leaves the box: only {share:.0%} of the coordinates that it proposes lie within. "
        "Start from task.population, and scale steps by batch.upper - batch.lower.",
    )


def check_seeding(examinee: Examinee) -> None:
    expect(
        np.array_equal(examinee.visited(), examinee.visited()),
        "One seed gave two different runs: it reads unseeded random numbers, or keeps something "
        "from an earlier run. Draw from task.rng and batch.rng alone, never from np.random.",
    )


def check_checkpoints(examinee: Examinee) -> None:
    whole = examinee.visited()
    for share in BREAKS:
        with TemporaryDirectory() as folder:
            path, first = Path(folder, "run"), examinee.bowl(lifetime=share * len(whole))
            with suppress(PowerCut):
                examinee.run(first, checkpoint=path)
            # A new process would have none of what the first run left in globals.
            examinee.visited(seed=1, max_evals=BUDGET // 10)
            resumed, rest = examinee.visited(checkpoint=path), whole[len(first.seen) :]
        expect(
            np.array_equal(resumed[len(resumed) - len(rest) :], rest),
            f"Resumed from a checkpoint after {len(first.seen)} evaluations, it took another path. "
            "Keep all that changes in the State, and nothing in globals, options or closures.",
        )


def check_awkward_problems(examinee: Examinee) -> None:
    line, holed = examinee.bowl(BOX[:1]), examinee.bowl(has_holes=True)
    expect(examinee.least(line) < 0.01, "It misses the bottom of a parabola in one dimension.")
    advice = "Compare with better."
    if examinee.objectives > 1:
        advice = "Rank last the points whose batch.scores[i].value is infinite, as admit does."
    expect(examinee.least(holed) < 0.1, f"It fails when half of the box gives NaN. {advice}")


def misses(bowl: Bowl, scaled: Matrix) -> Vector:
    """For evenly spread points between the centres, the squared distance to the nearest row."""
    targets = directions(bowl.objectives, 20) @ bowl.centres
    return np.array([((scaled - target) ** 2).sum(axis=1).min() for target in targets])


def check_front(examinee: Examinee) -> None:
    examinee.run(bowl := examinee.bowl(ROOMY_BOX), max_evals=FRONT_BUDGET)
    by_chance = misses(bowl, np.random.default_rng(0).random((FRONT_BUDGET, bowl.dim))).mean()
    shares = misses(bowl, bowl.scaled(bowl.seen)) / by_chance
    expect(
        shares.min() < NEAREST_MISS,
        "It comes hardly nearer to an easy front than random points do. The first task.objectives "
        "columns of batch.outcomes are all to be minimized: keep the points that none dominates, "
        "and make new ones from those.",
    )
    expect(
        shares.max() < WIDEST_MISS,
        "It reaches only a part of an easy front. A score's value, and so better and rank, know "
        "only the first objective: read batch.outcomes, and among points that none dominates keep "
        "those with the most room, as keep_least_crowded does.",
    )


def check_constraints(examinee: Examinee) -> None:
    if examinee.optimizer.takes_constraints:
        bowl = examinee.bowl(ROOMY_BOX)
        expect(
            examinee.run(bowl, max_evals=FRONT_BUDGET, constraints=bowl.fence).success,
            "It finds no feasible point under an easy constraint. Prefer the lesser "
            "batch.scores[i].violation before you compare objectives, or set "
            "takes_constraints=False.",
        )
