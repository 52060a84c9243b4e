"""`forecast_table` on a long table."""

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.errors import InputError
from swarmfit.forecast.backtests import replay

MONTHS = pd.date_range("2019-01-01", periods=40, freq="MS")
LIMITS = ["forecast", "lower", "upper"]


def shop(name, seed, months=MONTHS):
    rng = np.random.default_rng(seed)
    sales = (seed + 1) * (100 + np.arange(len(months)) + 20 * np.sin(months.month * np.pi / 6))
    return pd.DataFrame(
        {"shop": name, "month": months, "sales": sales + rng.normal(0, 2, len(months))}
    )


def shops(*names):
    return pd.concat([shop(name, seed) for seed, name in enumerate(names)], ignore_index=True)


@pytest.mark.parametrize("model", ["naive", "auto"])
def test_each_series_is_forecast_as_it_is_alone(model):
    parts = {
        "whole": shop("whole", 0),
        "late": shop("late", 1, MONTHS[22:]),
        "closed": shop("closed", 2, MONTHS[:30]),
        "gaps": shop("gaps", 3).drop([7, 8, 31]),
    }
    table = pd.concat([*parts.values(), shop("new", 4, MONTHS[-1:])]).sample(frac=1, random_state=0)
    done = sf.forecast_table(table, by="shop", horizon=3, model=model)
    for name, rows in parts.items():
        alone = sf.forecast_table(rows.drop(columns="shop"), horizon=3, model=model)
        for ours, theirs in (done.forecast, alone.forecast), (done.backtest, alone.backtest):
            own = ours[ours["shop"] == name].drop(columns="shop").reset_index(drop=True)
            pd.testing.assert_frame_equal(own, theirs)
    summary = done.by_series.set_index("shop")
    assert summary.loc["closed", "forecast_from"] == "2021-07"
    assert summary.loc["gaps", "values"] == 37
    assert "needs 2 values" in summary.loc["new", "left_out"]
    errors = (done.backtest["model"] - done.backtest["actual"]).abs()
    by_shop = errors.groupby(done.backtest["shop"]).mean()
    np.testing.assert_allclose(summary.loc[by_shop.index, "mae"], by_shop)
    assert done.metrics["backtest"]["model"]["mae"] == pytest.approx(errors.mean())
    assert "Left out 'new'" in done.notes[0]


@pytest.mark.parametrize("length", [11, 20, 40])
def test_the_naive_backtests_are_those_of_the_naive_forecasters(length):
    result = sf.forecast_table(shop("a", 0)[:length], horizon=5, model="dgm").result
    for name, kind in ("Last value", "last"), ("Last season", "seasonal"):
        test = result.backtests[name]
        replayed = replay(sf.NaiveForecaster(kind), result.series.past, test.origins, 5, None)
        np.testing.assert_allclose(test.predicted, replayed.predicted)


def test_keys_stay_as_they_were_typed(tmp_path):
    names = ["007", "7", "NA", "=x", "a / b", "a"]
    table = shops(*names).assign(line=lambda rows: rows["shop"].map({"a": "b / c"}).fillna("c"))
    table.to_csv(tmp_path / "t.csv", index=False)
    done = sf.forecast_table(tmp_path / "t.csv", by="shop,line", horizon=1, model="naive")
    assert done.forecast["shop"].tolist() == names
    np.testing.assert_allclose(done.forecast["forecast"], table["sales"][28::40])


@pytest.mark.parametrize("names", [(1, 2, 3, 4), ("1", "2", "3", "4")])
def test_a_frame_s_keys_keep_their_type(names):
    done = sf.forecast_table(shops(*names), by="shop", horizon=1, model="naive")
    assert tuple(done.forecast["shop"]) == names


def test_drivers_and_future_rows_are_each_series_own():
    price = np.random.default_rng(0).uniform(1, 2, (2, 32))
    sales = np.where(np.arange(32) < 30, [[10], [-5]] * price + 50, np.nan)
    table = pd.DataFrame({"shop": np.repeat(["a", "b"], 32), "year": [*range(1990, 2022)] * 2})
    table = table.assign(area=np.repeat([80, 120], 32), sales=sales.ravel(), price=price.ravel())
    done = sf.forecast_table(table, by="shop")
    assert done.metrics["drivers"] == ["price"]
    expected = [[10], [-5]] * price[:, 30:] + 50
    np.testing.assert_allclose(done.forecast["forecast"], expected.ravel(), rtol=0.01)


