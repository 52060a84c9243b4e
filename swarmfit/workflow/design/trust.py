"""Keeping a search where a model's training rows are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.workflow.columns.encoding import Encoding
from swarmfit.workflow.design.evidence import Witness
from swarmfit.workflow.design.space import DesignSpace, Variable
from swarmfit.workflow.region import Mixture, Region

MARGIN = 0.1  # Of the target's range: how far a prediction may pass the targets of the rows nearby.
START_REACH = 0.9  # Of a cluster's reach, so that most starts are still within it when rounded.
# Of so few rows, each has surroundings of its own. They reach a share of the usual way to the next.
MOST_ROWS, NEAR, FARTHEST = 300, 0.5, 0.1


class Confinement:
    """The points that are near some cluster of rows, and are predicted to be like its targets.

    Elsewhere nothing held the model to the truth, and a search would find its worst errors.
    `starts` are many such points, in the model's own codes.
    """

    def __init__(self, witness: Witness, region: Region, space: DesignSpace) -> None:
        encoding, mixture = witness.encoding, region.mixture
        self.witness, self.encoding, self.mixture = witness, encoding, mixture
        stated = (space.variables[place] for place in witness.places)
        unfixed = [Variable.of(column) for column in encoding.columns]
        allowed = list(map(_in_own_codes, stated, unfixed))
        centres, usual = (_likeliest(mixture, encoding, each) for each in (allowed, unfixed))

        # No point with whole numbers or categories is at the distance 0, so the reach is counted
        # from the centre. A cluster that suits the fixed inputs less than another has less left.
        own, least = self._distances(centres).diagonal(), self._distances(usual).diagonal()
        limits = np.maximum(least + np.min(own - least), 0) + region.reaches**2
        unflagged = np.minimum(limits, region.limit)
        self.radii = np.sqrt(unflagged if (own < unflagged).any() else limits)

        # The clusters of a few scattered rows have hardly any reach, and may leave out the best.
        self.widest, self.inputs = np.sqrt(region.limit), DesignSpace(tuple(unfixed))
        self.rows = witness.row_codes[: MOST_ROWS * (len(witness.row_codes) <= MOST_ROWS)]
        gaps = self.inputs.distances(self.rows, self.rows)
        gaps = np.where(gaps > 0, gaps, np.inf).min(axis=1, initial=np.inf)
        self.near = min(NEAR * np.median(gaps), FARTHEST) if len(gaps) else 0.0

        probes = mixture.probes(START_REACH * region.reaches)
        self.starts = np.vstack([centres, _likeliest(probes, encoding, allowed)])
        self.targets: tuple[Matrix, Matrix, Vector] | None = None
        if not witness.source.has_classes:
            self._confine_targets(region.lows, region.highs)

    def _confine_targets(self, lows: Matrix, highs: Matrix) -> None:
        least, spans = lows.min(axis=0), highs.max(axis=0) - lows.min(axis=0)
        margins, floors = (
            MARGIN * np.where(spans, spans, 1),
            np.where(least < 0, -np.inf, least / 2),
        )
        self.targets = np.maximum(lows - margins, floors), highs + margins, margins
        if self.excess(self.starts).min() > 0:
            self.targets = None  # Inputs fixed beyond the rows lead beyond their targets too.

    def _distances(self, codes: Matrix) -> Matrix:
        # With an input fixed beyond its range, the others keep to the rows at that end of it.
        return self.mixture.distances(self.encoding.expand(self.encoding.clipped(codes)))

    def excess(self, codes: Matrix) -> Vector:
        """Not above zero where a point is among the training rows."""
        distances = np.sqrt(self._distances(codes))
        excesses = distances - self.radii
        if self.near:
            gaps = self.inputs.distances(codes, self.rows).min(axis=1, keepdims=True) / self.near
            excesses = np.minimum(excesses, np.maximum(gaps - 1, distances - self.widest))
        if self.targets is not None:
            (lows, highs, margins), values = self.targets, self.witness.predicted(codes)[:, None]
            beyond = np.maximum(lows - values, values - highs) / margins
            excesses = np.maximum(excesses, beyond.max(axis=2))
        return excesses.min(axis=1)


def _in_own_codes(stated: Variable, own: Variable) -> Variable:
    if not stated.allowed:
        return replace(stated, column=own.column)
    labels = (stated.column.categories[code] for code in stated.allowed)
    return own.among([own.column.categories.index(each) for each in labels])


def _likeliest(mixture: Mixture, encoding: Encoding, variables: Sequence[Variable]) -> Matrix:
    """The codes of each cluster's likeliest point among those that `variables` allow.

    The inputs are settled one by one, each given those before, and the least free come first.
    """
    ends = np.cumsum([0] + [len(column.feature_names) for column in encoding.columns])
    codes = np.empty((len(mixture.means), len(variables)))
    for index in sorted(range(len(variables)), key=lambda index: _freedom(variables[index])):
        variable, places = variables[index], range(ends[index], ends[index + 1])
        expected = mixture.expected(places)
        if variable.allowed:
            codes[:, index] = np.take(
                variable.allowed, expected[:, variable.allowed].argmax(axis=1)
            )
        else:
            codes[:, index] = variable.rounded(expected[:, 0])
        alone = Encoding((variable.column,))
        mixture = mixture.given(places, alone.expand(alone.clipped(codes[:, [index]])))
    return codes


def _freedom(variable: Variable) -> tuple[bool, float]:
    """The user's own limits come before the rest."""
    usual, span = Variable.of(variable.column), variable.high - variable.low
    is_limited = span < 0.99 * (usual.high - usual.low) or variable.allowed != usual.allowed
    return not is_limited, len(variable.allowed) or span / variable.step + 1
