"""What another library's optimizer gains from `NetworkFitness`: `tox -e recipes`.

Each recipe of docs/fitness.md runs as it stands there, once with that fitness and once with one in
NumPy, in float64 on one core. The times are those of the whole recipe, and so hold the optimizer's
own work. Rounding can change a search's length, so the gain compares times for each evaluation.
"""

# ruff: noqa: E402

import isolation

isolation.isolate()

import sys
from functools import partial
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from guide import follow, recipes

import swarmfit as sf
from peers.mlp import Shape, problem
from summary import duration, header, row
from timing import least_times, main

# The recipes choose their own populations.
SHAPES = Shape(256, 2, (5,), 1, 3), Shape(2000, 8, (16,), 1, 3)


class NumpyFitness:
    """One tanh layer and the MSE, for a vector or for a population at once."""

    def __init__(self, shape, X, y):
        self.shape, self.dim, self.bounds = shape, shape.dim, [(-1.0, 1.0)] * shape.dim
        self.X, self.y = np.vstack([X.T, np.ones(len(X))]), y.ravel()

    def forward(self, weights):
        first, second = self.shape.layers(np.asarray(weights))
        hidden = first.mT @ self.X
        outputs = second[..., :-1, :].mT @ np.tanh(hidden, out=hidden) + second[..., -1:, :]
        return second, hidden, outputs[..., 0, :] - self.y

    def __call__(self, weights):
        errors = self.forward(weights)[-1]
        return np.vecdot(errors, errors) / len(self.y)

    def value_and_gradient(self, vector):
        second, hidden, errors = self.forward(vector)
        seeds = 2 / len(errors) * errors
        first = (self.X * seeds) @ (1 - hidden * hidden).T * second[:-1, 0]
        return errors @ seeds / 2, np.concatenate([first.ravel(), hidden @ seeds, [seeds.sum()]])


class Counted:
    def __init__(self, fitness):
        self.fitness, self.dim, self.bounds, self.count = fitness, fitness.dim, fitness.bounds, 0

    def __call__(self, weights):
        self.count += np.size(weights) // self.dim
        return self.fitness(weights)

    def value_and_gradient(self, vector):
        self.count += 1
        return self.fitness.value_and_gradient(vector)


def evaluations(code, fitness, start):
    """In a run of its own, which also compiles and imports."""
    counted = Counted(fitness)
    assert fitness(follow(code, counted)) < fitness(start).min()
    return counted.count


def gains():
    yield from header("recipe", "rows", "network", "evaluations", "swarmfit", "NumPy", "gain")
    for shape in SHAPES:
        (X, _, start), _ = problem(shape)
        y = np.sin(X.sum(axis=1))
        pair = ours, theirs = sf.NetworkFitness(X, y, shape.hidden), NumpyFitness(shape, X, y)
        np.testing.assert_allclose(theirs(start), ours(start))
        np.testing.assert_allclose(*(np.hstack(it.value_and_gradient(start[0])) for it in pair))
        for title, _, code in recipes():
            counts = [evaluations(code, each, start) for each in pair]
            times = least_times(*(partial(follow, code, each) for each in pair), rounds=2)
            gain = times[1] / counts[1] / (times[0] / counts[0])
            case = title, f"{shape.rows:,}", "-".join(map(str, shape.widths)), f"{counts[0]:,}"
            yield row(*case, *map(duration, times), f"**{gain:.1f}**")


if __name__ == "__main__":
    main(gains)
