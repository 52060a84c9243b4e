"""Whole runs of the four swarm methods, against pygmo, sezgi and evosax."""

import math

import pytest

from peers import evosax_runs, pygmo_runs, sezgi_runs
from runs import Case, prepare_swarmfit
from summary import OURS, Speedup

TARGET = Speedup("Swarm methods, time per run", mean=6, worst=1.5)

CASES = [
    Case(method, problem, dim, pop_size=30, evaluations=15_000)
    for method in ("hho", "gwo", "pso", "ga")
    for problem in ("rastrigin", "sphere")
    for dim in (30, 100, 1000)
]


def contenders(case):
    peers = pygmo_runs.forms(case) | sezgi_runs.forms(case) | evosax_runs.forms(case)
    return {OURS: prepare_swarmfit} | peers


@pytest.mark.parametrize(
    ("case", "contender"), [(case, name) for case in CASES for name in contenders(case)], ids=str
)
def test_engine(measure, case, contender):
    run = contenders(case)[contender](case)

    # sezgi's HHO stops short of a generation that it cannot pay for in full.
    shortfall = case.pop_size if case.method == "hho" and contender != OURS else 0

    def check(outcome):
        assert case.evaluations - shortfall <= outcome.evaluations <= case.evaluations
        assert math.isfinite(outcome.best)

    measure(run, check, target=TARGET, case=str(case), contender=contender)
