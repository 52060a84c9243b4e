"""Designs on systems whose truth is known."""

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.workflow.design.evidence import Source
from swarmfit.workflow.design.problem import DesignProblem
from swarmfit.workflow.design.results import find_designs

PARTS = ["resin", "filler", "oil"]


def strength(t):
    return t.resin * t.filler / 50 - ((t.heat - 160) / 15) ** 2 + 4 * (t.mould == "steel") + 20


def rows(count=200, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame((100 * rng.dirichlet([3, 3, 2], count)).round(1), columns=PARTS)
    table = table.assign(oil=(100 - table.resin - table.filler).round(1))
    table = table.assign(heat=rng.integers(120, 200, count))
    table = table.assign(mould=rng.choice(["sand", "steel", "wax"], count))
    return table.assign(strength=strength(table) + rng.normal(0, 0.5, count))


def source(table, target, kind=sf.KELMRegressor):
    model = sf.TableModel(kind(random_state=0)).fit(table.drop(columns=target), table[[target]])
    return Source(model, table)


@pytest.fixture(scope="module")
def mixes():
    return source(rows(), "strength")


def designs(*sources, n=None, weights=None, **settings):
    return find_designs(DesignProblem(sources, **settings), n, weights).table


def test_the_best_design_is_truly_better_than_any_row_and_could_be_made(mixes):
    found = designs(mixes, maximize="strength")
    truths = strength(found)
    assert truths[0] > strength(mixes.rows).max()
    assert found.lower[0] < truths[0] < found.upper[0] < found.lower[0] + 10
    assert found[PARTS].sum(axis=1).to_numpy() == pytest.approx(100, abs=1e-9)
    assert found.heat.dtype == np.int64
    assert found.predicted_strength.is_monotonic_decreasing
    assert found.predicted_strength.to_numpy() == pytest.approx(mixes.model.predict(found).ravel())
    assert len(found.drop_duplicates(["heat", "mould", *PARTS])) == 5
    assert not found.outside_training_range.any()


def test_the_nearest_rows_are_named_by_their_labels(mixes):
    table = mixes.rows.set_axis(mixes.rows.index + 1000)
    best = designs(Source(mixes.model, table), maximize="strength").iloc[0]
    numbers = table[[*PARTS, "heat"]]
    gaps = (((numbers - best[numbers.columns]) / np.ptp(numbers, axis=0)) ** 2).sum(axis=1)
    nearest = (gaps + (table.mould != best.mould)).astype(float).nsmallest(3).index
    assert best.nearest_rows == ", ".join(map(str, nearest))


def test_limits_steps_and_constraints_are_kept(mixes):
    found = designs(
        mixes,
        maximize="strength",
        fix={"Mould": "WAX"},
        bounds={"heat": (125, 150)},
        step={"heat": 10, "resin": 5},
        constraints=["0.2 <= filler/resin <= 0.5", "oil > 12"],
    )
    assert set(found.mould) == {"wax"}
    assert found.heat[0] == 145
    assert (set(found.resin % 5), set(found.heat % 10)) == ({0}, {5})
    assert (found.filler / found.resin).between(0.2, 0.5).all()
    assert (found.oil > 12).all()
    assert found[PARTS].sum(axis=1).to_numpy() == pytest.approx(100, abs=1e-9)


def test_a_stated_equation_holds_beside_the_rows_own(mixes):
    found = designs(mixes, maximize="strength", constraints="0.3*resin + 0.7*filler == 37.77")
    assert (0.3 * found.resin + 0.7 * found.filler).to_numpy() == pytest.approx(37.77, abs=1e-6)
    assert found[PARTS].sum(axis=1).to_numpy() == pytest.approx(100, abs=1e-6)


def test_whole_shares_still_add_up():
    table = rows().round().assign(oil=lambda t: 100 - t.resin - t.filler)
    found = designs(source(table, "strength"), maximize="strength", n=10)
    assert found[PARTS].dtypes.eq(np.int64).all()
    assert set(found[PARTS].sum(axis=1)) == {100}


@pytest.mark.parametrize("fix", [{}, {"ratio": 1.2}])
def test_a_ratio_follows_its_columns(fix):
    table = rows().drop(columns="oil").assign(ratio=lambda t: (t.resin / t.filler).round(3))
    found = designs(source(table, "strength"), maximize="strength", fix=fix)
    assert (found.resin / found.filler).to_numpy() == pytest.approx(found.ratio, abs=1e-5)


def test_a_constraint_on_a_prediction_truly_holds(mixes):
    found = designs(mixes, minimize="3*resin + filler", constraints="strength >= 45")
    assert 45 <= strength(found)[0] < 48
    assert found["3*resin + filler"].to_numpy() == pytest.approx(3 * found.resin + found.filler)
    rivals = mixes.rows.query("strength >= 45")
    assert found["3*resin + filler"][0] < (3 * rivals.resin + rivals.filler).min()


def test_a_value_is_hit(mixes):
    assert strength(designs(mixes, hit={"strength": 40}))[0] == pytest.approx(40, abs=1)


def test_a_front_has_no_dominated_row_and_weights_move_its_first(mixes):
    goals = {"maximize": "strength", "minimize": "resin"}
    front = designs(mixes, **goals)
    ordered = front.sort_values("resin")
    assert len(front) == 20
    assert ordered.predicted_strength.is_monotonic_increasing
    assert np.ptp(front.resin) > 30
    strong, cheap = (designs(mixes, weights=each, **goals).resin[0] for each in ([9, 1], [1, 9]))
    assert cheap < front.resin[0] < strong


def test_two_fits_share_their_inputs(mixes):
    other = rows(150, 1).query("mould != 'sand'")[["heat", "mould"]]
    other = other.assign(hours=np.random.default_rng(0).uniform(1, 5, len(other)))
    other = other.assign(energy=other.heat * other.hours / 100 + 2 * (other.mould == "steel"))
    found = designs(
        mixes,
        source(other, "energy"),
        maximize="strength",
        constraints=["energy <= 4", "hours >= 2"],
    )
    assert set(found.mould) == {"wax"}
    assert (found.heat * found.hours / 100 <= 4).all()
    assert {"lower_strength", "upper_energy", "nearest_rows_energy"} <= set(found)


def test_a_class_is_made_likely():
    table = rows().assign(strength=lambda t: np.where(t.strength > 50, "good", "bad"))
    fitted = Source(
        sf.TableModel(sf.ELMClassifier(random_state=0)).fit(table.iloc[:, :-1], table.strength),
        table,
    )
    found = designs(fitted, maximize="probability_good")
    assert strength(found)[0] > 50
    assert found.probability_good[0] > 0.8


def test_the_search_does_not_feed_on_a_model_s_error():
    """The model was shown a false peak, which the measured rows do not have."""
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(300, 2)), columns=["a", "b"])
    table = table.assign(y=table.a + np.random.default_rng(1).normal(0, 0.05, 300))
    false = 1.2 * np.exp(-((table.a - 0.3) ** 2 + (table.b - 0.5) ** 2) / 0.02)
    model = source(table.assign(y=table.y + false), "y").model
    assert designs(Source(model), maximize="y").a[0] < 0.4
    assert designs(Source(model, table), maximize="y").a[0] > 0.9


