"""A swarm's search as a part of a fit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarmfit.checks import whole
from swarmfit.engine.minimize import minimize
from swarmfit.engine.result import Result


def run_swarm(
    fun: Callable[..., Any],
    bounds: Any,
    optimizer: Any,
    pop_size: Any,
    search_iter: Any,
    rng: np.random.Generator,
    **settings: Any,
) -> Result:
    """`minimize` within a fit, where Ctrl-C must end the fit and not just the search."""
    return minimize(
        fun,
        bounds,
        optimizer,
        {"pop_size": pop_size},
        max_iter=whole("search_iter", search_iter),
        seed=rng,
        _reraise_interrupt=True,
        **settings,
    )
