"""The parts of a blend that are ridge regressions: on the embedding, and of the second order."""

import math

import numpy as np

from swarmfit.compiled.arrays import Floats, Matrix, Vector
from swarmfit.compiled.threads import available_threads, share_out
from swarmfit.models.bp.parts import Folds, Layers, Part, TanhLayers, numbers
from swarmfit.models.bp.selection import MOST_ROWS, splits
from swarmfit.networks.training.samples import TrainingSet

RIDGES = np.logspace(-3, 4, 15)
LIGHT_TERMS = 100_000  # Fewer numbers do not pay for a thread.

# A response surface suits a designed experiment. With more rows, a network learns it as well.
MOST_SURFACE_ROWS, MOST_SURFACE_INPUTS = 150, 12
SURFACE_FOLDS = 16  # A design has few more rows than terms, so a fold may hold out only a few.
LONG_TAIL = 3.5  # In standard deviations. The square of such an input would run away.
CURVED_SIZE = 0.5  # The scale of a second-order term, relative to a linear one.
# Around this sum, tanh has no fourth derivative, so two mirrored units add up to a parabola.
BEND = math.atanh(math.sqrt(2 / 3))
BEND_WEIGHT, LINE_WEIGHT = 0.1, 0.01


def ridge_slopes(X: Matrix, y: Matrix, penalties: Vector) -> Matrix:
    """The ridge coefficients for each penalty, from the smaller of the two Gram matrices."""
    is_wide = len(X) < X.shape[1]
    variances, axes = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
    covariances = axes.T @ (y if is_wide else X.T @ y)
    shrunk = covariances / (variances + penalties[:, np.newaxis])[..., np.newaxis]
    return X.T @ (axes @ shrunk) if is_wide else axes @ shrunk


def validated_ridge(
    terms: Floats, sizes: Vector, folds: Folds, tests: list[tuple[TrainingSet, TrainingSet]]
) -> tuple[Matrix, Matrix]:
    """Weights for `terms`, of which the last is 1, and predictions for the folds' held-out rows.

    A term's penalty falls with its size, and a size of 0 leaves it out. The penalty is the one that
    does best on `tests`.
    """
    used = np.flatnonzero(sizes)

    def solutions(rows: TrainingSet, ridges: Vector) -> Matrix:
        rows = rows.first(MOST_ROWS)
        shares = rows.weights / rows.weights.sum()
        X = terms[numbers(rows)][:, used] * sizes[used]
        X -= (centre := shares @ X)
        X *= (roots := np.sqrt(shares)[:, np.newaxis])
        mean, penalties = shares @ rows.y, ridges / rows.repeats.sum()
        slopes = ridge_slopes(X, roots * (rows.y - mean), penalties)
        layers = np.zeros((len(ridges), terms.shape[1], len(mean)))
        layers[:, used], layers[:, -1] = slopes * sizes[used, None], mean - centre @ slopes
        return layers

    held_out = folds.held_out
    tried = np.zeros((len(RIDGES), min(len(terms), MOST_ROWS), held_out.y.shape[1]))

    def test(fold: int) -> None:
        train, held = tests[fold]
        tried[:, numbers(held)] = terms[numbers(held)] @ solutions(train, RIDGES)

    share_out(test, len(tests), available_threads() if terms.size > LIGHT_TERMS else 1)
    tried = tried[:, numbers(held_out)]
    best = np.argmin(np.square(tried - held_out.y).sum(axis=2) @ held_out.weights)
    return solutions(folds.rows, RIDGES[[best]])[0], tried[best]


def embedded_ridge(folds: Folds, sizes: Vector) -> Part:
    direct, out_of_fold = validated_ridge(folds.features, sizes, folds, folds.splits)
    return Part(Layers.linear(direct), out_of_fold)


def response_surface(folds: Folds, X: Matrix) -> Part | None:
    """A second-order polynomial in standardised inputs, or None if the table does not suit one."""
    rows, inputs = X.shape
    curved = np.flatnonzero(abs(X).max(axis=0) < LONG_TAIL)
    if rows > MOST_SURFACE_ROWS or inputs > MOST_SURFACE_INPUTS or not len(curved):
        return None
    left, right = curved[np.array(np.triu_indices(len(curved)))]
    terms = np.column_stack([X, X[:, left] * X[:, right], np.ones(rows)])
    sizes = np.repeat([1, CURVED_SIZE], [inputs, len(left)])
    tests = list(splits(folds.rows, SURFACE_FOLDS))
    weights, out_of_fold = validated_ridge(terms, sizes, folds, tests)
    curvatures = np.zeros((weights.shape[1], inputs, inputs))
    curvatures[:, left, right] = weights[inputs:-1].T / 2
    curvatures += curvatures.transpose(0, 2, 1)
    return Part(as_tanh_layers(curvatures, weights[:inputs].T, weights[-1]), out_of_fold)


def as_tanh_layers(curvatures: Matrix, slopes: Matrix, constants: Vector) -> TanhLayers:
    """Each target's ``x @ curvature @ x + slope @ x + constant``, which levels off far away."""
    level = math.tanh(BEND)
    parabola = -2 * level * (1 - level**2) * BEND_WEIGHT**2  # A pair's factor of the square.
    firsts, afters = [], []
    for target, curvature, slope in zip(np.eye(len(slopes)), curvatures, slopes, strict=True):
        sizes, axes = np.linalg.eigh(curvature)
        length = np.linalg.norm(slope) or 1.0
        weights = [BEND_WEIGHT * axes, -BEND_WEIGHT * axes, LINE_WEIGHT * slope / length]
        firsts.append(np.vstack([np.column_stack(weights), [BEND] * 2 * len(sizes) + [0]]))
        afters.append(
            np.outer(np.r_[sizes / parabola, sizes / parabola, length / LINE_WEIGHT], target)
        )
    biases = constants - 2 * level * np.trace(curvatures, axis1=1, axis2=2) / parabola
    return TanhLayers(np.hstack(firsts), np.vstack([*afters, biases]))
