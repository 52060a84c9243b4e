"""`swarmfit forecast --by` and `--update`, with their files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf

LONG = "shop,year,v\n" + "".join(
    f"{name},{2000 + k},{size * (50 + 2 * k) + k % 3}\n"
    for size, name in enumerate(["007", "=x", "<b>$a_$"], 1)
    for k in range(12)
)


@pytest.fixture
def forecast(run, monkeypatch):
    """Forecasts a table's text, without a report."""
    for name in "write_forecast_report", "write_panel_report":
        monkeypatch.setattr(f"swarmfit.jobs.forecast.{name}", lambda *_: [])

    def forecast(table, options, status=0):
        Path("t.csv").write_text(table)
        result = run(f"forecast t.csv {options}")
        assert result.status == status, result.err
        return result.err

    return forecast


def contents(folder="o"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_many_series_have_one_report(run):
    Path("t.csv").write_text(LONG + "new,2011,5\n")
    result = run("forecast t.csv --by shop --horizon 2 --out o")
    assert result.status == 0, result.err
    assert "Left out 'new'" in result.err
    table = pd.read_csv("o/forecast.csv", dtype={"shop": str})
    assert table["shop"][::2].tolist() == ["007", "'=x", "<b>$a_$"]
    assert table["forecast"][::2].tolist() == pytest.approx([75, 149, 223], rel=0.03)
    np.testing.assert_allclose(sf.load("o/model.swarmfit").predict(2)["007"], table["forecast"][:2])
    assert len(pd.read_csv("o/by_series.csv")) == 4
    page = Path("o/report.html").read_text(encoding="utf-8")
    assert "Forecast of v by shop" in page
    assert "&lt;b&gt;$a_$" in page
    assert "<b>$a" not in page
    assert "is a forecaster" in run("predict o t.csv").err


def test_keys_that_a_spreadsheet_changed_find_their_series(forecast):
    forecast(LONG, "--by shop --model naive --horizon 1 --out o")
    forecast("Year,V,Shop\n2012,1,7\n2012,2,'=x\n", "--by shop --update o")
    assert pd.read_csv("o/forecast.csv")["forecast"].tolist() == [1, 2, 218]
    forecast("year,v\n2001,1\n2002,2\n", "--model naive --out o --force")
    assert not Path("o/by_series.csv").exists()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("year,v", lambda k: f"{1990 + k}"),
        ("year,month,v", lambda k: f"{2020 + k // 12},{k % 12 + 1}"),
        ("year,quarter,v", lambda k: f"{2010 + k // 4},{k % 4 + 1}"),
        ("period,v", lambda k: f"{2020 + k // 12}{k % 12 + 1:02}"),
        ("week,v", lambda k: f"2022-W{k + 1:02}"),
        ("date,hour,v", lambda k: f"2024-01-0{1 + k // 24},{k % 24}"),
        ("date,v", lambda k: f"{pd.Timestamp('2024-01-10') + pd.Timedelta(days=k):%d/%m/%Y}"),
        ("no,v", lambda k: f"{k + 1}"),
        ("v", None),
    ],
)
@pytest.mark.parametrize("start", [29, 26, 0])
def test_an_update_agrees_with_the_whole_table(forecast, header, row, start):
    rows = [(f"{row(k)}," if row else "") + f"{50.5 + k + k * k % 5}" for k in range(30)]
    forecast("\n".join([header, *rows]), "--model dgm --horizon 2 --out whole")
    forecast("\n".join([header, *rows[:29]]), "--model dgm --horizon 2 --out o")
    assert "Added 1 value" in forecast("\n".join([header, *rows[start:]]), "--update o")
    for name in "forecast.csv", "backtest.csv":
        pd.testing.assert_frame_equal(pd.read_csv(f"o/{name}"), pd.read_csv(f"whole/{name}"))


def test_corrections_drivers_and_another_folder(forecast):
    rows = [
        f"{1990 + k},{'wet' if k % 3 else 'dry'},{50 + 20 * bool(k % 3) + k % 2}" for k in range(30)
    ]
    forecast("\n".join(["year,weather,v", *rows]), "--out o")
    before = contents()
    notes = forecast(
        "year,weather,v\n2019,wet,70\n2020,dry,50\n2021,wet,\n2022,dry,\n", "--update o --out p"
    )
    assert "was 71, and is now 70" in notes
    assert pd.read_csv("p/forecast.csv")["forecast"].tolist() == pytest.approx([70, 50], abs=2)
    assert contents() == before
    assert "knows only" in forecast("year,weather,v\n2020,snow,50\n", "--update o", status=2)


def test_a_forecaster_from_python_is_updated_in_its_file(forecast):
    months = pd.date_range("2023-01-01", periods=6, freq="MS")
    sf.save(sf.NaiveForecaster().fit(pd.Series(np.arange(6.0), months, name="v")), "m.swarmfit")
    forecast("month,v\n2023-07,9\n", "--update m.swarmfit --horizon 1")
    assert sf.load("m.swarmfit").predict(1).to_dict() == {pd.Timestamp("2023-08-01"): 9}
    assert json.loads(Path("t-forecast/metrics.json").read_text())["forecast"] == [9]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("shop,year,w\n007,2012,5\n", "", "needs 'v'"),
        ("year,v\n2012,5\n", "", "needs 'shop'"),
        ("shop,year,v\n007,2102,5\n", "", "would jump from 2011 to 2102"),
        ("shop,year,v\n007,2012,5\n007,2012,6\n", "", "different values"),
        ("shop,year,v\n007,2012,five\n", "", "'five'"),
        ("shop,year,v\na,2012,5\nb,2012,5\nc,2012,5\n", "", "none of the saved ones"),
        ("shop,year,v\n" + "".join(f"007,{2000 + k},{k}\n" for k in range(13)), "", "other units"),
        ("shop,year,v\n007,2012,5\n", "--model lag", "not fitted with --model"),
        ("shop,year,v\n007,2012,5\n", "--update nowhere", "There is no nowhere"),
    ],
)
def test_a_failed_update_changes_nothing(forecast, table, options, message):
    forecast(LONG, "--by shop --model naive --out o")
    before = contents()
    assert message in forecast(table, f"--update o {options}", status=2)
    assert contents() == before


def test_nor_does_one_that_fails_to_write(forecast, monkeypatch):
    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    forecast(LONG, "--by shop --model naive --out o")
    before = contents()
    monkeypatch.setattr("swarmfit.jobs.forecast.write_panel_report", fill_disk)
    forecast("shop,year,v\n007,2012,5\n", "--update o", status=2)
    assert contents() == before
