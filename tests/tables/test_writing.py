import codecs

import pandas as pd
from pandas.testing import assert_frame_equal

from swarmfit.tables import csv_text, read_table, write_csv


def test_formulas_stay_text_and_numbers_stay_numbers():
    table = pd.DataFrame({"=1+1": ["@SUM(A1)", "-2.5", "-2+3"], "y": [-1.5, 2, 3]})
    assert csv_text(table) == "'=1+1,y\n'@SUM(A1),-1.5\n-2.5,2.0\n'-2+3,3.0\n"


def test_a_written_table_reads_back_exactly(tmp_path):
    table = pd.DataFrame({"强度": [0.1 + 0.2, 1e-300], 'a "b",\nc': ["x;y", "z"], "n": [1, 2]})
    write_csv(table, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert_frame_equal(read_table(tmp_path / "table.csv"), table, check_exact=True)
