"""What ELM and kernel ELM share: scaling, coding the targets, predicting block by block."""

from abc import ABC, abstractmethod
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin

from swarmfit.checks import check_numbers, flag, real
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.engine.record import Result
from swarmfit.engine.search import generator
from swarmfit.engine.variants import as_optimizer
from swarmfit.models.base import Learner, run_swarm
from swarmfit.models.docstrings import fill_docstring
from swarmfit.models.elm.ridge import LeftOut, RidgeRows, row_blocks
from swarmfit.models.elm.tuning import Swarm, is_auto
from swarmfit.models.intervals import MOST_REFITTED_ROWS, CalibrationRows
from swarmfit.models.rows import LEAST_VALIDATED_ROWS, inner_groups, is_truth_table
from swarmfit.models.scaling import Scaling
from swarmfit.models.targets import HeldOut, Regressor
from swarmfit.networks.training.samples import distinct_rows

LOG_BOUNDS = np.log([(1.0, 100.0), (0.01, 100.0)])  # Of the sharpness and the power.
LOG_START = np.log([10.0, 1.0])
TAIL = -30.0  # Below this, log(softplus(x)) is x to rounding.

LEAST_C = 1e-300  # Its inverse must be finite.
MOST_CALIBRATION_ROWS = 4000
MOST_INTERVAL_ROWS = 2000
MOST_TRIAL_ROWS = 400  # On which a target's scale is chosen.
MOST_MATCHED_ROWS = 20_000
NOTHING_LEARNED = 0.8  # Of the left-out error of the mean.

RIDGE_PARAMETERS = """
C
    The inverse of the ridge penalty, so a larger value fits the training rows more closely.
    ``"auto"`` chooses it by leave-one-out error.
pop_size
    The number of agents in the swarm, if there is an `optimizer`.
search_iter
    The swarm's budget is ``pop_size * search_iter`` evaluations.
scale
    Whether to standardise the inputs and a regressor's targets, and to fit an output bias, which
    is not penalised.
$drop_outliers
random_state
    A seed or a NumPy Generator, for random weights, samples of the rows and the swarm.
"""


# Probabilities from scores that were fitted to +1 and -1.
#
# By least squares a score estimates ``2 p - 1``, but it overshoots both ends. So p is rounded off
# near zero, raised to a power and normalised. One rising curve serves every class, which keeps the
# highest score the likeliest class.


def log_probabilities(scores: Matrix, curve: Vector) -> Matrix:
    sharpness, power = curve
    shares = sharpness * (scores + 1) / 2
    logs = np.log(np.logaddexp(0, np.maximum(shares, TAIL))) + np.minimum(shares - TAIL, 0)
    return log_softmax(power * logs, axis=1)


def fit_curve(left_out: Matrix, codes: Indices) -> Vector:
    """The sharpness and power with the least log loss on leave-one-out scores."""
    rows, classes = left_out.shape
    usable = np.isfinite(left_out).all(axis=1)
    # Laplace smoothing, so that a sample without errors does not give probabilities of 0 and 1.
    truth = (rows * np.eye(classes)[codes[usable]] + 1 / classes) / (rows + 1)
    scores = left_out[usable]

    def log_loss(logs: Vector) -> float:
        return -np.sum(truth * log_probabilities(scores, np.exp(logs))) / rows

    return np.exp(minimize(log_loss, LOG_START, method="L-BFGS-B", bounds=LOG_BOUNDS).x)


def has_too_few_to_tell(rows: RidgeRows, left_out: LeftOut) -> bool:
    """Whether there are too few rows for leave-one-out to beat the mean, even without noise."""
    count = len(rows.X) if rows.groups is None else len(distinct_rows(rows.X, rows.targets)[0])
    if not 1 < count < LEAST_VALIDATED_ROWS:
        return False
    errors = np.square(left_out(np.arange(len(rows.X))) - rows.targets).mean(axis=0)
    of_mean = rows.targets.var(axis=0) * (count / (count - 1)) ** 2
    return bool(errors.sum() > NOTHING_LEARNED * of_mean.sum() > 0)


