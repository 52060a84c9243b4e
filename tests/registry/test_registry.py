import pytest

import swarmfit as sf
from swarmfit.registry import KINDS, PluginError, Registry, registry


def install(folder, name, source):
    (folder / f"{name}.py").write_text(source)
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[swarmfit]\n{name} = {name}\n")


def offering(hook, offers):
    return f"import swarmfit as sf\n@sf.hookimpl\ndef {hook}(): return {offers!r}\n"


@pytest.mark.parametrize("kind", KINDS)
def test_every_built_in_loads(kind):
    entries = registry().entries[kind].values()
    assert entries
    assert all(entry.load() is not None for entry in entries)


@pytest.mark.parametrize("name", sf.__all__)
def test_every_public_name_loads(name):
    assert getattr(sf, name) is not None


def test_names_ignore_case():
    assert registry().load("optimizer", "HHO") is registry().load("optimizer", "hho")


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'rastrigin'"):
        sf.get_problem("rastrign")


def test_listing_imports_no_optimizer(run_python):
    code = "import sys; from swarmfit.registry import registry; registry(); print(*sys.modules)"
    assert "swarmfit.optimizers" not in run_python(code)


def test_faulty_plugins_are_reported_and_harm_no_other(tmp_path, monkeypatch):
    install(tmp_path, "a_broken", "raise RuntimeError('no luck')")
    install(tmp_path, "b_misspelt", offering("swarmfit_optimisers", {}))
    install(tmp_path, "c_sound", offering("swarmfit_optimizers", {"New": "math:pi", "hho": "x:y"}))
    monkeypatch.syspath_prepend(tmp_path)
    found = Registry()
    assert found.load("optimizer", "new") == pytest.approx(3.14159, abs=1e-5)
    assert found.entries["optimizer"]["new"].provider == "c_sound"
    assert found.entries["optimizer"]["hho"].provider == "swarmfit"
    broken, misspelt, clash = found.faults
    assert "a_broken" in broken
    assert "swarmfit_optimisers" in misspelt
    assert "'hho' of c_sound is ignored" in clash


@pytest.fixture
def troubled(tmp_path, monkeypatch):
    install(tmp_path, "quitter", "import sys; sys.exit('no licence')")
    offers = {"late": "late_module:LATE", "gwo": "math:pi"}
    install(tmp_path, "sleeper", offering("swarmfit_optimizers", offers))
    (tmp_path / "late_module.py").write_text("def broken(:")
    monkeypatch.syspath_prepend(tmp_path)
    return Registry()


def test_faults_are_logged_once_and_other_work_goes_on(troubled, caplog):
    assert troubled.load("optimizer", "gwo") is registry().load("optimizer", "gwo")
    troubled.load("optimizer", "hho")
    failure, clash = caplog.messages
    assert "quitter failed to load" in failure
    assert "'gwo' of sleeper is ignored" in clash


def test_an_unknown_name_points_to_the_plugin_that_failed(troubled):
    with pytest.raises(ValueError, match=r"Unknown optimizer 'zzz'.*quitter failed to load"):
        troubled.load("optimizer", "zzz")
    with pytest.raises(PluginError, match=r"no licence.*Repair"):
        troubled.require("model", "zzz", "quitter")


def test_a_module_that_fails_on_first_use_is_reported_by_its_plugin(troubled):
    with pytest.raises(PluginError, match=r"'late' of the plugin sleeper.*SyntaxError") as raised:
        troubled.load("optimizer", "late")
    assert troubled.import_faults() == [str(raised.value)]
