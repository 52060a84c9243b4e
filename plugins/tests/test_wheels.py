"""The core and each plugin as wheels, in an environment that has never held them."""

import json
import re
from contextlib import contextmanager

import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder

from environments import ROOT, Environment
from swarmfit.registry import KINDS, OWN_PLUGINS
from swarmfit.testing import registered

SMALL_FIT = "fit table.csv --hidden 3 --epochs 20 --search-iter 2 --pop-size 4"
BUILT_INS = """
import numpy as np
import swarmfit as sf
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    for problem in sf.get_problem("f9"), sf.NetworkFitness(np.eye(3), [0, 1, 2], 2):
        print(sf.minimize(problem, method="hho", max_evals=99, seed=0).fun)
print("compiled" if recorder.buffer else "warm")
"""


def install(environment, *projects):
    folder = str(environment.folder / "wheels")
    wheels = [
        wheel
        for project in projects
        for wheel in WheelBuilder(str(project)).build(directory=folder, versions=["standard"])
    ]
    environment.pip("install", "--no-index", "--no-compile", *wheels)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("fresh"))
    install(environment, ROOT)
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 30))
    table = np.column_stack([a, b, a * b])
    np.savetxt(environment.folder / "table.csv", table, "%.4f", ",", header="a,b,y", comments="")
    return environment


@pytest.fixture(scope="module")
def installed(fresh):
    """Installs a plugin for a block. After it, all must be as it was, and nothing compile."""
    names = fresh.swarmfit("list --json")
    values = fresh.run("python", "-c", BUILT_INS).replace("compiled", "warm")

    @contextmanager
    def for_a_while(plugin):
        install(fresh, ROOT / "plugins" / plugin)
        try:
            yield
        finally:
            fresh.pip("uninstall", "--yes", plugin)
        assert fresh.swarmfit("list --json") == names
        assert fresh.run("python", "-c", BUILT_INS) == values

    return for_a_while


def model_of(environment, folder):
    return json.loads((environment.folder / folder / "metrics.json").read_text())["model"]


def test_the_demo_runs_from_the_wheel(fresh):
    fresh.swarmfit("demo")
    metrics = json.loads((fresh.folder / "swarmfit-demo" / "metrics.json").read_text())
    assert metrics["test"]["r2"] > 0.999
    assert (fresh.folder / "swarmfit-demo" / "report.html").exists()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_the_demo_runs_from_a_git_url(tmp_path):
    environment = Environment(tmp_path)
    environment.pip("install", "--no-index", "--no-build-isolation", f"git+{ROOT.as_uri()}")
    assert "report.html" in environment.swarmfit("demo")
    assert (tmp_path / "swarmfit-demo" / "report.html").exists()


def test_zoo(fresh, installed):
    with installed("swarmfit-zoo"):
        fresh.swarmfit(f"{SMALL_FIT} --optimizer ssa --out zoo")
        study = fresh.swarmfit("bench --optimizers woa,ssa,hho --suite f9 --runs 3 --max-evals 300")
    assert model_of(fresh, "zoo")["optimizer"] == "ssa"
    assert {"woa", "ssa", "hho"} <= set(study.lower().split())
    assert len(fresh.swarmfit("predict zoo table.csv").splitlines()) > 30  # It needs no swarm.


def test_cec(fresh, installed):
    line = "minimize cec2017_f3 --dim 10 --optimizer lshade --max-evals 100000 --seed 0 --json"
    assert "pip install ./plugins/swarmfit-cec" in fresh.swarmfit(line, status=2)
    with installed("swarmfit-cec"):
        assert json.loads(fresh.swarmfit(line))["fun"] == pytest.approx(300)


@pytest.mark.parametrize("plugin", sorted(path.name for path in ROOT.glob("plugins/swarmfit-*")))
def test_the_core_knows_which_plugin_has_a_name(plugin):
    kinds, pattern = OWN_PLUGINS[plugin]
    for kind, name in registered(plugin):
        assert kind in kinds
        assert re.fullmatch(pattern, name)


def test_wavelet(fresh, installed):
    with installed("swarmfit-wavelet"):
        fresh.swarmfit(f"{SMALL_FIT} --model wnn --out wnn")
        assert len(fresh.swarmfit("predict wnn table.csv").splitlines()) > 30
    report = (fresh.folder / "wnn" / "report.html").read_text("utf-8")
    assert "HHO-WNN, wavelet network, 2-3-1, morlet" in report
    refusal = fresh.swarmfit("predict wnn table.csv", status=2)
    assert "Install swarmfit-wavelet" in refusal
    assert "damaged" not in refusal


def test_ioh(fresh, installed):
    with installed("swarmfit-ioh"):
        result = fresh.swarmfit("minimize bbob_f1 --dim 2 --optimizer gwo --seed 0 --json")
    assert json.loads(result)["fun"] == pytest.approx(79.48, abs=0.01)


def test_cuda(fresh, installed):
    with installed("swarmfit-cuda"):
        line = f"{SMALL_FIT} --backend cuda --out cuda"
        refusal = fresh.swarmfit(line, status=2, CUDA_VISIBLE_DEVICES="")
        fresh.swarmfit(line, NUMBA_ENABLE_CUDASIM="1")
    assert "needs an NVIDIA GPU" in refusal
    assert model_of(fresh, "cuda")["settings"]["backend"] == "cuda"


def test_a_new_plugin_of_each_kind_installs_and_passes_its_tests(fresh):
    kinds = *KINDS, "pareto"
    names = [f"my-{kind}".replace("_", "-") for kind in kinds]
    for name, kind in zip(names, kinds, strict=True):
        fresh.swarmfit(f"new-plugin {name} --kind {kind}")
    install(fresh, *(fresh.folder / name for name in names))
    try:
        printed = fresh.run("python", "-m", "pytest", "--import-mode=importlib", *names)
    finally:
        fresh.pip("uninstall", "--yes", *(f"swarmfit-{name}" for name in names))
    assert f"{len(kinds) + 1} passed" in printed  # A forecaster is also a model.
