"""`PanelForecaster`: many series in one call."""

import copy
import math
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import closing
from typing import Any, Self

import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from swarmfit.checks import flag
from swarmfit.compiled.threads import available_threads
from swarmfit.engine.executors import checked_workers, open_workers
from swarmfit.engine.search import generator
from swarmfit.errors import InputError, InputTypeError
from swarmfit.forecast.auto import AutoForecaster
from swarmfit.forecast.base import Forecaster, ForecastWarning
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.forecast.shared import SharedNetwork, can_share, learn_across
from swarmfit.models.base import Model

WORTH_PROCESSES = 6.0  # Seconds of work that is left. Starting them takes a few.
BATCHES_A_WORKER = 8

Task = tuple[Forecaster, TimeSeries]
Settings = Mapping[Any, Mapping[str, Any]] | None


class PanelForecaster(Model):
    """Forecast many series, each with its own copy of a forecaster.

    Parameters
    ----------
    forecaster
        The forecaster to copy. The default is an `AutoForecaster`.
    share
        Whether to train one more network on all the series together, and to add it to their
        forecasts if a backtest shows that it helps. This applies only to `AutoForecaster`.
    workers
        The number of processes, -1 for one on each core, or an executor. Processes are started only
        for work that would take more than six seconds.

    Attributes
    ----------
    forecasters_
        The fitted forecasters, by the names of the series.
    failures_
        For each series that could not be fitted or updated, the reason.

    Examples
    --------
    >>> model = sf.PanelForecaster().fit({"north": [3, 4, 5, 6, 7, 8], "south": [9, 9, 9, 9]})
    >>> model.predict(2)["south"].round(1)
    array([9., 9.])
    """

    forecasters_: dict[Hashable, Forecaster]
    failures_: dict[Hashable, str]

    def __init__(
        self, forecaster: Forecaster | None = None, *, share: bool = True, workers: Any = -1
    ) -> None:
        self._store(locals())

    @property
    def template(self) -> Forecaster:
        """The forecaster that each series gets a copy of."""
        if not isinstance(self.forecaster, Forecaster | None):
            raise InputTypeError(
                f"forecaster must be one such as AutoForecaster(12), not {self.forecaster!r}."
            )
        return AutoForecaster() if self.forecaster is None else self.forecaster

    def fit(self, series: Any, X: Any = None) -> Self:
        """Fit each series. One that cannot be fitted is left out, with a warning.

        Parameters
        ----------
        series
            A dict from names to series, or a DataFrame with a column for each series.
        X
            A dict from the names of the series to their drivers, if they have any.

        Returns
        -------
        self
            The fitted forecaster.
        """
        pasts, refused = self._read(series, X, {})
        self.learn(pasts)
        for each in self.forecasters_.values():
            each.notes_ += each.outlier_notes()
        self.failures_ |= refused
        self._report(self.failures_, len(self.forecasters_), "fitted")
        return self

    def update(self, series: Any, X: Any = None) -> Self:
        """Add new values to any of the series, as `Forecaster.update` does. A new series is fitted.

        Parameters
        ----------
        series, X
            The new values and their drivers, in the same form as for `fit`.

        Returns
        -------
        self
            The updated forecaster.
        """
        check_is_fitted(self)
        pasts, refused = self._read(series, X, self.forecasters_)
        self.follow(pasts)
        failed = refused | {name: why for name, why in self.failures_.items() if name in pasts}
        for name in pasts.keys() - failed.keys():
            each = self.forecasters_[name]
            each.notes_ = list(dict.fromkeys(each.notes_ + each.outlier_notes()))
        self.failures_ |= refused
        self._report(failed, len(pasts) + len(refused) - len(failed), "updated")
        return self

    def predict(
        self, horizon: int, X: Any = None, *, forecast_drivers: bool = False
    ) -> dict[Hashable, Any]:
        """Forecast each series.

        Parameters
        ----------
        horizon, forecast_drivers
            As in `Forecaster.predict`.
        X
            A dict from the names of the series to their future drivers, if they have any.

        Returns
        -------
        dict
            Each series' forecast, by name.
        """
        return self._ask("predict", horizon, X, forecast_drivers=forecast_drivers)

    def predict_interval(
        self, horizon: int, X: Any = None, *, level: float = 80, forecast_drivers: bool = False
    ) -> dict[Hashable, Any]:
        """Forecast each series, with prediction intervals. The forecaster must support them.

        Parameters
        ----------
        horizon, level, forecast_drivers
            As in `AutoForecaster.predict_interval`.
        X
            A dict from the names of the series to their future drivers, if they have any.

        Returns
        -------
        dict
            For each name, a DataFrame with the columns ``forecast``, ``lower`` and ``upper``.
        """
        if not hasattr(self.template, "predict_interval"):
            raise InputError(
                f"A {type(self.template).__name__} gives no intervals. Use the default forecaster."
            )
        return self._ask(
            "predict_interval", horizon, X, level=level, forecast_drivers=forecast_drivers
        )

    def learn(self, pasts: Mapping[Any, TimeSeries], settings: Settings = None) -> Self:
        """Like `fit`, for series that have been read. `settings` has parameters by series."""
        shares = flag("share", self.share) and isinstance(self.template, AutoForecaster)
        tasks = {name: (self._fresh(name, settings), past) for name, past in pasts.items()}
        self.forecasters_, self.failures_ = _spread(tasks, self.workers)
        if shares:
            self._share()
        return self

    def follow(self, pasts: Mapping[Any, TimeSeries], settings: Settings = None) -> Self:
        """Like `update`, given whole series. A new one is fitted; an absent one is unchanged."""
        tasks = {
            name: (self.forecasters_.get(name) or self._fresh(name, settings), past)
            for name, past in pasts.items()
        }
        done, failed = _spread(tasks, self.workers)
        self.forecasters_ |= done
        self.failures_ = {n: why for n, why in self.failures_.items() if n not in pasts} | failed
        return self

    def describe(self) -> dict[str, str]:
        """Summarise the shared network for reports.

        Returns
        -------
        dict
            A line of text under its title. It is empty if no series uses a shared network.
        """
        weights = [each.shared_weight_ for each in self._sharing().values()]
        if not weights:
            return {}
        mean = sum(weights) / len(weights)
        return {"Shared network": f"in {len(weights):,} series, with a mean weight of {mean:.0%}"}

    def _fresh(self, name: Hashable, settings: Settings) -> Forecaster:
        return clone(self.template).set_params(**(settings or {}).get(name, {}))

    def _read(
        self, series: Any, X: Any, known: Mapping[Hashable, Forecaster]
    ) -> tuple[dict[Hashable, TimeSeries], dict[Hashable, str]]:
        given, drivers, template = _named(series, "series"), _named(X, "X"), self.template
        if not given:
            raise InputError("series is empty. Give at least one.")
        if strangers := [name for name in drivers if name not in given]:
            raise InputError(
                f"X has the key {strangers[0]!r}, but no series has that name. Use the series' "
                "names as the keys of X."
            )
        pasts, refused = {}, {}
        for name, y in given.items():
            try:
                if name in known:
                    pasts[name] = known[name].past_.continued(y, drivers.get(name))
                else:
                    pasts[name] = template.read(*_from_first_value(y, drivers.get(name)))
            except InputError as error:
                refused[name] = str(error)
        return pasts, refused

    def _report(self, failed: Mapping[Hashable, str], done: int, verb: str) -> None:
        if not failed:
            return
        name, why = next(iter(failed.items()))
        if not done:
            raise InputError(f"No series could be {verb}. For {name!r}: {why}")
        text = f"{len(failed):,} series could not be {verb}; see failures_. For {name!r}: {why}"
        warnings.warn(text, ForecastWarning, stacklevel=3)

    def _ask(self, method: str, horizon: int, X: Any, **options: Any) -> dict[Hashable, Any]:
        check_is_fitted(self)
        drivers, answers = _named(X, "X"), {}
        for name, each in self.forecasters_.items():
            try:
                answers[name] = getattr(each, method)(horizon, drivers.get(name), **options)
            except InputError as error:
                raise InputError(f"For {name!r}: {error}") from None
        return answers

    def _share(self) -> None:
        groups, workers = defaultdict(list), checked_workers(self.workers)
        for each in self.forecasters_.values():
            # The network knows nothing of drivers.
            if each.effect_ is None and can_share(each.past_, each.backtest_):
                groups[each.past_.main_season, each.horizon_for(each.past_)].append(each)
        rng = generator(self.template.random_state)
        threads = workers if isinstance(workers, int) else available_threads()
        for group, members in groups.items():
            pasts, tests = [each.past_ for each in members], [each.backtest_ for each in members]
            if found := learn_across(group, pasts, tests, rng, threads):
                for each, weight in zip(members, found[1].tolist(), strict=True):
                    each.shared_, each.shared_weight_ = found[0], weight

    def _sharing(self) -> dict[Hashable, Any]:
        return {n: each for n, each in self.forecasters_.items() if getattr(each, "shared_", None)}

    def get_state(self) -> dict[str, Any]:
        # A shared network is stored once. Series are stored as pairs and not as a dict, so that a
        # name such as "record" cannot be mistaken for one of the keys that `_unflatten` looks for.
        check_is_fitted(self)
        stored, networks = copy.copy(self), dict[tuple[int, int], SharedNetwork]()
        members = dict(self.forecasters_)
        for name, each in self._sharing().items():
            members[name] = alone = copy.copy(each)
            alone.shared_ = each.shared_.season, each.shared_.horizon
            networks[alone.shared_] = each.shared_
        stored.__dict__.update(
            forecasters_=list(map(list, members.items())),
            failures_=list(self.failures_.items()),
            networks_=networks,
            workers=self.workers if isinstance(self.workers, int) else -1,
        )
        state = Model.get_state(stored)
        return state | {"parameters": self._flatten(state["parameters"])}

    @classmethod
    def _restored(cls, state: dict[str, Any]) -> Self:
        model = super()._restored(state | {"parameters": cls._unflatten(state["parameters"])})
        model.forecasters_, model.failures_ = dict(model.forecasters_), dict(model.failures_)
        networks = model.__dict__.pop("networks_")
        for each in model._sharing().values():
            each.shared_ = networks[each.shared_]
        return model

    def _check_learned(self) -> None:
        for each in self.forecasters_.values():
            each._check_learned()

    @classmethod
    def _flatten(cls, value: Any) -> Any:
        return AutoForecaster._flatten(value)

    @classmethod
    def _unflatten(cls, value: Any) -> Any:
        return AutoForecaster._unflatten(value)


