"""What most swarms share: a population with its best point, options, and ways of selecting."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from swarmfit.checks import flag, real, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import Stream, below
from swarmfit.compiled.state import State
from swarmfit.engine.contract import (
    ITERATED,
    Batch,
    Scores,
    Task,
    best_row,
    better,
    gain,
    rank,
    unscored,
)

WORST_LOSS = 1e100  # So that sums and squares of losses stay finite.


def share(default: float) -> Any:
    """Declare a float option of `SwarmOptions` that must lie from 0 to 1.

    Parameters
    ----------
    default
        Its default value.

    Returns
    -------
    dataclasses.Field
        The field, to be assigned in the subclass.
    """
    return field(default=default, metadata={"most": 1})


@dataclass
class SwarmOptions:
    """Base class for a swarm's options, which checks the fields that a subclass adds.

    A float must not be negative, and an int must be at least 1.

    Parameters
    ----------
    pop_size
        The size of the population. It must be at least the class attribute ``LEAST_SIZE``.
    """

    pop_size: int = 30
    LEAST_SIZE: ClassVar[int] = 2

    def __post_init__(self) -> None:
        for each in fields(self):
            name, value = each.name, getattr(self, each.name)
            if each.type is float:
                setattr(self, name, real(name, value, 0, each.metadata.get("most", math.inf)))
            elif each.type is bool:
                setattr(self, name, flag(name, value))
            elif each.type is int:
                setattr(
                    self, name, whole(name, value, self.LEAST_SIZE if name == "pop_size" else 1)
                )


class Swarm(State):
    """Base class for the state of a population that remembers its best point.

    Attributes
    ----------
    members, scores
        The population, one point in each row, and its scores.
    best, best_score
        The best point so far, and an array that holds its one score.
    rounds
        The number of batches that have been evaluated.
    """

    members: Matrix
    scores: Scores
    best: Vector
    best_score: Scores
    rounds: int = 0

    @classmethod
    def init(cls, task: Task, options: Any) -> tuple[Self, int]:
        """Make the first state. Use it as an optimizer's ``init``.

        Parameters
        ----------
        task, options
            As for any ``init``. A number field with the name of an option gets that option's value.

        Returns
        -------
        state : Swarm
            The state, with a random population.
        size : int
            The size of the population.
        """
        members = task.population(size := options.pop_size)
        own = {name: value for name, value in vars(options).items() if name in cls._numbers}
        own |= {"members": members, "scores": unscored(size), "best": members[0]}
        return cls(**own, best_score=unscored(1), **cls.arrays(task, members)), size

    @staticmethod
    def arrays(task: Task, members: Matrix) -> dict[str, Any]:
        """Give the first values of a subclass's other fields. Override it to add arrays.

        Parameters
        ----------
        task, members
            The `Task`, and the first population.

        Returns
        -------
        dict
            The values, by field.
        """
        return {}


@kernel(inline=True)
def first_points(swarm: Swarm, batch: Batch) -> int:
    """Propose the members themselves. Use it for the first ``ask``.

    Parameters
    ----------
    swarm, batch
        The state, and the batch to write into.

    Returns
    -------
    int
        The number of points.
    """
    copy(swarm.members, batch.points)
    return len(swarm.members)


@kernel(allocates=False)
def note_best(swarm: Swarm, batch: Batch) -> None:
    """Count a round, and keep the batch's best point if it is the best so far.

    Parameters
    ----------
    swarm, batch
        The state, and the evaluated batch.
    """
    first = best_row(batch)
    if better(batch, batch.scores[first], swarm.best_score[0]):
        copy(batch.points[first], swarm.best)
        swarm.best_score[0] = batch.scores[first]
    swarm.rounds += 1


@kernel(inline=True, allocates=False)
def take(swarm: Swarm, member: int, batch: Batch, row: int) -> None:
    """Replace one member by a point of the batch, with its score.

    Parameters
    ----------
    swarm, member
        The state, and the member's index.
    batch, row
        The evaluated batch, and the point's row.
    """
    copy(batch.points[row], swarm.members[member])
    swarm.scores[member] = batch.scores[row]


@kernel(allocates=False)
def take_all(swarm: Swarm, batch: Batch) -> int:
    """A ``tell`` in which each member moves to its new point.

    Parameters
    ----------
    swarm, batch
        The state, and the evaluated batch, with one point for each member.

    Returns
    -------
    int
        `ITERATED`.
    """
    copy(batch.points[: batch.size], swarm.members)
    copy(batch.scores[: batch.size], swarm.scores)
    note_best(swarm, batch)
    return ITERATED


@kernel(allocates=False)
def take_better(swarm: Swarm, batch: Batch) -> int:
    """A ``tell`` in which each member moves to its new point, unless that is worse.

    Parameters
    ----------
    swarm, batch
        The state, and the evaluated batch, with one point for each member.

    Returns
    -------
    int
        `ITERATED`.
    """
    for i in range(batch.size):
        if not better(batch, swarm.scores[i], batch.scores[i]):
            take(swarm, i, batch, i)
    note_best(swarm, batch)
    return ITERATED


@kernel
def take_best(swarm: Swarm, batch: Batch) -> int:
    """A ``tell`` that keeps the best of the members and the new points, sorted best first.

    Parameters
    ----------
    swarm, batch
        The state, and the evaluated batch.

    Returns
    -------
    int
        `ITERATED`.
    """
    merge(batch, swarm.members, swarm.scores, batch.points[: batch.size], batch.scores)
    note_best(swarm, batch)
    return ITERATED


@kernel
def merge(batch: Batch, members: Matrix, scores: Scores, points: Matrix, theirs: Scores) -> None:
    """Merge new points into a sorted population, and keep the best.

    Parameters
    ----------
    batch
        The run's batch.
    members, scores
        The population and its scores, sorted best first. Both are updated, and stay sorted.
    points, theirs
        The new points and their scores, in any order.
    """
    order, kept, added = rank(batch, theirs[: len(points)]), len(members), 0
    while added < min(len(points), kept) and not better(
        batch, scores[kept - 1], theirs[order[added]]
    ):
        kept, added = kept - 1, added + 1
    kept = len(members) - added
    while added:  # From the back, so that nothing is overwritten before it has moved.
        place, row = kept + added - 1, order[added - 1]
        if kept and not better(batch, scores[kept - 1], theirs[row]):
            kept -= 1
            copy(members[kept], members[place])
            scores[place] = scores[kept]
        else:
            added -= 1
            copy(points[row], members[place])
            scores[place] = theirs[row]


@kernel
def show_members(swarm: Swarm, batch: Batch, members: Matrix) -> int:
    """Copy out the population. Use it as an optimizer's ``population``.

    Parameters
    ----------
    swarm, batch
        The state, and the run's batch.
    members
        The array to fill.

    Returns
    -------
    int
        The number of members.
    """
    copy(swarm.members, members)
    return len(swarm.members)


@kernel(allocates=False)
def fill_losses(swarm: Swarm, batch: Batch, losses: Vector) -> None:
    """Turn the members' scores into plain numbers, for rules that calculate with fitness.

    Parameters
    ----------
    swarm, batch
        The state, and the run's batch.
    losses
        Gets a finite number for each member: the best value, plus the `gain` from that member to
        the best point. So it also reflects constraint violations.
    """
    least = swarm.best_score[0].value if abs(swarm.best_score[0].value) < WORST_LOSS else 0.0
    for i in range(len(losses)):
        losses[i] = least + min(gain(batch, swarm.scores[i], swarm.best_score[0]), WORST_LOSS)


@kernel(allocates=False)
def fill_mean(members: Matrix, mean: Vector) -> None:
    """Compute the mean of a population.

    Parameters
    ----------
    members
        One point in each row.
    mean
        Gets the mean of each coordinate.
    """
    for j in range(len(mean)):
        mean[j] = 0.0
    for i in range(len(members)):
        for j in range(len(mean)):
            mean[j] += members[i, j] * (1 / len(members))


@kernel(allocates=False)
def fill_permutation(rng: Stream, order: Indices) -> None:
    """Draw a random permutation.

    Parameters
    ----------
    rng
        The run's random stream.
    order
        Gets the numbers 0 to ``len(order) - 1``, in random order.
    """
    for i in range(len(order)):
        order[i] = i
        other = below(rng, i + 1)
        order[i], order[other] = order[other], order[i]


@kernel(inline=True, allocates=False)
def roulette(running_sums: Vector, u: float) -> int:
    """Select an index with a probability in proportion to its weight.

    Parameters
    ----------
    running_sums
        The cumulative sums of the weights.
    u
        A uniform random number in [0, 1).

    Returns
    -------
    int
        The index.
    """
    picked, mark = 0, u * running_sums[-1]
    for i in range(len(running_sums) - 1):
        picked += running_sums[i] <= mark
    return picked
