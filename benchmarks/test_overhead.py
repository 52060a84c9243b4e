"""What `minimize` adds to each call of a Python objective."""

import numpy as np
import pytest

import swarmfit as sf
from summary import OURS, Overhead

TARGET = Overhead("Python objective, time per evaluation", baseline="objective alone", seconds=5e-7)

DIM = 30
EVALUATIONS = 15_000
METHODS = "hho", "gwo", "pso", "ga", "de", "lshade", "cmaes", "auto"


def objective(x):
    # A sphere, as on a flatter function the swarm could converge and end the run early.
    return x.dot(x)


def test_objective_alone(measure):
    # The rows are cut beforehand: making them is part of swarmfit's overhead.
    points = list(np.random.default_rng(0).uniform(-5, 5, (30, DIM))) * (EVALUATIONS // 30)

    def run():
        for x in points:
            objective(x)

    name = TARGET.baseline
    measure(run, target=TARGET, case=name, contender=name, evaluations=len(points))


@pytest.mark.parametrize("method", METHODS, ids=lambda name: f"{name}-{OURS}")
def test_overhead(measure, method):
    bounds = [(-5.0, 5.0)] * DIM

    def run():
        return sf.minimize(
            objective,
            bounds,
            method=method,
            options={"pop_size": 30},
            max_evals=EVALUATIONS,
            seed=0,
        )

    assert run().nfev == EVALUATIONS
    measure(run, target=TARGET, case=method, contender=OURS, evaluations=EVALUATIONS)
