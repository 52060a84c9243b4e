import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from swarmfit.tables import read_file, read_table

ARFF = """% Defects
@RELATION 'a trial'
@attribute 'lines of code' numeric
@attribute note string
@attribute day date "yyyy-MM-dd"
@attribute 类别{0, 1}

@data
1.5,'it\\'s, fine',2024-01-31,1
% a comment
?, "b" , ?, 0 % another
{1 c, 2 2024-02-01}
"""
TABLE = pd.DataFrame(
    {
        "lines of code": [1.5, None, 0],
        "note": ["it's, fine", "b", "c"],
        "day": pd.to_datetime(["2024-01-31", None, "2024-02-01"]).as_unit("us"),
        "类别": ["1", "0", "0"],
    }
)


def test_arff_dense_and_sparse(saved):
    reading = read_file(saved(ARFF, "a.arff"))
    assert_frame_equal(reading.table, TABLE.set_axis(pd.Index([9, 11, 12], name="row")))
    assert reading.categories == ["类别"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF.split("@data")[0], "no @data line"),
        (ARFF + "2.5,d", "Row 13 has 2 values for 4 attributes"),
        (ARFF + "2.5,d,?,7", "Row 13, column '类别' holds '7'"),
        (ARFF + "{9 1}", "Row 13 is not pairs"),
        (ARFF + "many,d,?,1", "Row 13, column 'lines of code' holds 'many'"),
        (ARFF.replace("string", "relational"), "Row 4"),
    ],
)
def test_faulty_arff(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(saved(text, "a.arff"))


def test_parquet(tmp_path, saved):
    path = tmp_path / "table.parquet"
    TABLE.astype({"类别": "category"}).set_index("lines of code").to_parquet(path)
    assert_frame_equal(read_table(path), TABLE)
    assert read_file(path).categories == ["类别"]
    with pytest.raises(ValueError, match="cut short"):
        read_table(saved(path.read_bytes()[:200], "half.parquet"))


@pytest.mark.parametrize(
    ("declared", "cell", "expected"),
    [
        ("yy-MM-dd", "24-03-01", "2024-03-01"),
        ("'dd/MM/yyyy HH:mm'", "'01/02/2024 18:30'", "2024-02-01 18:30"),
        ("\"yyyyMMdd'T'HH\"", "20240301T06", "2024-03-01 06:00"),
        ("'d MMM yy'", "'1 Mar 24'", "2024-03-01"),
    ],
)
def test_arff_keeps_to_what_it_declares(saved, declared, cell, expected):
    head = f"@relation r\n@attribute day date {declared}\n@attribute k {{NA,eu,null}}\n@data\n"
    reading = read_file(saved(f"{head}{cell},NA\n?,null, {{2.5}}\n{cell},?,{{1}}\n", "a.arff"))
    assert reading.table["day"].tolist() == [pd.Timestamp(expected), pd.NaT, pd.Timestamp(expected)]
    assert reading.table["k"].fillna("").tolist() == ["NA", "null", ""]
    assert reading.notes == ["All rows count alike, although the file gives weights to row 6."]
    with pytest.raises(ValueError, match="'day' does not keep to the format"):
        read_table(saved(f"{head}soon,NA\n", "a.arff"))
