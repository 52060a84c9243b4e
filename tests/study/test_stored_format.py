"""Every later version must open and extend the study that the first one stored."""

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf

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
    # By another optimizer, as an edit to a stored one's source rightly bars more of its runs.
    old = sf.load_study(stored_study).results
    settings = {"dim": 3, "runs": 4, "max_evals": 60, "bias": False, "workers": 1}
    added = sf.run_study("de", ["sphere", "spring", "ackley"], **settings, store=stored_study)
    assert added.results["seed"][:3].tolist() == old["seed"][:3].tolist()
    every = sf.load_study(stored_study).results
    assert len(every) == 18 + 12
    pd.testing.assert_frame_equal(every[every["optimizer"] != "de"].reset_index(drop=True), old)
