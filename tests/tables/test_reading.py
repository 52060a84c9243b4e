import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from swarmfit.tables import read_file, read_table

CLEAN = "mass,fly ash,y\n1040,2.5,7.25\n980,0.125,-3\n1200.5,4,0.001\n"
TABLE = pd.DataFrame(
    {"mass": [1040, 980, 1200.5], "fly ash": [2.5, 0.125, 4], "y": [7.25, -3, 0.001]}
)
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_OTHERWISE = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n  \n"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace("fly ash", '"fly ash"').replace(",", " \t  "),
    "full-width": CLEAN.replace(",", "，").replace("980", "９８０"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("mass,", '"mass" , '),
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": EUROPEAN.replace("fly ash", '"fly ash"').replace(";", " "),
    "thousands commas": CLEAN.replace("1040", '"1,040"'),
    "thousands points": EUROPEAN.replace("1040", "1.040").replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1040", "1\u00a0040"),
    "empty columns": "".join(f",{line.replace(',', ',,')},\n" for line in CLEAN.splitlines()),
    "title": "Mixes of 2024,,\n,,\n" + CLEAN,
    "title with commas": "Mixes, March, 2024, site B\n" + EUROPEAN,
    "export details": "# Exported: 2021-01-16\nSamples,3\n\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "group names": "in,in,out\n" + CLEAN,
    "units": f"{HEADER}\nkg,%,MPa\n{BODY}",
    "footnote": CLEAN + ",,\nSource: the laboratory,,\n",
    "declared separator": "sep=;\n" + EUROPEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_every_way_of_saving_gives_the_same_table(saved, form):
    assert_frame_equal(read_table(saved(SAVED_OTHERWISE[form])), TABLE, check_exact=True)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", "水泥用量"),
        ("utf-8-sig", "水泥用量"),
        ("utf-16", "水泥用量"),
        ("utf-16-le", "mass"),
        ("gb18030", "水泥用量"),
        ("cp1252", "Température °C"),
    ],
)
def test_encodings(saved, encoding, name):
    table = read_table(saved(CLEAN.replace("mass", name).encode(encoding)))
    assert_frame_equal(table, TABLE.rename(columns={"mass": name}))


@pytest.mark.parametrize("text", [BODY, "Mixes of 2024\n" + BODY, EUROPEAN.split("\n", 1)[1]])
def test_a_table_without_a_header_keeps_its_first_row(saved, text):
    expected = TABLE.set_axis(["column_1", "column_2", "column_3"], axis="columns")
    assert_frame_equal(read_table(saved(text)), expected)


@pytest.mark.parametrize("header", ["0,1,2,3", "400,410,420,protein"])
def test_numbers_as_names(saved, header):
    table = read_table(saved(f"{header}\n5,3,8,1\n2,9,4,7\n"))
    assert (list(table), len(table)) == (header.split(","), 2)


def test_numpy_savetxt(tmp_path):
    np.savetxt(tmp_path / "table.txt", TABLE, header="a b c")
    assert_frame_equal(read_table(tmp_path / "table.txt"), TABLE.set_axis(list("abc"), axis=1))


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_floats_are_exact(saved, style):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 2)) * 10.0 ** rng.integers(-300, 300, (300, 2)))
    table = table.set_axis(["a", "b"], axis="columns").mask(rng.random((300, 2)) < [0.1, 0])
    read = read_table(saved(table.to_csv(index=False, **style)))
    assert_frame_equal(read, table, check_exact=True)


def test_words_and_gaps_stay_where_the_file_has_them(saved):
    reading = read_file(saved("Title\n\nid,x,y\n007,about 5,n/a\n\n008,2024_01,2\n009,6\n"))
    assert reading.table["x"].to_dict() == {4: "about 5", 6: "2024_01", 7: 6}
    assert reading.table["y"].isna().tolist() == [True, False, True]
    assert reading.cells["id"].tolist() == ["007", "008", "009"]
    assert ["row 1" in reading.notes[0], "row 7" in reading.notes[1]] == [True, True]


@pytest.mark.parametrize("first", ["about 5,1,2", "#DIV/0!,1,2", ",,2", "5,,"])
@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_a_faulty_first_row_is_still_data(saved, header, first):
    assert len(read_table(saved(f"{header}{first}\n{BODY}"))) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of data"),
        ('a,b\n"1,040",1\n980,2\n', "Row 2, column 'a' holds '1,040'.*1040 or 1.040"),
        ("a;b\n980;1\n1.040;2\n", "Row 3, column 'a' holds '1.040'"),
        ("a,b\n1,5,2\n3,4\n5,6\n", "Row 2 has 3 cells.*header in row 1 has 2"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "Row 2 has 4 cells.*header in row 1 has 2"),
        ("a\n1,5\n2,5\n", "one number or two"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "Row 3 has 2 cells"),
        ("a fly ash y\n1 2 3\n4 5 6\n", "Row 2 has 3 cells"),
        ('a,b\n1,2\n"3,4\n5,6\n', "Row 3.*quotation mark"),
        ("a,a,b\n1,2,3\n", "Several columns are called 'a'"),
        (bytes(range(256)) * 4, "not text"),
        (b"PK\x03\x04abc", "workbook"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_reason(saved, text, message):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        read_table(saved(text))


@pytest.mark.parametrize("name", ["a.XLSX", "a.mat", "a.arff"])
def test_other_formats_are_refused(saved, name):
    with pytest.raises(ValueError, match="Save the table as CSV"):
        read_table(saved(CLEAN, name))


def test_clean_files_read_as_in_pandas(data_folder):
    paths = sorted([*data_folder.glob("clean/*.csv"), *data_folder.glob("series/*.csv")])
    assert paths
    for path in paths:
        expected = pd.read_csv(path)
        assert_frame_equal(read_table(path), expected, rtol=1e-14, atol=0, obj=path.name)


@pytest.mark.parametrize(
    ("name", "shape", "column", "total"),
    [
        ("air_quality_semicolon.csv", (9357, 15), "C6H6(GT)", 17457.2),
        ("concrete_whitespace.txt", (824, 9), "column_9", 30123.48),
        ("daily_sales_gbk.csv", (201, 2), "销量", 551042.94),
    ],
)
def test_files_as_their_owners_saved_them(data_folder, name, shape, column, total):
    table = read_table(data_folder / "wild" / name)
    assert table.shape == shape
    assert table[column].sum() == pytest.approx(total)