def whole_groups(rows: RidgeRows, most: int, rng: Generator) -> Indices:
    """A random sample of whole groups. A large group is taken in pieces of a tenth of `most`."""
    drawn = rng.permutation(len(rows.X))
    if rows.groups is None:
        return drawn[:most]
    ranks = rng.permutation(rows.groups.max() + 1)[rows.groups]
    drawn = drawn[np.argsort(ranks[drawn], kind="stable")]
    places = np.arange(len(drawn)) - np.searchsorted(ranks[drawn], ranks[drawn])
    return drawn[np.argsort(places // (most // 10), kind="stable")][:most]


class Machine(Learner, ABC):
    """Fixed features of the inputs, weighted by ridge regression.

    With ``scale=True`` the regression has a bias that is not penalised.
    """

    @abstractmethod
    def _train(self, rows: RidgeRows, C: float | None, rng: Generator) -> LeftOut:
        """Fit to scaled rows. `C` is None if it is to be chosen."""

    @abstractmethod
    def _scaled_outputs(self, X: Matrix) -> Matrix: ...

    @property
    @abstractmethod
    def _is_free(self) -> bool:
        """Whether the user has left the model's form to be chosen."""

    def _rows(self, X: Matrix, y: Matrix, groups: Any) -> RidgeRows:
        kept, groups = self._kept_rows(X, y, np.full(len(X), True), groups)
        return RidgeRows(X[kept], y[kept], inner_groups(X[kept], y[kept], groups))

    def _fit(self, rows: RidgeRows, scale_targets: bool, rng: Generator) -> LeftOut:
        C = None if is_auto(self.C) else real("C", self.C, least=LEAST_C)
        if isinstance(self.optimizer, str):
            as_optimizer(self.optimizer)  # Even if it finds nothing to tune.
        scaling = Scaling.standard if flag("scale", self.scale) else Scaling.none
        self.input_scaling_ = scaling(rows.X)
        self.target_scaling_ = (scaling if scale_targets else Scaling.none)(rows.targets)
        X, targets = self.input_scaling_.apply(rows.X), self.target_scaling_.apply(rows.targets)
        if C is not None or not is_truth_table(X, targets):
            left_out = self._train(rows := RidgeRows(X, targets, rows.groups), C, rng)
            if C is not None or not has_too_few_to_tell(rows, left_out):
                return left_out
        # With every row doubled, leave-one-out favours the closest fit, as such tables need.
        return self._train(
            RidgeRows(np.vstack([X, X]), np.vstack([targets, targets]), None), C, rng
        )

    def _swarm(self, rng: Generator) -> Swarm | None:
        def swarm(fun: Any, bounds: Any, **settings: Any) -> Result:
            effort = self.pop_size, self.search_iter
            return run_swarm(fun, bounds, self.optimizer, *effort, rng, **settings)

        return None if self.optimizer is None else swarm

    def _outputs(self, X: Matrix) -> Matrix:
        blocks = (self.input_scaling_.apply(X[rows]) for rows in row_blocks(*X.shape))
        return self.target_scaling_.undo(np.vstack([self._scaled_outputs(each) for each in blocks]))

    def _note_left_out(self, X: Matrix, left_out: LeftOut) -> None:
        """After a fit to `X`, for a model that keeps its left-out predictions."""

    def _amounts(self, outputs: Matrix) -> Any:
        return outputs

    def _shaped(self, columns: Matrix) -> Any:
        """As the targets were given: one flat target has flat results."""
        return columns[:, 0] if getattr(self, "flat_target_", False) else columns

    def _check_learned(self) -> None:
        outputs = len(self.target_scaling_.centre)
        self._check_columns(outputs)
        check_numbers("The output", self._outputs(self.input_scaling_.centre[None]), (1, outputs))


class MachineRegressor(Regressor, Machine):
    @fill_docstring()
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the model.

        Parameters
        ----------
        X
            The inputs: finite numbers, with one sample in each row.
        y
            The targets: a value for each row, or a column for each of several targets.
        $groups

        Returns
        -------
        self
            The fitted model.
        """
        X, y = self._read_numbers(X, y)
        rows, rng = self._rows(X, y, groups), generator(self.random_state)
        weights, validate = np.ones(len(rows.X)), partial(self._validate_on, rows)
        targets = self._transform_targets(rows.targets, weights, self._is_free, validate)
        left_out = self._fit(rows._replace(targets=targets), scale_targets=True, rng=rng)
        if self.log_scale_ is not None:
            some = slice(None, None, -(-len(targets) // MOST_MATCHED_ROWS))
            logs = self._outputs(rows.X[some])
            self.log_scale_ = self.log_scale_.matched(targets[some], logs, weights[some])
        self._note_left_out(X, left_out)
        self._calibrate_later(self._calibration_rows(rows._replace(targets=targets), left_out))
        return self

    def _calibration_rows(self, rows: RidgeRows, left_out: LeftOut) -> CalibrationRows:
        table = CalibrationRows(rows.X, rows.targets, None, np.ones(len(rows.X)), rows.groups)
        rng = np.random.default_rng(0)
        sample = whole_groups(rows, MOST_INTERVAL_ROWS, rng)
        if rows.groups is not None:
            sampled = np.bincount(rows.groups[sample], minlength=rows.groups.max() + 1)
            # Part of a group, left out alone, would be predicted from the rest of that group.
            is_part = (sampled < np.bincount(rows.groups))[rows.groups[sample]]
            if 2 * is_part.sum() > len(sample):
                return table.take(rng.permutation(len(rows.X))[:MOST_REFITTED_ROWS])
            sample = sample[~is_part]
        return table.take(sample)._replace(predicted=self.target_scaling_.undo(left_out(sample)))

    def _validate_on(self, rows: RidgeRows, targets: Matrix) -> HeldOut:
        trial, rng = copy(self), np.random.default_rng(0)
        trial.optimizer = None
        rows = rows._replace(targets=targets).take(rng.permutation(len(targets))[:MOST_TRIAL_ROWS])
        left_out = trial._fit(rows, scale_targets=True, rng=rng)(np.arange(len(rows.X)))
        return HeldOut(rows.targets, trial.target_scaling_.undo(left_out), np.ones(len(left_out)))


class MachineClassifier(ClassifierMixin, Machine):  # type: ignore[misc]
    @fill_docstring()
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the model.

        Parameters
        ----------
        X
            The inputs: finite numbers, with one sample in each row.
        y
            The class label of each row.
        $groups

        Returns
        -------
        self
            The fitted model.
        """
        X, codes = self._read_labels(X, y)
        rows = self._rows(X, codes[:, np.newaxis].astype(float), groups)
        codes, rng = rows.targets[:, 0].astype(int), generator(self.random_state)
        targets = np.where(rows.targets == np.arange(len(self.classes_)), 1.0, -1.0)
        left_out = self._fit(rows._replace(targets=targets), scale_targets=False, rng=rng)
        sample = whole_groups(rows, MOST_CALIBRATION_ROWS, rng)
        self.calibration_ = fit_curve(left_out(sample), codes[sample])
        self._note_left_out(X, left_out)
        return self

    def _check_learned(self) -> None:
        super()._check_learned()
        check_numbers("calibration_", self.calibration_, (2,))

    @fill_docstring()
    def decision_function(self, X: Any) -> Any:
        """Compute each class's score, which was fitted to +1 in its rows and -1 in the others.

        $rows

        Returns
        -------
        ndarray
            A column for each of `classes_`. With two classes, one value for each row, which is
            positive where the second class is predicted.
        """
        scores = self._outputs(self._read_inputs(X))
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    @fill_docstring()
    def predict(self, X: Any) -> Any:
        """Predict the class of each row.

        $rows

        Returns
        -------
        ndarray
            For each row, the most probable of `classes_`.
        """
        best = self._outputs(self._read_inputs(X)).argmax(axis=1)
        return self.classes_[best]

    @fill_docstring()
    def predict_proba(self, X: Any) -> Matrix:
        """Predict the probability of each class. It is calibrated on the leave-one-out scores.

        $rows

        Returns
        -------
        ndarray
            A row for each sample and a column for each of `classes_`. Each row adds up to 1.
        """
        return np.exp(log_probabilities(self._outputs(self._read_inputs(X)), self.calibration_))
