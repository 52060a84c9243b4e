import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from swarmfit.tables import read_table, write_table

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=30)
NUMBERS = st.floats(-1e300, 1e300, allow_subnormal=False)
WORDS = st.text('ab é强,;"\n', max_size=5).map("w{}z".format)
MOMENTS = st.integers(0, 10**8).map(
    lambda minutes: datetime.datetime(1950, 1, 1) + datetime.timedelta(minutes=minutes)
)


@st.composite
def tables(draw):
    """Two full columns of numbers, and then any others, with gaps."""
    count = draw(st.integers(2, 4))
    others = st.sampled_from([(NUMBERS, float), (WORDS, None), (MOMENTS, "datetime64[us]")])
    columns = {}
    for at, (cell, dtype) in enumerate([(NUMBERS, float)] * 2 + draw(st.lists(others, max_size=3))):
        later = cell if at < 2 else cell | st.none()
        columns[f"c{at}"] = pd.Series(
            [*(draw(later) for _ in range(count - 1)), draw(cell)], None, dtype
        )
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.mark.parametrize(("name", "error"), [("t.csv", 0), ("t.tsv", 0), ("t.xlsx", 1e-15)])
@SEEDED
@given(table=tables())
def test_a_written_table_reads_back(folder, name, error, table):
    write_table(table, folder / name)
    read = read_table(folder / name, missing="none")
    # Before pandas 3, a gap in text may be None or NaN.
    read, table = (each.where(each.notna()) for each in (read, table))
    assert_frame_equal(read, table, check_exact=not error, **({"rtol": error} if error else {}))


@SEEDED
@given(
    table=tables(),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    dates=st.sampled_from([None, "%d.%m.%Y %H:%M", "%Y/%m/%d %I:%M %p", "%d %b %Y %H:%M"]),
    title=st.sampled_from(["", "Trial 3\n", "# Exported today\n\n"]),
    footnote=st.sampled_from(["", "\nSource: the laboratory\n"]),
)
def test_every_way_of_saving_reads_the_same(
    folder, table, marks, encoding, ending, dates, title, footnote
):
    separator, decimal = marks
    text = table.to_csv(
        index=False, sep=separator, decimal=decimal, lineterminator=ending, date_format=dates
    )
    (folder / "t.txt").write_bytes((title + text + footnote).encode(encoding))
    read = read_table(folder / "t.txt", missing="none", dayfirst=True, decimal=decimal)
    assert_frame_equal(read, table, check_exact=True)


@SEEDED
@given(odd=st.sampled_from(["id-7 ", " id-7", "na", "Null", "e\u0301"]), row=st.integers(0, 249))
def test_a_long_column_of_names_is_cleaned_like_a_short_one(folder, odd, row):
    names = [f"id-{number}" for number in range(250)]
    names[row] = odd
    read = []
    for part in (names, [odd, "a", "b"]):
        (folder / "t.csv").write_text("id,y\n" + "".join(f'"{name}",1\n' for name in part), "utf-8")
        read.append(read_table(folder / "t.csv", encoding="utf-8")["id"].fillna("").tolist())
    assert read[0] == [*names[:row], read[1][0], *names[row + 1 :]]
