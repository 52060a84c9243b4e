from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.forecast import ForecastWarning
from swarmfit.forecast.shared import mean_correlation


def rebounds(count=60, length=30):
    """Series of very different sizes that obey one law, which none is long enough to show."""
    rng = np.random.default_rng(0)
    changes = np.zeros((count, length))
    for time in range(2, length):
        changes[:, time] = -0.9 * changes[:, time - 2] + rng.normal(size=count)
    return (100 + changes.cumsum(axis=1)) * 10 ** rng.uniform(-2, 4, (count, 1))


@pytest.fixture(scope="module")
def panel():
    return sf.PanelForecaster(sf.AutoForecaster(3, season=None)).fit(
        dict(enumerate(rebounds()[:, :-3]))
    )


def test_series_learn_their_common_law_from_each_other(panel):
    values = rebounds()
    apart = sf.PanelForecaster(panel.forecaster, share=False).fit(dict(enumerate(values[:, :-3])))
    joint, alone = (
        np.abs(list(each.predict(3).values()) / values[:, -3:] - 1).mean()
        for each in (panel, apart)
    )
    assert joint < 0.9 * alone
    assert np.array_equal(apart.predict(3)[7], panel.forecaster.fit(values[7, :-3]).predict(3))


def test_a_saved_panel_forecasts_and_updates_the_same(panel, tmp_path):
    sf.save(panel, tmp_path / "panel.swarmfit")
    loaded, values = sf.load(tmp_path / "panel.swarmfit"), rebounds()
    assert loaded.describe() == panel.describe() != {}
    pd.testing.assert_frame_equal(loaded.predict_interval(9)[5], panel.predict_interval(9)[5])
    loaded.update({5: values[5, -3:], "new": [1, 2, 3, 4]})
    assert np.array_equal(loaded.predict(3)[6], panel.predict(3)[6])
    assert not np.allclose(loaded.predict(3)[5], panel.predict(3)[5])
    assert loaded.predict(1)["new"] > 4


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_how_much_series_move_together(share):
    rng = np.random.default_rng(0)
    changes = share**0.5 * rng.normal(size=200) + (1 - share) ** 0.5 * rng.normal(size=(30, 200))
    pasts = [sf.AutoForecaster().read(y[at:], None) for at, y in enumerate(changes.cumsum(axis=1))]
    assert mean_correlation(pasts, 1) == pytest.approx(share, abs=0.06)


def test_a_series_that_fails_leaves_the_others():
    with pytest.warns(ForecastWarning, match="'lone'"):
        model = sf.PanelForecaster().fit({"lone": [1], "flat": [2, 2, 2, 2]})
    assert (list(model.failures_), list(model.predict(1))) == (["lone"], ["flat"])
    with pytest.raises(ValueError, match="No series could be fitted"):
        model.fit({"lone": [1]})


def test_processes_change_no_forecast():
    series = dict(enumerate(rebounds(5)))
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        spread = sf.PanelForecaster(workers=pool).fit(series).predict(2)
    np.testing.assert_equal(spread, sf.PanelForecaster(workers=1).fit(series).predict(2))
