import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.study.store import Store

BOX = [(-5, 5)] * 2


@pytest.fixture
def store(tmp_path):
    return tmp_path / "what? #1%.sqlite"


@pytest.fixture
def study_of(store):
    def study_of(optimizers=("gwo",), problems=("f1",), **changes):
        small = {"dim": 5, "runs": 3, "max_evals": 300, "bias": False, "workers": 1}
        return sf.run_study(optimizers, problems, **small | {"store": store} | changes)

    return study_of


def assert_same(one, other):
    tables = (study.results.drop(columns="seconds") for study in (one, other))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_a_study_is_extended_without_repeating_a_run(study_of, store):
    first = study_of()
    wider = {"optimizers": ["gwo", "hho"], "problems": ["f1", "f9"], "runs": 5}
    second = study_of(**wider)
    assert second.results["seconds"][:3].tolist() == first.results["seconds"].tolist()
    assert_same(second, study_of(**wider, store=None))
    assert_same(study_of(), first)
    assert (second.left_out, study_of(bias=True).left_out) == (0, 17)
    assert_same(sf.load_study(store), second)
    assert second.software[0]["swarmfit"] == sf.__version__
    assert list(store.parent.iterdir()) == [store]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "seed 0, not 1"),
        ({"max_evals": 600}, "max_evals 300, not 600"),
        ({"dim": 6}, "'f1' had dim 5, not 6"),
        ({"shift": 1}, "'f1' had other values"),
        ({"options": {"pop_size": 10}}, "'gwo' had option pop_size 30, not 10"),
        ({"optimizers": {"new": "pso", "gwo": "hho"}}, "method gwo, not hho"),
        ({"problems": {"f1": (sum, [(-1, 1)] * 5)}}, "other bounds"),
    ],
)
def test_other_settings_are_refused(study_of, store, changes, message):
    study_of()
    before = store.read_bytes()
    with pytest.raises(ValueError, match=message):
        study_of(**changes)
    assert store.read_bytes() == before


def test_failed_runs_are_tried_again_and_an_edited_function_is_refused(study_of):
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        study_of(problems={"mine": (lambda x: 1 / 0, BOX)})
    assert study_of(problems={"mine": (lambda x: x @ x, BOX)}).failures.empty
    with pytest.raises(ValueError, match="'mine' had other values"):
        study_of(problems={"mine": (lambda x: x @ x + 1, BOX)})


def test_names_stay_text(study_of, store):
    name = "x'); DROP TABLE runs; --"
    study_of({name: "gwo"}, {name: "f1"})
    assert sf.load_study(store).curves(name, name).shape[0] == 3


@pytest.mark.skipif(sys.platform == "win32", reason="The share is simulated.")
def test_a_store_on_a_network_share_opens(study_of, store):
    study_of()
    # Here, //tmp/... is /tmp/..., while Windows takes tmp for a server.
    share = PureWindowsPath(f"/{store}")
    assert share.drive.startswith("\\\\")
    assert len(list(Store(SimpleNamespace(absolute=lambda: share)).rows("SELECT 1 FROM runs"))) == 3


def test_a_file_that_is_no_study_is_left_alone(study_of, store):
    store.write_text("a,b\n1,2\n" * 50)
    with pytest.raises(ValueError, match="not a swarmfit study, nor any SQLite"):
        study_of()
    assert store.read_text() == "a,b\n1,2\n" * 50
    store.unlink()
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("CREATE TABLE mine (x)")
    with pytest.raises(ValueError, match="not a swarmfit study"):
        study_of()


def test_a_newer_store_is_refused(study_of, store):
    study_of()
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="newer swarmfit"):
        sf.load_study(store)


def test_an_uneven_store_is_compared_where_it_is_complete(study_of, store):
    study_of(["gwo"], ["f1", "f9"])
    study_of(["hho"], ["f1"], runs=5)
    study = sf.load_study(store)
    assert (len(study.results), list(study.comparison.ranks.index)) == (11, ["f1"])
    assert list(study.convergence.areas.index) == ["f1"]


def test_a_killed_command_resumes_to_the_same_results(tmp_path, wait_for):
    (tmp_path / "gate.py").write_text(
        "import pathlib, time\n"
        "bounds, calls = [(-5, 5)] * 2, []\n"
        "def cost(x):\n"
        "    calls.append(1)\n"
        "    while len(calls) > 500 and not pathlib.Path('open').exists():\n"
        "        time.sleep(0.1)\n"
        "    return x @ x\n"
    )
    line = "bench --optimizers gwo --problems f7,gate.py:cost --runs 9 --max-evals 300 --workers 1"
    command = [sys.executable, "-m", "swarmfit", *line.split(), "--no-bias", "--no-report"]
    store = tmp_path / "study-problems" / "study.sqlite"

    def stored_runs():
        with suppress(ValueError, OSError):
            return len(sf.load_study(store).results)

    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            wait_for(stored_runs)
        finally:
            process.kill()
    assert 0 < stored_runs() < 18
    (tmp_path / "open").touch()
    subprocess.run(command, cwd=tmp_path, check=True)
    problems = {"f7": "f7", "gate.py:cost": (lambda x: x @ x, BOX)}
    unbroken = sf.run_study(["gwo"], problems, runs=9, max_evals=300, bias=False, workers=1)
    assert_same(sf.load_study(store), unbroken)