def _named(table: Any, what: str) -> dict[Any, Any]:
    if table is None:
        return {}
    if not isinstance(table, Mapping | pd.DataFrame):
        raise InputTypeError(
            f"{what} must be a dict by the series' names, or a DataFrame with a column for each, "
            f"not a {type(table).__name__}."
        )
    if isinstance(table, pd.DataFrame) and table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{what} has several columns named {name!r}. Give each its own name.")
    return dict(table.items())


def _from_first_value(y: Any, X: Any) -> tuple[Any, Any]:
    """Drop the empty cells before a series' first value, as they are not gaps."""
    if not (isinstance(y, pd.Series) and len(y) and y.index.is_monotonic_increasing):
        return y, X
    start = int(y.notna().to_numpy().argmax())
    has_times = isinstance(getattr(X, "index", None), pd.DatetimeIndex | pd.PeriodIndex)
    return y.iloc[start:], X if X is None or has_times or not start else X[start:]


def _advanced(_: None, tasks: list[Task]) -> list[Forecaster | str]:
    """Each forecaster after it has learned or followed its past, or the reason why it cannot."""
    results: list[Forecaster | str] = []
    for model, past in tasks:
        step: Callable[..., Forecaster] = model.follow if hasattr(model, "past_") else model.learn
        try:
            results.append(step(past))
        except InputError as error:
            results.append(str(error))
    return results


