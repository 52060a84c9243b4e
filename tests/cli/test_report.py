from pathlib import Path

import pandas as pd


def test_a_name_that_no_font_has_is_told_and_kept_in_the_page(fit):
    name = "load \U0010fffd"
    pd.read_csv("mixes.csv").rename(columns={"y": name}).to_csv("loads.csv", index=False)
    result = fit("loads.csv --out fitted")
    page = Path("fitted/report.html").read_text(encoding="utf-8")
    assert result.status == 0
    assert "No installed font can draw" in result.err
    assert "No installed font can draw" in page
    assert f"for {name}</h1>" in page
