"""pymoo's and pygmo's methods, with their own default settings. Each returns its front's values."""

import numpy as np
import pygmo as pg
from pymoo.algorithms.moo.age2 import AGEMOEA2
from pymoo.algorithms.moo.ctaea import CTAEA
from pymoo.algorithms.moo.gde3 import GDE3
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.mopso_cd import MOPSO_CD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.algorithms.moo.rvea import RVEA
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.optimize import minimize

from swarmfit.optimizers.pareto.directions import directions, lattice_size

PYMOO = {
    "nsga2": NSGA2,
    "smsemoa": SMSEMOA,
    "gde3": GDE3,
    "agemoea2": AGEMOEA2,
    "mopso": lambda size: MOPSO_CD(size, archive_size=size),
}
WITH_DIRECTIONS = {"nsga3": NSGA3, "moead": MOEAD, "rvea": RVEA, "ctaea": CTAEA}
PYGMO = "nsga2", "nsga3", "moead", "mopso"


def pymoo(method, problem, evals, seed, size=100):
    if method in PYMOO:
        algorithm = PYMOO[method](size)
    else:
        algorithm = WITH_DIRECTIONS[method](directions(problem.n_obj, size).copy())
    front = minimize(problem, algorithm, ("n_eval", evals), seed=seed).F
    return np.zeros((0, problem.n_obj)) if front is None else np.atleast_2d(front)


def pygmo(method, problem, evals, seed, size=100):
    objectives, generations = problem.get_nobj(), evals // size - 1
    if method == "moead":
        weights = "grid" if objectives == 2 else "low discrepancy"
        algorithm = pg.moead(generations, weights, seed=seed)
    elif method == "nsga3":
        divisions = max(each for each in range(1, size) if lattice_size(objectives, each) <= size)
        algorithm = pg.nsga3(generations, divisions=divisions, seed=seed)
    else:
        algorithm = {"nsga2": pg.nsga2, "mopso": pg.nspso}[method](generations, seed=seed)
    return pg.algorithm(algorithm).evolve(pg.population(problem, size, seed=seed)).get_f()


def pygmo_problem(name, dim, objectives):
    number = int(name[-1])
    if name.startswith("zdt"):
        return pg.problem(pg.zdt(number, dim))
    if name.startswith("dtlz"):
        return pg.problem(pg.dtlz(number, dim, objectives))
    return pg.problem(pg.wfg(number, dim, objectives, max(4, 2 * objectives - 2)))
