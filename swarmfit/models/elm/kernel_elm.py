"""Kernel ELM.

Huang, Zhou, Ding and Zhang (2012), "Extreme learning machine for regression and multiclass
classification". With ``scale=False`` it is the paper's; ``scale=True`` adds an output bias.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.linalg import blas, lapack

from swarmfit.checks import flag, whole
from swarmfit.compiled.arrays import Indices, Matrix
from swarmfit.compiled.threads import available_threads, one_blas_thread, share_out
from swarmfit.errors import InputError, InputTypeError
from swarmfit.models.elm import ridge
from swarmfit.models.elm.base import Machine, MachineClassifier, MachineRegressor
from swarmfit.models.elm.gram import choose_kernel, gram_function, gram_matrix, kernel_axes
from swarmfit.models.elm.ridge import LeftOut, RidgeRows
from swarmfit.models.elm.tuning import Tuner, explored_rows, is_auto
from swarmfit.models.scaling import Tails

REDUNDANT = 1e-12  # A landmark that adds less than this share of the largest is dropped.

MOST_TUNING_ROWS = 2500
MOST_EXACT_ROWS = 8000  # Unless more landmarks are asked for. The Gram matrix takes 512 MB.
MOST_LANDMARKS = 20_000
AUTO_LANDMARKS = 1000, 3000
LANDMARK_WORK = 3e11  # Rows times landmarks squared, which is what the time follows.
PREDICTED_AT_ONCE = 512  # Rows, so that their part of the Gram matrix stays in cache.
# Leave-one-out error hides the risk from rows beyond the training range, so a near tie shrinks.
TAILS_ALLOWANCE = 1.05


# Nyström's approximation (Williams and Seeger 2001): a kernel seen from a few of the rows.


class LandmarkFeatures:
    """Features whose inner products approximate the kernel, and equal it at the landmarks."""

    def __init__(self, gram: Callable[[Matrix, Matrix], Matrix], candidates: Matrix) -> None:
        matrix = gram(candidates, candidates)
        largest = matrix.diagonal().max()
        if largest < 0:
            raise InputError(ridge.NOT_DEFINITE)
        if largest == 0:  # The kernel sees nothing, and one landmark gives a feature of zeros.
            matrix[0, 0] = largest = 1.0
        factor, order, rank, _ = lapack.dpstrf(matrix.T, tol=REDUNDANT * largest, overwrite_a=True)
        self.gram, self.rows = gram, candidates[order[:rank] - 1]
        self.whitening, _ = lapack.dtrtri(np.triu(factor[:rank, :rank]))

    def __call__(self, X: Matrix) -> Matrix:
        similarities = self.gram(X, self.rows)
        return blas.dtrmm(1.0, self.whitening, similarities.T, trans_a=True, overwrite_b=True).T


class KernelMachine(Machine):
    _records = (*Machine._records, Tails)

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        C: Any = "auto",
        kernel_params: Any = "auto",
        optimizer: str | None = None,
        pop_size: int = 10,
        search_iter: int = 10,
        landmarks: Any = "auto",
        shrink_tails: Any = "auto",
        scale: bool = True,
        drop_outliers: bool = True,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    @property
    def _is_free(self) -> bool:
        """Stated parameters, and a user's own kernel, were meant for the table as it is."""
        kernel = choose_kernel(self.kernel)
        is_local = not callable(kernel) and gram_function(kernel).is_local
        return bool(self.scale) and is_auto(self.kernel_params) and is_local

    def _train(self, rows: RidgeRows, C: float | None, rng: Generator) -> LeftOut:
        self.kernel_ = choose_kernel(self.kernel)
        count = self._landmark_count(len(rows.X))
        drawn = rng.permutation(len(rows.X))
        sample, centres = drawn[:MOST_TUNING_ROWS], drawn[:count] if count < len(drawn) else None
        self.tails_, tuner = self._choose_tails(rows, partial(self._tuner, sample, centres, C))
        if C is not None and all(len(axis) == 1 for axis in tuner.axes):
            self.kernel_params_, self.C_ = tuple(axis[0] for axis in tuner.axes), C
            self.search_ = None
        else:
            tuned = tuner.tune(len(sample), self._swarm(rng))
            self.kernel_params_, _, self.C_, self.search_ = tuned
        X, targets, groups = rows._replace(X=self._kernel_inputs(rows.X))
        gram = partial(gram_matrix, self.kernel_, self.kernel_params_)
        if centres is None:
            weights, self.bias_, left_out = ridge.solve_gram(
                gram(X, X), targets, self.C_, self.scale, groups
            )
            self.centres_ = X
        else:
            features = LandmarkFeatures(gram, X[centres])
            weights, self.bias_, left_out = ridge.solve_features(
                features, X, targets, self.C_, self.scale, groups
            )
            self.centres_, weights = features.rows, features.whitening @ weights
        self.dual_coef_ = self._shaped(weights)
        return left_out

    def _note_left_out(self, X: Matrix, left_out: LeftOut) -> None:
        self.loo_predictions_, kept = None, np.delete(np.arange(len(X)), self.outliers_)
        if len(self.centres_) < len(kept):
            return
        outputs = np.empty((len(X), len(self.bias_)))
        outputs[kept] = self.target_scaling_.undo(left_out(np.arange(len(kept))))
        if len(self.outliers_):
            outputs[self.outliers_] = self._outputs(X[self.outliers_])
        self.loo_predictions_ = self._amounts(outputs)

    def _landmark_count(self, rows: int) -> int:
        if is_auto(self.landmarks):
            affordable = int(np.clip(np.sqrt(LANDMARK_WORK / rows), *AUTO_LANDMARKS))
            return rows if rows <= MOST_EXACT_ROWS else affordable
        count = min(whole("landmarks", self.landmarks), rows)
        if count > MOST_LANDMARKS:
            raise InputError(
                f"The Gram matrix of {count:,} landmarks needs {8e-9 * count**2:,.1f} GB. "
                f'Use landmarks="auto", or at most {MOST_LANDMARKS:,}.'
            )
        return count

    def _choose_tails(
        self, rows: RidgeRows, tuner_of: Callable[[RidgeRows], Tuner]
    ) -> tuple[Tails | None, Tuner]:
        """Also the tuner for the inputs that result, which keeps the trials made here."""
        is_open = is_auto(self.shrink_tails)
        is_wanted = self._is_free if is_open else flag("shrink_tails", self.shrink_tails)
        if is_wanted and not self.scale:
            raise InputError("shrink_tails=True needs scale=True.")
        tails = Tails.of(rows.X) if is_wanted else None
        if tails is None:
            return None, tuner_of(rows)
        shrunk = tuner_of(rows._replace(X=tails.apply(rows.X)))
        if is_open:
            plain, few = tuner_of(rows), explored_rows(len(shrunk.rows.X))
            if shrunk.tune(few).error >= TAILS_ALLOWANCE * plain.tune(few).error:
                return None, plain
        return tails, shrunk

    def _tuner(
        self, sample: Indices, centres: Indices | None, C: float | None, rows: RidgeRows
    ) -> Tuner:
        def matrix(parameters: tuple[Any, ...], X: Matrix) -> Matrix:
            gram = partial(gram_matrix, self.kernel_, parameters)
            if centres is None or len(centres) >= len(X):
                return gram(X, X)
            return LandmarkFeatures(gram, rows.X[centres])(X)

        sampled = rows.take(sample)
        axes = kernel_axes(self.kernel_, self.kernel_params, sampled.X)
        return Tuner(matrix, axes, sampled, C, self.scale, self._threads)

    @property
    def _threads(self) -> int:
        """A user's own kernel may not expect threads."""
        return 1 if callable(self.kernel_) else available_threads()

    def _kernel_inputs(self, X: Matrix) -> Matrix:
        return X if self.tails_ is None else self.tails_.apply(X)

    def _scaled_outputs(self, X: Matrix) -> Matrix:
        X, weights = self._kernel_inputs(X), self.dual_coef_.reshape(len(self.centres_), -1)
        outputs = np.empty((len(X), weights.shape[1]))

        def fill(part: int) -> None:
            rows = slice(part * PREDICTED_AT_ONCE, (part + 1) * PREDICTED_AT_ONCE)
            similarities = gram_matrix(self.kernel_, self.kernel_params_, X[rows], self.centres_)
            outputs[rows] = similarities @ weights + self.bias_

        if len(X) <= PREDICTED_AT_ONCE:
            fill(0)
            return outputs
        with one_blas_thread():
            share_out(fill, -(-len(X) // PREDICTED_AT_ONCE), self._threads)
        return outputs

    def _check_learned(self) -> None:
        kernel_axes(self.kernel_, self.kernel_params_, self.centres_)  # A huge degree would hang.
        super()._check_learned()

    def get_state(self) -> dict[str, Any]:
        if callable(self.kernel):
            raise InputTypeError(
                "A model whose kernel is a function cannot be saved, because a model file holds "
                "no code. Use a built-in kernel, or pickle the model."
            )
        return super().get_state()


class KELMRegressor(MachineRegressor, KernelMachine):
    """Kernel ELM, which is kernel ridge regression with penalty 1/C.

    Settings left at ``"auto"`` are chosen by leave-one-out error. Stated ones are kept.

    Parameters
    ----------
    kernel
        "rbf", "linear", "poly", "wavelet", or ``kernel(A, B, *kernel_params)``, which returns
        the matrix of values for the rows of A and the rows of B.
    C
        The inverse of the penalty.
    kernel_params
        p1, p2 and p3 of Huang's code, as many as the kernel has. For "rbf", p1 is 1/gamma.
        A function's parameter is tuned if it is given as ``Real(low, high, log=True)``.
    optimizer, pop_size, search_iter
        The swarm that searches the kernel's parameters. Without one, a local search does.
    landmarks
        How many rows the kernel is centred on. "auto" takes all of up to 8,000 rows.
    shrink_tails
        Put long-tailed inputs through asinh. "auto" tries it where the parameters of "rbf" or
        "wavelet" are all left to be tuned.
    scale
        Standardise the inputs and targets, and fit a bias.
    drop_outliers
        Set aside rows that hold a slip, such as 1e6 among values near 1.
    target_transform
        "log", None or "auto", as in `BPRegressor`. "auto" needs the kernel left to be tuned.

    Attributes
    ----------
    C_, kernel_params_
        The values used.
    centres_, dual_coef_, bias_
        Scaled outputs are ``K(scaled inputs, centres_) @ dual_coef_ + bias_``.
    tails_
        What was done to long-tailed inputs after scaling, or None.
    loo_predictions_
        Each training row's prediction from all the others outside its group; None with landmarks.
    outliers_, log_scale_, never_negative_
        As in `BPRegressor`.
    search_
        The swarm's `Result`; None if there was no swarm, or no kernel parameter left to it.
    """

    _records = (*MachineRegressor._records, Tails)

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        C: Any = "auto",
        kernel_params: Any = "auto",
        optimizer: str | None = None,
        pop_size: int = 10,
        search_iter: int = 10,
        landmarks: Any = "auto",
        shrink_tails: Any = "auto",
        scale: bool = True,
        drop_outliers: bool = True,
        target_transform: str | None = "auto",
        random_state: Any = None,
    ) -> None:
        self._store(locals())


class KELMClassifier(MachineClassifier, KernelMachine):
    """Kernel ELM on a column of ±1 for each class. See `KELMRegressor` for the parameters."""
