"""Drawing in the long tails of standardised columns.

No one kernel width suits both a crowded bulk and a few far rows, and beyond the last of those
rows a wide kernel's predictions run away.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix
from swarmfit.models.scaling import Scaling

MOST_KURTOSIS = 4.0  # A normal distribution's is 3.
LEAST_DEVIATION = 1e-12  # Nearer the median than this is at it, but for rounding.


@dataclass(frozen=True, eq=False)
class Tails:
    """Each of `columns` becomes ``after(asinh(before(x)))``: straight in the bulk, then a log."""

    columns: Indices
    before: Scaling
    after: Scaling

    @classmethod
    def of(cls, X: Matrix) -> Self | None:
        """None if no column has a long tail."""
        kurtosis = np.array([np.square(np.square(column)).mean() for column in X.T])
        rare = np.flatnonzero(kurtosis > MOST_KURTOSIS)
        # A column of two values, such as a rare flag, would come out as it went in.
        columns = np.array([index for index in rare if len(np.unique(X[:, index])) > 2], int)
        if not len(columns):
            return None
        long = X[:, columns]
        medians = np.median(long, axis=0)
        spreads = [np.median(gaps[gaps > LEAST_DEVIATION]) for gaps in abs(long - medians).T]
        before = Scaling(medians, np.array(spreads))
        return cls(columns, before, Scaling.standard(np.arcsinh(before.apply(long))))

    def apply(self, X: Matrix) -> Matrix:
        drawn_in = X.copy()
        drawn_in[:, self.columns] = self.after.apply(
            np.arcsinh(self.before.apply(X[:, self.columns]))
        )
        return drawn_in
