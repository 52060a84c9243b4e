"""A first layer of tanh units that each read one input: soft clips, and steps at its quantiles.

Weights on the steps are an embedding that is learned (Gorishniy et al. 2022). They let a network
model a threshold or a kink in one input, as a tree does, and they bound the effect of far values.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector
from swarmfit.models.scaling import Scaling
from swarmfit.networks.training.samples import TrainingSet

STRAIGHT, CLIP, STEP = range(3)
STRAIGHT_WIDTH = 4.0  # In largest values, so that the unit bends by 2% at most.
CLIP_WIDTH = 3.0  # In standard deviations of the bulk, which the quartiles give.
SHARPNESS = 4.0  # A step's sum changes by this much from one quantile to the next.
LEAST_WIDTH = 1e-3  # Of the clip's. Values nearer than this may differ only by rounding.
MOST_STEPS, STEP_BUDGET, ROWS_A_STEP = 32, 192, 10  # For one input, and for all of them.
# Beside an input's steps, which together have a standard deviation of about 0.8.
STRAIGHT_SIZE, CLIP_SIZE = 0.4, 0.7
SAMPLED_ROWS = 4000
BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Embedding:
    """Each feature is ``gain * (tanh((X[:, source] - centre) / width) - mean)``."""

    kinds: Indices
    sources: Indices
    centres: Vector
    widths: Vector
    means: Vector
    gains: Vector

    @classmethod
    def learn(cls, samples: TrainingSet) -> Self:
        """From standardised inputs. A flag has its straight unit alone."""
        rows = samples.first(SAMPLED_ROWS)
        reach = np.maximum(samples.X.max(axis=0), -samples.X.min(axis=0))
        levels = [np.unique(column) for column in rows.X.T]
        graded = max(sum(len(each) > 2 for each in levels), 1)
        steps = min(MOST_STEPS, STEP_BUDGET // graded, max(4, len(rows) // ROWS_A_STEP))
        units: list[tuple[int, int, float, float, float]] = []
        for source, (column, values) in enumerate(zip(rows.X.T, levels, strict=True)):
            # A flag spans 2, so that a rare one is not blown up.
            size = STRAIGHT_SIZE if len(values) > 2 else 2 / (np.ptp(values) or np.inf)
            units.append((STRAIGHT, source, 0, STRAIGHT_WIDTH * (reach[source] or 1), size))
            if len(values) <= 2:
                continue
            shares = np.r_[0.25, 0.5, 0.75, np.linspace(0, 1, steps + 1)]
            low, median, high, *edges = np.quantile(
                column, shares, weights=rows.weights, method="inverted_cdf"
            )
            clip = CLIP_WIDTH * ((high - low) / 1.35 if high - low > 1e-9 else 1)
            units.append((CLIP, source, median, clip, CLIP_SIZE))
            ends = values if len(values) <= steps + 1 else np.unique(edges)
            for start, end in zip(ends, ends[1:] if steps > 2 else (), strict=False):
                width = max((end - start) / SHARPNESS, LEAST_WIDTH * clip)
                units.append((STEP, source, (start + end) / 2, width, (len(ends) - 1) ** -0.5))
        kinds, sources, centres, widths, sizes = map(np.array, zip(*units, strict=True))
        plain = cls(kinds, sources, centres, widths, 0 * sizes, 1 + 0 * sizes)
        scaling = Scaling.standard(plain.apply(rows.X), rows.weights)
        gains = np.where(kinds == STEP, sizes, sizes / scaling.spread)
        return replace(plain, means=scaling.centre, gains=gains)

    def __len__(self) -> int:
        return len(self.kinds)

    def take(self, units: Any) -> Self:
        return type(self)(*(each[units] for each in vars(self).values()))

    @property
    def clips(self) -> Indices:
        """One unit for each input: its clip, or a flag's straight unit."""
        return np.flatnonzero(self.kinds == STRAIGHT) + np.isin(
            np.unique(self.sources), self.sources[self.kinds == CLIP]
        )

    def apply(self, X: Matrix) -> Matrix:
        features = X.take(self.sources, axis=1)
        features -= self.centres
        features /= self.widths
        np.tanh(features, out=features)
        features -= self.means
        features *= self.gains
        return features

    def with_ones(self, X: Matrix) -> Floats:
        """The features and a last column of ones, in single precision."""
        features = np.ones((len(X), len(self) + 1), np.float32)
        for start in range(0, len(X), BLOCK_ROWS):
            features[start : start + BLOCK_ROWS, :-1] = self.apply(X[start : start + BLOCK_ROWS])
        return features

    def layer(self, inputs: int) -> Matrix:
        """The tanh units' weights, with the biases as the last row."""
        layer = np.zeros((inputs + 1, len(self)))
        layer[self.sources, np.arange(len(self))] = 1 / self.widths
        layer[-1] = -self.centres / self.widths
        return layer

    def on_units(self, layer: Matrix) -> Matrix:
        """A layer that reads the features, as one that reads the tanh units themselves."""
        matrix = layer[:-1] * self.gains[:, np.newaxis]
        return np.vstack([matrix, layer[-1] - self.means @ matrix])
