"""A driver whose future is known counts in full."""

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf

MONTHS = pd.date_range("2005-01-01", periods=156, freq="MS")


@pytest.mark.parametrize("seed", range(5))
def test_the_default_does_as_well_as_a_line_where_a_line_is_the_truth(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"adverts": rng.uniform(6, 10, 40) + 3 * (np.arange(40) >= 34)}, MONTHS[:40])
    y = 1.5 * X["adverts"] + rng.normal(0, 0.6, 40)
    line = np.polyval(np.polyfit(X["adverts"][:34], y[:34], 1), X["adverts"][34:])
    forecast = sf.AutoForecaster().fit(y[:34], X[:34]).predict(6, X[34:])
    assert np.abs(forecast - line).mean() < 0.4


@pytest.mark.parametrize("model", [sf.AutoForecaster(), sf.LagForecaster(random_state=0)], ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_a_switch_that_was_thrown_once_can_be_thrown_back(model, seed):
    rng = np.random.default_rng(seed)
    law = pd.DataFrame({"law": np.arange(156) >= 121}, MONTHS, dtype=float)
    y = 1700 * (1 + 0.15 * np.cos(MONTHS.month * np.pi / 6)) * (1 - 0.2 * law["law"])
    model.fit((y * rng.normal(1, 0.03, 156))[:144], law[:144])
    ratio = model.predict(12, law[144:]).mean() / model.predict(12, 0 * law[144:]).mean()
    assert ratio == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_drivers_that_are_noise_do_little_harm(seed):
    rng = np.random.default_rng(seed)
    y, X = 100 + rng.normal(0, 2, 60).cumsum(), rng.normal(size=(66, 3))
    alone = sf.AutoForecaster().fit(y).predict(6)
    np.testing.assert_allclose(sf.AutoForecaster().fit(y, X[:60]).predict(6, X[60:]), alone, atol=3)


def test_a_bug_in_a_member_is_not_taken_for_a_series_that_does_not_suit_it(monkeypatch):
    monkeypatch.setattr(sf.LagForecaster, "_learn", lambda *_: int("bug"))
    with pytest.raises(ValueError, match="invalid literal"):
        sf.AutoForecaster().fit(np.sqrt(np.arange(1, 400)))
