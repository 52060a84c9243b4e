"""The few best points that lead a pack, as in the grey wolf optimizer and its relatives."""

import numpy as np

from swarmfit.compiled.arrays import Floats, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import fill_uniform
from swarmfit.compiled.state import State
from swarmfit.engine.contract import Batch, Score, Scores, better, unscored


class Leaders(State):
    """The few best points of a search, such as GWO's alpha, beta and delta.

    Attributes
    ----------
    points, scores
        The leaders, best first. A leader that has not been chosen yet is a copy of the first.
    chosen
        How many have been chosen.
    """

    points: Matrix
    scores: Scores
    chosen: int = 0


def new_leaders(count: int, dim: int) -> Leaders:
    """Make a set of leaders, of which none is chosen yet.

    Parameters
    ----------
    count, dim
        The numbers of leaders and of coordinates.

    Returns
    -------
    Leaders
        To be stored as a field of the optimizer's state.
    """
    return Leaders(points=np.zeros((count, dim)), scores=unscored(count))


@kernel(inline=True, allocates=False)
def offer_leader(
    leaders: Leaders, batch: Batch, point: Vector, score: Score, demotes: bool
) -> None:
    """Put a point in the place of the first leader that it beats, if there is one.

    Parameters
    ----------
    leaders, batch
        The leaders to update, and the run's batch.
    point, score
        The candidate and its score.
    demotes
        If true, the beaten leader and those after it move down a rank. Otherwise it is dropped.
    """
    points, scores, place = leaders.points, leaders.scores, 0
    while place < len(points) and better(batch, scores[place], score):
        place += 1
    if leaders.chosen and (place == len(points) or not better(batch, score, scores[place])):
        return
    for lower in range(len(points) - 1, place if demotes else len(points), -1):
        copy(points[lower - 1], points[lower])
        scores[lower] = scores[lower - 1]
    copy(point, points[place])
    scores[place] = score
    leaders.chosen = min(len(points), max(leaders.chosen + demotes, place + 1))
    for unchosen in range(leaders.chosen, len(points)):
        copy(points[0], points[unchosen])


@kernel(allocates=False)
def choose_leaders(leaders: Leaders, batch: Batch, demotes: bool) -> None:
    """Call `offer_leader` for each point of a batch.

    Parameters
    ----------
    leaders, batch, demotes
        As for `offer_leader`.
    """
    for i in range(batch.size):
        offer_leader(leaders, batch, batch.points[i], batch.scores[i], demotes)


@kernel(allocates=False)
def encircle(batch: Batch, leaders: Matrix, wolves: Matrix, draws: Floats) -> None:
    """Move points around three leaders, by Eqs. 3.5 to 3.7 of the GWO paper.

    Parameters
    ----------
    batch
        The run's batch, for its random stream and its progress.
    leaders
        The three leaders' points, in rows.
    wolves
        The points to move, in place.
    draws
        Scratch space of shape ``(6, dim)``.
    """
    (count, dim), a = wolves.shape, 2 * (1 - batch.progress)
    for i in range(count):
        fill_uniform(batch.rng, draws)
        for j in range(dim):
            pull = 0.0
            for k in range(3):
                A, C = 2 * a * draws[2 * k, j] - a, 2.0 * draws[2 * k + 1, j]
                pull += leaders[k, j] - A * abs(C * leaders[k, j] - wolves[i, j])
            wolves[i, j] = pull * (1 / 3)
