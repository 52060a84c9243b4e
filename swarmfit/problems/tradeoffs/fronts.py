"""Spreading points over a front that is known by a formula."""

from collections.abc import Callable, Sequence

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.optimizers.pareto.directions import directions

STEPS, CUTS, ROUNDS = 2**14, 64, 3
# A path along a constraint crosses it by this much, through rounding.
SLACK = 1e-10


def plane(objectives: int, size: int) -> Matrix:
    return directions(objectives, size).copy()


def sphere(objectives: int, size: int) -> Matrix:
    weights = directions(objectives, size)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def along(curve: Callable[[Vector], Matrix], shares: Vector) -> Vector:
    """The places that lie at these shares of the length of a curve's front.

    `curve` gives two objectives, and then any constraints, for places from 0 to 1. Its front is
    what is feasible and not dominated, which may be in pieces. No piece may come twice.
    """
    import moocore

    finer = np.linspace(0, 1, STEPS + 1)
    for _ in range(ROUNDS):
        places, outcomes = finer, curve(finer)
        values, kept = outcomes[:, :2], outcomes[:, 2:].max(axis=1, initial=0) <= SLACK
        kept[kept] = moocore.is_nondominated(values[kept])
        steps = np.hypot(*(np.diff(values, axis=0) / np.ptp(values[kept], axis=0)).T)
        steps *= kept[:-1] & kept[1:]
        # Look closer around the ends of the pieces, and where the curve moves fast.
        is_rough = np.diff(kept) | (steps > CUTS * steps.sum() / STEPS)
        rough = np.flatnonzero(np.convolve(is_rough, np.ones(3), "same"))
        finer = np.union1d(places, np.linspace(places[rough], places[rough + 1], CUTS + 1))
    lengths = np.append(0, steps.cumsum())[kept]
    return np.interp(shares * lengths[-1], lengths, places[kept])


def traced(
    outcomes: Callable[[Matrix], Matrix], path: Callable[[Vector], Matrix], size: int
) -> Matrix:
    """The front of two objectives, given a path that passes through all the optimal points."""
    places = along(lambda places: outcomes(path(places)), np.linspace(0, 1, size))
    values = outcomes(path(places))[:, :2]
    return values[values[:, 0].argsort()]


def through(corners: Sequence[Sequence[float]], places: Vector) -> Matrix:
    """Points of the path that runs straight from each corner to the next."""
    stops = np.linspace(0, 1, len(corners))
    return np.column_stack([np.interp(places, stops, each) for each in np.transpose(corners)])
