"""What ELM and kernel ELM share: scaling, coding the targets, predicting block by block."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from sklearn.base import ClassifierMixin, RegressorMixin

from swarmfit.checks import check_numbers, flag, real
from swarmfit.compiled.arrays import Matrix
from swarmfit.engine.result import Result
from swarmfit.engine.search import generator
from swarmfit.models.base import Model
from swarmfit.models.elm.calibration import fit_curve, log_probabilities
from swarmfit.models.elm.ridge import LeftOut, row_blocks
from swarmfit.models.elm.tuning import Swarm, is_auto
from swarmfit.models.scaling import Scaling
from swarmfit.models.swarms import run_swarm
from swarmfit.registry import registry

LEAST_C = 1e-300  # Its inverse must be finite.
MOST_CALIBRATION_ROWS = 4000


class Machine(Model, ABC):
    """Fixed features of the inputs, weighted by ridge regression.

    With ``scale=True`` the regression has a bias that is not penalised.
    """

    @abstractmethod
    def _train(self, X: Matrix, targets: Matrix, C: float | None, rng: Generator) -> LeftOut:
        """Fit to scaled rows. `C` is None if it is to be chosen."""

    @abstractmethod
    def _scaled_outputs(self, X: Matrix) -> Matrix: ...

    def _fit(self, X: Matrix, targets: Matrix, scale_targets: bool, rng: Generator) -> LeftOut:
        C = None if is_auto(self.C) else real("C", self.C, least=LEAST_C)
        if isinstance(self.optimizer, str):
            registry().load("optimizer", self.optimizer)  # Even if it finds nothing to tune.
        scaling = Scaling.standard if flag("scale", self.scale) else Scaling.none
        self.input_scaling_ = scaling(X)
        self.target_scaling_ = (scaling if scale_targets else Scaling.none)(targets)
        X, targets = self.input_scaling_.apply(X), self.target_scaling_.apply(targets)
        return self._train(X, targets, C, rng)

    def _swarm(self, rng: Generator) -> Swarm | None:
        def swarm(fun: Any, bounds: Any, **settings: Any) -> Result:
            effort = self.pop_size, self.search_iter
            return run_swarm(fun, bounds, self.optimizer, *effort, rng, **settings)

        return None if self.optimizer is None else swarm

    def _outputs(self, X: Matrix) -> Matrix:
        blocks = (self.input_scaling_.apply(X[rows]) for rows in row_blocks(*X.shape))
        return self.target_scaling_.undo(np.vstack([self._scaled_outputs(each) for each in blocks]))

    def _shaped(self, columns: Matrix) -> Any:
        """As the targets were given: one flat target has flat results."""
        return columns[:, 0] if getattr(self, "flat_target_", False) else columns

    def _check_learned(self) -> None:
        outputs = len(self.target_scaling_.centre)
        self._check_columns(outputs)
        check_numbers("The output", self._outputs(self.input_scaling_.centre[None]), (1, outputs))


class MachineRegressor(RegressorMixin, Machine):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        self._fit(*self._read_numbers(X, y), scale_targets=True, rng=generator(self.random_state))
        return self

    def predict(self, X: Any) -> Any:
        return self._shaped(self._outputs(self._read_inputs(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class MachineClassifier(ClassifierMixin, Machine):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._read_labels(X, y)
        targets = np.where(codes[:, np.newaxis] == np.arange(len(self.classes_)), 1.0, -1.0)
        rng = generator(self.random_state)
        left_out = self._fit(X, targets, scale_targets=False, rng=rng)
        sample = rng.permutation(len(X))[:MOST_CALIBRATION_ROWS]
        self.calibration_ = fit_curve(left_out(sample), codes[sample])
        return self

    def _check_learned(self) -> None:
        super()._check_learned()
        check_numbers("calibration_", self.calibration_, (2,))

    def decision_function(self, X: Any) -> Any:
        """A score for each class, fitted to +1 and -1. For two classes, only the second's."""
        scores = self._outputs(self._read_inputs(X))
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Any:
        best = self._outputs(self._read_inputs(X)).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Matrix:
        """A column for each of `classes_`, calibrated on the leave-one-out scores."""
        return np.exp(log_probabilities(self._outputs(self._read_inputs(X)), self.calibration_))
