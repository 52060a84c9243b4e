"""The best point of each restart and of all of them, and whether the restarts agree on it."""

import math

import numpy as np

from swarmfit.compiled.arrays import Matrix, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import Batch, Scores, best_row, better, standing, unscored

THIS_RUN, EARLIER_RUNS = 0, 1
SAME_VALUE = 1e-12  # Relative. Minima that differ must not look alike under a large constant.
SAME_POINT = 1e-5  # A share of the box.
LEAST_AGREEMENTS, MOST_AGREEMENTS = 5, 12


class Consensus(State):
    points: Matrix  # The best of this run, and of the earlier ones.
    scores: Scores
    agreements: int = 0  # Independent runs that ended at the best point.
    runs: int = 0


def new_consensus(dim: int) -> Consensus:
    return Consensus(points=np.zeros((2, dim)), scores=unscored(2))


@kernel
def note_batch(consensus: Consensus, batch: Batch) -> None:
    best = best_row(batch)
    if not better(batch, consensus.scores[THIS_RUN], batch.scores[best]):
        consensus.scores[THIS_RUN] = batch.scores[best]
        copy(batch.points[best], consensus.points[THIS_RUN])


@kernel
def agrees(consensus: Consensus, batch: Batch) -> bool:
    new = standing(batch, consensus.scores[THIS_RUN])
    old = standing(batch, consensus.scores[EARLIER_RUNS])
    if not math.isfinite(new - old):
        return False
    apart = False
    for j in range(len(batch.lower)):
        distance = abs(consensus.points[THIS_RUN, j] - consensus.points[EARLIER_RUNS, j])
        apart |= distance > SAME_POINT * (batch.upper[j] - batch.lower[j])
    return abs(new - old) <= SAME_VALUE * abs(old) or not apart


@kernel
def close_run(consensus: Consensus, batch: Batch, is_independent: bool) -> bool:
    """Return whether the best point is confirmed.

    The more runs have ended elsewhere, the more must agree on it.
    """
    scores, is_same = consensus.scores, agrees(consensus, batch)
    if not better(batch, scores[EARLIER_RUNS], scores[THIS_RUN]):
        scores[EARLIER_RUNS] = scores[THIS_RUN]
        copy(consensus.points[THIS_RUN], consensus.points[EARLIER_RUNS])
        consensus.agreements *= is_same
        is_same = True
    consensus.agreements += is_same and is_independent
    scores[THIS_RUN].value = scores[THIS_RUN].violation = math.inf
    consensus.runs += is_independent
    dissent = consensus.runs - consensus.agreements
    needed = min(LEAST_AGREEMENTS + 2 * dissent, MOST_AGREEMENTS)
    return consensus.agreements >= needed and not batch.tolerance
