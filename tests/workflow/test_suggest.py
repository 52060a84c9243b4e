import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import swarmfit as sf
from swarmfit.errors import InputError
from swarmfit.workflow.columns.encoding import Encoding
from swarmfit.workflow.design.gaussian import GaussianProcess, drawn

ESTIMATES = ["predicted_y", "lower", "upper"]


def hill(table):
    return -((table.a - 0.7) ** 2) - (table.b - 0.3) ** 2


def runs(rows=12, seed=0, truth=hill, noise=0.005):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(size=(rows, 2)).round(3), columns=["a", "b"])
    return table.assign(y=truth(table) + rng.normal(0, noise, rows))


def blends(rows):
    parts = (100 * np.random.default_rng(0).dirichlet([2] * 4, rows)).round(1)
    parts[:, -1] = (100 - parts[:, :-1].sum(axis=1)).round(1)
    table = pd.DataFrame(parts, columns=list("abcd"))
    return table.assign(y=table.a * table.b / 7)


def test_rounds_climb_to_the_top_with_different_experiments_and_the_best_first():
    table = runs(6)
    for _ in range(3):
        batch = sf.suggest(table, 4, maximize="y", bounds={"a": (0, 1), "b": (0, 1)})
        assert list(batch) == ["a", "b", *ESTIMATES]
        assert batch.predicted_y.is_monotonic_decreasing
        assert pdist(batch[["a", "b"]]).min() > 0.03
        table = pd.concat([table, batch.assign(y=hill(batch))], ignore_index=True)
    assert hill(table).max() > -0.001 > hill(table[:6]).max()


def test_a_seed_repeats_a_batch():
    first, second = (sf.suggest(runs(), 2, maximize="y", seed=3) for _ in range(2))
    pd.testing.assert_frame_equal(first, second)


def test_intervals_hold_with_few_rows():
    covered = []
    for seed in range(12):
        truth = lambda t: np.sin(5 * t.a) * t.b + t.a  # noqa: E731
        batch = sf.suggest(runs(7, seed, truth, 0.05), maximize="y")
        covered += list(truth(batch).between(batch.lower, batch.upper))
    assert np.mean(covered) >= 0.85


def test_hit_and_minimize():
    table = runs(20, truth=lambda t: t.a + t.b)
    assert np.allclose(sf.suggest(table, 3, hit={"y": 1.2}).eval("a + b"), 1.2, atol=0.05)
    assert sf.suggest(table, 1, minimize="y").eval("a + b")[0] < table.y.min()


def test_a_constraint_on_a_target_is_predicted_to_hold_or_is_said_not_to():
    table = runs(20, truth=lambda t: t.a + t.b)
    batch = sf.suggest(table, 3, minimize="2*a + b", constraints="y >= 1.3")
    assert (batch.predicted_y >= 1.3).all()
    assert batch.b[0] > 0.85
    assert not any("y >= 1.3" in note for note in batch.attrs["notes"])
    batch = sf.suggest(table, 2, minimize="2*a + b", constraints="y >= 9")
    assert "predicted to meet 'y >= 9'" in batch.attrs["notes"][-1]


def test_two_objectives_spread_along_their_front():
    table = runs(20, truth=lambda t: t.a - (t.b - 0.5) ** 2).eval("z = -a**2 - (b - 0.5)**2")
    batch = sf.suggest(table, 6, maximize=["y", "z"], target=["y", "z"])
    assert {"predicted_z", "lower_y", "upper_z"} <= set(batch)
    assert np.ptp(batch.a) > 0.4
    assert abs(batch.b - 0.5).median() < 0.1


def test_without_an_objective_the_gap_in_the_rows_is_filled():
    table = runs(60, truth=lambda t: np.sin(9 * t.a) + np.cos(7 * t.b)).query(
        "a < 0.25 or a > 0.75"
    )
    assert sf.suggest(table, 3).a.between(0.3, 0.7).all()


def test_a_class_probability_is_an_objective():
    table = runs(30)
    table["y"] = np.where(table.a + table.b > 1.2, "good", "bad")
    batch = sf.suggest(table, 3, maximize="probability_good")
    assert np.allclose(batch.probability_good + batch.probability_bad, 1)
    assert batch.predicted_y[0] == "good"
    assert (batch.a + batch.b > 1.2).all()


def test_ranges_are_the_rows_unless_bounds_reach_further():
    table = runs(truth=lambda t: t.a + t.b).assign(age=7)[["a", "b", "age", "y"]]
    assert sf.suggest(table, maximize="y").a.max() <= table.a.max()
    limits = {"bounds": {"a": (0, 3)}, "step": {"a": 0.25}, "fix": {"b": 0.5, "age": 28}}
    batch = sf.suggest(table, maximize="y", **limits)
    assert batch.a.max() > 1
    assert not (batch.a % 0.25).any()
    assert (batch.b == 0.5).all()
    assert (batch.age == 28).all()


