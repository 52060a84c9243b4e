"""The equations that all rows obey."""

import numpy as np
import pandas as pd
import pytest

from swarmfit.workflow import Encoding
from swarmfit.workflow.relations import find_relations


def found(table):
    encoding = Encoding.learn(table)
    return [
        each.in_words(encoding.names) for each in find_relations(encoding.codes(table), encoding)
    ]


def amounts(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(100, 400, (rows, 4)), columns=[*"abcd"])


@pytest.mark.parametrize("decimals", [0, 1, 12])
@pytest.mark.parametrize("rows", [15, 1000])
def test_parts_add_up_whatever_their_rounding(decimals, rows):
    shares = 100 * np.random.default_rng(0).dirichlet([1] * 4, rows)
    table = pd.DataFrame(shares.round(decimals), columns=[*"abcd"]).assign(heat=amounts(rows).a)
    assert found(table) == ["a + b + c + d = 100"]


@pytest.mark.parametrize(
    ("derived", "words"),
    [
        (lambda t: t.a + t.b, "e = a + b"),
        (lambda t: (1.8 * t.c + 32).round(1), "e = 1.8 × c + 32"),
        (lambda t: (t.a / t.b).round(2), "a = b × e"),
        (lambda t: (t.a / (t.b + t.c)).round(3), "a = (b + c) × e"),
        (lambda t: (100 * t.a / t.d).round(1), "a = 0.01 × d × e"),
        (lambda t: t.a * t.b, "e = a × b|e = b × a"),
        (lambda t: t.a**2, "e = a × a"),
    ],
)
def test_a_derived_column_is_found(derived, words):
    [relation] = found(amounts(60).round().assign(e=derived))
    assert relation in words.split("|")


def test_two_ratios_may_share_their_columns():
    table = amounts(80).round().assign(e=lambda t: t.a / t.b, f=lambda t: t.a / (t.b + t.c))
    assert len(found(table.round(4))) == 2


def test_gaps_and_categories_hide_nothing():
    table = amounts(60).assign(e=lambda t: t.a + t.b, kind=["x", "y", None] * 20)
    table.loc[:5, "a"] = np.nan
    assert found(table) == ["e = a + b"]


@pytest.mark.parametrize("rows", [3, 8, 12, 40, 500])
def test_a_near_relation_or_a_chance_is_no_equation(rows):
    for seed in range(20):
        rng, table = np.random.default_rng(seed), amounts(rows, seed).round(2)
        table = table.assign(e=table.a + rng.normal(0, 3, rows), f=rng.integers(3, size=rows))
        assert found(table.round(2)) == []


def test_one_row_that_breaks_a_relation_is_enough():
    table = amounts(1000).assign(e=lambda t: t.a + t.b)
    table.loc[7, "e"] += 30
    assert found(table) == []


def test_the_points_of_a_spectrum_have_no_equation():
    rng, places = np.random.default_rng(0), np.linspace(0, 1, 60)
    bands = np.exp(-(((places - np.linspace(0, 1, 12)[:, np.newaxis]) / 0.1) ** 2))
    assert (
        found(pd.DataFrame(rng.uniform(size=(200, 12)) @ bands).round(5).rename(columns=str)) == []
    )


def test_extreme_units_do_not_overflow():
    assert found((amounts(50) * [1e-200, 1e90, 1, 1]).assign(e=lambda t: t.c + t.d)) == [
        "e = c + d"
    ]
