"""Runs in pygmo (C++), on its own problems."""

from functools import partial

from runs import Outcome

CEC2013_DIMS = {10, 30, 40, 100}

ALGORITHMS = {
    "gwo": lambda pg, case: pg.gwo(case.generations, seed=0),
    # Variant 5 is constriction, and neighbourhood 1 the whole swarm.
    "pso": lambda pg, case: pg.pso(case.generations, variant=5, neighb_type=1, seed=0),
    # Its default operators, which are cheaper than its SBX.
    "ga": lambda pg, case: pg.sga(case.generations, m=1 / case.dim, seed=0),
    # Variant 7 is rand/1/bin.
    "de": lambda pg, case: pg.de(case.generations, F=0.5, variant=7, ftol=0, xtol=0, seed=0),
    "cmaes": lambda pg, case: pg.cmaes(case.generations, ftol=0, xtol=0, seed=0),
}
PROBLEMS = {
    "rastrigin": lambda pg, dim: pg.rastrigin(dim),
    "sphere": lambda pg, dim: pg.cec2013(1, dim),
    "rosenbrock": lambda pg, dim: pg.rosenbrock(dim),
}


def forms(case):
    if case.method not in ALGORITHMS:
        return {}
    name = case.problem
    # The only sphere is CEC 2013's, in a few sizes. Rosenbrock is as cheap, and has every size.
    if name == "sphere" and case.dim not in CEC2013_DIMS:
        name = "rosenbrock"
    return {f"pygmo_on_{name}": partial(prepare, name)}


def prepare(name, case):
    import pygmo as pg

    problem = pg.problem(PROBLEMS[name](pg, case.dim))
    algorithm = pg.algorithm(ALGORITHMS[case.method](pg, case))

    def run():
        algorithm.set_seed(0)
        population = algorithm.evolve(pg.population(problem, case.pop_size, seed=0))
        return Outcome(population.problem.get_fevals(), population.champion_f[0])

    return run
