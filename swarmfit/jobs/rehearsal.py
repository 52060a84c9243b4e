"""Filling the compile cache by doing small jobs, so that it holds just what real ones need."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd

import swarmfit as sf
from swarmfit.compiled.threads import available_threads
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError
from swarmfit.registry import Kind, registry

BOX = [(-1.0, 1.0)] * 3
BUDGETS = 100, 3000  # `auto` has a specialist for small ones.


def names_of(kind: Kind) -> list[str]:
    return list(registry().entries[kind])


def each_that_applies(*jobs: Callable[[], object]) -> None:
    """Run the jobs. A method or a model may refuse some of them, but not all."""
    refusals = []
    for job in jobs:
        try:
            job()
        except InputError as error:
            refusals.append(error)
    if len(refusals) == len(jobs):
        raise refusals[0]


def searches(method: str) -> None:
    def misses(x: Any) -> Any:
        return np.hstack(list(x.values())) - 0.3 if isinstance(x, dict) else x - 0.3

    def bowl(x: Any) -> float:
        return float(np.square(misses(x)).sum())

    def both(x: Any) -> tuple[float, float]:
        return bowl(x), misses(x)[0] ** 2

    tasks: list[dict[str, Any]] = [
        {"bounds": BOX},
        {"bounds": BOX, "constraints": lambda x: x[0] + x[1]},
        {"bounds": BOX, "constraints": {"type": "eq", "fun": lambda x: x[0] + x[1] ** 2}},
        {"bounds": {name: sf.Integer(0, 30) for name in "abc"}},
        {"bounds": {"x": sf.Real(-1, 1), "n": sf.Integer(0, 30), "kind": sf.Choice([1, 2, 3])}},
        {"bounds": {"order": sf.Permutation(8), "flags": sf.Binary(4)}},
    ]
    jobs: list[Any] = [
        *(partial(sf.minimize, bowl, **task) for task in tasks),
        *(partial(sf.pareto, both, **task) for task in tasks),
        partial(sf.minimize, bowl, BOX, noisy=True),
        partial(sf.least_squares, misses, BOX),
        partial(sf.minimize, sf.get_problem("sphere", 3)),
        partial(sf.pareto, sf.get_problem("dtlz2", objectives=3)),
        partial(sf.pareto, sf.get_problem("dtlz2", objectives=5)),
    ]
    each_that_applies(
        *(partial(job, method=method, max_evals=n, seed=0) for job in jobs for n in BUDGETS)
    )


def problems() -> None:
    for name in names_of("problem"):
        with suppress(InputError):  # A plugin's may need a dimension to be stated.
            problem = sf.get_problem(name)
            if problem.objectives == 1:
                sf.minimize(problem, method="random", max_evals=100)
            else:
                sf.pareto(problem, method="nsga2", max_evals=100)


def example_table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (rows, 3)), columns=["a", "b", "c"])
    return table.assign(y=np.sin(3 * table.a) * table.b + 3 + rng.normal(0, 0.1, rows))


def models() -> None:
    table = example_table(200)
    X, y = table[["a", "b", "c"]], table.y
    for targets in (y, (y > y.median()).astype(str), pd.qcut(y, 3).astype(str)):
        for model in ("bp", "elm", "kelm"):
            sf.fit_table(table.assign(y=targets), "y", model=model).model.predict(X)
    for trainer in names_of("trainer"):
        sf.BPRegressor(3, trainer=trainer, epochs=3).fit(X, y)
    sf.BPRegressor().fit(*np.hsplit(example_table(20_000).to_numpy(), [3]))


def fitness() -> None:
    X, y = np.hsplit(example_table(20_000).to_numpy(), [3])
    for dtype in ("float32", "float64"):
        loss = sf.NetworkFitness(X, y, hidden=8, dtype=dtype)
        for weights in (np.zeros(loss.dim), np.zeros((30, loss.dim))):
            loss(weights), loss.value_and_gradient(weights), loss.predict(weights, X)


def forecasts() -> None:
    table = example_table(400).assign(day=pd.date_range("2020-01-01", periods=400))
    table.loc[20, "y"] = 100  # An outlier.
    run = partial(sf.forecast_table, target="y", horizon=3)
    for model in names_of("forecaster"):
        tables = table[["day", "y"]], table[["day", "y"]][:30], table[:30]
        each_that_applies(*(partial(run, each, model=model) for each in tables))
    run(pd.concat(table[["day", "y"]][:20].assign(key=key) for key in range(30)), by="key")


def designs() -> None:
    fit = sf.fit_table(example_table(200), "y")
    for goals in ({"maximize": "y"}, {"maximize": "y", "minimize": "a + b"}):
        sf.design(fit, **goals), sf.suggest(fit, **goals)  # type: ignore[arg-type]


def studies() -> None:
    for optimizers, problem in ((["hho", "gwo"], "shifted"), (["nsga2", "gde3"], "zdt1")):
        sf.run_study(optimizers, problem, runs=2, max_evals=300, workers=1)


GROUPS = {job.__name__: job for job in (models, designs, forecasts, fitness, problems, studies)}


def rehearse(name: str) -> None:
    warnings.simplefilter("ignore")  # They would be about our own example.
    GROUPS.get(name, partial(searches, name))()


def checked_names(names: Sequence[str]) -> list[str]:
    """With none given, all the groups and optimizers."""
    for name in set(names) - GROUPS.keys():
        try:
            as_optimizer(name)
        except InputError as error:
            raise InputError(f"{error} There are also {', '.join(GROUPS)}.") from None
    return list(dict.fromkeys(names or ["auto", *GROUPS, *names_of("optimizer")]))


def rehearse_all(names: Sequence[str]) -> Iterator[tuple[str, BaseException | None]]:
    """Each name as it is done, with its failure if it had one. A process works on each core."""
    pool = ProcessPoolExecutor(min(available_threads(), len(names)), get_context("spawn"))
    try:
        begun = {pool.submit(rehearse, name): name for name in names}
        for future in as_completed(begun):
            yield begun[future], future.exception()
    finally:
        pool.shutdown(cancel_futures=True)
