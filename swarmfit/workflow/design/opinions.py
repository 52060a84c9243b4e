"""Second opinions on a prediction, from reference models of other kinds on the same rows.

A search ends up where a model is over-optimistic, and models of different kinds seldom make the
same errors.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.workflow.columns.encoding import Encoding
from swarmfit.workflow.design.gaussian import GaussianProcess

MOST_ROWS, HELD_OUT = 10_000, 0.25
LEAST_TREE_ROWS = 50
MOST_NOISE = 0.9  # Of the least squared error.
TREES = {"max_iter": 120, "learning_rate": 0.15, "max_features": 0.5, "min_samples_leaf": 8}


class SecondOpinions:
    """A Gaussian process, which is unsure far from the rows, and trees, which never extrapolate.

    Each one's weight (its "say") falls as its error exceeds `error`, the fitted model's own.
    """

    def __init__(self, encoding: Encoding, codes: Matrix, y: Vector, error: float) -> None:
        self.encoding, self.process = encoding, GaussianProcess.learn(encoding, codes, y)
        self.process_say = error / self.process.error if 0 < error < self.process.error else 1.0
        self.trees_say = 0.0
        if len(y) < LEAST_TREE_ROWS:
            return
        rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
        X, y, held = encoding.expand(codes[rows]), y[rows], int(HELD_OUT * len(rows))
        self.trees = HistGradientBoostingRegressor(**TREES, early_stopping=False, random_state=0)
        self.threads = ThreadpoolController()
        with self.threads.limit(limits=1):  # Threads would only wait for each other at each tree.
            errors = self.trees.fit(X[held:], y[held:]).predict(X[:held]) - y[:held]
            self.trees.fit(X, y)
        # Noise is common to both errors, and would hide that the trees are far from a smooth truth.
        squares = max(error, self.process.error) ** 2, np.mean(errors**2)
        noise = min(self.process.noise, MOST_NOISE * min(squares))
        self.trees_say = min(1.0, (squares[0] - noise) / (squares[1] - noise or np.inf))

    def margins(self, codes: Matrix, predicted: Vector) -> tuple[Vector, Vector, Vector]:
        """The uncertainty, and how far below and above `predicted` the reference models predict."""
        mean, deviation = self.process.predict(codes)
        gaps = [self.process_say * (predicted - mean)]
        doubt = self.process_say * deviation
        if self.trees_say:
            with self.threads.limit(limits=1):
                others = self.trees.predict(self.encoding.expand(codes))
            gaps.append(self.trees_say * (predicted - others))
            doubt += abs(gaps[-1])
        return doubt, np.max(gaps, axis=0).clip(0), -np.min(gaps, axis=0).clip(max=0)