def test_a_sparse_series_takes_the_table_s_step_unless_it_has_its_own():
    sparse, yearly = shop("sparse", 1).loc[[28, 30, 32, 34, 37, 39]], shop("yearly", 2)[::12]
    done = sf.forecast_table(pd.concat([shop("a", 0), sparse, yearly]), by="shop", horizon=1)
    assert done.by_series["values"].tolist() == [40, 6, 4]
    frequencies = [each.series.past.timeline.frequency for each in done.result.results.values()]
    assert frequencies == ["monthly", "monthly", "yearly"]


def test_row_labels_are_not_the_time():
    table = shops("a", "b").drop(columns="month").reset_index(names="rownames")
    done = sf.forecast_table(table, by="shop", horizon=1, model="naive")
    assert done.forecast["step"].tolist() == [41, 41]


def test_a_bad_cell_spoils_only_its_series():
    table = shops("a", "b", "c").astype({"sales": object})
    table.loc[50, "sales"] = "ca. 60"
    done = sf.forecast_table(table, by="shop", model="naive")
    assert list(done.model.forecasters_) == ["a", "c"]
    assert "'ca. 60'" in done.metrics["left_out"]["b"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (shops("a", "b"), {}, "give by='shop'"),
        (shops(1, 2), {"target": "sales"}, "give by='shop'"),
        (shops(1, 2).drop(columns="month"), {"target": "sales"}, "give by='shop'"),
        (shops("a", "b").assign(region="N"), {"by": "region"}, "also give by='shop'"),
        (shops("a", "b"), {"by": "month"}, "seems to be the time"),
        (shops("a", "b"), {"by": "shops"}, "Did you mean 'shop'"),
        (shops("a", "b"), {"by": "sales", "target": "sales"}, "cannot be given to by="),
        (shops("a", "b"), {"by": "sales"}, "give by='shop'"),
        (shops("a", "b"), {"by": "shop", "model": "gmc"}, "No series can.*needs drivers"),
        (shops(*"abcdefghijk"), {"by": "shop", "horizon": 100_000}, "more than the 1,000,000"),
        (pd.DataFrame({"id": range(20_001), "v": 1.5}), {"by": "id"}, "at most 20,000"),
    ],
)
def test_mistakes(table, options, message):
    with pytest.raises(InputError, match=message):
        sf.forecast_table(table, **options)


def test_an_update_of_a_panel_agrees_with_the_whole_table():
    table, options = shops("a", "b", "c"), {"by": "shop", "horizon": 4, "model": "dgm"}
    is_old = table["month"] < MONTHS[-3]
    first = sf.forecast_table(table[is_old & (table["shop"] != "c")], **options)
    later = sf.forecast_table(table[~is_old | (table["shop"] == "c")], update=first)
    pd.testing.assert_frame_equal(later.forecast, sf.forecast_table(table, **options).forecast)
    assert len(first.model.forecasters_["a"].past_) == 37
    assert "'c': The series is new" in " ".join(later.notes)


def test_a_series_without_good_rows_stays_as_it_was():
    table = shops("A", "a", "b", "c")
    first = sf.forecast_table(table[table["month"] < MONTHS[-1]], by="shop", horizon=2)
    rows = table[table["month"] == MONTHS[-1]][:3].copy()
    rows.loc[rows["shop"] == "b", "month"] = pd.Timestamp("2202-04-01")
    later = sf.forecast_table(rows, update=first)
    pd.testing.assert_frame_equal(later.forecast[4:], first.forecast[4:])
    summary = later.by_series.set_index("shop")
    assert summary["values"].tolist() == [40, 40, 39, 39]
    assert "would jump" in summary.loc["b", "notes"]
    assert "no rows" in summary.loc["c", "notes"]
    own = first.model.forecasters_["a"].update(table["sales"][79:80].to_numpy())
    np.testing.assert_allclose(later.forecast[LIMITS][2:4], own.predict_interval(2))


def test_series_that_could_not_be_saved_are_refused_before_the_work(monkeypatch):
    monkeypatch.setattr("swarmfit.workflow.forecast.panel.SURELY_SAVED", 10)
    table = shops(*(f"s{at}" for at in range(30)))
    assert len(sf.forecast_table(table, by="shop").by_series) == 30
    monkeypatch.setattr("swarmfit.archive.MOST_MANIFEST_BYTES", 50_000)
    with pytest.raises(InputError, match=r"holds about \d+ such series, and there are 30"):
        sf.forecast_table(table, by="shop")


def test_a_series_that_ends_early_is_not_taken_for_the_one_to_forecast():
    table = pd.concat([shops("a", "b"), shop("closed", 2, MONTHS[:-1])])
    with pytest.raises(InputError, match="tells several series apart"):
        sf.forecast_table(table)
