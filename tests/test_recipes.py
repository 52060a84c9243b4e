"""The manual's recipes for other libraries' optimizers."""

import numpy as np
import pytest
from guide import follow, recipes

import swarmfit as sf

# It brings 100 MB of benchmark data with it.
REASONS = {"mealpy": "`tox -e recipes` tests this one"}


def test_the_recipes_are_found():
    assert {each[1] for each in recipes()} == {"scipy", "pymoo", "pygmo", "cma", "mealpy"}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The libraries' own.
@pytest.mark.parametrize(("title", "library", "code"), recipes(), ids=[it[0] for it in recipes()])
def test_a_recipe_trains_a_network(title, library, code, tmp_path, monkeypatch):
    pytest.importorskip(library, reason=REASONS.get(library))
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    y = np.tanh(X @ [0.9, -0.6]) / 2 + 0.3
    fitness = sf.NetworkFitness(X, y, hidden=2)
    # The best of a first population leaves about a third of the variance.
    assert fitness(follow(code, fitness)) < 0.05 * y.var()