def test_bounds_beyond_the_rows_are_taken_only_on_request_and_marked(mixes):
    settings = {"maximize": "heat", "bounds": {"heat": (150, 250)}}
    result = find_designs(DesignProblem([mixes], **settings))
    assert result.table.heat.max() <= 199
    assert "the search stays there" in result.notes[0]
    far = designs(mixes, extrapolate=True, **settings)
    assert (far.heat[0], far.outside_training_range[0]) == (250, "heat")
    assert far[PARTS].sum(axis=1).to_numpy() == pytest.approx(100, abs=1e-9)


def test_with_every_input_fixed_there_is_one_design(mixes):
    fix = {"resin": 40, "filler": 40, "oil": 20, "heat": 150, "mould": "wax"}
    assert len(designs(mixes, maximize="strength", fix=fix)) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"maximize": None}, "Give an objective"),
        ({"minimize": "Strength"}, "an objective twice"),
        ({"maximize": "oil < 3"}, "give it as a constraint"),
        ({"maximize": "3"}, "names no column"),
        ({"maximize": "strength / (oil - oil)"}, "has no value"),
        ({"constraints": "oil"}, "compares nothing"),
        ({"constraints": "strength == 40"}, "only predicted"),
        ({"constraints": "strength >= 90"}, "meets 'strength >= 90'. The nearest misses it by"),
        ({"constraints": "heat > 500"}, "meets 'heat > 500'. The nearest misses it by 301"),
        (
            {"constraints": ["resin > 55", "heat > 130", "filler > 55"]},
            "together: 'resin > 55'; 'filler > 55'",
        ),
        ({"fix": {"resin": 60, "filler": 60}}, r"resin \+ filler \+ oil = 100', which all the"),
        ({"fix": {"strength": 3}}, "no input 'strength'"),
        ({"fix": {"mould": "clay"}}, "no category 'clay'"),
        ({"fix": {"heat": "hot"}}, "must be a number"),
        ({"fix": {"heat": 150}, "bounds": {"heat": (1, 2)}}, "both fixed and bounded"),
        ({"bounds": {"heat": (300, 400)}}, "from 120 to 199, outside its bounds"),
        ({"bounds": {"heat": (180, 130)}}, "Swap them"),
        ({"bounds": {"heat": 3}}, "a low and a high end"),
        ({"step": {"heat": 0}}, "above 0"),
        ({"step": {"heat": 500}}, "no step of 500"),
        ({"step": {"mould": 1}}, "no step"),
        ({"weights": [1, 2]}, "several objectives"),
    ],
)
def test_a_mistake_is_named(mixes, settings, cause):
    with pytest.raises(ValueError, match=cause):
        designs(mixes, **{"maximize": "strength"} | settings)


