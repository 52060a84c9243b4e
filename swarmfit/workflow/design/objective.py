"""A design problem with one objective, as a function for `minimize` with any method and limits."""

from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.workflow.design.problem import DesignProblem, Judged
from swarmfit.workflow.design.search import Violations


class DesignObjective:
    """The cautious value of the objective at points of the space's box.

    A prediction that has reached `target` counts as it stands, so that a search stops there.
    """

    def __init__(self, problem: DesignProblem, target: float | None = None) -> None:
        self.problem, self.target = problem, target
        self.sign = -1 if problem.goals.objectives[0].sense == "maximize" else 1
        starts = problem.judge(problem.starts)
        self.violations = Violations(starts)
        self.last = np.empty(0), starts
        # A search seldom leaves the cluster of rows in which it begins.
        best = np.lexsort([starts.costs[:, 0], self.violations(starts)])[0]
        self.start = starts.designs[best, problem.space.free]

    def arguments(self) -> dict[str, Any]:
        """For `minimize`, or for `maximize` if that is the objective's sense."""
        search = {"bounds": self.problem.space.box, "x0": self.start, "vectorized": True}
        return {"fun": self, "constraints": self.violation, **search}

    def __call__(self, points: Matrix) -> Vector:
        judged = self._judged(points)
        costs, plain = judged.costs[:, 0], judged.plain_costs[:, 0]
        if self.target is not None:
            costs = np.where(plain <= self.sign * self.target, plain, costs)
        return self.sign * costs

    def violation(self, points: Matrix) -> Vector:
        return self.violations(self._judged(points))

    def _judged(self, points: Matrix) -> Judged:
        """The value and the violation are asked for one after the other."""
        if not np.array_equal(points, self.last[0]):
            self.last = points.copy(), self.problem.judge(self.problem.space.designs(points))
        return self.last[1]
