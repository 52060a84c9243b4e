import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf

YEARS = "year,use\n" + "".join(f"{2000 + k},{50 + 2 * k}\n" for k in range(12))


@pytest.fixture
def attempt(run, monkeypatch):
    """Forecasts a table's text or a file, without the figures."""
    monkeypatch.setattr("swarmfit.jobs.forecast.write_forecast_report", lambda *_: [])

    def attempt(table, options=""):
        if isinstance(table, str):
            Path("t.csv").write_text(table)
            table = "t.csv"
        return run(f"forecast --json {options}", table)

    return attempt


@pytest.fixture
def forecast(attempt):
    def forecast(table, options=""):
        result = attempt(table, options)
        assert result.status == 0, result.err
        return json.loads(result.out)

    return forecast


def test_it_writes_everything_and_replaces_nothing(run):
    Path("t.csv").write_text(YEARS)
    result = run("forecast t.csv --horizon 2 --model gm11 --out o")
    assert result.status == 0, result.err
    assert all(text in result.out for text in ("2013", "Last value", "C = "))
    table = pd.read_csv("o/forecast.csv", index_col="year")
    assert (table["lower"] < table["forecast"]).all()
    np.testing.assert_allclose(sf.load("o/model.swarmfit").predict(2), table["forecast"])
    assert {path.stem for path in Path("o/figures").glob("*.png")} == {
        *("forecast", "backtest", "errors", "fitted")
    }
    assert "Forecast of use" in Path("o/report.html").read_text(encoding="utf-8")
    checked, scores = pd.read_csv("o/backtest.csv"), json.loads(Path("o/metrics.json").read_text())
    mae = (checked["model"] - checked["actual"]).abs().mean()
    assert scores["backtest"]["model"]["mae"] == pytest.approx(mae)
    assert "--force" in run("forecast t.csv --out o").err
    assert "is a forecaster" in run("predict o t.csv").err


def test_an_unbooked_last_year_is_passed_over_unless_it_is_said_to_be_real(forecast):
    record = forecast(YEARS + "2012,0\n", "--horizon 1")
    assert record["forecast"][0] == pytest.approx(76, abs=3)
    assert "0 at 2012" in " ".join(record["notes"])
    kept = forecast(YEARS + "2012,0\n", "--horizon 1 --no-drop-outliers --force")
    assert kept["forecast"][0] < 50


def test_a_series_too_short_to_backtest_still_has_a_report(run):
    Path("t.csv").write_text("month,use\n2024-01,4\n2024-02,5\n2024-03,6\n")
    result = run("forecast t.csv --horizon 1 --out o")
    assert "no intervals" in result.err
    assert pd.read_csv("o/forecast.csv")["date"].tolist() == ["2024-04"]


def test_order_gaps_and_repeats_are_named(forecast):
    header, *rows = YEARS.splitlines()
    rows = [*rows[:4], *rows[6:], rows[-1]]
    record = forecast("\n".join([header, *rows[::-1]]), "--horizon 2")
    assert record["times"] == ["2012", "2013"]
    assert record["forecast"] == pytest.approx([74, 76], rel=0.01)
    for text in ("newest first", "2004 to 2005", "Repeated times: '2011'"):
        assert text in " ".join(record["notes"])


def test_a_doubtful_column_stops_only_a_command_that_uses_it(attempt, forecast):
    scratch = ["12.345.678", "4321.25", "712.438", "9.876.543", "8.765.432", "7.654.321"]
    rows = [f"{2010 + k};{k * k % 5};{100.5 + 3 * k};{cell}" for k, cell in enumerate(scratch)]
    table = "\n".join(["year;x;sales;scratch", *rows])
    assert "712.438" in attempt(table, "--target sales").err
    record = forecast(table, "--target sales --drop scratch,x --horizon 1")
    assert record["forecast"] == pytest.approx([118.5], rel=0.01)


def test_weeks_newest_first_are_continued_in_their_own_spelling(forecast):
    rows = [f"2022-W{week:02},{9.5 + week}" for week in range(40, 0, -1)]
    record = forecast("\n".join(["week,v", *rows]), "--horizon 1")
    assert record["times"] == ["2022-W41"]
    assert record["forecast"] == pytest.approx([50.5], rel=0.01)


def test_repeats_that_differ_are_joined_on_request(forecast):
    assert forecast(YEARS + "2011,8\n", "--repeats sum --model naive")["forecast"][0] == 80


def test_future_rows_mark_the_target_and_missing_drivers_are_forecast(forecast):
    x = np.random.default_rng(0).uniform(1, 2, 32)
    table = pd.DataFrame({"year": range(1990, 2022), "y": np.r_[10 * x[:30], [np.nan] * 2], "x": x})
    given = forecast(table.to_csv(index=False))
    assert (given["target"], given["forecast_drivers"]) == ("y", [])
    assert given["forecast"] == pytest.approx(10 * x[30:], rel=0.03)
    longer = forecast(table.to_csv(index=False), "--horizon 4")
    assert longer["forecast_drivers"] == ["x"]
    assert "so they were forecast" in longer["notes"][0]
    assert longer["backtest"]["model"]["mae"] > 3 * given["backtest"]["model"]["mae"]