def test_bounds_may_name_a_category_that_no_row_has_tried():
    table = runs().assign(metal=["Pd", "Pt"] * 6)[["metal", "a", "b", "y"]]
    table["y"] += table.metal == "Pt"
    batch = sf.suggest(table, bounds={"metal": ["pt", "Ni"]})
    assert "Ni" in set(batch.metal) <= {"Pt", "Ni"}
    assert "no row has tried it: 'Ni'." in " ".join(batch.attrs["notes"])


def test_inputs_that_move_together_stay_so_until_they_are_freed():
    table = runs(30)
    table["b"] = (table.a + 0.1 * table.b).round(3)
    table["y"] = table.a - table.b
    gap = lambda **more: sf.suggest(table, maximize="y", **more).eval("a - b").max()  # noqa: E731
    assert gap() < 0.08
    assert gap(extrapolate=True) > 0.3
    assert gap(bounds={"a": (0.1, 0.9), "b": (0.1, 0.9)}) > 0.3


def test_a_total_that_hardly_varies_stays_near_the_rows():
    table = blends(40)
    table["d"] += np.random.default_rng(1).uniform(-4, 4, 40).round(1)
    totals = sf.suggest(table, maximize="y").eval("a + b + c + d")
    assert totals.between(90, 110).all()
    assert sf.suggest(table, maximize="y", extrapolate=True).eval("a + b + c + d").max() > 120


@pytest.mark.parametrize("rows", [4, 20])
def test_parts_add_up(rows):
    batch = sf.suggest(blends(rows), maximize="y")
    assert np.allclose(batch[list("abcd")].sum(axis=1), 100)


def test_a_rounded_ratio_is_kept_round_after_round():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"w": rng.integers(140, 220, 15), "c": rng.integers(250, 500, 15)})
    table = table.assign(r=(table.w / table.c).round(3), y=lambda t: t.w / 99 - 5 * t.r)
    for _ in range(2):
        batch = sf.suggest(table, 3, maximize="y")
        assert np.allclose(batch.w / batch.c, batch.r, atol=1e-3)
        assert batch.w.dtype.kind == "i"
        table = pd.concat([table, batch.assign(y=batch.w / 99 - 5 * batch.r)], ignore_index=True)


def test_measured_and_pending_rows_are_not_suggested_again():
    table = pd.DataFrame(
        {"k": [2, 3, 4, 2, 3], "metal": list("PPPNN"), "y": [1.5, 2.5, 9.5, 0.5, None]}
    )
    batch = sf.suggest(table, 3, maximize="y")
    assert batch[["k", "metal"]].to_numpy().tolist() == [[4, "N"]]
    assert "Only 1 new experiment" in " ".join(batch.attrs["notes"])
    with pytest.raises(InputError, match="in the table already"):
        sf.suggest(pd.concat([table, batch], ignore_index=True), maximize="y")


def test_a_pending_row_keeps_the_next_away():
    first = sf.suggest(runs(), 1, maximize="y")[["a", "b"]]
    second = sf.suggest(pd.concat([runs(), first], ignore_index=True), 1, maximize="y")
    assert np.linalg.norm(second[["a", "b"]] - first) > 0.03


def test_the_objective_names_the_target_and_a_doubt_is_refused():
    assert list(sf.suggest(runs()[["y", "a", "b"]], 1, maximize="y")) == ["a", "b", *ESTIMATES]
    with pytest.raises(InputError, match="whether 'a' is an input or a result"):
        sf.suggest(runs(), maximize="y", minimize="a")
    with pytest.raises(InputError, match="whether 'slump' is an input or a result"):
        sf.suggest(runs().eval("slump = a * 3 - b"), maximize="y")


def test_dates_and_remarks_are_left_empty(tmp_path):
    table = runs().assign(day=pd.date_range("2024", periods=12), remark=list("abcdefghijkl"))
    assert list(sf.suggest(table, 1, maximize="y", out=tmp_path / "next.csv"))[:2] == ["a", "b"]
    assert (tmp_path / "next.csv").read_text().endswith(",,,\n")


