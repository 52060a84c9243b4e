import pytest

import swarmfit as sf
from swarmfit.registry import KINDS, Registry, registry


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
