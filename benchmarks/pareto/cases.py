"""Problems from pymoo and pygmo. The default was developed on the first group alone.

A name is the library's, then the number of objectives if it is free. With "*", the objectives and
the constraints are in units that differ by powers of ten.
"""

import numpy as np
import pygmo as pg
from pymoo.core.problem import Problem
from pymoo.problems import get_problem

DEVELOPMENT = """
zdt1 zdt3 zdt4 dtlz1-3 dtlz2-3 dtlz7-3 dtlz2-8 dtlz1-5 wfg1-3 wfg4-5 wfg9-2 convex_dtlz2-3 uf1 uf4
uf8 mw1 mw3 mw7 mw8 dascmop1 ctp2 osy welded_beam c1dtlz3-3 zcat1-3 ellipsoids
zdt2* zdt6 kursawe dtlz3-3* dtlz4-3 dtlz5-3 dtlz6-3* dtlz1^-1-3 dtlz3-5 dtlz4-10* dtlz7-5 wfg2-3*
wfg3-3 wfg6-8 wfg8-2 uf2 uf7* uf9 zcat7-2 zcat13-3* mw2 mw5* mw9 mw11* mw14 dascmop5 dascmop7* ctp6
ctp8* c2dtlz2-3* c3dtlz4-3 carside truss2d tnk*
""".split()  # noqa: SIM905
HELD_OUT = """
uf3 uf5* uf6 uf10* wfg1-2* wfg5-3 wfg7-4* zcat3-2* zcat10-3 zcat17-4 convex_dtlz4-3* dtlz1-4*
dtlz2-15 mw4 mw6* mw10 mw12* mw13 dascmop2 dascmop3* dascmop4 dascmop6* dascmop8 dascmop9* ctp1*
ctp7 c1dtlz1-3* dc1dtlz1-3 dc3dtlz3-3* bnh* srn
""".split()  # noqa: SIM905
# For each method against its namesakes.
CLASSIC = "zdt1 zdt2 zdt3 zdt4 zdt6 dtlz1-3 dtlz2-3 dtlz7-3 wfg4-3 wfg9-3".split()  # noqa: SIM905


class Case(Problem):
    """`outcomes` takes rows of points, and gives rows of objectives and then constraints."""

    def __init__(self, outcomes, low, high, objectives, constraints=0):
        super().__init__(len(low), objectives, constraints, xl=np.array(low), xu=np.array(high))
        self.outcomes, self.box = outcomes, list(zip(low, high, strict=True))

    def _evaluate(self, x, out, *args, **kwargs):
        out["F"], out["G"] = np.hsplit(self.outcomes(x), [self.n_obj])


def from_pymoo(name, objectives):
    sizes = {} if objectives is None else {"n_obj": objectives}
    if "dtlz" in name:
        sizes["n_var"] = objectives + (4 if "dtlz1" in name else 19 if "dtlz7" in name else 9)
    elif "wfg" in name:
        sizes["n_var"] = max(4, 2 * objectives - 2) + 20
    elif "dascmop" in name:
        key = "difficulty" if name < "dascmop7" else "difficulty_factors"
        sizes[key] = 13 if name == "dascmop1" else 8
    problem = get_problem(name, **sizes)

    def outcomes(x):
        with np.errstate(all="ignore"):
            return np.hstack(problem.evaluate(x, return_values_of=["F", "G"]))

    return Case(outcomes, problem.xl, problem.xu, problem.n_obj, problem.n_ieq_constr)


def from_pygmo(name):
    problem = pg.problem(pg.cec2009(int(name[2:]), False, 30))
    return Case(
        lambda x: np.array([problem.fitness(row) for row in x]),
        *problem.get_bounds(),
        problem.get_nobj(),
    )


def ellipsoids(dim=10):
    """Two bowls, turned differently, whose axes differ up to 30-fold."""
    rng = np.random.default_rng(0)
    centres, turns = rng.uniform(-3, 3, (2, 1, dim)), np.linalg.qr(rng.normal(size=(2, dim, dim))).Q
    turns *= np.geomspace(1, 30, dim)
    return Case(lambda x: (((x - centres) @ turns) ** 2).sum(axis=2).T, [-5] * dim, [5] * dim, 2)


def case(name):
    if name == "ellipsoids":
        return ellipsoids()
    stem, _, count = name.removesuffix("*").rpartition("-")
    stem, objectives = (stem, int(count)) if stem else (count, None)
    made = from_pygmo(stem) if stem.startswith("uf") else from_pymoo(stem, objectives)
    if name.endswith("*"):
        plain, units = made.outcomes, np.resize([1e-3, 1e4, 1, 1e2], made.n_obj + made.n_ieq_constr)
        made.outcomes = lambda x: plain(x) * units
    return made
