"""Ridge regression with penalty 1/C, and its leave-one-out error in closed form."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigh, svd

from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector
from swarmfit.compiled.linalg import Cholesky, in_place
from swarmfit.errors import InputError

Features = Callable[[Matrix], Matrix]
LeftOut = Callable[[Indices], Matrix]
"""For each of some training rows, its prediction from all the others outside its group."""

BLOCK_VALUES = 2**22
NEGLIGIBLE = 1e-15  # An eigenvalue's share of the largest, below which it is rounding.
LEAST_FACTORED = 1e-13  # A penalty's share of the trace, below which Cholesky's method may fail.
BAND = 128  # Rows or columns of a triangle that are taken at once.
NOT_DEFINITE = "The kernel must be symmetric and positive semi-definite, and this one is not."

# As shares of the largest eigenvalue. The strongest comes first, so that it wins a tie.
PENALTIES = np.logspace(1, -12, 53)
GROUPED_STRIDE = 2  # With groups each penalty costs more, so fewer are tried.
NEARLY_BEST = 1.01
MOST_NEGATIVE = -1e-6  # An eigenvalue's share of the largest, beyond what rounding explains.


class NotDefiniteError(InputError):
    """A search takes this to mean that the penalty was too weak."""


class Solution(NamedTuple):
    weights: Matrix
    bias: Vector
    left_out: LeftOut


def with_ones(targets: Matrix) -> Matrix:
    return np.column_stack([targets, np.ones(len(targets))])


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(BLOCK_VALUES // width, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def by_size(groups: Indices | None) -> list[Indices]:
    """For each size of group above one, a matrix with the rows of one such group in each row."""
    if groups is None:
        return []
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]


def solve_blocks(blocks: Floats, right: Floats) -> Floats:
    """With next to no penalty, the block of a row and its copy is singular but for rounding."""
    rounding = NEGLIGIBLE * abs(blocks).max(axis=(-2, -1), keepdims=True) + np.finfo(float).tiny
    return np.linalg.solve(blocks + rounding * np.eye(blocks.shape[-1]), right)


def solve_penalised(matrix: Floats, penalty: float, right: Matrix) -> Matrix:
    """``(matrix + penalty I)⁻¹ right``. `matrix` becomes the upper W whose WWᵀ is the inverse."""
    matrix[np.diag_indices_from(matrix)] += penalty
    if not in_place("potrf", matrix):
        raise NotDefiniteError(
            f"The Gram matrix plus I/C is not positive definite at C={1 / penalty:g}. "
            "Lower C, scale the inputs, or use a positive semi-definite kernel."
        )
    solved = Cholesky(matrix).solve(right)
    in_place("trtri", matrix, b"N")
    for start in range(0, len(matrix), BAND):  # np.triu of the whole would double the memory.
        band = matrix[start : start + BAND]
        band[:, :start] = 0
        band[:, start : start + BAND] = np.triu(band[:, start : start + BAND])
    return solved


def solve_gram(
    gram: Floats, targets: Matrix, C: float, has_bias: bool, groups: Indices | None = None
) -> Solution:
    """``A = Q T`` with ``Q = (gram + I/C)⁻¹``. It works within `gram`, which it overwrites."""
    inverse = np.ascontiguousarray(gram)
    solved = solve_penalised(inverse, 1 / C, with_ones(targets))
    diagonal = np.vecdot(inverse, inverse)
    weights, of_ones, bias = solved[:, :-1], solved[:, -1], np.zeros(targets.shape[1])
    shares = of_ones / of_ones.sum() * has_bias
    if has_bias:
        bias = weights.sum(axis=0) / of_ones.sum()
        weights = weights - np.outer(of_ones, bias)
    with np.errstate(divide="ignore", invalid="ignore"):  # A lone row has no others.
        left_out = targets - weights / (diagonal - of_ones * shares)[:, np.newaxis]
    for rows in by_size(groups):
        part = inverse[rows].astype(float, copy=False)
        blocks = part @ part.mT - of_ones[rows, np.newaxis] * shares[rows][:, np.newaxis]
        left_out[rows] = targets[rows] - solve_blocks(blocks, weights[rows])
    return Solution(weights, bias, lambda chosen: left_out[chosen])


def solve_features(
    features: Features,
    X: Matrix,
    targets: Matrix,
    C: float,
    has_bias: bool,
    groups: Indices | None = None,
) -> Solution:
    """``β = (HᵀH + I/C)⁻¹ HᵀT`` with ``H = features(X)``, which is never held whole if tall."""
    rows, width = len(X), features(X[:1]).shape[1]
    target_mean = targets.mean(axis=0) * has_bias
    targets = targets - target_mean
    if rows < width:
        hidden = features(X)
        mean = hidden.mean(axis=0) * has_bias
        hidden = hidden - mean
        if LEAST_FACTORED * (trace := np.vdot(hidden, hidden)) < 1 / C:
            # A free bias absorbs the constant, without which centring leaves the matrix singular.
            gram = hidden @ hidden.T + has_bias * trace / rows**2
            dual = solve_gram(gram, targets, C, has_bias, groups)
            weights = hidden.T @ dual.weights
            bias = target_mean + dual.bias - mean @ weights
            return Solution(weights, bias, lambda chosen: target_mean + dual.left_out(chosen))
        left, singular, right = svd(hidden, full_matrices=False, check_finite=False)
        weights, whitening = solve_spectrum(singular**2, right.T, (left * singular).T @ targets, C)
    else:
        mean, scatter, moments = centred_products(features, width, X, targets, has_bias)
        if LEAST_FACTORED * scatter.trace() < 1 / C:
            weights, whitening = solve_penalised(scatter, 1 / C, moments), scatter
        else:
            values, vectors = eigh(scatter.T, overwrite_a=True, check_finite=False, driver="evd")
            weights, whitening = solve_spectrum(values, vectors, vectors.T @ moments, C)

    def left_out(chosen: Indices) -> Matrix:
        hidden = features(X[chosen]) - mean
        roots, errors = hidden @ whitening, targets[chosen] - hidden @ weights
        their_groups = None if groups is None else groups[chosen]
        residuals = left_out_residuals(errors, roots, has_bias / rows, their_groups)
        return target_mean + targets[chosen] - residuals

    return Solution(weights, target_mean - mean @ weights, left_out)


def solve_spectrum(
    values: Vector, vectors: Matrix, projections: Matrix, C: float
) -> tuple[Matrix, Matrix]:
    """The weights, and a W with ``WWᵀ = (HᵀH + I/C)⁻¹``, less the directions that are rounding."""
    kept = values > NEGLIGIBLE * values.max()
    vectors, penalised = vectors[:, kept], values[kept] + 1 / C
    return vectors @ (projections[kept] / penalised[:, np.newaxis]), vectors / np.sqrt(penalised)


def left_out_residuals(
    errors: Matrix, roots: Floats, of_bias: float, groups: Indices | None
) -> Matrix:
    """From the fit's `errors`, where the hat matrix is ``roots @ roots.T + of_bias``."""
    leverage = np.vecdot(roots, roots).astype(float) + of_bias
    with np.errstate(divide="ignore", invalid="ignore"):
        residuals = errors / (1 - leverage[:, np.newaxis])
    for rows in by_size(groups):
        part = roots[rows].astype(float, copy=False)
        blocks = np.eye(rows.shape[1]) - part @ part.mT - of_bias
        residuals[rows] = solve_blocks(blocks, errors[rows])
    return residuals


