import json
import subprocess
import sys

import pytest

from swarmfit import __version__
from swarmfit.registry import Entry, registry


def test_version(run):
    assert run("--version").out == f"swarmfit {__version__}\n"


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize(
    ("line", "needless"),
    [
        ("--help", "numba numpy pandas sklearn matplotlib"),
        ("inspect mixes.csv", "numba sklearn scipy.stats matplotlib"),
        (
            "bench --optimizers gwo --problems f1 --max-evals 60 --no-bias --no-report",
            "sklearn matplotlib jinja2",
        ),
    ],
)
def test_a_command_imports_nothing_heavy_that_it_does_not_use(line, needless):
    command = [sys.executable, "-X", "importtime", "-m", "swarmfit", *line.split()]
    printed = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in printed.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & set(needless.split())


def test_list_shows_providers_and_faults(run, monkeypatch):
    monkeypatch.setattr(registry(), "faults", ["The plugin [b]x failed."])
    result = run("list")
    assert "hho, gwo, pso, ga" in result.out
    assert "The plugin [b]x failed." in result.err
    record = json.loads(run("list --json").out)
    assert (record["optimizers"]["hho"], record["faults"]) == ("swarmfit", registry().faults)


def test_list_finds_a_plugin_that_would_fail_on_first_use(run, monkeypatch):
    monkeypatch.setitem(registry().entries["optimizer"], "x", Entry("x", "lazy", "no_such_file:X"))
    result = run("list")
    assert (result.status, "'x' of the plugin lazy cannot be loaded" in result.err) == (0, True)
