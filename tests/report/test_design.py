"""The report of a search for designs."""

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.jobs.design import problem_of
from swarmfit.jobs.sources import source_of
from swarmfit.workflow.design.surroundings import measured, sweeps

PARTS = ["水泥", "sand", "stone"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    parts = (100 * rng.dirichlet([4, 3, 3], 120)).round(1)
    parts[:, 2] = (100 - parts[:, 0] - parts[:, 1]).round(1)
    table = pd.DataFrame(parts, columns=PARTS)
    table["age"], table["kiln"] = rng.choice([7, 28], 120), rng.choice(["<b>", "=A1"], 120)
    table["y"] = table["水泥"] + table.age / 2 + rng.normal(0, 1, 120)
    table["slump"] = 2 * table.sand + rng.normal(0, 1, 120)
    return table.assign(ok=np.where(table.stone + rng.normal(0, 3, 120) > 30, "pass", "fail"))


@pytest.fixture(scope="module")
def fits(table):
    def fit(target, rows):
        return sf.fit_table(table.loc[rows, [*PARTS, "age", "kiln", target]], target, hidden=3)

    return {"y": fit("y", table.index), "slump": fit("slump", table.index[20:])} | {
        "ok": fit("ok", table.index)
    }


def test_an_input_moves_with_the_parts_still_adding_up(fits):
    problem = problem_of([source_of(fits["y"])], maximize="y", fix={"age": 28})
    design = np.array([40, 30, 30, 28, 0.0])
    found = {each.variable.name: each for each in sweeps(problem, design, 90)}
    assert found["sand"].followers == ["水泥", "stone"]
    assert found["age"].followers == []
    # The two other parts share what sand takes, and the target is one of them.
    sand, near = found["sand"].codes, abs(found["sand"].codes - 30) < 15
    assert found["sand"].predicted["y"].value[near] == pytest.approx(69 - sand[near] / 2, abs=1.5)
    assert found["age"].codes[[0, -1]].tolist() == [7, 28]


def test_what_is_unlike_the_rows_is_not_trusted():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 10, 100)
    table = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.4, 100)})
    model = sf.TableModel(sf.ELMRegressor(5, random_state=0)).fit(table, table.a + table.b)
    first, _ = sweeps(problem_of([source_of(model)], maximize="y"), np.array([5.0, 5]), 90)
    gaps = abs(first.codes - 5)
    assert first.is_trusted[gaps < 0.3].all()
    assert not first.is_trusted[gaps > 2.5].any()


def test_rows_have_the_measured_values_of_both_fits(fits, table):
    sources = [source_of(fits["y"]), source_of(fits["slump"])]
    problem = problem_of(sources, maximize="y", constraints="slump < 60", fix={"age": 28})
    found = measured(problem, problem.witnesses[0])
    assert found.values["slump"][20:] == pytest.approx(table.slump[20:].to_numpy())
    assert found.values["slump"][:20] == pytest.approx(fits["slump"].model.predict(table[:20]))
    assert found.borrowed == ["slump"]
    assert (found.is_within == (table.age == 28) & (found.values["slump"] < 60)).all()


@pytest.mark.parametrize(
    ("names", "goals"),
    [
        (["y"], {"hit": {"y": 50}, "bounds": "kiln=<b>"}),
        (["y", "ok"], {"maximize": ["y", "probability_pass"]}),
        (["y", "slump"], {"maximize": ["y", "slump"], "minimize": "水泥 * 2"}),
    ],
)
def test_the_page_and_its_figures_have_the_table_s_numbers(fits, table, tmp_path, names, goals):
    designs = sf.design([fits[name] for name in names], **goals, n=4, out=tmp_path)
    best, page = designs.iloc[0], (tmp_path / "report.html").read_text("utf-8")
    lower, upper = best.filter(like="lower").iloc[0], best.filter(like="upper").iloc[0]
    assert f"90% interval: {lower:.4g} to {upper:.4g}" in page
    assert f"Row {best.filter(like='nearest').iloc[0].split(',')[0]}<" in page
    assert "水泥 + sand + stone = 100" in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page

    points = pd.read_csv(tmp_path / "figures/designs.csv", index_col=[0, 1]).y
    assert points["Recommended", 1] == pytest.approx(best.predicted_y)
    assert points["Rows"].to_numpy() == pytest.approx(table.y[points["Rows"].index].to_numpy())
    effects = pd.read_csv(tmp_path / "figures/effects_1.csv").query("input == 'sand'")
    [own] = effects[effects.value.astype(float) == best.sand].itertuples()
    assert [own.predicted, own.lower] == pytest.approx([best.predicted_y, lower])
    assert len(list(tmp_path.glob("figures/effects_*.png"))) == len(names)


def test_a_model_alone_with_every_input_fixed(fits, tmp_path):
    fix = dict(zip([*PARTS, "age", "kiln"], [40, 30, 30, 28, "=A1"], strict=True))
    sf.design(fits["y"].model, maximize="y", fix=fix, out=tmp_path)
    assert "came without its rows" in (tmp_path / "report.html").read_text("utf-8")
    assert ",'=A1," in (tmp_path / "designs.csv").read_text("utf-8")
    assert set(pd.read_csv(tmp_path / "figures/effects_1.csv").input) == {"age", "kiln"}
