"""`swarmfit minimize` with several objectives."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf

USER_FILE = """
from pathlib import Path
import numba

bounds = [(-5, 5)]

def called():
    with open("calls", "a") as file:
        file.write(".")
    return Path("calls").stat().st_size

def two(x):
    called()
    return x[0] ** 2, (x[0] - 2) ** 2

def one(x):
    called()
    return x[0] ** 2

def shaky(x):
    calls = called()
    if calls == 1:
        return float("nan")
    return (x[0] ** 2, (x[0] - 2) ** 2) if calls > 2 else 1 / 0

def slipping(x):
    return (1, 2) if called() == 5 else x[0] ** 2

def stopped(x):
    if called() == 50:
        raise KeyboardInterrupt
    return x[0] ** 2, (x[0] - 2) ** 2

def blocking(x):
    Path("front.csv").mkdir(exist_ok=True)
    return two(x)

def nothing(x):
    return [float("nan")] * 2

@numba.njit
def compiled(x):
    return x[0] ** 2, (x[0] - 2) ** 2
"""


@pytest.fixture
def minimize(run, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my.py").write_text(USER_FILE)
    Path("calls").touch()
    return lambda line, *more: run(f"minimize --max-evals 120 {line}", *more)


def calls():
    return Path("calls").stat().st_size


def test_a_registered_problem_gives_the_front_of_pareto(minimize):
    line = "dtlz2 --objectives 4 --front-size 9 --weights 3,1,1,0 --json"
    record = json.loads(minimize(line).out)
    front = sf.pareto(sf.get_problem("dtlz2", objectives=4), max_evals=120, front_size=9, seed=0)
    assert (record["x"], record["fun"]) == (front.x.tolist(), front.fun.tolist())
    assert record["choice"]["index"] == front.choose([3, 1, 1, 0]).index
    assert record["choice"]["x"] == record["x"][record["choice"]["index"]]


def test_the_summary_and_the_files(minimize):
    line = "zdt1 --out new/front.csv --out front.xlsx --out front.svg"
    printed, table = minimize(line), pd.read_csv("new/front.csv")
    assert printed.status == 0
    assert f"Front    {len(table)} points in 2 objectives" in printed.out
    assert f"f2       minimized, from {table['f2'].min():.6g} to" in printed.out
    assert np.allclose(sf.read_table("front.xlsx"), table)
    assert "Reference front" in Path("front.svg").read_text()
    assert "--force" in minimize(line).err
    assert minimize("zdt1 --out new/front.csv --force").status == 0


def test_however_the_objectives_are_counted_the_front_is_the_same(minimize):
    stated = minimize("my.py:two --objectives 2 --json").out
    assert calls() == 120
    assert minimize("my.py:two --json").out == stated
    assert calls() == 120 + 121
    for more in "--directions min,min", "--workers 2 --on-error skip", "--timeout 60":
        assert minimize(f"my.py:two {more} --json").out == stated
    compiled = json.loads(minimize("my.py:compiled --json").out)
    assert np.allclose(compiled["fun"], json.loads(stated)["fun"])


def test_one_objective_pays_for_no_counting(minimize):
    assert "Value" in minimize("my.py:one --method pso").out
    assert calls() == 120


def test_a_later_slip_does_not_start_a_front(minimize):
    printed = minimize("my.py:slipping --method pso --on-error skip")
    assert "1 of the evaluations failed" in printed.out


def test_a_program_that_prints_several_numbers(run):
    line = "minimize --bounds 0:1,2:3 --max-evals 20 --maximize --json --command echo"
    record = json.loads(run(line).out)
    assert (record["fun"], record["directions"]) == (record["x"], ["max", "max"])


def test_failures_before_the_first_values_leave_no_checkpoint_in_the_way(minimize):
    line = "my.py:shaky --on-error skip --checkpoint run --json"
    first, again = (json.loads(minimize(line).out) for _ in range(2))
    assert again["fun"] == first["fun"]
    assert "Resumed" in again["message"]


def test_the_same_command_goes_on_after_ctrl_c(minimize):
    line = "my.py:stopped --checkpoint run --out front.csv"
    assert minimize(line).status == 130
    printed = minimize(line)
    assert (printed.status, "Resumed" in printed.out) == (0, True)
    assert Path("front.csv").exists()


def test_a_file_that_fails_costs_no_result(minimize):
    printed = minimize("my.py:blocking --out front.csv --out other.csv")
    assert (printed.status, "front.csv is a folder" in printed.err) == (2, True)
    assert Path("other.csv").read_text() in printed.out


def test_an_empty_front_is_status_one(minimize):
    printed = minimize("my.py:nothing --out front.csv")
    assert (printed.status, "0 points" in printed.out) == (1, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("zdt1 --target 0", "--target can be used only with one objective"),
        ("my.py:two --noisy", "--noisy can be used only with one objective"),
        ("my.py:two --method pso", "is for one objective"),
        ("sphere --front-size 9", "--front-size can be used only with several"),
        ("my.py:one --out front.csv", "--out can be used only with several"),
        ("my.py:one --method nsga2", "--method nsga2 can be used only with several"),
        ("zdt1 --objectives 3", "3"),
        ("my.py:two --weights 1,2,3", "--weights lists 3, but there are 2"),
        ("my.py:two --directions max", "--directions lists 1, but there are 2"),
        ("my.py:two --weights 0,0", "--weights takes"),
        ("my.py:two --directions min,mx", "Did you mean 'max'"),
        ("my.py:two --directions min,max --maximize", "Give it or --directions"),
        ("my.py:two --out front.doc", "--out must end in"),
        ("my.py:two --out mixes.csv", "exists"),
        ("my.py:two --out run.csv --checkpoint run.csv", "would replace an input"),
    ],
)
def test_a_mistake_costs_one_evaluation_at_most(minimize, line, message):
    printed = minimize(line)
    assert (printed.status, message in printed.err) == (2, True), printed.err
    assert calls() <= 1
