"""Scaling columns to [-1, 1], as MATLAB's mapminmax does."""

from typing import NamedTuple, Self

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector


class Scaling(NamedTuple):
    """``scaled = (raw - centre) / spread``"""

    centre: Vector
    spread: Vector

    @classmethod
    def of(cls, table: Matrix, enabled: bool = True) -> Self:
        if not enabled:
            return cls(np.zeros(table.shape[1]), np.ones(table.shape[1]))
        low, high = table.min(axis=0) / 2, table.max(axis=0) / 2
        # A column that varies only by rounding is constant; stretching it would make noise.
        varies = high - low > 1e-14 * np.maximum(abs(low), abs(high))
        return cls(high + low, np.where(varies, high - low, np.inf))

    def apply(self, table: Matrix) -> Matrix:
        scaled = table - self.centre
        scaled /= self.spread
        return scaled

    @property
    def stretch(self) -> Vector:
        """What `undo` multiplies by: zero for a constant column."""
        return np.where(np.isinf(self.spread), 0.0, self.spread)

    def undo(self, scaled: Matrix) -> Matrix:
        return scaled * self.stretch + self.centre
