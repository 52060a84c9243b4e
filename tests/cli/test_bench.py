import json
import socket
from pathlib import Path

import pytest

import swarmfit as sf

SMALL = "bench --runs 3 --max-evals 200 --workers 1 --no-bias"
QUICK = f"{SMALL} --no-report"


def test_a_study_and_its_report(run):
    done = run(f"{SMALL} --optimizers pso,pso:pop_size=10:topology=ring --problems F1 --dim 3")
    assert done.status == 0
    assert "pso:pop_size=10:topology=ring" in done.out
    assert "Make more runs" in done.err
    written = {path.name for path in Path("study-problems").iterdir()}
    assert written == {"report.html", "figures", "tables", "runs.csv", "study.sqlite"}


def test_json_resuming_and_refusing(run):
    line = f"{QUICK} --optimizers gwo,hho --dim 3 --json"
    record = json.loads(run(line).out)
    study = sf.run_study(["gwo", "hho"], dim=3, runs=3, max_evals=200, bias=False)
    assert [row["median"] for row in record["summary"]] == study.summary["median"].tolist()
    before = Path("study-shifted/runs.csv").read_bytes()
    assert json.loads(run(line).out) == record
    refused = run(f"{line} --seed 1 --force")
    assert (refused.status, refused.out) == (2, "")
    assert "seed 0, not 1" in refused.err
    assert Path("study-shifted/runs.csv").read_bytes() == before


def test_an_ablation_tests_the_variant_against_itself_less_each_part(run):
    line = f"{QUICK} --ablate gwo+tent+levy:levy_step=1 --optimizers pso --problems f1 --dim 2,3"
    record = json.loads(run(f"{line} --json").out)
    whole = "gwo+tent+levy:levy_step=1"
    assert record["optimizers"] == [whole, "gwo+levy:levy_step=1", "gwo+tent", "gwo", "pso"]
    assert [row["sign"] for row in record["control_3d"]] == [None, *"===="]
    assert f"Errors against {whole} in 3 dimensions" in run(line).out
    assert Path("study-problems/tables/control_2d.tex").exists()


def test_labels(run):
    line = f"{QUICK} --problems f1 --dim 2 --json"
    record = json.loads(run(f"{line} --ablate Mine=gwo+tent+levy --optimizers gwo,Ring=pso").out)
    assert record["optimizers"] == ["Mine", "Mine-tent", "Mine-levy", "gwo", "Ring"]
    record = json.loads(run(f"{line} --optimizers gwo,Ring=pso --control Ring").out)
    assert [row["sign"] for row in record["control"]] == ["=", None]
    assert "Two optimizers are called 'A'" in run(f"{line} --optimizers A=gwo --control A=pso").err


def test_dynamics_under_a_budget_in_iterations(run):
    line = "bench --runs 2 --max-iter 9 --no-bias --problems f9 --dim 2 --optimizers hho"
    assert run(f"{line} --control gwo --dynamics --workers 1").status == 0
    page = Path("study-problems/report.html").read_text("utf-8")
    assert all(f'id="{kind}_01_f9"' in page for kind in ("diversity", "balance", "trajectory"))
    assert "| Evaluations | 270 |" in Path("study-problems/tables/control.md").read_text("utf-8")


def test_a_failed_run_sets_the_status(run):
    Path("mine.py").write_text("def cost(x):\n    print('hello')\n    return {}['key']\n")
    done = run(f"{QUICK} --optimizers gwo --problems mine.py:cost,f1 --bounds 0:1 --dim 2 --json")
    assert done.status == 1
    assert [row["failure"] for row in json.loads(done.out)["failures"]] == ["KeyError: 'key'"] * 3
    assert "KeyError" in done.err


def test_networks_on_the_users_table(run):
    assert run(f"{QUICK} --optimizers gwo --data mixes.csv --drop a --hidden 3").status == 0
    assert sf.load_study("study-mixes/study.sqlite").problems["mixes"]["dim"] == 2 * 3 + 4


def test_nothing_of_the_users_is_replaced(run):
    Path("runs.csv").write_bytes(table := Path("mixes.csv").read_bytes())
    assert "add --force" in run(f"{QUICK} --out .").err
    assert "replace an input" in run(f"{QUICK} --out . --data runs.csv --force").err
    assert Path("runs.csv").read_bytes() == table


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--optimizers hho,wolf", "Unknown optimizer 'wolf'"),
        ("--optimizers pso:pop_size=9,topology=ring", "a colon before each option"),
        ("--ablate gwo", "a variant with parts"),
        ("--control gwo,hho", "takes one optimizer"),
        ("--dim 3,x", "a list such as 10,30"),
        ("--suite shifty", "Did you mean 'shifted'"),
        ("--suite classic --problems f1", "Give one of them"),
        ("--suite classic --data mixes.csv", "belong to --suite networks"),
        ("--problems f1,F1", "Two problems"),
        ("--target y", "Add --data"),
        ("--bounds 0:1", "your own function"),
        ("--scheduler ADDRESS", "Leave out --workers"),
    ],
)
def test_a_mistake_is_one_message(run, line, message):
    done = run(f"{QUICK} {line}")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert not list(Path().glob("study-*"))


def test_a_schedulers_address_needs_a_port(run):
    assert "takes tcp://HOST:PORT" in run("bench --scheduler tcp://").err


def test_a_scheduler_that_does_not_answer(run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("swarmfit.cli.bench.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        done = run(f"bench --scheduler tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert done.status == 2
    assert "No Dask scheduler answers" in done.err


def test_several_objectives_choose_the_suite_and_the_indicator(run):
    line = f"{QUICK} --optimizers nsga2 --control gde3 --objectives 3 --front-size 10 --json"
    record = json.loads(run(f"{line} --indicator igd_plus").out)
    assert (record["indicator"], record["problems"][0]) == ("igd_plus", "dtlz1")
    study = sf.load_study("study-dtlz-3/study.sqlite", indicator="igd_plus")
    assert [row["best"] for row in record["summary"]] == study.summary["best"].tolist()
    assert "IGD+ against gde3" in Path("study-dtlz-3/tables/control.md").read_text("utf-8")
    refused = run(f"{QUICK} --suite zdt --control gwo")
    assert refused.status == 2
    assert "gwo cannot take the 2 objectives" in refused.err
