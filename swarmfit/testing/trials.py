"""The problem that optimizers are checked on, and the runs on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix
from swarmfit.engine.contract import Optimizer
from swarmfit.engine.fronts.pareto import pareto
from swarmfit.engine.minimize import minimize
from swarmfit.engine.problem import Problem

BUDGET = 2000
# Off the origin and uneven, so that an optimizer which assumes a box of its own misses it.
BOX = np.array([(2.0, 12.0), (-30.0, -10.0), (101.0, 105.0), (-3.0, 5.0)])


class PowerCut(Exception):
    pass


class Bowl(Problem):
    """A test problem that records its points, and fails after `lifetime` evaluations.

    Each objective is the squared distance from a centre, so the front lies between the centres.
    With holes, half of the box gives NaN.
    """

    def __init__(self, box: Matrix, objectives: int, lifetime: float, has_holes: bool) -> None:
        super().__init__(box, "bowl")
        self.box, self.lifetime, self.seen = box, lifetime, np.empty((0, len(box)))
        self.objectives, self.has_holes = objectives, has_holes
        steps = np.outer(range(objectives), range(1, len(box) + 1)) % objectives
        self.centres = 0.3 + 0.4 * steps / max(1, objectives - 1)

    def scaled(self, points: Matrix) -> Any:
        return (points - self.box[:, 0]) / np.ptp(self.box, axis=1)

    def evaluate(self, points: Matrix, outcomes: Matrix) -> None:
        if len(self.seen) >= self.lifetime:
            raise PowerCut
        self.seen, scaled = np.vstack([self.seen, points]), self.scaled(points)
        outcomes[:] = ((scaled[:, np.newaxis] - self.centres) ** 2).sum(axis=2)
        outcomes[self.has_holes & (scaled[:, 0] > 0.5)] = np.nan

    def fence(self, point: Any) -> float:
        """A constraint that holds only in a small ball, away from the centres."""
        return float(((self.scaled(point) - 0.75) ** 2).mean() - 0.01)


@dataclass(frozen=True)
class Examinee:
    """An optimizer with its options, for problems of so many objectives."""

    optimizer: Optimizer
    options: Mapping[str, Any] | None = None
    objectives: int = 1

    def bowl(self, box: Matrix = BOX, lifetime: float = np.inf, has_holes: bool = False) -> Bowl:
        return Bowl(box, self.objectives, lifetime, has_holes)

    def run(self, bowl: Bowl, **settings: Any) -> Any:
        usual: dict[str, Any] = {"method": self.optimizer, "max_evals": BUDGET, "seed": 0}
        search = minimize if self.objectives == 1 else pareto
        return search(bowl, options=self.options, **usual | settings)

    def visited(self, **settings: Any) -> Matrix:
        self.run(bowl := self.bowl(), **settings)
        return bowl.seen

    def least(self, bowl: Bowl) -> float:
        """The least value that it finds of the first objective."""
        return float(
            np.reshape(self.run(bowl).fun, (-1, self.objectives))[:, 0].min(initial=np.inf)
        )
