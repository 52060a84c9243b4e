"""Outliers and unrecorded periods: ignored, named, and covered by the interval if in doubt."""

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.forecast import ForecastWarning

MONTHS = pd.date_range("2015-01-01", periods=66, freq="MS")
TRUTH = pd.Series(110 + 0.8 * np.arange(66) + 12 * np.sin(MONTHS.month * np.pi / 6), MONTHS)


def sales(seed):
    return TRUTH[:60] + np.random.default_rng(seed).normal(0, 2, 60)


@pytest.mark.parametrize(("seed", "last"), list(enumerate([0, 1e6, 15, 1570, -157, 60])))
def test_a_slip_in_the_last_value_is_named_and_passed_over(seed, last):
    y = sales(seed)
    y.iloc[-1] = last
    with pytest.warns(ForecastWarning, match=f"{last:.7g} at 2019-12"):
        forecast = sf.AutoForecaster().fit(y).predict(6)
    np.testing.assert_allclose(forecast, TRUTH[60:], rtol=0.08)


@pytest.mark.parametrize("last", [0, 1e6])
def test_to_a_lag_network_a_slip_is_a_gap(last):
    model, y = sf.LagForecaster(random_state=0), sales(0)
    y.iloc[-1] = np.nan
    expected = model.fit(y).predict(6)
    y.iloc[-1] = last
    with pytest.warns(ForecastWarning, match="ignores it"):
        np.testing.assert_allclose(model.fit(y).predict(6), expected, rtol=0.02)


def test_the_interval_covers_the_old_level_and_the_new():
    y = sales(0)
    y.iloc[-1] = 0
    with pytest.warns(ForecastWarning, match="outlier or a new level"):
        limits = sf.AutoForecaster().fit(y).predict_interval(6)
    assert (limits["lower"] < 15).all()
    assert (limits["upper"] > TRUTH[60:]).all()


@pytest.mark.parametrize("seed", range(8))
def test_one_wild_value_anywhere_barely_moves_the_forecast_or_its_interval(seed):
    rng, y = np.random.default_rng(seed), sales(seed)
    clean = sf.AutoForecaster().fit(y).predict_interval(6)
    y.iloc[at := rng.integers(58)] *= rng.choice([0, 0.1, 10, 1000])
    with pytest.warns(ForecastWarning, match=f"at {y.index[at]:%Y-%m}"):
        mended = sf.AutoForecaster().fit(y).predict_interval(6)
    np.testing.assert_allclose(mended, clean, rtol=0.04)


def test_a_level_that_has_held_is_followed():
    y = pd.Series(np.random.default_rng(0).normal(100, 2, 60), MONTHS[:60])
    y.iloc[-8:] += 60
    np.testing.assert_allclose(sf.AutoForecaster().fit(y).predict(3), 160, rtol=0.1)


def test_two_last_values_that_agree_are_a_new_level():
    y = np.random.default_rng(0).normal(100, 2, 60)
    y[-2:] *= 6
    with pytest.warns(ForecastWarning, match="follows it"):
        assert sf.AutoForecaster().fit(y).predict(1) > 450


@pytest.mark.filterwarnings("ignore:.*level-ratio")
def test_a_grey_model_passes_over_an_unbooked_year_unless_told_to_keep_it():
    y = 100 * 1.05 ** np.arange(12)
    booked = np.append(y[:10], 0)
    with pytest.warns(ForecastWarning, match="0 at index 10"):
        assert sf.GreyForecaster().fit(booked).predict(1) == pytest.approx(y[11], rel=0.02)
    assert sf.GreyForecaster(drop_outliers=False).fit(booked).predict(1) < 0.75 * y[11]


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_a_series_may_start_from_nothing(power):
    assert sf.AutoForecaster().fit(np.arange(12.0) ** power).notes_ == []


def test_an_update_names_a_new_slip():
    model = sf.AutoForecaster().fit(sales(0))
    with pytest.warns(ForecastWarning, match="0 at 2020-01"):
        model.update([0.0])
    np.testing.assert_allclose(model.predict(5), TRUTH[61:], rtol=0.06)


@pytest.mark.parametrize("seed", range(5))
def test_the_peaks_of_a_season_and_of_rare_demand_are_no_outliers(seed):
    rng = np.random.default_rng(seed)
    y = pd.Series(rng.normal(100, 3, 60) * np.where(MONTHS[:60].month == 12, 4, 1), MONTHS[:60])
    assert sf.AutoForecaster().fit(y).predict(12).iloc[-1] == pytest.approx(400, rel=0.1)
    demand = rng.poisson(6, 80) * (rng.random(80) < 0.3)
    assert sf.AutoForecaster().fit(demand).notes_ == []
