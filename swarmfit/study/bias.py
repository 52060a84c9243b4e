"""Centre bias: how much worse an optimizer does once the optimum leaves the centre of the box.

After Kudela (2023), arXiv:2301.01984. The probe has settings of its own, so that the figure
means the same in every study.
"""

from functools import partial

import numpy as np
import pandas as pd

from swarmfit.engine.problem import CompiledProblem
from swarmfit.problems import classic
from swarmfit.study.members import Case

# Ackley and Griewank are left out. On those, luck decides whether a run ends at a local minimum or
# at FLOOR, which differ by many orders of magnitude.
FUNCTIONS = ("sphere", "schwefel_2_22", "schwefel_1_2", "schwefel_2_21", "rastrigin")
DIM, EVALS, RUNS = 30, 15_000, 5
MOVE = 0.1  # The optimum moves by this fraction of the box along each axis.
FLOOR, FLAG = 1e-8, 10.0
PLACES = ("centred", "moved")


def probe_problem(function: str, place: str) -> CompiledProblem:
    recipe = getattr(classic, function)
    low, high = recipe.box
    # Mixed signs, because some optimizers are also drawn to the box's diagonal.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], DIM)
    offset = signs * MOVE * (high - low) * (place == "moved")
    return CompiledProblem(recipe.function, [recipe.box] * DIM, function, 0.0, offset)


def probe_name(function: str, place: str) -> str:
    return f"bias probe: {function}, {place}"


def probe_cases() -> list[Case]:
    return [
        Case(
            probe_name(function, place), partial(probe_problem, function, place), None, True, EVALS
        )
        for function in FUNCTIONS
        for place in PLACES
    ]


def centre_bias(probes: pd.DataFrame, optimizers: list[str]) -> pd.DataFrame:
    """Geometric means of the median errors, and their ratio. NaN unless every run ended."""
    ended = probes.dropna(subset="error").groupby(["optimizer", "problem"])["error"]
    medians = ended.median().where(ended.size() == RUNS).unstack().clip(lower=FLOOR)
    table = pd.DataFrame(index=pd.Index(optimizers, name="optimizer"))
    for place in PLACES:
        names = [probe_name(function, place) for function in FUNCTIONS]
        errors = medians.reindex(index=optimizers, columns=names).to_numpy(float)
        table[place] = np.exp(np.log(errors).mean(axis=1))
    table["ratio"] = table["moved"] / table["centred"]
    table["flagged"] = table["ratio"] > FLAG
    return table