def test_a_target_of_two_fits_is_refused(mixes):
    with pytest.raises(ValueError, match="'strength' is in two fits"):
        designs(mixes, mixes, maximize="strength")


def test_a_stored_model_keeps_the_relations(mixes, tmp_path):
    sf.save(mixes.model, tmp_path / "model.swarmfit")
    found = designs(Source(sf.load(tmp_path / "model.swarmfit")), maximize="strength")
    assert found[PARTS].sum(axis=1).to_numpy() == pytest.approx(100, abs=1e-9)
    assert "nearest_rows" not in found


def test_the_best_row_of_a_few_batches_is_within_reach():
    rng = np.random.default_rng(0)
    batches = pd.DataFrame(rng.uniform(size=(10, 3)), columns=[*"abc"]).assign(
        batch=[*"ABCDEFGHIJ"]
    )
    table = pd.concat([batches] * 3, ignore_index=True).assign(
        heat=rng.uniform(200, 440, 30).round()
    )
    table = table.assign(y=table.heat / 6 + 20 * table.a)
    best = designs(source(table, "y"), maximize="y").iloc[0]
    assert best.heat / 6 + 20 * best.a >= table.y.max()


def test_the_nearest_rows_have_the_fixed_value_if_any_do():
    table = pd.concat(rows(40).assign(days=days) for days in (3, 7, 28, 365)).reset_index(drop=True)
    table["strength"] += np.log(table.days)
    nearest = designs(source(table, "strength"), maximize="strength", fix={"days": 28}).nearest_rows
    assert set(table.days[list(map(int, nearest[0].split(", ")))]) == {28}


def test_a_value_to_hit_is_not_traded_away_and_a_miss_is_named(mixes):
    assert strength(designs(mixes, hit={"strength": 50}, minimize="resin"))[0] > 48
    result = find_designs(DesignProblem([mixes], hit={"strength": 120}))
    assert any("brings 'strength' to 120" in note for note in result.notes)


def test_an_input_that_spans_decades_keeps_its_low_end():
    table = pd.DataFrame({"dose": np.geomspace(0.001, 10, 80).round(4)})
    table = table.assign(y=100 * np.exp(-((np.log10(table.dose) + 2.4) ** 2) / 0.3))
    assert 0.003 < designs(source(table, "y", sf.BPRegressor), maximize="y").dose[0] < 0.005


def test_an_additive_that_does_no_good_is_left_out_altogether():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(100 * rng.uniform(size=(300, 5)) ** 2, columns=[*"abcde"]).round(1)
    table[["c", "d", "e"]] *= rng.random((300, 3)) < 0.5
    table["y"] = table.a + table.b + rng.normal(0, 2, 300)
    front = designs(source(table, "y"), maximize="y", minimize="a + b + (c + d + e)/2")
    additives = front[["c", "d", "e"]].to_numpy()
    assert ((additives > 0) & (additives < 2)).mean() < 0.1
