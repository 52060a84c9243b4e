"""That the packages install and pass their tests is checked in plugins/tests."""

import tomllib
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["sine-cosine", "swarmfit-Sine_Cosine"])
def test_a_name_becomes_a_project_a_package_and_an_optimizer(run, name):
    result = run("new-plugin", name)
    assert (result.status, f"pytest ./{name}" in result.out) == (0, True)
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    assert project["name"] == "swarmfit-sine-cosine"
    [package] = project["entry-points"]["swarmfit"].values()
    assert '"sine_cosine": ' in Path(name, package, "__init__.py").read_text()
    assert Path(name, package, "optimizer.py").exists()


def test_a_method_for_several_objectives_is_registered_as_an_optimizer(run):
    assert run("new-plugin mine --kind pareto").status == 0
    assert "def swarmfit_optimizers" in Path("mine/swarmfit_mine/__init__.py").read_text()
    assert "objectives=sf.SEVERAL" in Path("mine/swarmfit_mine/optimizer.py").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("hho", "swarmfit has the optimizer 'hho'"),
        ("bp --kind model", "swarmfit has the model 'bp_regressor'"),
        ("2fast", "Start with a letter"),
        ("../up", "cannot name a package"),
        ("new --kind optimiser", "Did you mean 'optimizer'"),
        ("new --out .", "not an empty folder"),
        ("new --out mixes.csv", "not an empty folder"),
    ],
)
def test_a_mistake_writes_nothing(run, line, message):
    result = run(f"new-plugin {line}")
    assert (result.status, message in result.err) == (2, True), result.err
    assert [path.name for path in Path().iterdir()] == ["mixes.csv"]