def test_a_score_is_an_amount_if_it_is_maximized():
    table = runs(15).assign(y=np.arange(15) % 3)
    assert list(sf.suggest(table, 1, maximize="y"))[2:] == ESTIMATES


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (runs(2), {"maximize": "y"}, "2 measured rows"),
        (runs(), {"n": 101}, "100"),
        (runs(), {"maximize": "yy"}, "no column 'yy'"),
        (runs(), {"maximize": "a + b"}, "names a target"),
        (runs(), {"maximize": "y/(a - a)"}, "has no value"),
        (runs(), {"constraints": "a + b >= 5"}, "meets 'a \\+ b >= 5'"),
        (runs().assign(y=np.nan), {}, "'y' has no values yet"),
        (pd.DataFrame(np.eye(60) + 0.5).add_prefix("x"), {"target": "x0"}, "50 inputs at most"),
        (runs(20_001), {}, "20,000 rows at most"),
        (None, {}, "each input's range"),
        (None, {"bounds": {"a": (0, None)}}, "need a low and then a high end"),
        (None, {"bounds": {"a": (0, 1)}, "n": 1001}, "1,?000"),
        (None, {"bounds": {"a": (0, 1), "b": (0, 1)}, "constraints": "a + b == 5"}, "meets"),
    ],
)
def test_mistakes_are_named(table, settings, message):
    with pytest.raises(InputError, match=message):
        sf.suggest(table, **settings)


def test_a_start_is_a_latin_hypercube_with_even_levels():
    bounds = {"a": (0, 1.1), "k": sf.Integer(1, 4), "metal": ["Pd", "Pt"], "age": [7, 14, 28]}
    start = sf.suggest(bounds=bounds | {"t": (5, 60)}, step={"t": 5}, n=12)
    assert np.allclose(sorted(start.a), np.arange(12) / 10)
    assert sorted(start.t) == list(range(5, 61, 5))
    assert start.k.value_counts().to_dict() == dict.fromkeys([1, 2, 3, 4], 3)
    assert start.age.value_counts().to_dict() == dict.fromkeys([7, 14, 28], 4)
    assert (start.metal == "Pd").sum() == 6


def test_a_start_keeps_its_constraints_and_is_better_spread_than_chance():
    limits = {"step": dict.fromkeys("abc", 1), "constraints": ["a + b + c == 100", "a <= 2*b"]}
    start = sf.suggest(bounds=dict.fromkeys("abc", (0, 100)), n=12, **limits)
    assert (start.sum(axis=1) == 100).all()
    assert (start.a <= 2 * start.b).all()
    assert len(start) == 12
    assert pdist(start).min() > 12


def test_expecting_a_value_is_learning_it():
    table = runs()
    encoding, codes = Encoding.learn(table[["a", "b"]]), table[["a", "b"]].to_numpy()
    process = GaussianProcess.learn(encoding, codes, table.y.to_numpy())
    new, probes = np.random.default_rng(1).uniform(size=(2, 3, 2))
    shared = process.covariances(probes, new)
    own = process.covariances(new, new) + process.noise * np.eye(3)
    mean, deviation = process.predict(probes)
    variances = deviation**2 - (shared @ np.linalg.solve(own, shared.T)).diagonal()
    after = process.expecting(new, is_exact=False).predict(probes)
    assert np.allclose(after[0], mean)
    assert np.allclose(after[1] ** 2, variances, rtol=0.05, atol=0)


def test_drawn_settings_follow_their_density():
    rng, ends = np.random.default_rng(0), np.array([[-50.0], [50.0]])
    cost = lambda x: (x @ x / 8, x / 4)  # noqa: E731
    points = [drawn(cost, np.zeros(1), ends, np.ones(1), rng) for _ in range(40)]
    assert np.std(points) == pytest.approx(2, rel=0.15)


def test_a_dose_that_spans_decades_is_explored_on_a_log_scale():
    def measured(rows):
        return rows[["dose"]].assign(y=100 * np.exp(-((np.log10(rows.dose) + 2.3) ** 2) / 0.5))

    table = measured(sf.suggest(bounds={"dose": (0.001, 10)}, n=5))
    assert sorted(table.dose) == pytest.approx([0.001, 0.01, 0.1, 1, 10])
    for _ in range(2):
        table = pd.concat([table, measured(sf.suggest(table, n=2, maximize="y"))])
    assert table.y.max() > 95


def test_suggestions_that_are_appended_whole_leak_nothing_into_a_fit():
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(30, 2)), columns=["a", "b"])
    table["y"] = np.sin(3 * table.a) + table.b
    more = sf.suggest(table, maximize="y").assign(y=lambda t: np.sin(3 * t.a) + t.b)
    more.loc[0, "y"] = np.nan
    fit = sf.fit_table(pd.concat([table, more], ignore_index=True), model="elm")
    assert (fit.model.encoding_.names, fit.model.target_names_) == (["a", "b"], ["y"])
    assert len(sf.design(fit, maximize="y"))


def test_a_category_that_a_csv_file_escaped_is_still_that_category():
    table = pd.DataFrame({"x": np.linspace(0, 1, 40), "pole": ["+ve", "-ve"] * 15 + ["'+ve"] * 10})
    model = sf.fit_table(table.assign(y=table.x + (table.pole != "-ve")), model="elm").model
    assert model.encoding_.columns[1].categories == ("+ve", "-ve")
    first, second = model.predict(pd.DataFrame({"x": 0.5, "pole": ["-ve", "'-ve"]}))
    assert first == pytest.approx(second)
