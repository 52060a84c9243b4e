import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from swarmfit.tables import read_file, read_table, write_table


def test_clean_files_read_as_in_pandas(data_folder):
    paths = sorted([*data_folder.glob("clean/*.csv"), *data_folder.glob("series/*.csv")])
    assert paths
    for path in paths:
        table = read_table(path)
        expected = pd.read_csv(path, parse_dates=list(table.select_dtypes("datetime")))
        assert_frame_equal(table, expected, check_dtype=False, rtol=1e-14, atol=0, obj=path.name)


def test_one_table_in_three_formats(data_folder, tmp_path):
    table = read_table(data_folder / "clean/kc1.csv")
    write_table(table, tmp_path / "kc1.xlsx")
    for path in (data_folder / "clean/kc1.arff", tmp_path / "kc1.xlsx"):
        assert_frame_equal(read_table(path), table, check_exact=True)


@pytest.mark.parametrize(
    ("name", "options", "shape", "column", "total"),
    [
        ("air_quality_semicolon.csv", {"missing": -200}, (9357, 15), "C6H6(GT)", 90657.2),
        ("air_quality_semicolon.csv", {"missing": "none"}, (9357, 15), "C6H6(GT)", 17457.2),
        ("concrete_whitespace.txt", {}, (824, 9), "column_9", 30123.48),
        ("daily_sales_gbk.csv", {}, (201, 2), "销量", 551042.94),
        ("days_by_hours.xlsx", {"stack": True}, (336, 3), "value", 7910),
        ("enzyme_16_runs.xlsx", {}, (16, 8), "实际酶活", 19949.38),
        ("four_classes.xlsx", {}, (357, 13), "类别", 894),
        ("function_fit_data.mat", {}, (2000, 3), "output", 33294.474843),
        ("grey_orders_data.mat", {}, (36, 6), "column_1", 61.135),
        ("penicillin_two_headers.xlsx", {}, (900, 8), "青霉素浓度", 1172.48075),
        ("population_nbs_export.xls", {}, (71, 6), "年末总人口(万人)", 7227972),
        ("revenue_future_rows.xls", {}, (22, 8), "y", 12361.68),
        ("slump_待预测数据.xlsx", {}, (11, 8), "输出", 0),
        ("slump_数据集.xlsx", {}, (103, 8), "输出", 3712.06),
        ("solar_title_above.xlsx", {}, (59, 10), "15:00", 293.8),
        ("three_outputs_no_header.xlsx", {}, (719, 31), "column_31", 735570.145),
        ("water_quality_presplit.mat", {}, (400, 7), "output", 1056.59 + 141.41),
    ],
)
def test_files_as_their_owners_saved_them(data_folder, name, options, shape, column, total):
    table = read_table(data_folder / "wild" / name, **options)
    assert table.shape == shape
    assert table[column].sum() == pytest.approx(total)


def test_what_the_files_say_about_themselves(data_folder):
    reading = read_file(data_folder / "wild/water_quality_presplit.mat")
    assert reading.table.loc[reading.test_rows, *reading.targets].sum() == pytest.approx(141.41)
    days = read_table(data_folder / "wild/daily_sales_gbk.csv")["日期"]
    assert days.iloc[[0, -1]].tolist() == [pd.Timestamp("2015-03-01"), pd.Timestamp("2014-08-02")]
    with pytest.raises(ValueError, match="--missing -200"):
        read_table(data_folder / "wild/air_quality_semicolon.csv")
