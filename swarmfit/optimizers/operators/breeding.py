"""How a genetic algorithm makes children, for every kind of variable."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfit.checks import real, whole
from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import DRAWN_AHEAD, uniform
from swarmfit.compiled.routine import VECTOR, Routine, call, signature_of
from swarmfit.compiled.state import State
from swarmfit.engine.contract import Batch, Task
from swarmfit.optimizers.discrete import crossover
from swarmfit.optimizers.operators.variation import polynomial_mutation, sbx_crossover


@dataclass
class GeneticOptions:
    """Base class for the options of a genetic algorithm.

    Parameters
    ----------
    pop_size
        The size of the population.
    crossover_rate
        The probability that a pair of parents is crossed.
    mutation_rate
        The probability that a gene is mutated. By default, one gene in each child on average.
    eta_c, eta_m
        The distribution indices of crossover and mutation. Larger ones keep children nearer to
        their parents.
    """

    pop_size: int = 100
    crossover_rate: float = 0.9
    mutation_rate: float | None = None
    eta_c: float = 20.0
    eta_m: float = 20.0

    def __post_init__(self) -> None:
        self.pop_size = whole("pop_size", self.pop_size, least=2)
        self.crossover_rate = real("crossover_rate", self.crossover_rate, 0, 1)
        if self.mutation_rate is not None:
            self.mutation_rate = real("mutation_rate", self.mutation_rate, 0, 1)
        self.eta_c, self.eta_m = real("eta_c", self.eta_c, 0), real("eta_m", self.eta_m, 0)


class Breeding(State):
    """The settings and scratch space that `make_children` needs. `breeding` gives its fields."""

    crossover_rate: float
    mutation_rate: float
    eta_c: float
    eta_m: float
    spreads: Vector
    coins: Floats
    recombine: Routine  # Compiled only where there are such variables.
    has_discrete: bool


def breeding(task: Task, options: GeneticOptions, children: int | None = None) -> dict[str, Any]:
    """Prepare the fields of a `Breeding`, as in ``Breeding(**breeding(task, options))``.

    Parameters
    ----------
    task, options
        The `Task`, and the `GeneticOptions`.
    children
        How many children are made at a time. By default, a whole population.

    Returns
    -------
    dict
        The fields, by name.
    """
    genes = task.dim * max(1, min((children or options.pop_size) // 2, DRAWN_AHEAD // task.dim))
    layout = crossover.discrete_layout(task) if task.kinds.any() else None
    signature = signature_of(None, task.rng, VECTOR, VECTOR, VECTOR, 0.0)
    return {
        "crossover_rate": options.crossover_rate,
        "mutation_rate": 1 / task.dim if options.mutation_rate is None else options.mutation_rate,
        "eta_c": options.eta_c,
        "eta_m": options.eta_m,
        "spreads": np.zeros(genes),
        "coins": np.zeros(genes, np.float32),
        "recombine": Routine(layout and crossover.recombine, signature, layout),
        "has_discrete": layout is not None,
    }


@kernel
def make_children(
    own: Breeding, batch: Batch, members: Matrix, parents: Indices, count: int
) -> None:
    """Make children by crossover and mutation, with operators that suit each kind of variable.

    Parameters
    ----------
    own, batch
        The `Breeding`, and the batch whose first rows get the children.
    members
        The population.
    parents
        An index into `members` for each child. Consecutive ones are mates, so the length is even.
    count
        How many of the children are needed: ``len(parents)``, or one fewer.
    """
    for child in range(len(parents)):
        copy(members[parents[child]], batch.points[child])
    sbx_crossover(batch, own.crossover_rate, own.eta_c, own.spreads, own.coins, len(parents))
    polynomial_mutation(batch, own.mutation_rate, own.eta_m, len(parents))
    for child in range(count * own.has_discrete):
        mate = child ^ (uniform(batch.rng) < own.crossover_rate)
        one, other = members[parents[child]], members[parents[mate]]
        call(own.recombine, batch.rng, one, other, batch.points[child], own.mutation_rate)
