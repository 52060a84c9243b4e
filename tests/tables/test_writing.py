import codecs
import csv
import io
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from python_calamine import load_workbook

from swarmfit.tables import csv_text, read_file, read_table, write_csv, write_table


def test_formulas_stay_text_and_numbers_stay_numbers():
    table = pd.DataFrame({"=1+1": ["@SUM(A1)", "-2.5", "-2+3"], "y": [-1.5, 2, 3]})
    assert csv_text(table) == "'=1+1,y\n'@SUM(A1),-1.5\n-2.5,2.0\n'-2+3,3.0\n"


def test_a_written_table_reads_back_exactly(tmp_path):
    table = pd.DataFrame({"强度": [0.1 + 0.2, 1e-300], 'a "b",\nc': ["x;y", "z"], "n": [1.0, 2]})
    write_csv(table, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert_frame_equal(read_table(tmp_path / "table.csv"), table, check_exact=True)


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.XLSX"])
def test_each_format_reads_back(tmp_path, name):
    days = pd.to_datetime(["2024-01-31 06:30", None, "2024-02-02 00:00"]).as_unit("us")
    table = pd.DataFrame({"day": days, "类别": ["甲", "b", None], "y": [0.1, float("nan"), -3e-9]})
    write_table(table, tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), table, check_exact=True)


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = ["=1+1", "{=1+1}", "<r>&</r>", "https://example.org", "007", "123456789012345678"]
    write_table(pd.DataFrame({"=A1": texts, "n": "2.5"}), tmp_path / "t.xlsx")
    sheet = load_workbook(tmp_path / "t.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == [["=A1", "n"], *([text, 2.5] for text in texts)]
    with zipfile.ZipFile(tmp_path / "t.xlsx") as archive:
        assert b"</f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_a_workbooks_cells_are_written_back_as_they_showed(workbook):
    path = workbook(data=[["id", "age", "y"], ["007", 28, 1.5], ["010", None, 2]])
    assert csv_text(read_file(path).cells) == "id,age,y\n007,28,1.5\n010,,2.0\n"


@pytest.mark.parametrize(
    ("table", "name"),
    [
        (pd.DataFrame({"a": [1]}), "t.xls"),
        (pd.DataFrame({"a": range(2**20)}), "t.xlsx"),
        (pd.DataFrame({"a": ["x" * 40_000]}), "t.xlsx"),
    ],
)
def test_what_cannot_be_written_leaves_no_file(tmp_path, table, name):
    with pytest.raises(ValueError, match=r"\.csv"):
        write_table(table, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["a\r=1+1", "\r=1+1", "a\r\n=1+1"])
def test_a_line_break_in_a_cell_starts_no_row(text):
    written = csv_text(pd.DataFrame({"a": [text], "b": [1]}))
    assert [row[0].lstrip("'") for row in csv.reader(io.StringIO(written, ""))] == ["a", text]


@pytest.mark.parametrize("dtype", [object, "string", "category", "large_string[pyarrow]"])
def test_a_formula_gets_its_apostrophe_however_text_is_stored(tmp_path, dtype):
    write_csv(pd.DataFrame({"a": pd.Series(["=é", None], dtype=dtype), "b": 1}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8-sig") == "a,b\n'=é,1\n,1\n"


def test_any_object_that_is_spelled_as_a_formula_gets_an_apostrophe():
    assert csv_text(pd.DataFrame({"a": [Path("=1+1"), -2, -1e-9]})) == "a\n'=1+1\n-2\n-1e-09\n"
