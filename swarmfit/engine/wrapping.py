"""One optimizer inside another, without leaving machine code."""

from swarmfit.compiled.arrays import Matrix, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import MATRIX, Routine, call, signature_of
from swarmfit.compiled.state import State
from swarmfit.engine.contract import Batch, Optimizer


class Embedded(State):
    """An optimizer inside another one's state. `embed` makes it."""

    state: State
    ask: Routine
    tell: Routine
    show: Routine
    has_population: bool


def embedded(inner: Optimizer, state: State, batch: Batch) -> Embedded:
    return Embedded(
        state=state,
        ask=Routine(inner.ask, signature_of(int, state, batch)),
        tell=Routine(inner.tell, signature_of(int, state, batch)),
        show=Routine(inner.population, signature_of(int, state, batch, MATRIX)),
        has_population=inner.population is not None,
    )


@kernel(inline=True)
def ask_inner(inner: Embedded, batch: Batch) -> int:
    """Run the inner optimizer's ``ask``.

    Parameters
    ----------
    inner, batch
        The inner optimizer, and the run's batch.

    Returns
    -------
    int
        The number of points that it wrote into ``batch.points``.
    """
    return call(inner.ask, inner.state, batch)


@kernel(inline=True)
def tell_inner(inner: Embedded, batch: Batch) -> int:
    """Run the inner optimizer's ``tell``.

    Parameters
    ----------
    inner, batch
        The inner optimizer, and the evaluated batch. The points may differ from those that it asked
        for, as long as each has its own score.

    Returns
    -------
    int
        `CONTINUE`, `ITERATED` or `CONVERGED`.
    """
    return call(inner.tell, inner.state, batch)


@kernel
def show_inner(inner: Embedded, batch: Batch, members: Matrix) -> int:
    """Copy out the inner optimizer's population.

    Parameters
    ----------
    inner, batch
        The inner optimizer, and the run's batch.
    members
        The array whose first rows are filled.

    Returns
    -------
    int
        The number of members.
    """
    if inner.has_population:
        return call(inner.show, inner.state, batch, members)
    copy(batch.points[: batch.size], members)
    return batch.size


@kernel(inline=True)
def ask_at(inner: Embedded, batch: Batch, progress: float) -> int:
    """Run the inner optimizer's ``ask`` at another point of its schedule.

    Parameters
    ----------
    inner, batch
        As for `ask_inner`.
    progress
        The fraction of the budget that the inner optimizer sees as spent.

    Returns
    -------
    int
        The number of points that it proposed.
    """
    own, batch.progress = batch.progress, progress
    count = ask_inner(inner, batch)
    batch.progress = own
    return count


@kernel(inline=True)
def tell_at(inner: Embedded, batch: Batch, progress: float) -> int:
    """Run the inner optimizer's ``tell`` at another point of its schedule.

    Parameters
    ----------
    inner, batch, progress
        As for `ask_at`.

    Returns
    -------
    int
        `CONTINUE`, `ITERATED` or `CONVERGED`.
    """
    own, batch.progress = batch.progress, progress
    verdict = tell_inner(inner, batch)
    batch.progress = own
    return verdict
