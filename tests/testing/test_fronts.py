"""The checks pass a sound method or problem of several objectives, and name planted faults."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import swarmfit as sf
from swarmfit import operators, testing


@dataclass
class Options:
    pop_size: int = 40


class Walkers(sf.State):
    pool: operators.Pool


def init(task, options):
    return Walkers(pool=operators.new_pool(task, options.pop_size)), options.pop_size


def ask(walkers, batch):
    if not walkers.pool.has_started:
        return operators.first_members(walkers.pool, batch)
    sf.fill_normal(batch.rng, batch.points)
    batch.points[:] = walkers.pool.members + 0.05 * (batch.upper - batch.lower) * batch.points
    return len(batch.points)


def telling(change):
    def tell(walkers, batch):
        operators.admit(walkers.pool, batch)
        change(walkers.pool, batch)
        operators.keep_least_crowded(walkers.pool, batch)
        return sf.ITERATED

    return sf.Optimizer(Options, init, ask, tell, objectives=sf.SEVERAL, reads_outcomes=True)


def has_room_for_three(pool, batch):
    np.zeros(3)[len(pool.values) - 1] = 1


def needs_a_feasible_point(pool, batch):
    np.flatnonzero(pool.violations == 0)[0]


def follows_the_first(pool, batch):
    pool.values[1:] = pool.values[0]


def ignores_violations(pool, batch):
    pool.violations[np.isfinite(pool.violations)] = 0


def draws_at_random(walkers, batch):
    operators.scatter(batch, batch.points)
    return len(batch.points)


SOUND = telling(lambda pool, batch: None)


@pytest.mark.parametrize(
    "method",
    [
        replace(telling(has_room_for_three), objectives=range(2, 4)),
        replace(telling(ignores_violations), objectives=range(3, 5), takes_constraints=False),
    ],
)
def test_a_method_is_held_only_to_what_it_claims(method):
    testing.check_optimizer(method)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (telling(has_room_for_three), "with 8 objectives, it indexes past"),
        (telling(needs_a_feasible_point), "infeasible or NaN, it indexes past"),
        (replace(SOUND, ask=draws_at_random), "than random points"),
        (telling(follows_the_first), "only a part"),
        (telling(ignores_violations), "no feasible point"),
        (telling(lambda pool, _: np.random.default_rng().shuffle(pool.members)), "unseeded"),
    ],
)
def test_a_faulty_method_is_caught(method, message):
    with pytest.raises(testing.ContractError, match=message):
        testing.check_optimizer(method)


class Parabolas(sf.Problem):
    objectives, constraint_count = 2, 1

    def __init__(self, change):
        super().__init__([(-1, 3)], "parabolas")
        self.change = change

    def evaluate(self, points, outcomes):
        outcomes[:, :2], outcomes[:, 2:] = (points - [0, 2]) ** 2, 1 - points

    def reference_front(self, size=1000):
        return self.change(self(np.linspace(1, 2, size)[:, np.newaxis]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (np.transpose, "a row of 2 values"),
        (lambda front: front * np.nan, "not finite"),
        (lambda front: front + 0.05, "dominates"),
    ],
)
def test_a_wrong_reference_front_is_caught(change, message):
    testing.check_problem(Parabolas(lambda front: front))
    with pytest.raises(testing.ContractError, match=message):
        testing.check_problem(Parabolas(change))