def centred_products(
    features: Features, width: int, X: Matrix, targets: Matrix, has_bias: bool
) -> tuple[Vector, Matrix, Matrix]:
    """H's mean, and HᵀH and HᵀT about it. Without a bias, the mean counts as zero."""
    # Summing about a rough mean keeps the digits that taking off the true one would cancel.
    rough = features(X[:: max(len(X) // 100, 1)]).mean(axis=0) * has_bias
    scatter, moments = np.zeros((width, width)), np.zeros((width, targets.shape[1] + 1))
    for block in row_blocks(len(X), width):
        hidden = features(X[block]) - rough
        scatter += hidden.T @ hidden
        moments += hidden.T @ with_ones(targets[block])
    shift = moments[:, -1] / len(X) * has_bias
    scatter -= np.outer(shift, len(X) * shift)
    return rough + shift, scatter, moments[:, :-1]


# Ridge regression's leave-one-out error in closed form, for any number of penalties.
#
# Where rows come in groups, each group is left out as one.


class RidgeRows(NamedTuple):
    """Rows that share a number in `groups` are left out together."""

    X: Matrix
    targets: Matrix
    groups: Indices | None

    def take(self, rows: Indices | slice) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        # A lone group would leave nothing to train on.
        is_usable = groups is not None and np.ptp(groups) > 0
        return type(self)(self.X[rows], self.targets[rows], groups if is_usable else None)


class PenaltyTrial(NamedTuple):
    error: float
    """The mean squared leave-one-out error."""
    C: float
    cautious_C: float
    """The smallest C that does nearly as well. At large C, the error may be almost constant."""


def narrowed(features: Matrix) -> Matrix:
    """Tall features unchanged, or else their Gram matrix. So a square result is a Gram matrix."""
    return features if len(features) > features.shape[1] else features @ features.T


class Spectrum(NamedTuple):
    """A Gram matrix's eigenvalues, and its eigenvectors in columns. Zeros may be left out."""

    values: Vector
    vectors: Matrix

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        """Of a Gram matrix, or of ``matrix @ matrix.T`` for tall features."""
        if len(matrix) > matrix.shape[1]:
            values, vectors = cls.of(matrix.T @ matrix)
            kept = values > NEGLIGIBLE * values[-1]
            return cls(values[kept], matrix @ (vectors[:, kept] / np.sqrt(values[kept])))
        values, vectors = np.linalg.eigh(matrix)  # SciPy's would hold the GIL.
        if values[0] < MOST_NEGATIVE * values[-1]:
            raise InputError(NOT_DEFINITE)
        return cls(np.maximum(values, 0), vectors)

    def best_trial(
        self, targets: Matrix, C: float | None, has_bias: bool, groups: Indices | None = None
    ) -> PenaltyTrial:
        """The error at `C` or, if that is None, at the best C."""
        largest = self.values.max(initial=0) or 1.0
        shares = PENALTIES if groups is None else PENALTIES[::GROUPED_STRIDE]
        penalties = shares * largest if C is None else np.array([1 / C])
        errors = self.errors(targets, penalties, has_bias, groups)
        best, cautious = errors.argmin(), (errors <= NEARLY_BEST * errors.min()).argmax()
        best_C, cautious_C = (C or float(1 / penalties[each]) for each in (best, cautious))
        return PenaltyTrial(float(errors[best]), best_C, cautious_C)

    def errors(
        self, targets: Matrix, penalties: Vector, has_bias: bool, groups: Indices | None
    ) -> Vector:
        """The left-out residuals of rows g are ``G_gg⁻¹ (G T)_g``. G is I minus the hat matrix."""
        values, vectors = self
        unfitted = penalties / (values[:, np.newaxis] + penalties)
        squares, columns = np.square(vectors), with_ones(targets)
        diagonal, projections = squares @ unfitted, vectors.T @ columns
        outside = np.zeros_like(columns)
        if len(values) < len(vectors):
            diagonal += np.maximum(1 - squares.sum(axis=1, keepdims=True), 0)
            outside = columns - vectors @ projections

        def residuals(column: int) -> Matrix:
            return outside[:, [column]] + vectors @ (unfitted * projections[:, [column]])

        of_ones = residuals(-1)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            # A free bias takes the direction of G 1 out of G.
            shares = of_ones / of_ones.sum(axis=0) if has_bias else np.zeros_like(of_ones)
            diagonal -= shares * of_ones
            total, batches = np.zeros(len(penalties)), by_size(groups)
            blocks = [self.blocks(rows, unfitted, shares, of_ones) for rows in batches]
            for column in range(targets.shape[1]):
                residual = residuals(column)
                residual -= shares * residual.sum(axis=0)
                left_out = residual / diagonal
                for rows, block in zip(batches, blocks, strict=True):
                    left_out.T[:, rows] = solve_blocks(block, residual.T[:, rows, None])[..., 0]
                total += np.square(left_out).mean(axis=0)
        return np.where(np.isnan(total), np.inf, total / targets.shape[1])

    def blocks(self, rows: Indices, unfitted: Matrix, shares: Matrix, of_ones: Matrix) -> Floats:
        """G_gg for each penalty, and each group in the rows of `rows`."""
        part = self.vectors[rows]
        blocks = np.array([(part * factors) @ part.mT for factors in unfitted.T])
        if len(self.values) < len(self.vectors):
            blocks += np.eye(rows.shape[1]) - part @ part.mT
        blocks -= shares.T[:, rows, np.newaxis] * of_ones.T[:, rows][..., np.newaxis, :]
        return blocks
