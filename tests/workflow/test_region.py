"""The summary of where a model's training rows are, in predictions and in the search."""

import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression

import swarmfit as sf
from swarmfit.workflow import predict_rows

RELEASED = Path(__file__).parents[1] / "stored" / "format-1" / "table.swarmfit"


def mixes(count, seed=0):
    """Water follows cement, and each kiln has its own heat. Strength needs little water."""
    rng = np.random.default_rng(seed)
    cement, is_hot = rng.uniform(200, 500, count), rng.random(count) < 0.5
    inputs = {
        "cement": cement,
        "water": cement / 2 + rng.normal(0, 6, count),
        "kiln": np.where(is_hot, "hot", "cool"),
        "heat": np.where(is_hot, 900, 600) + rng.normal(0, 20, count),
        "age": rng.choice([3, 7, 28, 90], count),
    }
    table = pd.DataFrame(inputs)
    return table, 25 + 0.4 * (cement - 2 * table.water) + table.age / 9 + table.heat / 100


def linear(inputs, y):
    return sf.TableModel(LinearRegression()).fit(inputs, y)


def best(model, maximize=True, **limits):
    goal = {"maximize" if maximize else "minimize": model.target_names_[0]}
    design = sf.design(model, **goal, **limits, n=1).iloc[0]
    inputs = model.n_features_in_
    x, fun = dict(design.iloc[:inputs]), design.iloc[inputs]
    return SimpleNamespace(x=x, fun=fun, mark=design.outside_training_range)


def flags(model, rows):
    return predict_rows(model, rows)[0]["outside_training_range"]


@pytest.mark.parametrize("count", [15, 300])
def test_the_search_proposes_what_the_best_and_worst_rows_show(count):
    inputs, y = mixes(count)
    model = linear(inputs, y)
    assert best(model, extrapolate=True).fun > 2 * y.max()
    assert best(model, maximize=False, extrapolate=True).fun < 0
    most, least = (best(model, maximize) for maximize in (True, False))
    assert [most.fun, least.fun] == pytest.approx([y.max(), y.min()], abs=0.11 * np.ptp(y))
    assert flags(model, pd.DataFrame([most.x, least.x])).tolist() == ["", ""]


def test_free_inputs_suit_the_fixed_ones():
    point = best(linear(*mixes(300)), fix={"kiln": "Cool", "cement": "450"}).x
    assert point["heat"] == pytest.approx(600, abs=80)
    assert point["water"] == pytest.approx(225, abs=25)


def test_fixed_inputs_that_no_row_combines_are_named():
    assert best(linear(*mixes(300)), fix={"water": "110", "cement": "480"}).mark == "(combination)"


def test_shares_still_add_up():
    shares = 100 * np.random.default_rng(0).dirichlet([2] * 4, 100)
    model = linear(shares, shares @ [1, 2, 3, 4] + np.sqrt(shares[:, 0]))
    assert sum(best(model).x.values()) == pytest.approx(100, abs=1.5)


def test_the_search_keeps_out_of_a_hole_between_the_rows():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 300)
    ring = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.9, 1.1, (300, 1))
    model = sf.TableModel(sf.ELMRegressor(30, random_state=0)).fit(ring, (ring**2).sum(axis=1))
    point = best(model, maximize=False).x
    assert cdist([list(point.values())], ring).min() < 0.2
    assert flags(model, pd.DataFrame({"column_1": [0], "column_2": [0]}))[0] == "(combination)"


def test_an_optimum_between_the_rows_is_found():
    inputs = np.random.default_rng(0).random((200, 3))
    y = 5 - ((inputs - 0.7) ** 2).sum(axis=1)
    model = sf.TableModel(sf.ELMRegressor(60, random_state=0)).fit(inputs, y)
    assert list(best(model).x.values()) == pytest.approx([0.7] * 3, abs=0.03)


def test_a_row_unlike_all_is_flagged_and_an_ordinary_one_seldom():
    model, (ordinary, _) = linear(*mixes(300)), mixes(1000, seed=1)
    assert (flags(model, ordinary) == "(combination)").mean() < 0.03
    odd = pd.DataFrame([[450, 130, "hot", 900, 28], [300, 150, "cool", 900, 28]])
    assert flags(model, odd.set_axis(ordinary.columns, axis=1)).tolist() == ["(combination)"] * 2


def test_a_stored_model_has_the_summary_and_none_of_the_rows(tmp_path):
    inputs, y = mixes(300)
    model = sf.TableModel(sf.ELMRegressor(10, random_state=0)).fit(inputs, y)
    pickled = pickle.dumps(model)
    assert sum(value.tobytes() in pickled for value in inputs.water.to_numpy()) <= 2  # The range.
    sf.save(model, tmp_path / "model")
    for copy in (pickle.loads(pickled), sf.load(tmp_path / "model")):
        assert best(copy).x == best(model).x


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_a_handful_of_rows_is_enough(count):
    inputs, y = mixes(count)
    model = linear(inputs, y)
    result = best(model)
    assert y.mean() - 1e-6 <= result.fun <= y.max() + 0.11 * np.ptp(y) + 1e-6
    assert not flags(model, inputs).any()


def test_a_model_without_the_summary_is_searched_only_on_request():
    model = sf.load(RELEASED)
    with pytest.raises(ValueError, match="Fit it again, or add --extrapolate"):
        best(model)
    assert best(model, extrapolate=True).x["mix"] == "wet"


def test_an_input_fixed_beyond_its_range_leaves_the_others_among_the_rows():
    point = best(linear(*mixes(300)), fix={"age": "9000"}).x
    assert point["water"] == pytest.approx(point["cement"] / 2, abs=30)


def test_a_filled_cell_is_not_called_an_odd_combination():
    inputs, y = mixes(300)
    assert flags(linear(inputs, y), inputs[:5].assign(kiln=None)).tolist() == [""] * 5