def _spread(
    tasks: Mapping[Hashable, Task], workers: Any
) -> tuple[dict[Hashable, Forecaster], dict[Hashable, str]]:
    """Run the tasks in this process, and move to a pool if the rest looks long enough for one."""
    workers, listed = checked_workers(workers), list(tasks.values())
    results = _advanced(None, listed[:1])  # Not timed, as it may have to load or compile kernels.
    start = time.perf_counter()
    while isinstance(workers, int) and (left := len(listed) - len(results)):
        spent = time.perf_counter() - start
        if workers > 1 and spent * left >= WORTH_PROCESSES * len(results) and spent > 0.2:
            break
        results += _advanced(None, [listed[len(results)]])
    if rest := listed[len(results) :]:
        count = min(workers, len(rest)) if isinstance(workers, int) else workers
        with closing(open_workers(count, None, "The series", is_compiled=False)) as pool:
            size = math.ceil(len(rest) / BATCHES_A_WORKER / max(pool.width(), 1))
            starts = range(0, len(rest), size)
            for future in [pool.submit(_advanced, rest[at : at + size]) for at in starts]:
                results += future.result()
    named = dict(zip(tasks, results, strict=True)).items()
    failures = {name: each for name, each in named if isinstance(each, str)}
    return {name: each for name, each in named if not isinstance(each, str)}, failures
