"""Odd cells and damaged files give a table, or a ValueError that names the cause."""

import io
import struct

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet
from scipy.io import savemat
from scipy.sparse import csc_array

from swarmfit.tables import read_file, read_table


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "ınf", "2"], "holds 'ınf', not a number"),
        (["1", "9" * 400, "2"], "holds 'inf', not a finite number"),
        (["2024-01-30", "2024-01-31 10:00+99:00", "2024-02-01"], "holds .*, not a date"),
    ],
)
def test_an_odd_cell_is_named(saved, cells, message):
    with pytest.raises(ValueError, match=f"Row 3, column 'x' {message}"):
        read_table(saved("x,y\n" + "".join(f"{cell},5\n" for cell in cells)))


def test_the_last_cell_may_hold_quotes_and_several_lines(saved):
    table = read_table(saved('x,y,k\n1,5,a\n2,3,b\n4,9,"c\n""\nd"\n'))
    assert table["k"].tolist() == ["a", "b", 'c\n"\nd']


def test_an_unusual_space_separates_as_any_other(saved):
    table = read_table(saved("x y\n1 5\n2 3\n4 \u2003 9\n"), encoding="utf-8")
    assert table.to_numpy().tolist() == [[1, 5], [2, 3], [4, 9]]


@pytest.mark.parametrize("separator", " ,")
def test_a_quoted_cell_keeps_its_line_break(saved, separator):
    text = 'name_y\n"US\nUSA"_1\nUK_2\nEU_3\n'.replace("_", separator)
    assert read_table(saved(text))["name"].tolist() == ["US\nUSA", "UK", "EU"]


def test_a_few_bytes_with_windows_line_ends_are_text(saved):
    assert read_table(saved("y\r\n1\r\n"))["y"].tolist() == [1]


def test_a_date_can_stand_for_a_missing_one(saved):
    table = read_table(saved("day,y\n2024-01-31,1\n1900-01-01,2\n"), missing="1900-01-01")
    assert table["day"].isna().tolist() == [False, True]


def test_a_duration_beyond_all_time(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        book.add_worksheet().write(0, 0, 1e10, book.add_format({"num_format": "[h]:mm"}))
    with pytest.raises(ValueError, match="formatted as a date or a time"):
        read_table(tmp_path / "table.xlsx")


def test_a_stray_cell_in_the_last_column_is_a_remark(workbook):
    rows = [["x", "y"], [1, 5], [4, 2], [3, 9]]
    reading = read_file(workbook(data=rows, edit=lambda sheet: sheet.write("XFD2", 1)))
    assert reading.table.shape == (3, 2)
    assert "column 16384" in reading.notes[0]


def test_an_archive_that_points_before_its_start(workbook, saved):
    content = workbook(data=[["x"], [1]]).read_bytes()
    with pytest.raises(ValueError, match="cut short or damaged"):
        read_table(saved(content[:100] + content[110:]))


@pytest.mark.parametrize(
    ("matrix", "before", "after"),
    [
        pytest.param(np.eye(3), (9, 72), (200, 72), id="type of the data"),
        pytest.param(np.eye(3), (9, 72), (9, 2**31), id="size of the data"),
        pytest.param(np.eye(3), (6, 8, 6), (6, 8, 0x806), id="complex without a second part"),
        pytest.param(csc_array(np.eye(3)), (12, 0, 1, 2), (12, 0, 2**30, 2), id="sparse row"),
        pytest.param("abcd", (5, 8, 1, 4, 0x10001, 88), (5, 0, 1, 1, 88, 0), id="no dimensions"),
        pytest.param(np.full((3, 2), "a", object), (8, 3, 2), (8, 9000, 9000), id="cell array"),
    ],
)
def test_a_wrong_tag_in_a_matlab_file(saved, matrix, before, after):
    file = io.BytesIO()
    savemat(file, {"X": matrix, "y": np.arange(3.0)})
    before, after = (struct.pack(f"{len(words)}I", *words) for words in (before, after))
    with pytest.raises(ValueError, match="MATLAB file that is cut short or damaged"):
        read_table(saved(file.getvalue().replace(before, after, 1), "data.mat"))


def test_a_circular_list_in_a_matlab_file_of_version_7_3(saved):
    file = io.BytesIO()
    with h5py.File(file, "w", userblock_size=512, libver="earliest") as variables:
        variables["X"] = np.eye(3)
    content = bytearray(b"MATLAB 7.3 MAT" + file.getvalue()[14:])
    block, start = struct.unpack_from("<2Q", content, content.index(b"HEAP") + 16)
    struct.pack_into("<Q", content, 512 + start + block, block)
    with pytest.raises(ValueError, match=r"damaged.*more memory"):
        read_table(saved(bytes(content), "data.mat"))


@pytest.mark.parametrize(
    ("before", "after"),
    [(b'"numpy_type"', b'"numpy_typo"'), (b'"columns":', b'"columns" '), (b"north", b"n\xffrth")],
)
def test_damaged_parquet(saved, before, after):
    table, file = pa.Table.from_pandas(pd.DataFrame({"site": ["north", "south"]})), io.BytesIO()
    described = {b"pandas": table.schema.metadata[b"pandas"].replace(before, after)}
    parquet.write_table(table.replace_schema_metadata(described), file, compression=None)
    with pytest.raises(ValueError, match="Parquet file that is cut short or damaged"):
        read_table(saved(file.getvalue().replace(before, after)))
