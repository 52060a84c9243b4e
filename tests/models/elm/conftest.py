import numpy as np
import pytest


@pytest.fixture
def table():
    """Inputs near 500 and a smooth target near 20,000, with noise of deviation 10."""
    rng = np.random.default_rng(0)
    X = rng.uniform(400, 600, (200, 3))
    return X, 20_000 + X[:, 0] * np.sin(X[:, 1] / 40) + rng.normal(0, 10, len(X))
