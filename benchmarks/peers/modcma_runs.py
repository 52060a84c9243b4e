"""Runs in modcma (C++), which has no problems of its own and calls Python for every point."""

import numpy as np

from runs import Outcome


def forms(case):
    return {"modcma_point_callback": prepare} if case.method == "cmaes" else {}


def sphere(x):
    return x.dot(x)


def prepare(case):
    from modcma import c_maes

    modules = c_maes.parameters.Modules()
    modules.active = True
    high = np.full(case.dim, 100.0)

    def run():
        c_maes.utils.set_seed(0)
        settings = c_maes.Settings(
            case.dim,
            modules,
            budget=case.evaluations,
            lambda0=case.pop_size,
            sigma0=60.0,
            x0=high / 2,
            lb=-high,
            ub=high,
        )
        search = c_maes.ModularCMAES(settings)
        search.run(sphere)
        return Outcome(search.p.stats.evaluations, search.p.stats.global_best.y)

    return run
