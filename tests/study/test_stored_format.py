"""Every later version must open and extend the study that the first one stored."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.report.study.tables import cautions

SETTINGS = {"dim": 3, "runs": 4, "max_evals": 60, "bias": False, "workers": 1}
PSO = "pso:pop_size=10"
# The stored numbers, which are read and not computed again, so no CPU changes them.
VALUES = {
    ("sphere", "gwo"): [62.44985561861285, 187.81080446613228, 493.73499464626934],
    ("sphere", PSO): [45.66354902418426, 27.43167503118194, 68.29648062120704],
    ("spring", "gwo"): [0.010320673036969288, 0.04134415080386883, 0.21081962932358864],
    ("spring", PSO): [0.13325421568265589, 0.07877537870601092, 0.20051018999050177],
}


def test_it_opens_whole_and_unchanged(stored_study):
    before = stored_study.read_bytes()
    study = sf.load_study(stored_study)
    assert (study.seed, study.max_evals, study.runs, len(study.results)) == (0, 60, 3, 18)
    assert (
        study.results.dropna(subset="fun")
        .groupby(["problem", "optimizer"])["fun"]
        .agg(list)
        .to_dict()
        == VALUES
    )
    assert study.failures["failure"].tolist() == ["ZeroDivisionError: no value here"] * 6
    assert study.optimizers[PSO]["option pop_size"] == 10
    assert study.software[0]["swarmfit"] == "0.1.0"
    for optimizer in study.optimizers:
        values = VALUES["sphere", optimizer]
        assert study.curves(optimizer, "sphere")[:, -1].tolist() == values
        assert np.square(study.points(optimizer, "sphere")).sum(axis=1) == pytest.approx(values)
    assert study.summary["feasible"].tolist() == [3, 3, 1, 2, 0, 0]
    assert study.comparison.mean_ranks.to_dict() == pytest.approx({PSO: 7 / 6, "gwo": 11 / 6})
    assert stored_study.read_bytes() == before


def test_it_can_be_extended(stored_study):
    old = sf.load_study(stored_study).results
    added = sf.run_study("de", ["sphere", "spring", "ackley"], **SETTINGS, store=stored_study)
    assert added.results["seed"][:3].tolist() == old["seed"][:3].tolist()
    every = sf.load_study(stored_study).results
    assert len(every) == 18 + 12
    pd.testing.assert_frame_equal(every[every["optimizer"] != "de"].reset_index(drop=True), old)


def test_an_optimizer_that_still_repeats_its_runs_resumes(stored_study):
    for reused in 6, 8:
        study = sf.run_study("gwo", ["sphere", "spring"], **SETTINGS, store=stored_study)
        assert (study.reused, len(study.results)) == (reused, 8)


def test_other_code_under_one_of_its_names_is_refused(stored_study):
    with pytest.raises(ValueError, match="'sphere' had other values"):
        sf.run_study("gwo", "sphere", shift=1, **SETTINGS, store=stored_study)
    # PSO has drawn its random numbers in another order since the file was written.
    with pytest.raises(ValueError, match="had other code"):
        sf.run_study([("pso", {"pop_size": 10})], "sphere", **SETTINGS, store=stored_study)


def test_the_wrong_cec_functions_are_named_and_get_no_more_runs(stored_study, caplog):
    with closing(sqlite3.connect(stored_study)) as connection, connection:
        connection.execute("UPDATE problems SET name = 'cec2022_f5' WHERE name = 'sphere'")
        connection.execute("UPDATE runs SET problem = 'cec2022_f5' WHERE problem = 'sphere'")
    study = sf.load_study(stored_study)
    assert len(study.results) == 18
    for said in cautions(study)[0], caplog.text:
        assert "cec2022_f5" in said
        assert "not the competition's" in said
    right = {"cec2022_f5": sf.get_problem("sphere", 3, shift=1)}
    with pytest.raises(ValueError, match="other values"):
        sf.run_study("gwo", right, **SETTINGS, store=stored_study)
    assert sf.run_study("gwo", right, **SETTINGS).wrong_functions_note is None


def test_it_migrates_when_it_is_extended_and_not_when_it_is_refused(stored_study):
    def schema():
        with closing(sqlite3.connect(stored_study)) as connection:
            names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            return connection.execute("PRAGMA user_version").fetchone()[0], "fronts" in names

    old = sf.load_study(stored_study).results
    with pytest.raises(ValueError, match="had problems with one objective"):
        sf.run_study("nsga2", "zdt1", **SETTINGS, store=stored_study)
    assert schema() == (1, False)
    sf.run_study("gwo", "sphere", **SETTINGS | {"runs": 3}, store=stored_study)
    assert schema() == (2, True)
    pd.testing.assert_frame_equal(sf.load_study(stored_study).results, old)


def test_one_with_the_genetic_algorithm_can_be_extended(tmp_path):
    path = shutil.copy(Path(__file__).with_name("genetic-0.1.0.sqlite"), tmp_path)
    settings = {"dim": 5, "max_evals": 1000, "bias": False, "workers": 1}
    study = sf.run_study(["ga", "gwo"], ["sphere"], runs=3, store=path, **settings)
    assert (study.reused, len(study.results)) == (4, 6)
