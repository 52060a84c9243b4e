"""`PanelForecaster`: many series in one call."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Self

from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from swarmfit.errors import InputError
from swarmfit.forecast.auto import AutoForecaster
from swarmfit.forecast.base import Forecaster
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.models.base import Model


class PanelForecaster(Model):
    """Fits a forecaster to each of many series."""

    forecasters_: dict[Hashable, Forecaster]
    failures_: dict[Hashable, str]

    def __init__(self, forecaster: Forecaster | None = None, *, workers: Any = -1) -> None:
        self._store(locals())

    @property
    def template(self) -> Forecaster:
        return AutoForecaster() if self.forecaster is None else self.forecaster

    def fit(self, series: Any, X: Any = None) -> Self:
        """`series` maps each name to its values, and `X` to its drivers."""
        drivers, refused = _named(X, "X"), {}
        pasts = _tried(
            _named(series), lambda name, y: self.template.read(y, drivers.get(name)), refused
        )
        self.learn(pasts)
        self.failures_ |= refused
        for each in self.forecasters_.values():
            each.notes_ += each.outlier_notes()
        return self

    def learn(
        self,
        pasts: Mapping[Any, TimeSeries],
        settings: Mapping[Any, Mapping[str, Any]] | None = None,
    ) -> Self:
        """`fit` for series that have been read. `settings` has parameters for single series."""

        def learned(name: Hashable, past: TimeSeries) -> Forecaster:
            return clone(self.template).set_params(**(settings or {}).get(name, {})).learn(past)

        self.failures_ = {}
        self.forecasters_ = _tried(pasts, learned, self.failures_)
        return self

    def update(self, series: Any, X: Any = None) -> Self:
        """Take in the values that came next."""
        check_is_fitted(self)
        drivers, refused = _named(X, "X"), {}

        def longer(name: Hashable, y: Any) -> TimeSeries:
            if name in self.forecasters_:
                return self.forecasters_[name].past_.continued(y, drivers.get(name))
            return self.template.read(y, drivers.get(name))

        self.follow(_tried(_named(series), longer, refused))
        self.failures_ |= refused
        return self

    def follow(
        self,
        pasts: Mapping[Any, TimeSeries],
        settings: Mapping[Any, Mapping[str, Any]] | None = None,
    ) -> Self:
        """`update` for whole pasts. A new name is learned, and one that is absent stays as it is."""

        def followed(name: Hashable, past: TimeSeries) -> Forecaster:
            if name in self.forecasters_:
                return self.forecasters_[name].follow(past)
            return clone(self.template).set_params(**(settings or {}).get(name, {})).learn(past)

        self.failures_ = {name: why for name, why in self.failures_.items() if name not in pasts}
        self.forecasters_ |= _tried(pasts, followed, self.failures_)
        return self

    def predict(self, horizon: int, X: Any = None, **options: Any) -> dict[Hashable, Any]:
        drivers = _named(X, "X")
        each = self.forecasters_.items()
        return {name: one.predict(horizon, drivers.get(name), **options) for name, one in each}

    def predict_interval(self, horizon: int, X: Any = None, **options: Any) -> dict[Hashable, Any]:
        drivers = _named(X, "X")
        each = self.forecasters_.items()
        return {n: one.predict_interval(horizon, drivers.get(n), **options) for n, one in each}

    def describe(self) -> dict[str, str]:
        """A few titled lines on what was learned across the series, for reports."""
        return {}

    def get_state(self) -> dict[str, Any]:
        state = super().get_state()
        return state | {"parameters": self._flatten(state["parameters"])}

    @classmethod
    def _restored(cls, state: dict[str, Any]) -> Self:
        return super()._restored(state | {"parameters": cls._unflatten(state["parameters"])})

    @classmethod
    def _flatten(cls, value: Any) -> Any:
        return Forecaster._flatten(value)

    @classmethod
    def _unflatten(cls, value: Any) -> Any:
        return Forecaster._unflatten(value)


def _named(table: Any, what: str = "series") -> dict[Any, Any]:
    return {} if table is None else dict(table.items())


def _tried(
    items: Mapping[Any, Any], work: Callable[[Any, Any], Any], failures: dict[Hashable, str]
) -> dict[Hashable, Any]:
    results = {}
    for name, item in items.items():
        try:
            results[name] = work(name, item)
        except InputError as error:
            failures[name] = str(error)
    return results
