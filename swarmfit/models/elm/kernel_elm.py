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
from swarmfit.models.docstrings import fill_docstring
from swarmfit.models.elm import ridge
from swarmfit.models.elm.base import RIDGE_PARAMETERS, Machine, MachineClassifier, MachineRegressor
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
# Leave-one-out error hides the risk from rows beyond the training range, so a near tie goes to
# the shrunk tails.
TAILS_ALLOWANCE = 1.05

PARAMETERS = """
kernel
    ``"rbf"``, ``"linear"``, ``"poly"``, ``"wavelet"``, the name of a plugin's `GramFunction`, or a
    function ``kernel(A, B, *kernel_params)``. The function returns a matrix with the kernel's
    value for each row of A and each row of B.
kernel_params
    The kernel's parameters, as in Huang's code: the width p1 (1/gamma) for ``"rbf"``, the offset
    and the degree for ``"poly"``, and the width, dilation and frequency for ``"wavelet"``. They
    apply to the scaled inputs. ``"auto"``, for all or for any one of them, tunes by leave-one-out
    error. To tune a parameter of your own function, give it as ``Real(low, high, log=True)``.
optimizer
    The name of an optimizer, such as ``"hho"``, that searches the kernel's parameters. With None,
    a local search does.
landmarks
    The number of training rows that the kernel is centred on, up to 20,000. With fewer than all
    the rows, the fit uses Nyström's approximation. ``"auto"`` takes all the rows if there are at
    most 8,000, and otherwise 1,000 to 3,000 of them.
shrink_tails
    Whether to transform long-tailed inputs with asinh. ``"auto"`` tries that for ``"rbf"`` and
    ``"wavelet"``, if ``kernel_params="auto"``.
"""
ATTRIBUTES = """
C_, kernel_params_
    The values that were used.
centres_, dual_coef_, bias_
    The scaled outputs are ``K(scaled inputs, centres_) @ dual_coef_ + bias_``.
tails_
    The transform of long-tailed inputs, which follows the scaling, or None if none was used.
loo_predictions_
    For each training row, the prediction (or the class scores) of a model fitted without that row
    and its group. None if the fit used Nyström's approximation.
search_
    The swarm's `Result`. None if there was no swarm, or no kernel parameter for it to search.
$input_attributes
"""


# Nyström's approximation (Williams and Seeger 2001) of a kernel, from a sample of the rows.


class LandmarkFeatures:
    """Features whose inner products approximate the kernel, and equal it at the landmarks."""

    def __init__(self, gram: Callable[[Matrix, Matrix], Matrix], candidates: Matrix) -> None:
        matrix = gram(candidates, candidates)
        largest = matrix.diagonal().max()
        if largest < 0:
            raise InputError(ridge.NOT_DEFINITE)
        if largest == 0:  # The kernel is zero everywhere, so one landmark gives a zero feature.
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
        """Whether the data may be transformed. Not if the user gave the kernel or its values."""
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
        """The transform, if any, and a tuner for the resulting inputs that keeps its trials."""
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


@fill_docstring(parameters=PARAMETERS, ridge=RIDGE_PARAMETERS, attributes=ATTRIBUTES)
class KELMRegressor(MachineRegressor, KernelMachine):
    """A kernel extreme learning machine for one or several numeric targets.

    This is kernel ridge regression with the penalty 1/C. Settings left at ``"auto"`` are chosen by
    leave-one-out error.

    Parameters
    ----------
    $parameters
    $ridge
    $target_transform
        ``"auto"`` acts only with the ``"rbf"`` or ``"wavelet"`` kernel, ``kernel_params="auto"``
        and ``scale=True``.

    Attributes
    ----------
    $attributes
    $regressor_attributes

    Examples
    --------
    >>> X = np.linspace(-2, 2, 60).reshape(-1, 1)
    >>> model = sf.KELMRegressor(random_state=0).fit(X, X[:, 0] ** 2)
    >>> model.predict([[1.0]]).round(1)
    array([1.])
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


@fill_docstring(parameters=PARAMETERS, ridge=RIDGE_PARAMETERS, attributes=ATTRIBUTES)
class KELMClassifier(MachineClassifier, KernelMachine):
    """A kernel extreme learning machine for two or more classes.

    Kernel ridge regression fits an output for each class, to +1 in the rows of that class and -1
    in the others. Settings left at ``"auto"`` are chosen by leave-one-out error.

    Parameters
    ----------
    $parameters
    $ridge

    Attributes
    ----------
    $attributes
    $classifier_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = sf.KELMClassifier(random_state=0).fit(X, y)
    >>> model.predict(X[[0, 100]])
    array([0, 2])
    >>> model.predict_proba(X[:2]).shape
    (2, 3)
    """