@pytest.mark.parametrize(
    ("header", "row", "options", "time"),
    [
        ("Year,Month,v", lambda k: f"{2020 + k // 12},{k % 12 + 1},{k}", "", "2021-09"),
        ("year,quarter,v", lambda k: f"{2020 + k // 4},{k % 4 + 1},{k}", "", "2025-01"),
        ("date,hour,v", lambda k: f"2024-01-0{1 + (k + 9) // 24},{(k + 9) % 24},{k}", "",
         "2024-01-02 05:00"),
        ("v,day", lambda k: f"{k},2024-02-{k + 10}", "", "2024-03-01"),
        ("no,v", lambda k: f"{k + 1},{k}", "", "21"),
        ("v", lambda k: f"{k}", "", "21"),
        ("year,city,v", lambda k: f"{2000 + k},A,{k}\n{2000 + k},B,5", "--target A", "2020"),
    ],
)  # fmt: skip
def test_ways_of_giving_the_time(forecast, header, row, options, time):
    record = forecast("\n".join([header, *map(row, range(20))]), f"--horizon 1 {options}")
    assert record["times"] == [time]
    assert record["forecast"] == pytest.approx([20], rel=0.02)


@pytest.mark.filterwarnings("ignore::swarmfit.forecast.ForecastWarning")
@pytest.mark.parametrize(
    ("options", "model", "is_driven"),
    [
        ("lag --lags 1,3", sf.LagForecaster(lags=[1, 3], random_state=0), True),
        ("dgm --window 6 --shift 9", sf.GreyForecaster("dgm", window=6, shift=9), False),
        ("gmc --variant midpoint", sf.GreyForecaster("gmc", variant="midpoint"), True),
        ("grey-bp --optimizer none", sf.GreyBPForecaster(optimizer=None, random_state=0), True),
        ("grey-residual", sf.GreyBPForecaster("residual", random_state=0), False),
        (
            "gnnm --optimizer pso",
            sf.GreyBPForecaster("gnnm", optimizer="pso", random_state=0),
            True,
        ),
    ],
)
def test_models_and_their_options(forecast, options, model, is_driven):
    x, y = 9.0 + np.arange(12) % 3, 50.0 + np.arange(12) ** 2 // 4
    table = pd.DataFrame({"year": range(2000, 2012), "x": x, "y": y}).to_csv(index=False)
    record = forecast(table, f"--target y --horizon 2 --model {options}")
    expected = model.fit(y, x if is_driven else None).predict(2, forecast_drivers=True)
    assert record["forecast"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("year,a,b\n2001,1,5\n2002,2,7\n2003,4,6\n", "", "2 series: 'a', 'b'"),
        (YEARS + "2011,8\n", "", "2011 comes in rows 13, 14"),
        (YEARS + ",8\n2013,9\n", "", "empty in row 14"),
        (YEARS.replace("60", "ca. 60"), "", "'ca. 60'"),
        ("month,v\n2024-01,#REF!\n" + "".join(f"2024-0{k},{k}\n" for k in range(2, 9)), "", "#REF"),
        (YEARS.replace("2005", "2005?"), "", "'2005?'"),
        (YEARS.replace("60", ""), "--model gm11", "empty at 2005"),
        (YEARS, "--model gmc", "needs drivers"),
        (YEARS, "--lags 3", "no --lags"),
        (YEARS, "--model lag --lags x", "--lags takes"),
        (YEARS, "--target 1", "one of the series"),
        (YEARS, "--drivers use", "cannot be a driver"),
        (YEARS, "--level 0.9", "percentage"),
    ],
)
def test_mistakes(attempt, table, options, message):
    result = attempt(table, options)
    assert result.status == 2
    assert message in result.err
    assert not Path("t-forecast").exists()


@pytest.mark.parametrize(
    ("file", "options", "time", "low", "high"),
    [
        ("series/jiangsu_water_yearly.csv", "--target water_use", "2024", 520, 620),
        ("series/airline_passengers.csv", "", "1961-01", 430, 470),
        ("wild/daily_sales_gbk.csv", "", "2015-03-02", 2000, 3200),
        ("wild/population_nbs_export.xls", "--target 2", "2020", 140_100, 141_000),
        ("wild/revenue_future_rows.xls", "", "2014", 2100, 2700),
        ("wild/grey_orders_data.mat", "--target 1", "37", 1.5, 2),
    ],
)
def test_real_files(forecast, data_folder, file, options, time, low, high):
    record = forecast(data_folder / file, options)
    assert record["times"][0] == time
    assert low < record["forecast"][0] < high
