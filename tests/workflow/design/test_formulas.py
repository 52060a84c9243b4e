"""Formulas, with names as people type them."""

import numpy as np
import pytest

from swarmfit.workflow.design.formulas import Parser

NAMES = [
    "Cement (kg/m³)",
    "Fly Ash",
    "water",
    "water/cement",
    "水泥",
    "28d strength",
    "T",
    "t",
    "min",
    "时间/h",
]
PARSE = Parser(NAMES, {"kiln type": ("", "very hot", "cool", "007")})
VALUES = {name: np.array([1.0, 2.0]) * (place + 2) for place, name in enumerate(NAMES)}
VALUES["kiln type"] = np.array([1.0, 2.0])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.5*cement + .1 * fly_ash", [1.3, 2.6]),
        ("CEMENT (kg/m³) - FlyAsh", [-1, -2]),
        ("water/cement", [5, 10]),
        ("`water` / 'cement'", [2, 2]),
        ("（水泥＋water）×2", [20, 40]),
        ("28d strength - 28", [-21, -14]),
        ("T - t", [-1, -2]),
        ("时间 + 时间/h", [22, 44]),
        ("min(min, 15, water^2) + abs(-1e0)", [11, 16]),
        ("-water**2", [-16, -64]),
        ("log(exp(water)) ÷ sqrt(4)", [2, 4]),
        ("3 * (kiln type == 'Very Hot') + (kiln_type = cool)", [3, 1]),
        ("kiln type != very hot", [0, 1]),
        ("kiln type == 007", [0, 0]),
        ("(3 < water ≤ 4) + 1", [2, 1]),
        ("9^9^9^9 * water", [np.inf, np.inf]),
    ],
)
def test_a_formula_gives_its_arithmetic(text, values):
    assert PARSE(text)(VALUES) == pytest.approx(values)


def test_a_formula_knows_its_columns():
    assert PARSE("fly ash / (water + Fly_Ash)").names == ["Fly Ash", "water"]
    assert [PARSE(text).column for text in ("(cement)", "2*cement")] == [NAMES[0], None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cemnt + 1", r"no column 'cemnt'. Did you mean 'Cement \(kg/m³\)'"),
        ("waters", "no column 'waters'"),
        ("0.9 cement", r"To multiply, write \*"),
        ("0.9cement", r"To multiply, write \*"),
        ("water(2)", r"To multiply, write \*"),
        ("0,9*cement", "decimals as 0.5"),
        ("(water + 1", "brackets do not match"),
        ("water +", "missing"),
        ("", "no formula"),
        ("5% * water", "'%' has no meaning"),
        ("sin(water)", "no function 'sin'"),
        ("sqrt(water, 2)", "sqrt takes one value"),
        ("max(water)", "max takes several values"),
        ("max(*water, 2)", "missing"),
        ("water > 1 and water < 2", "each constraint by itself"),
        ("2 * kiln type", "holds categories"),
        ("kiln type == warm", "no category 'warm'"),
        ("1e999 * water", "too large"),
        ("-" * 300 + "water", "nested operations"),
        ("water+" * 1000, "5,000 characters"),
        (3, "is text"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        PARSE(text)


def test_a_short_name_that_fits_two_columns_is_refused():
    with pytest.raises(ValueError, match=r"could be any of 'sand \(fine\)', 'sand \(coarse\)'"):
        Parser(["sand (fine)", "sand (coarse)"], {})("2 * sand")


@pytest.mark.parametrize(
    "text", ["open({path!r}, 'w')", "__import__('os').mkdir({path!r})", "water.tofile({path!r})"]
)
def test_code_is_never_run(text, tmp_path):
    with pytest.raises(ValueError, match=r"no function|no meaning"):
        PARSE(text.format(path=str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())
