"""Files that earlier versions wrote. If one of these tests fails, mend the reader, not the file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from damage import members_of

import swarmfit as sf
from swarmfit.archive import FORMAT
from swarmfit.engine.record import WITNESSES
from swarmfit.registry.builtins import swarmfit_models

HERE = Path(__file__).parent
EXPECTED = {
    folder: json.loads((folder / "expected.json").read_text())
    for folder in sorted(HERE.glob("format-*"))
}
TOLERANCE = {"rtol": 1e-7, "atol": 1e-9}  # Far above any CPU's rounding.
each_folder = pytest.mark.parametrize("folder", EXPECTED, ids=lambda folder: folder.name)


def each_with(key):
    """The folders of the formats that can hold such a thing."""
    folders = [folder for folder in EXPECTED if key in EXPECTED[folder]]
    cases = [pytest.param(folder, EXPECTED[folder][key], id=folder.name) for folder in folders]
    assert cases
    return pytest.mark.parametrize(("folder", "case"), cases)


def each_model(kind):
    cases = [
        pytest.param(folder / f"{name}.swarmfit", case, id=f"{folder.name}-{name}")
        for folder, expected in EXPECTED.items()
        for name, case in expected[kind].items()
    ]
    return pytest.mark.parametrize(("path", "case"), cases)


def test_the_present_format_has_a_file_of_every_model():
    names = {path.name.split(".")[0] for path in (HERE / f"format-{FORMAT}").glob("*.swarmfit")}
    assert names == swarmfit_models().keys()


@each_model("estimators")
def test_an_estimator_predicts_as_it_did(path, case):
    model = sf.load(path)
    for method, recorded in case["outputs"].items():
        outputs = getattr(model, method)(case["X"])
        if np.array(recorded).dtype.kind == "U":
            assert list(outputs) == recorded
        else:
            np.testing.assert_allclose(outputs, recorded, **TOLERANCE)


@pytest.mark.parametrize("name", ["bp_regressor", "elm_regressor", "kelm_regressor"])
def test_a_regressor_of_format_1_must_be_refitted_for_intervals(name):
    model = sf.load(HERE / "format-1" / f"{name}.swarmfit")
    with pytest.raises(ValueError, match=r"saved by swarmfit 0\.1.*Fit it again"):
        model.predict_interval(EXPECTED[HERE / "format-1"]["estimators"][name]["X"])


@each_model("forecasters")
def test_a_forecaster_forecasts_as_it_did(path, case):
    forecast = sf.load(path).predict(len(case["values"]), case["X"])
    np.testing.assert_allclose(forecast, case["values"], **TOLERANCE)
    assert list(forecast.index.strftime("%Y-%m-%d")) == case["times"]


@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.swarmfit")), ids=lambda path: path.stem)
def test_a_model_opens_whole(path, tmp_path):
    def arrays(file):
        return {content for name, content in members_of(file).items() if name.endswith(".npy")}

    sf.save(sf.load(path), tmp_path / "again")
    assert len(arrays(tmp_path / "again")) >= len(arrays(path)) > 0
    assert repr(sf.load(tmp_path / "again")) == repr(sf.load(path))


@each_folder
def test_the_command_predicts_with_a_table_model(folder):
    arguments = ["predict", folder / "table.swarmfit", folder / "table.csv", "--json"]
    printed = subprocess.check_output([sys.executable, "-m", "swarmfit", *arguments])
    predictions = json.loads(printed)["predictions"]["predicted_strength"]
    np.testing.assert_allclose(predictions, EXPECTED[folder]["table"], **TOLERANCE)
    rows = pd.read_csv(folder / "table.csv")
    np.testing.assert_allclose(sf.load(folder / "table.swarmfit").predict(rows), predictions)


@each_folder
def test_a_checkpoint_resumes_to_the_end(folder, tmp_path):
    stopped, seen = EXPECTED[folder]["checkpoint"], []

    def sphere(x):
        seen.append(x)
        return x @ x

    path = shutil.copyfile(folder / "run.checkpoint", tmp_path / "run")
    result = sf.minimize(sphere, **stopped["call"], checkpoint=path)
    assert result.nfev == stopped["call"]["max_evals"]
    # A few stored points are evaluated again, to see that the objective is the same.
    assert 2 <= len(seen) - (result.nfev - stopped["nfev"]) <= WITNESSES
    assert stopped["fun"] in result.history.best
    assert result.fun < stopped["fun"]


@each_with("other_checkpoints")
def test_the_default_methods_resume(folder, case, tmp_path):
    one, two = (shutil.copy(folder / f"{name}.checkpoint", tmp_path) for name in ("auto", "front"))
    assert sf.minimize(lambda x: x @ x, **case, checkpoint=one).fun < 1e-12
    front = sf.pareto(lambda x: (x @ x, (x - 1) @ (x - 1)), **case, checkpoint=two)
    assert np.sqrt(front.fun).sum(axis=1) == pytest.approx(2**0.5, abs=0.2)


@each_with("panel")
def test_a_panel_forecasts_as_it_did(folder, case):
    forecasts = sf.load(folder / "panel_forecaster.swarmfit").predict(3)
    assert list(forecasts) == list(case)
    # The shared network's inputs are in single precision.
    np.testing.assert_allclose(list(forecasts.values()), list(case.values()), rtol=1e-5)


@each_with("studies")
def test_a_study_opens_and_can_be_extended(folder, case, tmp_path):
    for name, study in case.items():
        path = shutil.copy(folder / f"{name}.sqlite", tmp_path)
        stored = sf.load_study(path).results[study["column"]]
        np.testing.assert_allclose(stored, study["values"], **TOLERANCE)
        longer = sf.run_study(**study["call"], runs=3, store=path, workers=1)
        assert len(longer.results) == 1.5 * len(stored)
        assert longer.reused >= len(stored)
