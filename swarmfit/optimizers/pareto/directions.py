"""Evenly spread weights, which sum to 1, for any number of objectives."""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.linalg import add_scaled
from swarmfit.compiled.policy import kernel


def lattice_size(objectives: int, divisions: int) -> int:
    return math.comb(divisions + objectives - 1, divisions)


def lattice(objectives: int, most: int) -> Matrix:
    """The finest of Das and Dennis's (1998) lattices with up to so many points, or the corners."""
    divisions = 1
    while lattice_size(objectives, divisions + 1) <= most:
        divisions += 1
    places = divisions + objectives - 1
    bars = np.array([(-1, *each, places) for each in combinations(range(places), objectives - 1)])
    return (np.diff(bars) - 1) / divisions


@lru_cache(maxsize=32)
def directions(objectives: int, most: int) -> Matrix:
    """Make evenly spread reference directions, by the lattice of Das and Dennis (1998).

    If all of the lattice lies on the boundary, a second one of half the size is added inside it
    (Deb and Jain 2014). Call this from Python, in ``init``.

    Parameters
    ----------
    objectives
        The number of objectives.
    most
        The most directions to return. There is always at least one for each objective.

    Returns
    -------
    Matrix
        A row of weights that sum to 1 for each direction. It is cached, so do not change it.
    """
    outer = lattice(objectives, most)
    if outer.all(axis=1).any() or most - len(outer) < objectives:
        return outer
    return np.vstack([outer, (lattice(objectives, most - len(outer)) + 1 / objectives) / 2])


def unit_lines(objectives: int, most: int) -> Matrix:
    """`directions` of length 1, with a row for each objective."""
    weights = directions(objectives, most)
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).T


@kernel
def nearest_lines(lines: Matrix, points: Matrix) -> tuple[Indices, Vector]:
    """For each column of `points`: the nearest of the `unit_lines`, and how far along it lies."""
    count = points.shape[1]
    nearest, longest, along = np.zeros(count, np.int64), np.zeros(count), np.zeros(count)
    for line in range(lines.shape[1]):
        for k in range(len(lines)):
            if lines[k, line]:
                add_scaled(along, lines[k, line], points[k])
        for i in range(count):
            nearest[i] = line if along[i] > longest[i] else nearest[i]
            longest[i], along[i] = max(longest[i], along[i]), 0.0
    return nearest, longest
