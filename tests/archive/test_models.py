import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import swarmfit as sf
from swarmfit.networks.mlp import MLP
from swarmfit.registry import Entry, registry


@pytest.fixture(scope="module")
def fitted():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "温度"])
    y = (X["a"] * X["温度"]).rename("product")
    return sf.BPRegressor((4, 3), epochs=20, random_state=0).fit(X, y), X


@pytest.fixture
def path(fitted, tmp_path):
    sf.save(fitted[0], tmp_path / "model.swarmfit")
    return tmp_path / "model.swarmfit"


def edit_manifest(path, **changes):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | changes)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_model_comes_back_whole(fitted, path):
    (model, X), loaded = fitted, sf.load(path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.search_.history.best, model.search_.history.best)
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.get_params() == model.get_params()
    assert list(loaded.feature_names_in_) == ["a", "温度"]


def test_a_model_seeded_with_a_generator_can_be_saved(fitted, tmp_path):
    _, X = fitted
    model = sf.BPRegressor(2, epochs=2, random_state=np.random.RandomState(0)).fit(X, X["a"])
    sf.save(model, tmp_path / "model")
    np.testing.assert_array_equal(sf.load(tmp_path / "model").predict(X), model.predict(X))


def test_damage_anywhere_is_refused_or_harmless(fitted, path):
    (model, X), whole, refused = fitted, path.read_bytes(), 0
    for place in range(0, len(whole), 37):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            loaded = sf.load(path)
        except ValueError:
            refused += 1
        else:
            np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert refused > len(whole) / 37 / 2


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"PK\x03\x04"])
def test_a_foreign_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="is not a swarmfit model"):
        sf.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    edit_manifest(path, format=999)
    with pytest.raises(ValueError, match="newer swarmfit"):
        sf.load(path)


def test_a_failed_save_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(TypeError, match="skops"):
        sf.save(LinearRegression(), path)
    with pytest.raises(ValueError, match="not fitted"):
        sf.save(sf.BPRegressor(), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


class Renamed(sf.BPRegressor):
    pass


def fit_bare(model, X):
    return model.fit(X, X["a"]), X


def fit_table(model, X):
    return fit_bare(sf.TableModel(model), X)


def fit_forecaster(model, X):
    return sf.LagForecaster(model, lags=2).fit(X["a"].to_numpy()), 3


@pytest.mark.parametrize("fit", [fit_bare, fit_table, fit_forecaster])
@pytest.mark.parametrize(
    ("kind", "offer", "model"),
    [("model", Renamed, Renamed(2)), ("network", MLP, sf.BPRegressor(2, network="Extra"))],
)
def test_a_missing_or_broken_plugin_is_named(fitted, path, monkeypatch, fit, kind, offer, model):
    X, entries = fitted[1], registry().entries[kind]
    with monkeypatch.context() as plugged_in:
        plugged_in.setitem(entries, "extra", Entry("extra", "swarmfit-extra", offer))
        model, query = fit(model, X)
        sf.save(model, path)
        np.testing.assert_array_equal(sf.load(path).predict(query), model.predict(query))
    with pytest.raises(
        ValueError, match=rf"cannot be opened.*{kind} 'extra'.*Install swarmfit-extra"
    ):
        sf.load(path)
    monkeypatch.setitem(entries, "extra", Entry("extra", "swarmfit-extra", "no_such_file:X"))
    with pytest.raises(ValueError, match=r"cannot be opened.*reinstall that plugin"):
        sf.load(path)
