"""The default method, which chooses a specialist by the variables, the budget and the objective."""

from dataclasses import replace

import numpy as np

from swarmfit.engine.contract import CHOICE, INTEGER, REAL, SQP_INTERVAL, Optimizer, Task
from swarmfit.optimizers import gauss_newton
from swarmfit.optimizers.auto import portfolio
from swarmfit.optimizers.discrete import DISCRETE, FEW_POINTS, moves
from swarmfit.optimizers.discrete.lookup import with_lookup
from swarmfit.optimizers.surrogate import SURROGATE

# With this many permutation items per numeric variable, the permutation matters more.
PLACES_A_NUMBER = 5
SMALL_BUDGET, MOST_MODELLED = 500, 40  # Evaluations and dimensions, for the surrogate.


def specialist(task: Task) -> Optimizer | None:
    """The method that suits the task better than the portfolio does, if there is one."""
    if task.objectives > 1:
        from swarmfit.optimizers.pareto import auto

        return auto.AUTO
    if task.kinds.any() and is_discrete(task):
        return DISCRETE
    if task.residuals and REAL in task.kinds and task.dim <= gauss_newton.MOST_DIMENSIONS:
        return gauss_newton.GAUSS_NEWTON
    if task.budget <= SMALL_BUDGET and task.dim <= MOST_MODELLED and not task.has_gradient:
        return SURROGATE
    is_whole = (
        task.kinds.any() and np.isin(task.kinds[task.lower < task.upper], (INTEGER, CHOICE)).all()
    )
    return WHOLE_NUMBERS if is_whole and not task.noisy else None


def is_discrete(task: Task) -> bool:
    """Whether the variables are mostly permutations, flags and choices.

    Those have no gradients or distances, which the portfolio relies on.
    """
    layout = moves.new_layout(task)
    kinds, ranges = layout.kinds[layout.others], (layout.high - layout.low)[layout.others]
    # Numbers may have to move together, which `discrete` cannot do.
    numbers = np.count_nonzero((kinds == REAL) | ((kinds == INTEGER) & (ranges > 1)))
    has_others = numbers < len(kinds) + len(layout.in_orders)
    is_small = moves.point_count(layout) <= FEW_POINTS and has_others
    is_countable = len(layout.in_orders) and REAL not in kinds  # Only `discrete` remembers orders.
    return bool(is_small or is_countable or PLACES_A_NUMBER * numbers <= len(layout.in_orders))


AUTO = Optimizer(
    portfolio.AutoOptions,
    portfolio.init,
    portfolio.ask,
    portfolio.tell,
    True,
    reads_kinds=True,
    takes_points=False,
    sqp_interval=SQP_INTERVAL,
    looks_for_noise=True,
    favourite=portfolio.favourite,
    delegate=specialist,
)
WHOLE_NUMBERS = with_lookup(replace(AUTO, delegate=None, favourite=None))
