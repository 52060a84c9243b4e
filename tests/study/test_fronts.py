"""Studies of problems with several objectives."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.report.study.tables import cautions, tables_of
from swarmfit.study import matching, members
from swarmfit.study.indicators import HYPERVOLUME, Yardstick, pooled_front

BOTH = {"nsga2": ("nsga2", {"pop_size": 20}), "gde3": ("gde3", {"pop_size": 30})}
SMALL = {"runs": 3, "max_evals": 300, "front_size": 12, "workers": 1}
BOX = [(-1, 3), (-2, 2)]


def bowls(x):
    return x[0] ** 2 + x[1] ** 2, (x[0] - 2) ** 2 + x[1] ** 2


def study_of(problems, optimizers=BOTH, **changes):
    return sf.run_study(optimizers, problems, **SMALL | changes)


def outcome(study):
    return study.results.drop(columns="seconds")


@pytest.fixture(scope="module")
def scalable():
    return study_of(["dtlz2"], objectives=4, max_evals=1200)


def test_the_indicators_follow_their_definitions(scalable):
    true = sf.get_problem("dtlz2", objectives=4).reference_front()  # It spans 0 to 1.
    subsets = (np.arange(1, 2**12)[:, np.newaxis] >> np.arange(12)) % 2
    for row in scalable.results.itertuples():
        front = scalable.fronts(row.optimizer, "dtlz2")[row.run]
        assert len(front) == row.points == 12
        shared = (1.1 - (subsets[:, :, np.newaxis] * front).max(axis=1)).clip(0).prod(axis=1)
        assert row.hypervolume == pytest.approx(-shared @ (-1.0) ** subsets.sum(axis=1))
        misses = np.linalg.norm((front - true[:, np.newaxis]).clip(0), axis=2)
        assert row.igd_plus == pytest.approx(misses.min(axis=1).mean())


def test_a_run_and_its_curve_are_those_of_pareto(scalable):
    problem, row = sf.get_problem("dtlz2", objectives=4), scalable.results.iloc[4]
    yardstick, curve = Yardstick(problem.reference_front()), scalable.curves("gde3", "dtlz2")[1]
    assert curve[0] == 0  # The first 24 evaluations end no iteration.
    for evals, found in zip(scalable.evals[1:], curve[1:], strict=True):
        settings = {"seed": row.seed, "front_size": 12, "max_evals": 1200}
        front = sf.pareto(problem, None, *BOTH["gde3"], callback=stop(evals), **settings)
        assert found == pytest.approx(yardstick.measure(HYPERVOLUME, front.fun))
    assert np.array_equal(front.fun, scalable.fronts("gde3", "dtlz2")[1])
    assert np.array_equal(front.x, scalable.points("gde3", "dtlz2")[1])


def stop(evals):
    return lambda front: front.nfev + 30 > evals


@pytest.mark.parametrize("indicator", ["hypervolume", "igd_plus"])
def test_the_better_fronts_win(indicator):
    optimizers = {"idle": ("gde3", {"pop_size": 600}), "able": BOTH["nsga2"]}
    study = study_of(["zdt1"], optimizers, dim=4, runs=5, max_evals=600).by(indicator)
    assert list(study.comparison.mean_ranks.index) == ["able", "idle"]
    found = study.against("able").loc["zdt1"]
    assert (found["is_best"].tolist(), found["sign"]["idle"]) == ([False, True], "+")
    values, summary = study.results[indicator][5:], study.summary.loc["zdt1", "able"]
    assert summary["best"] == (values.max() if indicator == "hypervolume" else values.min())
    assert values.iloc[study.median_run("able", "zdt1")] == summary["median"]
    tables = tables_of(study, "able").values()
    assert "error" not in " ".join(f"{each.title} {each.caption}" for each in tables).lower()


def test_units_and_directions_do_not_matter():
    def other(x):
        return bowls(x) * np.array([1024, -1 / 64])

    plain = study_of({"p": (bowls, BOX)})
    turned = study_of({"p": {"fun": other, "bounds": BOX, "maximize": [False, True]}})
    pd.testing.assert_frame_equal(outcome(plain), outcome(turned))
    assert np.allclose(turned.reference_front("p"), plain.reference_front("p") * [1024, -1 / 64])
    assert turned.curves("gde3", "p") == pytest.approx(plain.curves("gde3", "p"))
    assert "No true front is known for 'p'" in cautions(plain)[0]


def test_an_outlier_does_not_set_the_nadir():
    line = np.linspace([0, 1], [1, 0], 3000)
    found = pooled_front([line, line + 0.1, np.array([[-1e-9, 1e6], [40, -1e-7]])], 2)
    assert (len(found), found.min(), found.max()) == (1000, 0, 1)
    assert np.diff(found[:, 0]).max() < 0.002
    with_far_end = pooled_front([line, np.array([[4, -0.5]])], 2)
    assert with_far_end.max(axis=0).tolist() == [4, 1]


def test_a_volume_in_many_objectives_is_near_the_exact_one():
    corners = np.eye(7)
    assert Yardstick(corners).measure(HYPERVOLUME, corners) == pytest.approx(1.1**7 - 1, rel=0.01)


def test_runs_without_volume_or_feasible_point_are_ranked_and_named(tmp_path):
    def brittle(x):
        raise OSError("no licence")

    problems = {
        "far": {"fun": bowls, "bounds": BOX, "reference_front": [[-9, -8], [-8, -9]]},
        "never": {"fun": bowls, "bounds": BOX, "constraints": lambda x: 1 + x[0] ** 2},
        "fails": {"fun": brittle, "bounds": BOX, "objectives": 3},
    }
    with pytest.warns(RuntimeWarning, match="no licence"):
        study = study_of(problems)
    results = study.results.set_index("problem")
    assert (results["hypervolume"]["far"] == 0).all()
    assert results.loc[["never", "fails"], ["hypervolume", "igd_plus"]].isna().all(axis=None)
    for problem, column in ("far", "igd_plus"), ("never", "violation"):
        medians = results.loc[problem].groupby("optimizer")[column].median()
        assert study.comparison.ranks.loc[problem].to_dict() == medians.rank().to_dict()
    sf.write_study_report(study, tmp_path, control="gde3", dynamics=True)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "hypervolume is 0 in 6 runs" in page
    assert "No feasible point was found in 6 runs" in page
    kinds = {path.stem.split("_")[0] for path in (tmp_path / "figures").iterdir()}
    assert kinds == {"rank", "fronts", "convergence", "box"}
    assert "Centre bias" not in page


def test_a_store_resumes_and_takes_a_reference_later(tmp_path):
    store, own = tmp_path / "study.sqlite", {"fun": bowls, "bounds": BOX}
    study_of({"p": own}, store=store, runs=2)
    with ThreadPoolExecutor(2) as threads:
        more = study_of({"p": own}, store=store, workers=threads)
    assert more.reused == 4
    pd.testing.assert_frame_equal(outcome(more), outcome(study_of({"p": own})))
    pd.testing.assert_frame_equal(sf.load_study(store).results, more.results)

    own |= {"reference_front": [[0, 4], [1, 1], [4, 0]], "reference_point": [8, 8]}
    assert study_of({"p": own}, store=store).reused == 6
    loaded = sf.load_study(store, indicator="igd_plus")
    assert (loaded.pooled, loaded.indicator.name) == ([], "igd_plus")
    assert loaded.results["hypervolume"].between(3.7, 4 - 1 / 6).all()
    for problem, changes, cause in [
        (own, {"front_size": 13}, "front_size 12, not 13"),
        ({"fun": bowls, "bounds": BOX, "maximize": True}, {}, "other maximize"),
        (own | {"fun": lambda x: bowls(x) * np.array([1, 2])}, {}, "other values"),
        ("sphere", {"optimizers": "de", "front_size": None}, "problems with several objectives"),
    ]:
        with pytest.raises(ValueError, match=cause):
            study_of({"p": problem}, store=store, **changes)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("DELETE FROM fronts WHERE run = 1", "of its runs"),
        ("UPDATE fronts SET x = substr(x, 9)", "of its runs"),
        ("UPDATE fronts SET earlier = x''", "of its runs"),
        ("UPDATE fronts SET run = 9 WHERE run = 1", "belongs to no"),
        ("DROP TABLE fronts", "its settings"),
        (
            "UPDATE problems SET description = json_set(description, '$.objectives', 3)",
            "objectives",
        ),
        ("UPDATE problems SET description = json_set(description, '$.reference_front', 1)", "read"),
    ],
)
def test_altered_fronts_are_refused(scalable, tmp_path, script, cause):
    (store := tmp_path / "study.sqlite").write_bytes(scalable.store.path.read_bytes())
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript(script)
    with pytest.raises(ValueError, match=f"is damaged.*{cause}"):
        sf.load_study(store)


@pytest.mark.parametrize(
    ("optimizers", "problems", "changes", "cause"),
    [
        ("auto", ["sphere", "zdt1"], {}, "sphere has one objective, and zdt1 has 2"),
        ("nsga2", [(bowls, BOX), (sum, BOX)], {}, "sum has one objective, and bowls has 2"),
        ("pso", "zdt", {}, "pso cannot take the 2 objectives of zdt1"),
        (["pso", "nsga2"], [(bowls, BOX)], {}, "pso cannot take the 2 objectives of bowls"),
        ("nsga2", "classic", {}, "nsga2 is for several objectives, and f1 has one"),
        ("nsga2", "zdt", {"objectives": 3}, "zdt1 cannot have 3 objectives"),
        ("nsga2", "zdt", {"indicator": "igd"}, "igd_plus"),
        ("nsga2", "zdt", {"front_size": 10_000, "dim": 2000}, "limit is 100 MB"),
        ("nsga2", "zdt", {"runs": 10**6}, "limit is 20 GB"),
        ("de", "sphere", {"front_size": 50}, "sphere has one objective"),
        ("nsga2", [(lambda x: 1 / 0, BOX)], {}, "could not be counted .ZeroDivisionError"),
        ("nsga2", [{"fun": bowls, "bounds": BOX, "optimum": 0}], {}, "optimum needs one objective"),
        ("nsga2", [{"fun": bowls, "bounds": BOX, "reference_front": [1, 2]}], {}, "rows of 2"),
        ("de", [{"fun": sum, "bounds": BOX, "maximize": True}], {}, "only with several"),
    ],
)
def test_a_mismatch_is_refused_before_any_run(tmp_path, optimizers, problems, changes, cause):
    with pytest.raises(ValueError, match=cause):
        sf.run_study(optimizers, problems, **changes, store=tmp_path / "study.sqlite")
    assert not list(tmp_path.iterdir())


def test_the_first_run_finds_the_further_values_of_a_function(tmp_path):
    store = tmp_path / "study.sqlite"
    with pytest.raises(ValueError, match="de cannot take the 2 objectives of bowls"):
        sf.run_study("de", [(bowls, BOX)], workers=1, store=store)
    study_of([(bowls, BOX)], store=store)
    assert list(sf.load_study(store).optimizers) == list(BOTH)


def test_the_defaults_follow_the_objectives():
    for_one = matching.general_optimizers(members.choose_cases("sphere", None, None))
    assert {"auto", "de"} <= set(for_one)
    assert "nsga2" not in for_one
    study = sf.run_study(["auto", "nsga2"], runs=1, max_iter=3, workers=1)
    assert [each["dim"] for each in study.problems.values()] == [30, 30, 30, 10, 10]
    assert (study.front_size, len(study.failures), len(study.probes)) == (100, 0, 0)
    assert study.evals.tolist() == [1, 2, 3]
    assert np.isfinite(study.by("igd_plus").curves("nsga2", "zdt1")).all()
