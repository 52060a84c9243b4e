"""`GreyBPForecaster`: three ways to join a grey model and a network."""

from typing import Any

import numpy as np
from sklearn.base import clone

from swarmfit.checks import choose
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.engine.search import generator
from swarmfit.errors import InputError
from swarmfit.forecast import grey_equations
from swarmfit.forecast.base import ENTRIES, Forecaster, need_values, seeded
from swarmfit.forecast.grey import GreyForecaster, check_grey_series
from swarmfit.forecast.grey_equations import Grades
from swarmfit.forecast.lag import LagForecaster, network_for
from swarmfit.forecast.series.past import TimeSeries, read_past
from swarmfit.models.base import run_swarm
from swarmfit.models.docstrings import fill_docstring
from swarmfit.models.targets import without_intervals

FORMS = {name: name for name in ("input", "residual", "gnnm")}


@fill_docstring(**ENTRIES)
class GreyBPForecaster(Forecaster):
    """A grey neural network: a grey model combined with a network, for a short series.

    Parameters
    ----------
    form
        How the two are combined. With ``"input"``, a network maps the grey models' values, and any
        drivers, to the series. With ``"residual"``, a network forecasts the grey model's errors
        from its earlier errors. ``"gnnm"`` is the GNNM(1,N) network, which needs drivers.
    grey
        A grey model's name, or a `GreyForecaster`. ``"input"`` also takes a list of them. The
        default is GM(1,1), or GM(1,N) for ``"residual"`` with drivers.
    estimator
        Any scikit-learn regressor, for ``"input"`` and ``"residual"``. The default is a small BP
        network.
    lags
        The earlier errors that ``"residual"`` uses: a count, or a list of lags.
    optimizer
        The name of the optimizer that searches GNNM's parameters, or the default network's starting
        weights.
    pop_size, search_iter
        GNNM's search has `pop_size` agents and ``pop_size * search_iter`` evaluations.
    $drop_outliers
    $random_state

    Attributes
    ----------
    greys_, estimator_
        For ``"input"`` and ``"residual"``: the fitted grey models and the network.
    coefficients_, search_
        For ``"gnnm"``: ``a`` and ``b`` for the scaled series, and the `Result` of their search.
    fitted_values_, grades_
        As in `GreyForecaster`.
    $notes

    Examples
    --------
    >>> waste = [174, 179, 183, 189, 207, 234, 220.5, 256, 270, 285]
    >>> forecast = sf.GreyBPForecaster("residual", random_state=0).fit(waste).predict(2)
    >>> forecast.shape, bool(forecast.min() > 270)
    ((2,), True)
    """

    _records = (*Forecaster._records, Grades)

    def __init__(
        self,
        form: str = "input",
        *,
        grey: Any = None,
        estimator: Any = None,
        lags: Any = 3,
        optimizer: str | None = "hho",
        pop_size: int = 30,
        search_iter: int = 500,
        drop_outliers: bool = True,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    def _learn(self, past: TimeSeries) -> None:
        self.form_, rng = choose("form", self.form, FORMS), generator(self.random_state)
        if self.form_ == "gnnm":
            self.fitted_values_ = self._learn_gnnm(past, rng)
        else:
            self.greys_ = [_learned(grey, past.without_outliers()) for grey in self._greys(past)]
            self.notes_ = [note for grey in self.greys_ for note in grey.notes_]
            learn = self._learn_input if self.form_ == "input" else self._learn_residual
            self.fitted_values_ = learn(past, rng)
        fitted = self.fitted_values_
        self.grades_ = grey_equations.posterior_variance_test(past.values[-len(fitted) :], fitted)

    def _greys(self, past: TimeSeries) -> list[GreyForecaster]:
        is_residual = self.form_ == "residual"
        given = self.grey or ("gm1n" if is_residual and past.width else "gm11")
        greys = given if isinstance(given, list | tuple) else [given]
        if is_residual and len(greys) > 1:
            raise InputError("The residual form corrects one grey model. Give grey just one.")
        return [GreyForecaster(each) if isinstance(each, str) else clone(each) for each in greys]

    def _learn_input(self, past: TimeSeries, rng: np.random.Generator) -> Vector:
        count = min(len(grey.fitted_values_) for grey in self.greys_)
        columns = [grey.fitted_values_[-count:] for grey in self.greys_]
        # A grey model copies the first value, which would teach the network nothing true.
        inputs = np.column_stack([*columns, past.drivers[-count:]])[1:]
        y = past.values[-count:]
        network = self.estimator
        if network is None:
            network = network_for(inputs, self.optimizer)
        self.estimator_ = without_intervals(seeded(network, rng).fit(inputs, y[1:]))
        return np.r_[y[0], np.ravel(self.estimator_.predict(inputs))]

    def _learn_residual(self, past: TimeSeries, rng: np.random.Generator) -> Vector:
        grey = self.greys_[0]
        settings = {"trend": False, "optimizer": self.optimizer, "random_state": rng}
        corrector = LagForecaster(self.estimator, self.lags, drop_outliers=False, **settings)
        self.estimator_ = corrector.learn(read_past(grey.residuals_[1:], None, season=None))
        return grey.fitted_values_ + np.r_[0, np.nan_to_num(corrector.fitted_values_)]

    def _learn_gnnm(self, past: TimeSeries, rng: np.random.Generator) -> Vector:
        need_values(len(past), grey_equations.fewest_values("gm1n", past.width), "GNNM")
        check_grey_series(past, len(past), "GNNM", True, 0)
        if self.optimizer is None:
            raise InputError("GNNM's parameters are found by a search. Name an optimizer.")
        table = np.column_stack([past.values, past.drivers])
        self.sizes_ = np.where(table.any(axis=0), np.abs(table).max(axis=0), 1)
        table = table / self.sizes_
        self.search_ = run_swarm(
            grey_equations.gnnm_errors,
            grey_equations.gnnm_bounds(past.width),
            self.optimizer,
            self.pop_size,
            self.search_iter,
            rng,
            args=(table[:, 0], table[:, 1:]),
            vectorized=True,
        )
        a, weights = float(self.search_.x[0]), self.search_.x[1:]
        self.coefficients_ = {"a": a, "b": a * weights / 2}
        return self._gnnm_curve(past, past.drivers)

    def _gnnm_curve(self, past: TimeSeries, X: Matrix) -> Vector:
        size, point = self.sizes_[0], self.search_.x[np.newaxis]
        return (
            size
            * grey_equations.gnnm_curves(point, past.values[0] / size, X / self.sizes_[1:])[:, 0]
        )

    def describe(self) -> dict[str, str]:
        grade = {"Grade": self.grades_.verdict}
        if self.form_ == "gnnm":
            scaled = "for series scaled to a largest value of 1"
            return {"Fit": f"{grey_equations.in_words(self.coefficients_)}, {scaled}"} | grade
        grey = self.greys_[0]
        words = grey_equations.in_words(grey.coefficients_)
        return {"Grey": f"{grey_equations.TITLES[grey.kind_]} with {words}"} | grade

    def _ahead(self, past: TimeSeries, future: Matrix) -> Vector:
        if self.form_ == "gnnm":
            return self._gnnm_curve(past, np.vstack([past.drivers, future]))[len(past) :]
        columns = [grey.ahead(future[:, : grey.past_.width]) for grey in self.greys_]
        if self.form_ == "residual":
            return columns[0] + self.estimator_.ahead(future[:, :0])
        return np.ravel(self.estimator_.predict(np.column_stack([*columns, future])))


def _learned(grey: GreyForecaster, past: TimeSeries) -> GreyForecaster:
    grey.set_params(drop_outliers=False)  # The outliers have already been replaced.
    return grey.learn(
        past if str(grey.kind).lower() in grey_equations.DRIVEN else past.without_drivers()
    )
