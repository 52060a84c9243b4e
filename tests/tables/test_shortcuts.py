"""Looking at a whole column at once gives what looking at each cell would."""

import csv
import io
import random

import pandas as pd

from swarmfit.tables import ReadOptions, csv_text, read_file, reading
from swarmfit.tables.cells import runs_as_formula

SPELLINGS = [
    ["1", "007", "+3", "-0", "1e3", "1E-2", "12345678901234567890"],
    ["1.5", ".5", "5."],
    ["1,5", "2,25"],
    ["1.040", "2.500"],
    ["1,040", "1 040", "1'040"],
    ["", "NA", "-", ".", "?", "-200"],
    [" 3", "５", "5%", "$3", "3-", "1_0", "1e999", "e"],
]
PIECES = [*"=+-@\t\r\n1.eE a５", "inf", "ınf", "inity"]


def test_cells_are_written_back_the_same_with_and_without_the_shortcut(
    saved, workbook, monkeypatch
):
    draw, answers = random.Random(0), set()
    shortcut = reading._spells_plainly

    def watched(cells, values):
        answers.add(answer := shortcut(cells, values))
        return answer

    for trial in range(60):
        pool = [cell for kind in draw.sample(SPELLINGS, draw.randint(1, 2)) for cell in kind]
        is_workbook = trial % 6 == 0
        cells = draw.choices(pool + [2.5] * is_workbook, k=5)
        rows = [["x", "y"], *zip(cells, "52837", strict=True)]
        text = io.StringIO()
        csv.writer(text, delimiter=draw.choice(";\t")).writerows(rows)
        path = workbook(data=rows) if is_workbook else saved(text.getvalue())
        options = ReadOptions(header=1, rows="2-", missing="-200", decimal=draw.choice(".,"))
        monkeypatch.setattr(reading, "_spells_plainly", watched)
        quick = csv_text(read_file(path, options).cells)
        monkeypatch.setattr(reading, "_spells_plainly", lambda *_: False)
        assert quick == csv_text(read_file(path, options).cells), rows
    assert answers == {True, False}


def test_just_the_text_that_would_run_gets_an_apostrophe():
    draw, count = random.Random(0), 0
    for _ in range(1000):
        cells = ["".join(draw.choices(PIECES, k=draw.randint(1, 4))) for _ in range(2)]
        written = csv_text(pd.DataFrame({"a": cells}))
        expected = ["'" * runs_as_formula(cell) + cell for cell in cells]
        assert [row[0] for row in csv.reader(io.StringIO(written, ""))] == ["a", *expected]
        count += expected == cells
    assert 100 < count < 900
